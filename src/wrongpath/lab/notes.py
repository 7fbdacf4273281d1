"""What the records must say where a kind of job, on an engine, is not measured exactly."""

from wrongpath.lab.plan import FENCE_LATENCY, Plan, Point, barrier_floor


def padded(plan: Plan, point: Point) -> list[str]:
    """For a job that runs a BPF program."""
    if (floor := barrier_floor(point, plan.engine)) is None:
        return []
    own = f"{plan.engine.name}'s own barrier"
    if (wanted := point.machine.core.fence_latency_cycles) < floor:
        return [
            f"{FENCE_LATENCY}: {wanted} is below the {floor} cycles of {own}, which stands for it"
        ]
    total = floor + plan.padding_cycles(point) * point.machine.units.alu_latency_cycles
    return [
        f"{FENCE_LATENCY}: {own} takes {floor} cycles, and each BPF barrier gets padding for the "
        "rest, which counts as instructions and may run a few cycles over"
        + (f"; whole additions make it {total}, not {wanted}" if total != wanted else "")
    ]


def unpadded(plan: Plan) -> list[str]:
    """For a job of native code."""
    if plan.engine.own_barrier is None:
        return []
    return [f"{FENCE_LATENCY}: no effect, since only BPF barriers can be padded"]
