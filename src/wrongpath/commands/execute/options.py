"""The options of `exec`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.model.options import Argument, Flag
from wrongpath.model.values import (
    Arguments,
    File,
    Files,
    Switch,
)

GuestFiles = Annotated[
    Files, Flag("--file", "FILE", "Copy a file into its working folder. May be repeated.")
]


@dataclass(frozen=True)
class Options:
    program: Annotated[File, Argument("FILE", "A static Linux program.")]
    arguments: Annotated[Arguments, Argument("[-- ARGS]...", "Its arguments.")] = ()
    _: KW_ONLY
    files: GuestFiles = ()
    fast: Annotated[Switch, Flag("--fast", None, "Use the functional core: no cycles.")] = False
