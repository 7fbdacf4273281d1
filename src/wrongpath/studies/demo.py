"""`demo`: leaks, window against ROB size, and cost against fence latency."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from wrongpath.catalogue.machines import load_machine
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.commands import registry
from wrongpath.model.experiment import Experiment
from wrongpath.model.record import Record
from wrongpath.model.settings import Value

ROB_SIZES = (32, 64, 128, 256, 512)
FENCE_LATENCIES = (0, 20, 40, 80)
WORKLOADS = ("stack", "hash")
ATTACKED = ("none", "lpm", "lpm-fence", "lpm-stl", "berrify", "beebox")
COSTED = ("none", "lpm", "lpm-fence", "berrify", "beebox")


def run(experiment: Experiment) -> list[Record]:
    """The user's options apply to all three parts, and win over the demo's own."""
    native = replace(experiment, mitigations=None, knock_out=False, barrier=None)
    sizes = _sweep(native, "core.rob_entries", ROB_SIZES, {"core.scale_queues": True})
    costed = _with_default(experiment, COSTED)
    latencies = _sweep(costed, "core.fence_latency_cycles", FENCE_LATENCIES, {})
    studies = [
        registry.prepare("leak", _with_default(experiment, ATTACKED)),
        registry.prepare("window", sizes),
        registry.prepare("bench", latencies, WORKLOADS),
    ]
    return [record for study in studies for record in registry.measure(study)]


def _with_default(experiment: Experiment, mitigations: Sequence[str]) -> Experiment:
    if experiment.mitigations is not None or experiment.knock_out or experiment.barrier is not None:
        return experiment
    isa = load_machine(experiment.machine).isa
    names = [name for name in mitigations if isa in load_mitigation(name).isas]
    return replace(experiment, mitigations=names)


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
