"""The options that name programs, and those that go with a user's object or C file."""

import functools
from dataclasses import dataclass
from typing import Annotated

from wrongpath.model.options import Argument, Flag, flags_given
from wrongpath.model.values import File, Many, Name, Text

_flag = functools.partial(Flag, panel="For an object or C file")

Names = Annotated[
    Many[Name],
    Argument(
        "NAME[:CASE]|FILE.o|FILE.c...",
        "PoCs or workloads, by name, folder or file.",
        key="workloads",
    ),
]
Program = Annotated[
    Text | None, _flag("--program", "NAME", "Only this function. Default: each that can run.")
]
Maps = Annotated[
    File | None,
    _flag("--maps", "FILE.toml", "Entries and sizes of maps, global variables, and tail calls."),
]


@dataclass(frozen=True, kw_only=True)
class Inputs:
    program: Program = None
    packets: Annotated[
        File | None,
        _flag(
            "--packets",
            "FILE",
            "A capture, as pcap or pcapng, or either in gzip. Default: one UDP frame.",
        ),
    ] = None
    maps: Maps = None

    @property
    def input_flags(self) -> list[str]:
        """Those that were given."""
        return flags_given(self, Inputs)
