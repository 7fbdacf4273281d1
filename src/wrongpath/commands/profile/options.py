"""The options of `profile`: those of `bench`, and those of `exec`."""

from dataclasses import dataclass
from typing import Annotated

from wrongpath.commands.bench.options import Measuring, Traffic
from wrongpath.commands.execute.options import Given
from wrongpath.model.options import Argument
from wrongpath.model.values import Arguments, Name


@dataclass(frozen=True)
class Options(Measuring, Traffic, Given):
    name: Annotated[
        Name, Argument("NAME[:CASE]|FILE", "A BPF workload, a server, or a Linux program.")
    ]
    arguments: Annotated[
        Arguments, Argument("[NAME]... | [-- ARGS]...", "More workloads, or a program's arguments.")
    ] = ()
