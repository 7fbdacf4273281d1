"""The options of `window`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.model.options import Flag, commas
from wrongpath.model.values import (
    Many,
    Word,
)


@dataclass(frozen=True)
class Options:
    triggers: Annotated[
        Many[Word] | None,
        Flag("--trigger", "pht,stl", "What opens the window. Default: both.", read=commas),
    ] = None
    _: KW_ONLY
    paddings: Annotated[
        Many[Word] | None,
        Flag(
            "--padding",
            "A,B",
            "What fills the window: nop, alu, dependent, load or store. Default: nop.",
            read=commas,
        ),
    ] = None
