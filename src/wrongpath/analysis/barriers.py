"""Mapping the barrier instructions that an engine executed back to the BPF program."""

import bisect
from collections import defaultdict
from collections.abc import Sequence

from wrongpath.engines.base import BarrierSite, Region
from wrongpath.guest import Instruction, Program
from wrongpath.records import Site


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
