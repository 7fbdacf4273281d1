"""HIVE's claims."""

import math
from collections.abc import Iterable
from dataclasses import replace

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import costs, timers
from wrongpath.studies.reproduce.cause import Cause
from wrongpath.studies.reproduce.claim import Claim, Figure, Incomparable, Outcome
from wrongpath.studies.reproduce.containment import Containment
from wrongpath.studies.reproduce.estimate import Estimate, Figures, mean, throughput_lost
from wrongpath.studies.reproduce.expected import between, up_to
from wrongpath.studies.reproduce.published import Published, paper
from wrongpath.studies.reproduce.runs import NotMeasured, Runs

MACHINE = "m1"
PAPER = paper("hive")

_SERVERS = {
    **dict.fromkeys(("apache", "nginx"), frozenset(kib << 10 for kib in (32, 64, 128, 256))),
    **dict.fromkeys(("memcached", "redis"), frozenset((32, 64, 128, 256))),
}
"""With the sizes of table 7."""
_PROGRAMS = ("tiny", "alu", "context", "stack", "hash", "length")
_HELPER_CALLS = ("1-in", "1-ex", "1-in & 1-ex", "2-in & 2-ex")
_OPERATIONS = PAPER["operations"]
_PAPERS_NULL_CALL_CYCLES = (
    1000 * PAPER["null_call"]["native"].value * PAPER["machine"]["clock"].value
)
"""From microseconds and GHz."""


def _in_order(figures: Iterable[Published]) -> list[str]:
    return [each.words for each in sorted(figures, key=lambda each: each.value)]


def _inputs() -> Claim:
    names = ("pacda", "E0PD", "PT", "ldtr")
    *others, last = (_OPERATIONS[name].words.removesuffix(" cycles") for name in names)
    return Incomparable(
        _OPERATIONS.source,
        "the cycles of PAC, E0PD, a switch of page tables and an unprivileged load",
        f"{', '.join(others)} and {last}",
        "These are inputs of the machine file, so a run is no evidence.",
    )


def _helper_calls() -> Claim:
    least, *_, most = _in_order(_OPERATIONS[name] for name in _HELPER_CALLS)
    return Figure(
        _OPERATIONS.source,
        "what HIVE adds to a helper's call",
        between(least, most),
        _added_to_calls,
        [Cause("the paper's kernel saves six registers round each call, and ours none", "below")],
    )


def _timed(runs: Runs, program: str, name: str, mitigation: str = "hive") -> Figures:
    return {"": costs.without_margin(timers.cycles(runs, program, mitigation, name))}


def _added_to_calls(runs: Runs) -> Figures:
    return {
        name: costs.without_margin(
            timers.cycles(runs, "operations", "hive", name)
            - timers.cycles(runs, "operations", "none", name)
        )
        for name in _HELPER_CALLS
    }


def _null_call(runs: Runs) -> Figures:
    """The paper does not say whether its baseline has the empty program, so both count."""
    defended = timers.cycles(runs, "null_call", "hive", "empty program")
    attached, bare = (
        costs.without_margin(defended / timers.cycles(runs, "null_call", "none", name) - 1)
        for name in ("empty program", "no program")
    )
    return {"": attached.or_else(bare, "over a call with no program")}


def _null_call_of_papers_length(runs: Runs) -> Figures:
    added = timers.cycles(runs, "null_call", "hive", "empty program") - _our_call(runs)
    return {"": Estimate.within(added / _PAPERS_NULL_CALL_CYCLES)}


def _our_call(runs: Runs) -> float:
    return timers.cycles(runs, "null_call", "none", "empty program")


def _best_gain(runs: Runs, more_cycles_a_call: float = 0) -> Figures:
    gains = (
        (timers.cycles(runs, "pread_loop", "none", size) + more_cycles_a_call)
        / timers.cycles(runs, "pread_loop", "hive", size)
        - 1
        for size in timers.READ_SIZES
    )
    return {"": costs.without_margin(max(gains))}


def _servers(tracer: str, says: str) -> Claim:
    def lost(runs: Runs, quantity: costs.Quantity) -> Figures:
        found = {}
        for server, sizes in _SERVERS.items():
            by_size = costs.measure(
                runs,
                quantity,
                "server",
                workload=server,
                attachment=tracer,
                size_bytes=sizes,
                mitigation="hive",
            )
            found[server] = mean(throughput_lost(by_size))[""]
        return found

    *_, most = _in_order(PAPER["servers"][server][tracer]["hive"] for server in _SERVERS)
    return Figure(
        PAPER["servers"].source,
        f"the throughput that each server loses under {says}, as a mean over sizes",
        up_to(most),
        lambda runs: lost(runs, costs.overhead),
        [Cause("each run pays for two switches of E0PD, and our tracers are short", "above")],
    )


