"""The loops on the host's own processor."""

import platform
import time
from pathlib import Path

from wrongpath.studies.validate import suite
from wrongpath.support import tools
from wrongpath.support.errors import BadInput

RUNS = 50
BEST_RUNS = 5
"""A program's time is the median of so many of its fastest runs."""
# By vendor, family and model.
_MACHINES = {
    ("GenuineIntel", "6", "85"): "skylake",
    ("AuthenticAMD", "25", "1"): "zen3",
    ("AuthenticAMD", "25", "17"): "zen4",
    ("AuthenticAMD", "26", "2"): "zen5",
}


def _identity() -> tuple[str, str, str]:
    if platform.machine() != "x86_64":
        raise BadInput(f"validate times x86-64 code, and this host is {platform.machine()}")
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {name.strip(): value.strip() for name, _, value in lines}
    return facts["vendor_id"], facts["cpu family"], facts["model"]


def name() -> str:
    return "{}, family {}, model {}".format(*_identity())


def machine() -> str:
    if _identity() not in _MACHINES:
        raise BadInput(f"no shipped machine is like this host ({name()}): give one with --machine")
    return _MACHINES[_identity()]


def measure(program: Path, seconds: float) -> suite.Cycles:
    """The best of as many runs as fit, since another tenant of the core can only slow a loop."""
    deadline = time.monotonic() + seconds
    best: dict[str, float] = {}
    while not best or time.monotonic() < deadline:
        ticks = suite.read_ticks(tools.run([program, "native", str(RUNS)]))
        best = {loop: min(each, best.get(loop, each)) for loop, each in ticks.items()}
    return suite.in_cycles(best)
