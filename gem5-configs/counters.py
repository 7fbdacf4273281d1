"""gem5's statistics under the lab's counter names."""

import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import m5
from m5.SimObject import SimObject

from machine import Refused

# A counter is the sum of its statistics, which are named from `system`. Each ISA adds its own.
_SOURCES = {
    "uops": ["cpu.commitStats0.numOps"],
    "branch_mispredictions": ["cpu.commit.branchMispredicts"],
    "memory_order_violations": ["cpu.iew.memOrderViolationEvents"],
    "squashed_uops": ["cpu.commit.commitSquashedInsts"],
    "loads": ["cpu.commitStats0.numLoadInsts"],
    "stores": ["cpu.commitStats0.numStoreInsts"],
    "forwarded_loads": ["cpu.lsq0.forwLoads"],
    "l1i_misses": ["l1i.demandMshrMisses"],
    "l1d_accesses": ["l1d.demandAccesses"],
    "l1d_misses": ["l1d.demandMshrMisses"],
    "l2_misses": ["l2.demandMshrMisses"],
}
# A block takes some 200 kB.
_MAX_BLOCKS = 100
_BLOCK_START = re.compile(rb"^-+ Begin Simulation Statistics.*\n", re.MULTILINE)


class Statistics:
    """Reads gem5's statistics in stretches: `take` returns what has happened since the last."""

    def __init__(self, system: Any, isa_sources: dict[str, list[str]]) -> None:
        self._system = system
        cpus = [name for name in ("fast", "spare", "cpu") if hasattr(system, name)]
        self._instructions = [self._find(f"{cpu}.commitStats0.numInsts") for cpu in cpus]
        self._uops = [self._find(f"{cpu}.commitStats0.numOps") for cpu in cpus]
        self._cycles = [self._find(f"{cpu}.numCycles") for cpu in cpus]
        self._control = self._find("cpu.commitStats0.committedControl")
        sources = dict(_SOURCES)
        if hasattr(system, "l3"):
            sources["l3_misses"] = ["l3.demandMshrMisses"]
        caches = (name for name in ("l1d", "l2", "l3") if hasattr(system, name))
        if some := [c for c in caches if isinstance(getattr(system, c).prefetcher, SimObject)]:
            sources["prefetches"] = [f"{cache}.prefetcher.pfIssued" for cache in some]
        self._sources = {
            name: list(map(self._find, paths)) for name, paths in (sources | isa_sources).items()
        }
        self._blocks = self._read_bytes = 0
        self._regions: dict[int, int] = {}
        """Their ids, by the numbers of their blocks."""

    def _find(self, path: str) -> Any:
        try:
            return self._system.resolveStat(path)
        except KeyError:
            raise Refused(
                f"this gem5 lacks the statistic system.{path}, which the lab reads"
            ) from None

    def instructions(self) -> tuple[int, int]:
        """Instructions of the functional CPUs and of the detailed one in this stretch."""
        *fast, detailed = (int(stat.total) for stat in self._instructions)
        return sum(fast), detailed

    def uops(self) -> int:
        """Micro-ops of all CPUs in this stretch."""
        return sum(int(stat.total) for stat in self._uops)

    def busy_cycles(self) -> int:
        """Cycles in this stretch in which a CPU was awake."""
        return sum(int(stat.total) for stat in self._cycles)

    def take(self) -> Counter[str]:
        """End the stretch."""
        counters = Counter(
            {name: sum(int(stat.total) for stat in stats) for name, stats in self._sources.items()}
        )
        counters["branches"] = int(self._control.value[self._control.subnames.index("IsControl")])
        m5.stats.reset()
        return counters

    def dump(self, region: int | None) -> int | None:
        """Write this stretch to stats.txt, unless that is full. Returns the block's number."""
        if region is not None and len(self._regions) >= _MAX_BLOCKS:
            return None
        before = self._count_blocks()
        m5.stats.dump()
        # gem5 writes no second block at the same tick.
        if (number := self._count_blocks()) == before or region is None:
            return None
        self._regions[number] = region
        return number

    def _count_blocks(self) -> int:
        """A guest may have asked for some of its own."""
        if (path := Path(m5.options.outdir, "stats.txt")).exists():
            with path.open("rb") as file:
                file.seek(self._read_bytes)
                self._blocks += len(_BLOCK_START.findall(file.read()))
                self._read_bytes = file.tell()
        return self._blocks

    def label(self, out: Path) -> None:
        """Begin each block with its number and its region, in the form of statistics."""
        numbers = itertools.count(1)

        def labelled(start: re.Match[bytes]) -> bytes:
            number = next(numbers)
            lines = f"wrongpath.block {number} # This block's number (Count)\n"
            if number in self._regions:
                lines += f"wrongpath.region {self._regions[number]} # Its region's id (Count)\n"
            return start[0] + lines.encode()

        if (path := out / "stats.txt").exists():
            path.write_bytes(_BLOCK_START.sub(labelled, path.read_bytes()))
