"""What the records must say where an engine cannot follow a kind of job exactly."""

from wrongpath.plan import Plan

_KEY = "core.fence_latency_cycles"


def padded(plan: Plan) -> list[str]:
    """For a job that runs a BPF program."""
    if not plan.engine.pads_barriers:
        return []
    return [
        f"{_KEY}: padding after each BPF barrier, on top of the engine's own cost for the "
        "barrier; the padding's instructions are counted"
    ]


def unpadded(plan: Plan) -> list[str]:
    """For a job of native code."""
    if not plan.engine.pads_barriers:
        return []
    return [f"{_KEY}: no effect, since only BPF barriers can be padded"]


def cold(plan: Plan) -> list[str]:
    """For a job that empties the caches."""
    if plan.isa == "x86_64":
        return ["cold: on x86-64, kernel code other than the program stays in the L1I"]
    if plan.engine.name != "gem5":
        return []
    return ["cold: gem5 ignores IC IALLU, so kernel code other than the program stays in the L1I"]
