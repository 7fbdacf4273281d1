"""One of our figures, with the interval that the records leave open."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    """The interval takes in the margin, and `other` with its margin."""
    other: float | None = None
    """The figure under the other of two assumptions, if nothing says which is right."""
    assumption: str = ""
    """That other assumption, in words."""
    notes: frozenset[str] = frozenset()
    """What the interval leaves out, or why it is so wide."""

    @classmethod
    def within(cls, value: float, margin: float = 0) -> "Estimate":
        return cls(value, value - margin, value + margin)

    def or_else(self, other: "Estimate", assumption: str) -> "Estimate":
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Estimate(self.value, low, high, other.value, assumption, self.notes | other.notes)

    def noting(self, note: str) -> "Estimate":
        return replace(self, notes=self.notes | {note})


Figures = dict[str, Estimate]
"""By the name of what each is of, such as a workload. A claim's only figure has the name ""."""


def derive(
    formula: Callable[..., float], rising: Sequence[Estimate], falling: Sequence[Estimate] = ()
) -> Estimate:
    """Apply a formula that rises with its first arguments, and falls with the rest.

    Errors add up in full: the runs share their layouts, so their errors need not cancel.
    """
    every = [*rising, *falling]
    assumption = max(each.assumption for each in every)
    others = (each.value if each.other is None else each.other for each in every)
    return Estimate(
        formula(*(each.value for each in every)),
        formula(*(each.low for each in rising), *(each.high for each in falling)),
        formula(*(each.high for each in rising), *(each.low for each in falling)),
        formula(*others) if assumption else None,
        assumption,
        frozenset().union(*(each.notes for each in every)),
    )


def mean(figures: Figures) -> Figures:
    return {"": derive(lambda *values: fmean(values), list(figures.values()))}


def peak(figures: Figures) -> Figures:
    return {"": derive(lambda *values: max(values), list(figures.values()))}


def difference(one: Estimate, other: Estimate) -> Estimate:
    return derive(lambda first, second: first - second, [one], [other])


def throughput_lost(overheads: Figures) -> Figures:
    """The papers give the requests a second that are lost; 100% more cycles lose 50% of them."""

    def lost(overhead: float) -> float:
        return 1 - 1 / (1 + overhead) if overhead > -1 else float("-inf")

    return {name: derive(lost, [each]) for name, each in overheads.items()}
