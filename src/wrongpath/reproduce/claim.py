"""The kinds of claim, and the one rule by which each kind is judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from wrongpath.reproduce.runs import NotMeasured, Runs

FACTOR = 1.5
"""The core and the programs are not the paper's, so a share may be off by this much."""
NOISE = 0.01
"""Or by this much, which layout alone does to a server."""

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Finding:
    source: str
    claim: str
    paper: str
    ours: str | None
    verdict: str
    reason: str


@dataclass(frozen=True)
class Claim:
    source: str
    """Where the paper makes it."""
    says: str

    def judge(self, runs: Runs) -> Finding:
        raise NotImplementedError

    def _measured(self, paper: str, ours: str, holds: bool, rule: str, cause: str) -> Finding:
        verdict, reason = ("holds", rule) if holds else ("differs", cause or "no cause is known")
        return Finding(self.source, self.says, paper, ours, verdict, reason)


@dataclass(frozen=True)
class Share(Claim):
    """A share, or a range of them. All of ours must lie in it, give or take FACTOR or NOISE."""

    paper: float | tuple[float | None, float]
    measure: Callable[[Runs], float | Sequence[float]]
    cause: str = ""
    """What is known to make ours differ."""

    def judge(self, runs: Runs) -> Finding:
        low, high = self.paper if isinstance(self.paper, tuple) else (self.paper, self.paper)
        paper = f"up to {_percent(high)}" if low is None else _span([low, high])
        try:
            measured = self.measure(runs)
        except NotMeasured as error:
            return Finding(self.source, self.says, paper, None, NOT_MEASURED, str(error))
        ours = measured if isinstance(measured, Sequence) else [measured]
        ceiling = max(high * FACTOR, high + NOISE)
        floor = None if low is None else min(low / FACTOR, low - NOISE)
        holds = max(ours) <= ceiling and (floor is None or min(ours) >= floor)
        rule = f"at most {_percent(ceiling)}" if floor is None else _span([floor, ceiling])
        return self._measured(paper, _span(ours), holds, f"the rule allows {rule}", self.cause)


@dataclass(frozen=True)
class Outcome(Claim):
    """Words that must be the same."""

    paper: str
    measure: Callable[[Runs], str]
    cause: str = ""

    def judge(self, runs: Runs) -> Finding:
        try:
            ours = self.measure(runs)
        except NotMeasured as error:
            return Finding(self.source, self.says, self.paper, None, NOT_MEASURED, str(error))
        return self._measured(self.paper, ours, ours == self.paper, "the same", self.cause)


@dataclass(frozen=True)
class Incomparable(Claim):
    paper: str
    reason: str

    def judge(self, runs: Runs) -> Finding:
        return Finding(self.source, self.says, self.paper, None, "not comparable", self.reason)


def _percent(share: float) -> str:
    return f"{share:z.1%}" if abs(share) < 0.1 else f"{share:,.0%}"


def _span(shares: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(_percent(each) for each in (min(shares), max(shares))))
