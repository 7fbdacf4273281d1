"""This gem5's release, for what no parameter shows."""

import re

import _m5.core

VERSION: str = _m5.core.gem5Version
_TESTED = ("24.0.0.1", "25.1.0.0")

# A version without numbers counts as the latest.
_NUMBERS = tuple(map(int, re.findall(r"\d+", VERSION)[:2])) or (99, 0)
SERIALISES_REGISTER_READS = _NUMBERS < (25, 1)
"""Whether an MRS of TPIDR_ELx, SP_EL0 or an ID register waits, as the others always do."""
LEA_READS_DESTINATION = _NUMBERS < (24, 1)


def notes() -> list[str]:
    if VERSION in _TESTED:
        return []
    return [
        f"gem5 {VERSION}: the lab has been run only on {' and '.join(_TESTED)}, so what it says "
        "of gem5's barriers, latencies and system registers may not hold"
    ]
