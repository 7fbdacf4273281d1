"""The options of `leak`."""

from dataclasses import dataclass
from typing import Annotated

from wrongpath.model.options import Flag, commas
from wrongpath.model.values import Many, Name


@dataclass(frozen=True)
class Options:
    pocs: Annotated[
        Many[Name] | None,
        Flag("--poc", "A,B", "PoCs, by name or folder. Default: all.", read=commas),
    ] = None
