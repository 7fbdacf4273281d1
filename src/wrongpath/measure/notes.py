"""What the records must say about the fence latency on an engine that has none."""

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