def _with_switches(record: Record) -> Estimate:
    ours = costs.overhead(record)
    if record.get("alternative_overhead") is not None:
        return ours
    note = "The records' warm runs leave out the switches of E0PD, so ours is a lower bound."
    return replace(ours, high=math.inf).noting(note)


def _programs(runs: Runs, quantity: costs.Quantity) -> Figures:
    runs.find(
        "bench", mode="warm", workload="length", case=costs.cases("length"), mitigation="hive"
    )
    return costs.measure(runs, quantity, workload=_PROGRAMS, mitigation="hive")


def _by_length(kind: str, *causes: Cause) -> Claim:
    length, overhead = (
        PAPER["programs"][kind]["length"].expected,
        PAPER["programs"][kind]["overhead"],
    )

    def measure(runs: Runs) -> Figures:
        lengths = _programs(runs, costs.cycles("baseline_cycles_per_run"))
        every = _programs(runs, _with_switches)
        if found := {
            name: each
            for name, each in every.items()
            if length.low < lengths[name].value < length.high
        }:
            return found
        raise NotMeasured("No workload is of that length.")

    return Figure.of(overhead, f"the cost to programs of {length.words}", measure, *causes)


def _without_helpers(runs: Runs) -> Figures:
    """The two longest loops take about the same cycles, and only one calls helpers."""
    return {"length:lookups-256": _programs(runs, costs.overhead)["length:loads-1024"]}


def _routines(mitigation: str, status: str, says: str, *causes: Cause) -> Claim:
    def count(runs: Runs) -> Figures:
        every = costs.cases("linux_lib")
        found = runs.outcomes(
            "bench", "status", "case", workload="linux_lib", case=every, mitigation=mitigation
        )
        return {"": Estimate.within(sum(each == {status} for each in found.values()))}

    return Figure.of(PAPER["library"]["routines"], says, count, *causes)


CLAIMS: list[Claim] = [
    Outcome(
        "table 3",
        "Spectre v1 and v4 in BPF code, on a core with CSV3",
        "blocked",
        lambda runs: runs.leaks("hive", ("pht", "pht-type", "stl")),
    ),
    Containment("table 3", "out-of-bounds accesses that are contained", "hive"),
    Incomparable.of(
        PAPER["exploits"]["stopped"],
        "exploits of eight CVEs are stopped",
        "They are not replayed. The injections above cover those that end in an out-of-bounds "
        "access, and not those that loop or leak a pointer.",
    ),
    _inputs(),
    Figure.of(
        _OPERATIONS["probing"],
        "a probe",
        lambda runs: _timed(runs, "operations", "probing"),
        Cause("ours patches one instruction, and has no other core to stop", "below"),
    ),
    _helper_calls(),
    Figure.of(
        _OPERATIONS["REG_INIT"],
        "setting up the registers",
        lambda runs: _timed(runs, "operations", "REG_INIT"),
    ),
    Figure.of(
        PAPER["system_call"]["svc"],
        "an SVC",
        lambda runs: _timed(runs, "null_call", "svc", "none"),
    ),
    Figure.of(
        PAPER["null_call"]["overhead"],
        "the cost to a null system call",
        _null_call,
        Cause(
            "our undefended call is shorter than the paper's, so each added cycle counts more",
            "above",
            without=_null_call_of_papers_length,
            is_experiment=False,
        ),
    ),
    _servers("syscount", "Tracee, for which syscount stands"),
    _servers("bcc", "BCC's tracers"),
    Figure.of(
        PAPER["probes"]["each_program"],
        "the probes of each program",
        lambda runs: _programs(runs, lambda each: Estimate.within(costs.field(each, "probes"))),
    ),
    _by_length(
        "short",
        Cause(
            "each run pays for two switches of E0PD, and the program is short beside them",
            "above",
            without=lambda runs: _programs(runs, costs.alternative),
        ),
    ),
    _by_length(
        "long",
        Cause(
            "it calls a helper in each round, a cost that does not average out",
            "above",
            lambda _, name: name.startswith("length:lookups"),
            _without_helpers,
            is_experiment=False,
        ),
    ),
    _routines(
        "none",
        "rejected",
        "library routines that Linux rejects",
        Cause(
            "our callers bound lengths at 1,024 bytes, so the verifier follows loops to the end",
            "below",
        ),
    ),
    _routines("hive", "ok", "library routines that HIVE runs"),
    Figure.of(
        PAPER["pread"]["gain"],
        "the most that BPF gains over pread, in reads a second",
        _best_gain,
        Cause(
            "BPF saves a system call, and ours is shorter than the paper's",
            "below",
            without=lambda runs: _best_gain(runs, _PAPERS_NULL_CALL_CYCLES - _our_call(runs)),
            is_experiment=False,
        ),
    ),
]
