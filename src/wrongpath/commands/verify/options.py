"""The options of `verify`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.model.options import Argument, Flag
from wrongpath.model.values import (
    File,
    Many,
    Name,
    Text,
)


@dataclass(frozen=True)
class Options:
    objects: Annotated[
        Many[Name],
        Argument(
            "NAME|FILE.o|FILE.c...", "Workloads, BPF objects, C to be compiled, or corpus[:SUITE]."
        ),
    ]
    _: KW_ONLY
    program: Annotated[
        Text | None, Flag("--program", "NAME", "Only this function of each object. Default: all.")
    ] = None
    maps: Annotated[
        File | None,
        Flag("--maps", "FILE.toml", "Sizes of maps and global variables, for objects and C files."),
    ] = None
