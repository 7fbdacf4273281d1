"""The options of `simpoint`."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from wrongpath.commands.execute.options import GuestFiles
from wrongpath.lab.sampling.options import DEFAULT_RUNS, Sampling
from wrongpath.model.options import Argument, Flag, Group
from wrongpath.model.values import (
    Arguments,
    Count,
    Name,
    Switch,
    Word,
)


@dataclass(frozen=True)
class Options:
    name: Annotated[Name, Argument("NAME[:CASE]|FILE", "A BPF workload, or a static program.")]
    arguments: Annotated[Arguments, Argument("[-- ARGS]...", "A program's arguments.")] = ()
    _: KW_ONLY
    files: GuestFiles = ()
    mode: Annotated[
        Word | None, Flag("--mode", "warm|syscall", "A workload's mode. Default: warm.")
    ] = None
    runs: Annotated[
        Count | None, Flag("--runs", "N", f"A workload's runs. Default: {DEFAULT_RUNS:,}.")
    ] = None
    full: Annotated[
        Switch, Flag("--full", None, "Also run it all in detail, and give the samples' error.")
    ] = False
    sampling: Annotated[Sampling | None, Group(Sampling)] = None
