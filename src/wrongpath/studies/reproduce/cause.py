"""Why a figure of ours misses the paper's, and whether the records show that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from wrongpath.studies.reproduce.estimate import Estimate, Figures
from wrongpath.studies.reproduce.expected import Expected, Side
from wrongpath.studies.reproduce.runs import NotMeasured, Runs

Support = Literal["whole", "part", "untested"]


@dataclass(frozen=True)
class Explanation:
    """A cause, as a finding gives it."""

    cause: str
    explains: list[str]
    """The names of the figures that it is given for; none if the claim has only one."""
    shown: bool
    """Whether an experiment in the records showed it."""
    evidence: str | None = None

    @property
    def words(self) -> str:
        subject = f" for {', '.join(self.explains)}" if self.explains else ""
        status = "Cause{}, shown by experiment" if self.shown else "Likely cause{}, not shown"
        evidence = f" ({self.evidence})" if self.evidence else ""
        return f"{status.format(subject)}: {self.cause}{evidence}."


@dataclass(frozen=True)
class Cause:
    says: str
    side: Side
    """Where it would put our figure."""
    applies: Callable[[Runs, str], bool] = lambda runs, name: True
    """Whether it is at work in the figure of that name."""
    without: Callable[[Runs], Figures] | None = None
    """The same figures with the cause taken away."""
    is_experiment: bool = True
    """Whether those were measured. Arithmetic can rule a cause out, but not show it."""

    def test(
        self, runs: Runs, name: str, ours: Estimate, paper: Expected
    ) -> tuple[Support, Estimate | None] | None:
        """How much of a miss it explains, and by which figure. None rules it out."""
        try:
            if paper.missed(ours) != self.side or not self.applies(runs, name):
                return None
        except NotMeasured:
            return None
        try:
            trial = self.without(runs).get(name) if self.without else None
        except NotMeasured:
            trial = None
        if trial is None:
            return "untested", None
        moved = trial.high < ours.low if self.side == "above" else trial.low > ours.high
        before, after = (paper.gap(each.value, self.side) for each in (ours, trial))
        if moved and after <= before / 2:
            return "whole" if after <= 0 else "part", trial
        return None if paper.missed(trial) == self.side else ("untested", None)
