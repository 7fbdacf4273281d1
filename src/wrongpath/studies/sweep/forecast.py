"""--dry-run: going through a study without simulating, to count and to time what is left."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wrongpath.lab import run_store
from wrongpath.lab.run_store import Run
from wrongpath.lab.runner import Request, Runner

_GUESSED_SECONDS = {"builtin": 1.5, "qemu": 3.0, "gem5": 60.0}
"""For a kind of run that this cache has never seen."""


@dataclass
class Tally:
    """An executor that notes the runs that it is given, and makes none."""

    seconds: dict[str, float] = field(default_factory=dict)
    """By each run's key."""
    guessed: int = 0
    lacks_kernel: bool = False

    def __call__(self, runner: Runner, pending: Mapping[str, Request]) -> dict[str, Run]:
        for key, request in pending.items():
            self.lacks_kernel |= not runner.kernel(request.point).image.exists()
            if key not in self.seconds:
                known = run_store.latest_seconds(runner.kind_of_run(request))
                self.guessed += known is None
                self.seconds[key] = known or _GUESSED_SECONDS[runner.plan.engine.name]
        return {key: run_store.without_files(key, "it has not run") for key in pending}


@dataclass(frozen=True)
class Forecast:
    """One part of a study, on one machine."""

    part: str
    machine: str
    points: int
    runs_left: int
    """With an allowance for the controls and the steps that depend on results."""
    cpu_seconds: float
    guessed: bool
    """Whether some of the times are not from earlier runs."""
    lacks_kernel: bool


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
