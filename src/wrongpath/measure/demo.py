"""`demo`: leaks, window against ROB size, and cost against fence latency."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from wrongpath.experiment import Experiment
from wrongpath.kernel import load_mitigation
from wrongpath.machine import load_machine
from wrongpath.measure import bench, leak, window
from wrongpath.settings import Value

ROB_SIZES = (32, 64, 128, 256, 512)
FENCE_LATENCIES = (0, 20, 40, 80)
WORKLOADS = ("stack", "hash")
COSTED = ("none", "lpm", "lpm-fence", "berrify")


@dataclass(frozen=True)
class Demo:
    """The demo's three commands, all checked."""

    leaks: leak.LeakStudy
    windows: window.WindowStudy
    costs: bench.BenchStudy


def prepare(experiment: Experiment) -> Demo:
    """The user's options apply to all three parts, and win over the demo's own."""
    native = replace(experiment, mitigations=None, knock_out=False, barrier=None)
    costed = experiment
    if experiment.mitigations is None and not experiment.knock_out and experiment.barrier is None:
        isa = load_machine(experiment.machine).isa
        names = [name for name in COSTED if isa in load_mitigation(name).isas]
        costed = replace(experiment, mitigations=names)
    return Demo(
        leak.prepare(experiment),
        window.prepare(_sweep(native, "core.rob_entries", ROB_SIZES, {"core.scale_queues": True})),
        bench.prepare(_sweep(costed, "core.fence_latency_cycles", FENCE_LATENCIES, {}), WORKLOADS),
    )


def _sweep(
    experiment: Experiment, key: str, values: Sequence[int], fixed: Mapping[str, Value]
) -> Experiment:
    taken = {*experiment.set, *experiment.vary}
    return replace(
        experiment,
        set={
            **{name: value for name, value in fixed.items() if name not in taken},
            **experiment.set,
        },
        vary=experiment.vary if key in taken else {**experiment.vary, key: values},
    )
