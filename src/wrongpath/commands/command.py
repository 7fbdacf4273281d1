"""What a command's folder declares, as `COMMANDS` in its `__init__.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from wrongpath.lab.plan import Plan
from wrongpath.lab.runner import Runner
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.report.view import View


class Study(Protocol):
    """A command whose options have been checked."""

    @property
    def plan(self) -> Plan: ...

    def run(self, runner: Runner) -> list[Record]: ...


@dataclass(frozen=True)
class Command:
    name: str
    """On the command line, in the API, and as a part of a sweep file."""
    help: str
    options: type
    """A model as in `wrongpath.model.options`. The API takes its fields, in their order."""
    prepare: Callable[[Experiment, Any], Study]
    """Takes those options. It refuses all that can be wrong, and simulates nothing."""
    view: View
    rank: int = 100
    """Its place in `--help`, in the reference and in the report."""
    function: str | None = None
    """Its name in the API, if that differs."""
    only_in_sweeps: bool = False
    always_reports: bool = False
    """Whether the command line gives it a folder by default, and writes a report there."""
    runs_per_point: int = 1
    """For a forecast, if runs follow that depend on the first one's result."""
    runs_program: Callable[[Any], bool] = lambda _: False
    """Whether these options run a user's program. Their `stdin` then takes what is piped in."""
