"""How far a core runs ahead of a miss: the most fillers across which two misses overlap."""

import bisect
from collections.abc import Callable
from pathlib import Path

from wrongpath.studies.validate import suite
from wrongpath.support.errors import RunFailed

FILLERS = {
    "nop": "nopl (%rax)",
    "alu": "lea 1(%rcx), %r9",
    "dependent": "lea 1(%r8), %r9",
    "load": "mov (%rsp), %r9",
    "store": "mov %rcx, -8(%rsp)",
}
"""By the names that `window --padding` gives them."""
LOOPS = ("apart", "filled")
_COUNTS = range(1024)
# Two misses that overlap take half a latency each, and two that do not a whole one.
_SHARE_OF_LATENCY = 0.75


def longest(filler: str, time: Callable[[Path], suite.Cycles], folder: Path) -> int:
    def is_too_long(count: int) -> bool:
        macros = (f"COUNT={count}", f"FILLER={FILLERS[filler]}")
        cycles = time(suite.build(folder, "overlap.S", *macros))
        return cycles["filled"] > _SHARE_OF_LATENCY * cycles["apart"]

    first = bisect.bisect(_COUNTS, False, key=is_too_long)
    if first in (0, len(_COUNTS)):
        raise RunFailed(f"misses stop overlapping at no count of {filler} up to {_COUNTS[-1]:,}")
    return first - 1
