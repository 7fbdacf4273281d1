"""BeeBox's claims."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.cause import Cause
from wrongpath.studies.reproduce.claim import Claim, Figure, Incomparable, Outcome
from wrongpath.studies.reproduce.estimate import Figures, mean, peak, throughput_lost
from wrongpath.studies.reproduce.published import paper
from wrongpath.studies.reproduce.runs import Runs

MACHINE = "skylake"
PAPER = paper("beebox")

GADGETS: dict[str, dict[str, tuple[str, ...]]] = {
    "code": {"pht_in_code": ("pht", "pht-type"), "stl_in_code": ("stl",)},
    "helpers": {"pht_in_helpers": ("pht-helper",), "stl_in_helpers": ("stl-helper",)},
}
"""By where they lie, the rows of table 1 and the PoCs of each."""
_AWKWARD = ("conditional_pointer", "jump_chain")
_HASHES = ("hash", "lru_hash", "lru_hash_update")
_PLAIN = ("tiny", "alu", "context", "branch", "packet", "array", "percpu_array")
_FILTERS = tuple(f"bpf{number}" for number in range(1, 7))
_LARGE_L1I = {"l1i.size_kib": 512}


def _covers(mitigation: str, rows: Iterable[str]) -> bool:
    """What table 1 says, in rows that it answers alike."""
    (answer,) = {PAPER["coverage"][row][mitigation].words for row in rows}
    return answer == "yes"


def _leaks(says: str, mitigation: str, place: str, *also: str) -> Claim:
    pocs = tuple(poc for row in GADGETS[place].values() for poc in row)
    verdict = "blocked" if _covers(mitigation, GADGETS[place]) else "leaked"
    return Outcome("table 1", says, verdict, lambda runs: runs.leaks(mitigation, pocs), also)


def _awkward(mitigation: str) -> Claim:
    status = "ok" if _covers(mitigation, _AWKWARD) else "rejected"
    says = "conditional pointers and a chain of jumps"
    return _loads("table 1", says, mitigation, _AWKWARD, status)


def _loads(source: str, says: str, mitigation: str, names: tuple[str, ...], status: str) -> Claim:
    return Outcome(
        source,
        f"{says} under {mitigation}",
        status,
        lambda runs: runs.outcomes(
            "bench", "status", "workload", mitigation=mitigation, workload=names
        ),
    )


def _micro(
    says: str, figure: str, mitigation: str, names: tuple[str, ...], *causes: Cause
) -> Claim:
    return Figure.of(
        PAPER["micro"][figure],
        says,
        lambda runs: costs.overheads(runs, workload=names, mitigation=mitigation),
        *causes,
    )


def _pays_for_barriers(runs: Runs, name: str) -> bool:
    """Whether most of the added cycles are spent at barriers."""
    (seeds,) = costs.points(runs, workload=name, mitigation="lpm").values()
    return all(
        costs.field(each, "barrier_cycles_per_run")
        > (each["cycles_per_run"] - each["baseline_cycles_per_run"]) / 2
        for each in seeds
    )


def _dearer_than_tiny(runs: Runs, name: str) -> bool:
    found = costs.overheads(runs, workload=("tiny", name), mitigation="beebox-rc")
    return found[name].low > found["tiny"].high


def _katran(runs: Runs, mitigation: str) -> Figures:
    every = costs.cases("katran")
    return costs.overheads(runs, workload="katran", case=every, mitigation=mitigation)


def _katran_mean(mitigation: str) -> Claim:
    says = f"the mean cost of {mitigation} to Katran"
    return Figure.of(
        PAPER["katran"]["mean"][mitigation], says, lambda runs: mean(_katran(runs, mitigation))
    )


def _katran_peak(mitigation: str) -> Claim:
    says = f"the cost of {mitigation} to Katran's worst case"
    return Figure.of(
        PAPER["katran"]["peak"][mitigation], says, lambda runs: peak(_katran(runs, mitigation))
    )


def _filtering(runs: Runs, names: tuple[str, ...] | frozenset[str] = _FILTERS) -> Figures:
    return throughput_lost(costs.overheads(runs, "syscall", workload=names, mitigation="beebox-cp"))


def _misses_more(runs: Runs, name: str) -> bool:
    def misses(mitigation: str) -> float:
        (seeds,) = costs.points(runs, "syscall", workload=name, mitigation=mitigation).values()
        return fmean(each["counters"].get("l1i_misses", 0) / each["runs"] for each in seeds)

    return misses("beebox-cp") > misses("none")


def _seccomp(runs: Runs, quantity: costs.Quantity, servers: Sequence[str]) -> Figures:
    return throughput_lost(
        costs.measure(
            runs,
            quantity,
            "server",
            workload=tuple(servers),
            attachment="seccomp",
            mitigation="beebox-cp",
        )
    )


def _filtered(server: str) -> Claim:
    return Figure.of(
        PAPER["seccomp"][server]["beebox"],
        f"the throughput that {server} loses to a seccomp filter under BeeBox",
        lambda runs: _seccomp(runs, costs.over_unattached, [server]),
        Cause(
            "the cost of our filter itself, which `none` pays too",
            "above",
            without=lambda runs: _seccomp(runs, costs.overhead, [server]),
            is_experiment=False,
        ),
    )


CLAIMS: list[Claim] = [
    _leaks("gadgets in BPF code under BeeBox", "beebox", "code"),
    _leaks("gadgets in helpers under BeeBox", "beebox", "helpers"),
    _leaks("gadgets in BPF code under Linux's defences", "lpm", "code", "rejected"),
    _leaks("gadgets in helpers under Linux's defences", "lpm", "helpers"),
    _awkward("lpm"),
    _awkward("beebox"),
    _loads("section 7.1.3", "Katran", "lpm", ("katran",), "rejected"),
    _micro(
        "the cost of Linux's barriers to stack",
        "barriers_on_stack",
        "lpm",
        ("stack",),
        Cause(
            "our stack is re-created, and does little between barriers", "above", _pays_for_barriers
        ),
    ),
    _micro(
        "the cost of Linux's barriers to the other programs",
        "barriers_on_others",
        "lpm",
        _PLAIN + _HASHES,
        Cause(
            "ours store a map's key on the stack, which takes a barrier",
            "above",
            lambda runs, name: (
                name.endswith(("array", *_HASHES)) and _pays_for_barriers(runs, name)
            ),
        ),
    ),
    _micro(
        "the cost of copying to the shortest programs",
        "copying_on_shortest",
        "beebox-rc",
        ("tiny", "context"),
        Cause(
            "our context reads six fields, and each is copied on its own",
            "above",
            _dearer_than_tiny,
        ),
    ),
    _micro("the cost of beebox-cp to hash maps", "hash_maps", "beebox-cp", _HASHES),
    _micro(
        "the cost of beebox-rc to hash maps",
        "hash_maps",
        "beebox-rc",
        _HASHES,
        Cause(
            "the context and the packet are copied for each run",
            "above",
            without=lambda runs: costs.overheads(runs, workload=_HASHES, mitigation="beebox-cp"),
        ),
    ),
    _micro(
        "the cost of beebox-cp to the other programs",
        "others",
        "beebox-cp",
        (*_PLAIN, "stack"),
    ),
    _katran_mean("lpm-stl"),
    Figure.of(
        PAPER["katran"]["each"]["lpm-stl"],
        "the cost of lpm-stl to each of Katran's cases",
        lambda runs: _katran(runs, "lpm-stl"),
    ),
    _katran_mean("beebox-rc"),
    _katran_peak("beebox-rc"),
    _katran_mean("beebox-rb"),
    _katran_peak("beebox-rb"),
    Incomparable.of(
        PAPER["katran"]["helpers_only"],
        "the cost to Katran of hardening only the helpers",
        "The lab has no such variant.",
    ),
    Figure.of(
        PAPER["filters"]["throughput_lost"],
        "the throughput that each packet filter loses",
        _filtering,
        Cause(
            "a send overflows the instruction cache, and BeeBox's code adds misses",
            "above",
            _misses_more,
            lambda runs: _filtering(runs.under(_LARGE_L1I), frozenset(_FILTERS)),
        ),
    ),
    Figure.of(
        PAPER["seccomp"]["throughput_lost"],
        "the throughput that BeeBox takes from servers that have a seccomp filter",
        lambda runs: _seccomp(runs, costs.overhead, ["nginx", "redis"]),
    ),
    _filtered("nginx"),
    _filtered("redis"),
    Incomparable.of(
        PAPER["memory"]["overhead"],
        "the cost in memory",
        "Those are shares of a whole distribution on four CPUs. Our guest has neither.",
    ),
]
