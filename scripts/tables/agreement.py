"""The tables of results/accuracy.md that set the built-in engine, cut down, beside gem5."""

import itertools
from statistics import fmean, median

from cells import MACHINES, distinct, find, table

from wrongpath.model.record import Record

Pair = tuple[Record, Record]
TIE = 0.02
"""Two mitigations whose cycles on gem5 are this near have no order."""
SAME_WORK = 0.03
"""A workload's instructions under `none` may differ this much between the two kernels."""


def _pairs(machine: str, command: str, *parts: str) -> list[Pair]:
    """Each of gem5's records, after the built-in engine's."""
    pairs = []
    for theirs in (r for part in parts for r in find(part, engine="gem5", machine=machine)):
        same = {key: theirs.get(key) for key in ("isa", "workload", "poc", "mitigation", "seed")}
        (ours,) = find("agreement", command=command, **same)
        pairs.append((ours, theirs))
    return pairs


def _costs(machine: str) -> list[Pair]:
    """Without the workloads whose code has changed since gem5 ran them."""
    pairs = _pairs(machine, "bench", "micro", "katran")
    same = {
        ours["workload"]
        for ours, theirs in pairs
        if ours["mitigation"] == "none"
        and abs(ours["instructions_per_run"] / theirs["instructions_per_run"] - 1) < SAME_WORK
    }
    return [pair for pair in pairs if pair[0]["workload"] in same]


def _difference(pair: Pair) -> float:
    ours, theirs = (record["cycles_per_run"] for record in pair)
    return float(ours / theirs - 1)


def _orders(pairs: list[Pair]) -> list[bool]:
    """For each two mitigations of one workload, whether the engines put the same one first."""
    agreed = []
    for first, second in itertools.combinations(pairs, 2):
        ours, theirs = (
            a["cycles_per_run"] / b["cycles_per_run"] - 1
            for a, b in zip(first, second, strict=True)
        )
        if first[0]["workload"] == second[0]["workload"] and abs(theirs) > TIE:
            agreed.append(ours * theirs > 0)
    return agreed


def summary() -> str:
    rows = []
    for machine in MACHINES:
        costs = _costs(machine)
        sizes, orders = [abs(_difference(pair)) for pair in costs], _orders(costs)
        leaks = _pairs(machine, "leak", "leaks")
        verdicts = [a["verdict"] == b["verdict"] for a, b in leaks if not b["withheld"]]
        shares = [f"{sum(each)} of {len(each)}" for each in (orders, verdicts)]
        rows.append([f"`{machine}`", f"{fmean(sizes):.1%}", f"{median(sizes):.1%}", *shares])
    head = [
        "Machine",
        "Mean difference in cycles",
        "Median",
        "Pairs in the same order",
        "Same verdict",
    ]
    return table(head, rows)


def workloads() -> str:
    costs = [_costs(machine) for machine in MACHINES]

    def cells(pairs: list[Pair], workload: str) -> list[str]:
        own = [pair for pair in pairs if pair[0]["workload"] == workload]
        if not own:
            return ["", ""]
        low, high = (f"{pick(map(_difference, own)):+z.0%}" for pick in (min, max))
        uops = fmean(ours["counters"]["uops"] / theirs["counters"]["uops"] for ours, theirs in own)
        return [low if low == high else f"{low} to {high}", f"{uops - 1:+z.0%}"]

    return table(
        ["Workload", *(f"`{m}`: {what}" for m in MACHINES for what in ("cycles", "micro-ops"))],
        (
            [f"`{workload}`", *(cell for pairs in costs for cell in cells(pairs, workload))]
            for workload in distinct(
                (ours for pairs in costs[::-1] for ours, _ in pairs), "workload"
            )
        ),
    )
