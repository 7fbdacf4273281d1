"""Mapping the barrier instructions that an engine executed back to the BPF program."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from wrongpath.commands.bench.record import Site
from wrongpath.formats.observed.loaded import Instruction, Program
from wrongpath.model.run_result import BarrierSite, Region


def sites(program: Program, measured: Sequence[Region], runs: int) -> list[Site]:
    """The program's barriers that ran. Barriers elsewhere in the kernel are not its own."""
    inserted = sorted(
        (insn for insn in program.instructions if insn.kind != "other" and insn.native_bytes),
        key=lambda insn: insn.native_address,
    )
    starts = [insn.native_address for insn in inserted]
    executed: dict[int, list[BarrierSite]] = defaultdict(list)
    for region in measured:
        for native in region.barriers or ():
            index = bisect.bisect_right(starts, native.pc) - 1
            if index >= 0 and native.pc < starts[index] + inserted[index].native_bytes:
                executed[index].append(native)
    return [_site(inserted[index], natives, runs) for index, natives in sorted(executed.items())]


def fields(ran: Sequence[Site]) -> dict[str, Any]:
    """What a record says of these."""
    parts = {
        f"barrier_{part}_per_run": float(sum(getattr(site, part) for site in ran))
        for part in ("drain_cycles", "latency_cycles", "refill_cycles")
    }
    return parts | {
        "barriers_per_run": sum(site.executions for site in ran),
        "barrier_cycles_per_run": sum(parts.values()),
        "barrier_sites": list(ran),
    }


def _site(barrier: Instruction, natives: Sequence[BarrierSite], runs: int) -> Site:
    """A barrier of several native instructions runs as often as its first, and costs them all."""
    kinds = {native.pc: native.kind for native in natives}
    return Site(
        bpf_index=barrier.source_index,
        kind="v1" if barrier.kind == "barrier-v1" else "v4",
        instruction="-".join(kinds[pc] for pc in sorted(kinds)),
        executions=sum(native.count for native in natives if native.pc == min(kinds)) / runs,
        drain_cycles=sum(native.drain_cycles for native in natives) / runs,
        latency_cycles=sum(native.latency_cycles for native in natives) / runs,
        refill_cycles=sum(native.refill_cycles for native in natives) / runs,
    )
