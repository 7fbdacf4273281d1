"""What the records must say where a kind of job, on an engine, is not measured exactly."""

from wrongpath.lab.plan import FENCE_LATENCY, Plan


def padded(plan: Plan) -> list[str]:
    """For a job that runs a BPF program."""
    if not plan.engine.pads_barriers:
        return []
    return [
        f"{FENCE_LATENCY}: padding after each BPF barrier, on top of the engine's own cost for the "
        "barrier; the padding's instructions are counted, and on a narrow core a latency under "
        "about 12 comes out a few cycles longer"
    ]


def unpadded(plan: Plan) -> list[str]:
    """For a job of native code."""
    if not plan.engine.pads_barriers:
        return []
    return [f"{FENCE_LATENCY}: no effect, since only BPF barriers can be padded"]
