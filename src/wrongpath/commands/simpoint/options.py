"""The options of `simpoint`."""

import os
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from wrongpath.commands.execute.options import Given
from wrongpath.lab.sampling.options import DEFAULT_RUNS, Sampling
from wrongpath.model.options import Argument, Flag, Group
from wrongpath.model.values import (
    Arguments,
    Count,
    Name,
    Switch,
    Word,
)
from wrongpath.support.files import is_folder

_WORKLOAD_SUFFIXES = (".o", ".c", ".toml")


@dataclass(frozen=True)
class Options(Given):
    name: Annotated[Name, Argument("NAME[:CASE]|FILE", "A BPF workload, or a Linux program.")]
    arguments: Annotated[Arguments, Argument("[-- ARGS]...", "A program's arguments.")] = ()
    _: KW_ONLY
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


def names_program(options: Options) -> bool:
    return is_program(options.name)


def is_program(name: str | Path) -> bool:
    """A link in a sysroot may lead nowhere on the host."""
    is_there = os.path.lexists(name) and not is_folder(name)
    return is_there and Path(name).suffix not in _WORKLOAD_SUFFIXES
