"""A paper's figure, and the band of ours that agree with it."""

import math
from dataclasses import dataclass
from typing import Literal

from wrongpath.studies.reproduce.estimate import Estimate

TOLERANCE = 0.1
"""Of the paper's figure. The engine is held to hardware by the same bar: results/accuracy.md."""

Side = Literal["above", "below"]


@dataclass(frozen=True)
class Expected:
    words: str
    unit: str
    """`%`, or what is counted."""
    value: float
    """The number that the paper prints, or the larger of a range."""
    low: float
    high: float

    def holds(self, ours: Estimate) -> bool:
        return self.low <= ours.low and ours.high <= self.high

    def missed(self, ours: Estimate) -> Side | None:
        """The side on which the whole of our interval lies, if it lies on one."""
        return "above" if ours.low > self.high else "below" if ours.high < self.low else None

    def gap(self, value: float, side: Side) -> float:
        return value - self.high if side == "above" else self.low - value

    @property
    def band(self) -> str:
        return self.span(self.low, self.high)

    def span(self, *values: float) -> str:
        low, high = min(values), max(values)
        if high == -math.inf or (low, high) == (-math.inf, math.inf):
            return "no finite figure"
        least, most = self._number(low), self._number(high)
        if low == -math.inf:
            words = f"at most {most}"
        elif high == math.inf:
            words = f"at least {least}"
        else:
            words = " to ".join(dict.fromkeys((least, most)))
        return words if self.unit == "%" else f"{words} {self.unit}"

    def _number(self, value: float) -> str:
        number = value * 100 if self.unit == "%" else value
        places = 0 if abs(number) >= 100 else 1 if abs(number) >= 2 else 2
        digits = f"{number:z,.{places}f}"
        digits = digits.rstrip("0").rstrip(".") if places else digits
        return f"{digits}%" if self.unit == "%" else digits


def about(figure: str, error: str | None = None) -> Expected:
    """A figure as the paper prints it, such as "4.18%" or "11.03 cycles", with its 95% interval."""
    value, unit, rounding = _read(figure)
    slack = max(TOLERANCE * value, rounding, _read(error)[0] if error else 0)
    words = figure + (f" ± {error}" if error else "")
    return Expected(words, unit, value, value - slack, value + slack)


def between(low: str, high: str) -> Expected:
    least, most = about(low), about(high)
    return Expected(f"{low} to {high}", most.unit, most.value, least.low, most.high)


def up_to(figure: str) -> Expected:
    """The largest of the costs that the paper measured."""
    most = about(figure)
    return Expected(f"up to {figure}", most.unit, most.value, -math.inf, most.high)


def under(limit: str) -> Expected:
    """A limit that the paper promises. Its authors chose the slack, so it gets no more."""
    value, unit, _ = _read(limit)
    return Expected(f"under {limit}", unit, value, -math.inf, value)


def over(limit: str) -> Expected:
    value, unit, _ = _read(limit)
    return Expected(f"over {limit}", unit, value, value, math.inf)


def parse(words: str) -> Expected:
    """Any of the forms above, from its words."""
    for start, form in (("up to ", up_to), ("under ", under), ("over ", over)):
        if words.startswith(start):
            return form(words.removeprefix(start))
    return between(*words.split(" to ")) if " to " in words else about(*words.split(" ± "))


def _read(figure: str) -> tuple[float, str, float]:
    """Its value, its unit, and half of its last digit."""
    digits, unit = figure.replace("%", " %").replace(",", "").split()
    scale = 100 if unit == "%" else 1
    return float(digits) / scale, unit, 0.5 / 10 ** len(digits.partition(".")[2]) / scale
