"""gem5's statistics under the lab's counter names."""

import contextlib
from collections import Counter
from typing import Any

import m5

# A counter is the sum of its statistics, which are named from `system`. One that this gem5 or
# this machine lacks is left out. Each ISA adds its own.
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
    "l3_misses": ["l3.demandMshrMisses"],
    "prefetches": ["l1d.prefetcher.pfIssued"],
}


class Statistics:
    """Reads gem5's statistics in stretches: `take` returns what has happened since the last."""

    def __init__(self, system: Any, isa_sources: dict[str, list[str]]) -> None:
        self._system = system
        cpus = [name for name in ("fast", "spare", "cpu") if hasattr(system, name)]
        self._instructions = [system.resolveStat(f"{cpu}.commitStats0.numInsts") for cpu in cpus]
        self._uops = [system.resolveStat(f"{cpu}.commitStats0.numOps") for cpu in cpus]
        self._cycles = [system.resolveStat(f"{cpu}.numCycles") for cpu in cpus]
        self._control = system.resolveStat("cpu.commitStats0.committedControl")
        self._sources = {}
        for name, paths in (_SOURCES | isa_sources).items():
            with contextlib.suppress(KeyError):
                self._sources[name] = [system.resolveStat(path) for path in paths]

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

    def take(self, *, dump: bool) -> Counter[str]:
        """End the stretch, and with `dump` write it to stats.txt as one block."""
        counters = Counter(
            {name: sum(int(stat.total) for stat in stats) for name, stats in self._sources.items()}
        )
        counters["branches"] = int(self._control.value[self._control.subnames.index("IsControl")])
        if dump:
            m5.stats.dump()
        m5.stats.reset()
        return counters
