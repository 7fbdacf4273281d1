"""What the record of a cost must say, where it is not measured exactly."""

from collections.abc import Sequence

from wrongpath.catalogue.workloads import Workload
from wrongpath.lab.plan import Plan


def bench(plan: Plan, mode: str, kind: str = "socket") -> list[str]:
    """For a benchmark of this kind of workload in this mode."""
    notes = _cold(plan) if mode == "cold" else []
    if plan.engine.serialises_register_reads:
        notes.append(
            "system registers: gem5 empties the pipeline before each MRS, and the hook reads its "
            "per-CPU data with one; that lengthens the baseline, which lowers the overhead of "
            "barriers, while a sandbox's own MRSs raise its overhead"
        )
    if mode != "syscall" and kind == "kprobe":
        notes.append(
            "probe: the breakpoint or jump that leads to the program is not counted, and the "
            "probed function's arguments are 0; --mode syscall has a real probe"
        )
    if kind == "tracepoint":
        notes.append(
            "probe: the tracepoint that leads to the program is not counted, and all its fields "
            "are 0; a server with --attach has the real one"
        )
    if plan.patches and plan.engine.timed:
        notes.append(
            "--kernel-patch: it also shifts the kernel's other code, which every layout leaves "
            "where it is; the margin does not cover what that shift does to the cycles"
        )
    return notes


def unused_frames(workload: Workload, runs: int) -> list[str]:
    frames = len(workload.bare.frames) if workload.bare else 0
    return [f"--packets: only {runs} of the {frames} frames are measured"] if runs < frames else []


def allocation(maps: Sequence[str]) -> list[str]:
    """For a sandboxed program, whose `maps` allocate their entries as they are added."""
    if not maps:
        return []
    return [
        f"allocation: the sandbox reserves room for the entries of {', '.join(maps)} in advance, "
        "where Linux allocates each one; so an update or a deletion can cost less than under none"
    ]


def _cold(plan: Plan) -> list[str]:
    """For a job that empties the caches."""
    if plan.isa == "x86_64":
        return ["cold: on x86-64, kernel code other than the program stays in the L1I"]
    if plan.engine.name == "gem5":
        return [
            "cold: gem5 ignores IC IALLU, so kernel code other than the program stays in the L1I"
        ]
    machines = [point.machine for point in plan.points]
    if any(each.has_mte and each.mte and each.mte.tag_cache_size_kib for each in machines):
        return ["cold: where the machine has a tag cache, that stays warm"]
    return []
