"""gem5's stats.txt: blocks of lines, each with a statistic's name and its value."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import fmean

from wrongpath.support.errors import RunFailed

FILE = "stats.txt"
_BLOCK_START = re.compile(r"^-+ Begin Simulation Statistics.*$", re.MULTILINE)
_STATISTIC = re.compile(r"^(\S+) +(-?(?:\d[\d.e+-]*|nan|inf))(?!\S)", re.MULTILINE)


def read_means(folder: Path, blocks: Collection[int], patterns: Sequence[str]) -> dict[str, float]:
    """The mean of each statistic that matches, over the blocks with these numbers.

    gem5 leaves many a statistic out while it is 0. It prints a ratio of nothing as nan, and such
    blocks do not count for it.
    """
    texts = _BLOCK_START.split((folder / FILE).read_text(errors="replace"))
    if max(blocks) >= len(texts):
        raise RunFailed(f"{FILE} has no block {max(blocks)}")
    values: dict[str, list[float]] = defaultdict(list)
    for number in blocks:
        for name, value in _STATISTIC.findall(texts[number]):
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                values[name].append(float(value))
    means = {}
    for name, found in values.items():
        if numbers := [each for each in found if math.isfinite(each)]:
            means[name] = fmean(numbers + [0.0] * (len(blocks) - len(found)))
    return means
