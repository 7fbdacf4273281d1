"""From the records of `bench` to figures, with their margins and bounds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean

from wrongpath.catalogue.workloads import load_workload
from wrongpath.model.record import Record
from wrongpath.studies.reproduce.estimate import Estimate, Figures
from wrongpath.studies.reproduce.runs import NotMeasured, Runs, Wanted
from wrongpath.support.paths import data_dir

Quantity = Callable[[Record], Estimate]

_SUBJECT = {
    "workload": "{}",
    "case": ":{}",
    "attachment": " with {}",
    "size_bytes": " at {} bytes",
    "connections": " on {} connections",
}
_NO_MARGIN = "The records hold no margin, so the interval is the range over their seeds."
_ONE_LAYOUT = "The records hold no margin and one seed, so what layout does is left out."
_NO_CHEAP_BOUND = "The records lack the cost without a flush at TCO, so ours is an upper bound."


def cases(workload: str) -> tuple[str, ...]:
    return load_workload(data_dir("workloads") / workload).cases


def points(runs: Runs, mode: str = "warm", **wanted: Wanted) -> dict[str, list[Record]]:
    """For each point, by its name, the seeds of its longest measurement."""
    found = runs.of_one_build("bench", mode=mode, **wanted)
    # A name has only what tells the points of one workload apart.
    values: dict[tuple[str, str], set[object]] = defaultdict(set)
    for each in found:
        for key in _SUBJECT:
            values[each["workload"], key].add(each[key])
    named: dict[str, list[Record]] = defaultdict(list)
    for each in found:
        if each["status"] != "ok":
            why = each["reason"] or each["error"]
            raise NotMeasured(f"{each['workload']} was {each['status']}: {why}")
        keys = [
            key for key in _SUBJECT if key == "workload" or len(values[each["workload"], key]) > 1
        ]
        name = "".join(_SUBJECT[key].format(each[key]) for key in keys if each[key] is not None)
        named[name].append(each)
    return {
        name: [each for each in group if _length(each) == max(map(_length, group))]
        for name, group in named.items()
    }


def measure(runs: Runs, quantity: Quantity, mode: str = "warm", **wanted: Wanted) -> Figures:
    groups = points(runs, mode, **wanted)
    return {name: _over_seeds(list(map(quantity, group))) for name, group in groups.items()}


def overheads(runs: Runs, mode: str = "warm", **wanted: Wanted) -> Figures:
    return measure(runs, overhead, mode, **wanted)


def overhead(record: Record) -> Estimate:
    ours = with_margin(record, field(record, "overhead"))
    # The cost of a write to TCO has no source, so SafeBPF's tags have two bounds.
    if not record["mitigation"].startswith("safebpf-mte"):
        return ours
    if record.get("alternative_overhead") is None:
        return replace(ours, low=min(ours.low, 0)).noting(_NO_CHEAP_BOUND)
    return ours.or_else(alternative(record), "if a write to TCO does not flush")


def bpf_overhead(record: Record) -> Estimate:
    return with_margin(record, field(record, "bpf_overhead"), of="bpf_overhead")


def over_unattached(record: Record) -> Estimate:
    """A server's overhead beside the same server with no program attached."""
    bare = field(record, "unattached_cycles_per_run")
    scale = field(record, "baseline_cycles_per_run") / bare
    return with_margin(record, record["cycles_per_run"] / bare - 1, scale)


def alternative(record: Record) -> Estimate:
    return with_margin(record, field(record, "alternative_overhead"))


def cycles(name: str) -> Quantity:
    """A part of a run's cycles. It is given the margin of the whole."""
    return lambda record: with_margin(
        record, field(record, name), field(record, "baseline_cycles_per_run")
    )


def with_margin(record: Record, value: float, scale: float = 1, of: str = "overhead") -> Estimate:
    """`scale` is how far the value moves when the overhead in the field `of` moves by 1."""
    margin = record.get(f"{of}_margin")
    return without_margin(value) if margin is None else Estimate.within(value, margin * scale)


def without_margin(value: float) -> Estimate:
    return Estimate.within(value).noting(_ONE_LAYOUT)


def field(record: Record, name: str) -> float:
    if record.get(name) is None:
        raise NotMeasured(f"The record of {record['workload']} has no {name}.")
    return float(record[name])


def _length(record: Record) -> tuple[int, int]:
    return record["runs"], record.get("layouts") or 1


def _over_seeds(seeds: list[Estimate]) -> Estimate:
    if len(seeds) == 1:
        return seeds[0]
    notes = frozenset().union(*(each.notes for each in seeds))
    lows, highs = [each.low for each in seeds], [each.high for each in seeds]
    others = [each.other for each in seeds if each.other is not None]
    if _ONE_LAYOUT in notes:
        low, high, notes = min(lows), max(highs), notes - {_ONE_LAYOUT} | {_NO_MARGIN}
    else:
        low, high = fmean(lows), fmean(highs)
    value, assumption = fmean(each.value for each in seeds), max(x.assumption for x in seeds)
    return Estimate(value, low, high, fmean(others) if others else None, assumption, notes)
