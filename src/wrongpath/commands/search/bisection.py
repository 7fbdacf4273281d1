"""Finding where an answer first changes along a list of values, in few probes."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

_FIRST_PROBES = 5


@dataclass
class Bisection:
    """It looks at a few values across the list, and then halves the first gap with a change."""

    values: Sequence[int]
    answers: dict[int, bool] = field(default_factory=dict)

    def wanted(self) -> list[int]:
        """What to probe next. Empty once it is done."""
        if not self.answers:
            last = len(self.values) - 1
            places = (round(last * n / (_FIRST_PROBES - 1)) for n in range(_FIRST_PROBES))
            return [self.values[place] for place in dict.fromkeys(places)]
        if (pair := self.change) is None:
            return []
        low, high = map(self.values.index, pair)
        return [self.values[(low + high) // 2]] if high - low > 1 else []

    @property
    def change(self) -> tuple[int, int] | None:
        """The first value whose answer is not that of the lowest, after the probe before it."""
        return next(iter(self._changes()), None)

    @property
    def is_steady(self) -> bool:
        return len(self._changes()) <= 1

    @property
    def most_probes(self) -> int:
        gap = -(-(len(self.values) - 1) // (_FIRST_PROBES - 1))
        return min(len(self.values), _FIRST_PROBES + max(gap - 1, 0).bit_length())

    def _changes(self) -> list[tuple[int, int]]:
        probed = sorted(self.answers)
        pairs = itertools.pairwise(probed)
        return [(low, high) for low, high in pairs if self.answers[low] != self.answers[high]]
