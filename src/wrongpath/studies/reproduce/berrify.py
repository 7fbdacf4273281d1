"""Berrify's claims."""

from collections.abc import Callable
from statistics import fmean

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.cause import Cause
from wrongpath.studies.reproduce.claim import Claim, Figure, Incomparable, Outcome
from wrongpath.studies.reproduce.estimate import Estimate, Figures, throughput_lost
from wrongpath.studies.reproduce.expected import Expected, about, between, under
from wrongpath.studies.reproduce.runs import NotMeasured, Runs

MACHINE = "skylake"

_SUITES = ("libbpf-tools", "xdp-tools", "samples", "selftests")
_TRACERS = ("offcputime", "syscount", "klockstat")
_UNMASKABLE = "prohibited for !root"
"""The end of the verifier's words for pointer arithmetic that it cannot mask."""


def _studied(runs: Runs, mitigation: str, applications: bool) -> list[Record]:
    """The corpus's programs that `none` accepts."""
    found = runs.of_one_build("verify", mitigation=("none", mitigation), suite=_SUITES)
    records = {(each["mitigation"], each["object"], each["program"]): each for each in found}
    wanted = [
        (mitigation, each["object"], each["program"])
        for (name, *_), each in records.items()
        if name == "none" and each["accepted"] and (each["application"] or not applications)
    ]
    if not wanted or not records.keys() >= set(wanted):
        raise NotMeasured(f"It needs the corpus under both none and {mitigation}.")
    return [records[key] for key in wanted]


def _rejected(
    runs: Runs,
    mitigation: str,
    counts: Callable[[Record], bool] = lambda _: True,
    applications: bool = False,
) -> Figures:
    """An object counts by the first of its programs that is rejected."""
    first: dict[str, Record | None] = {}
    for each in _studied(runs, mitigation, applications):
        first[each["object"]] = first.get(each["object"]) or (each if each["cause"] else None)
    return {"": Estimate.within(fmean(bool(each and counts(each)) for each in first.values()))}


def _by_class(name: str, figure: str, *causes: Cause) -> Claim:
    return Figure(
        "figure 1",
        f"objects that Linux rejects as {name}",
        about(figure),
        lambda runs: _rejected(runs, "lpm", lambda each: each["cause"] == name),
        causes,
    )


def _is_other_breakout(record: Record) -> bool:
    return record["cause"] == "breakout" and _UNMASKABLE not in (record["reason"] or "")


def _lost(runs: Runs, load: str, attachment: str | tuple[str, ...], mitigation: str) -> Figures:
    wanted = {"workload": load, "attachment": attachment, "mitigation": mitigation}
    return throughput_lost(costs.overheads(runs, "server", **wanted))


def _seeds(runs: Runs, load: str, attachment: str, mitigation: str) -> list[Record]:
    wanted = {"workload": load, "attachment": attachment, "mitigation": mitigation}
    return [each for group in costs.points(runs, "server", **wanted).values() for each in group]


def _balancer(load: str, paper: Expected) -> Claim:
    return Figure(
        "figure 8",
        f"the throughput that Berrify takes from a load balancer, {load}",
        paper,
        lambda runs: _lost(runs, load, "balancer", "berrify"),
        [Cause("our balancer is a far smaller program than Loxilb", "below")],
    )


def _checksum(mitigation: str, figure: str) -> Claim:
    point = ("udp-stream", "balancer+checksum", mitigation)

    def has_barrier_in_loop(runs: Runs, _: str) -> bool:
        return all(
            costs.field(each, "barriers_per_run")
            > (each["barriers_v1"] + each["barriers_v4"]) * costs.field(each, "bpf_runs_per_run")
            for each in _seeds(runs, *point)
        )

    return Figure(
        "figure 8",
        f"the throughput that {mitigation} takes with a checksum loop in BPF",
        about(figure),
        lambda runs: _lost(runs, *point),
        [Cause("our loop has a barrier in every round", "above", has_barrier_in_loop)],
    )


def _profiler(mitigation: str, figure: str) -> Claim:
    return Figure(
        "section 8.2.2",
        f"how much {mitigation} lengthens a profiler's programs",
        about(figure),
        lambda runs: costs.measure(
            runs,
            costs.bpf_overhead,
            "server",
            workload="memcached",
            attachment="profiler",
            mitigation=mitigation,
        ),
        [Cause("our profiler lacks Parca's unwinder", "below")],
    )


CLAIMS: list[Claim] = [
    Outcome(
        "section 6.2",
        "barriers stop Spectre-PHT and -STL in BPF code",
        "blocked",
        lambda runs: runs.leaks("berrify", ("pht", "pht-type", "stl")),
    ),
    Figure(
        "figure 1", "objects that Linux rejects", about("24%"), lambda runs: _rejected(runs, "lpm")
    ),
    Figure(
        "figure 1",
        "applications' objects that Linux rejects",
        about("54%"),
        lambda runs: _rejected(runs, "lpm", applications=True),
    ),
    _by_class("types", "12%"),
    _by_class("variable-stack", "5%"),
    _by_class(
        "breakout",
        "4%",
        Cause(
            "we count arithmetic that Linux cannot mask, for which the paper names no class",
            "above",
            without=lambda runs: _rejected(runs, "lpm", _is_other_breakout),
        ),
    ),
    _by_class("too-complex", "3%"),
    Incomparable(
        "figure 2",
        "store-bypass barriers for each machine instruction",
        "1.0%, and 2.2% in applications",
        "Our records count BPF instructions, and not machine instructions.",
    ),
    Figure(
        "figure 5",
        "objects that Berrify rejects",
        about("3%"),
        lambda runs: _rejected(runs, "berrify"),
    ),
    Figure(
        "figure 5",
        "applications' objects that Berrify rejects",
        under("0%", "none"),
        lambda runs: _rejected(runs, "berrify", applications=True),
    ),
    Figure(
        "figure 7",
        "the throughput that Berrify takes from memcached under BCC's tracers",
        # The least loss that the paper reports as measurable on memcached.
        under("0.8%", "none measurable, taken as under 0.8%"),
        lambda runs: _lost(runs, "memcached", _TRACERS, "berrify"),
    ),
    _profiler("lpm-stl", "16%"),
    _profiler("berrify", "62%"),
    _balancer("tcp-stream", between("1.1%", "1.2%")),
    _balancer("tcp-rr", about("2.1%")),
    _balancer("tcp-crr", about("1.8%")),
    _checksum("lpm-stl", "2.7%"),
    _checksum("berrify", "14%"),
    Incomparable(
        "section 8.2.3",
        "nginx's tail latency behind Loxilb",
        "no higher",
        "The lab's client waits for each reply, and measures no latency at a given rate.",
    ),
]
