"""BeeBox's claims."""

from collections.abc import Sequence
from statistics import fmean

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.cause import Cause
from wrongpath.studies.reproduce.claim import Claim, Figure, Incomparable, Outcome
from wrongpath.studies.reproduce.estimate import Estimate, Figures, mean, peak, throughput_lost
from wrongpath.studies.reproduce.expected import Expected, about, between, over, under
from wrongpath.studies.reproduce.runs import Runs

MACHINE = "skylake"

_IN_CODE, _IN_HELPERS = ("pht", "pht-type", "stl"), ("pht-helper", "stl-helper")
_AWKWARD = ("conditional_pointer", "jump_chain")
_HASHES = ("hash", "lru_hash", "lru_hash_update")
_PLAIN = ("tiny", "alu", "context", "branch", "packet", "array", "percpu_array")
_FILTERS = tuple(f"bpf{number}" for number in range(1, 7))
_LARGE_L1I = {"l1i.size_kib": 512}


def _leaks(says: str, mitigation: str, pocs: tuple[str, ...], verdict: str, *also: str) -> Claim:
    return Outcome("table 1", says, verdict, lambda runs: runs.leaks(mitigation, pocs), also)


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
    says: str, paper: Expected, mitigation: str, names: tuple[str, ...], *causes: Cause
) -> Claim:
    return Figure(
        "figure 4",
        says,
        paper,
        lambda runs: costs.overheads(runs, workload=names, mitigation=mitigation),
        causes,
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


def _katran_mean(mitigation: str, figure: str) -> Claim:
    says = f"the mean cost of {mitigation} to Katran"
    return Figure("figure 5", says, about(figure), lambda runs: mean(_katran(runs, mitigation)))


def _katran_peak(mitigation: str, figure: str) -> Claim:
    says = f"the cost of {mitigation} to Katran's worst case"
    return Figure("figure 5", says, about(figure), lambda runs: peak(_katran(runs, mitigation)))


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


def _over_no_filter(record: Record) -> Estimate:
    bare = costs.field(record, "unattached_cycles_per_run")
    scale = costs.field(record, "baseline_cycles_per_run") / bare
    return costs.with_margin(record, record["cycles_per_run"] / bare - 1, scale)


def _filtered(server: str, paper: Expected) -> Claim:
    return Figure(
        "table 2b",
        f"the throughput that {server} loses to a seccomp filter under BeeBox",
        paper,
        lambda runs: _seccomp(runs, _over_no_filter, [server]),
        [
            Cause(
                "the cost of our filter itself, which `none` pays too",
                "above",
                without=lambda runs: _seccomp(runs, costs.overhead, [server]),
                is_experiment=False,
            )
        ],
    )


CLAIMS: list[Claim] = [
    _leaks("gadgets in BPF code under BeeBox", "beebox", _IN_CODE, "blocked"),
    _leaks("gadgets in helpers under BeeBox", "beebox", _IN_HELPERS, "blocked"),
    _leaks("gadgets in BPF code under Linux's defences", "lpm", _IN_CODE, "blocked", "rejected"),
    _leaks("gadgets in helpers under Linux's defences", "lpm", _IN_HELPERS, "leaked"),
    _loads("table 1", "conditional pointers and a chain of jumps", "lpm", _AWKWARD, "rejected"),
    _loads("table 1", "conditional pointers and a chain of jumps", "beebox", _AWKWARD, "ok"),
    _loads("section 7.1.3", "Katran", "lpm", ("katran",), "rejected"),
    _micro(
        "the cost of Linux's barriers to stack",
        about("270%"),
        "lpm",
        ("stack",),
        Cause(
            "our stack is re-created, and does little between barriers", "above", _pays_for_barriers
        ),
    ),
    _micro(
        "the cost of Linux's barriers to the other programs",
        # The least overhead that the paper finds worth giving for this figure.
        under("7%", "no significant slowdown, taken as under 7%"),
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
        about("110%"),
        "beebox-rc",
        ("tiny", "context"),
        Cause(
            "our context reads six fields, and each is copied on its own",
            "above",
            _dearer_than_tiny,
        ),
    ),
    _micro("the cost of beebox-cp to hash maps", between("7%", "23%"), "beebox-cp", _HASHES),
    _micro(
        "the cost of beebox-rc to hash maps",
        between("7%", "23%"),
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
        between("0%", "23%"),
        "beebox-cp",
        (*_PLAIN, "stack"),
    ),
    _katran_mean("lpm-stl", "112%"),
    Figure(
        "figure 5",
        "the cost of lpm-stl to each of Katran's cases",
        over("70%"),
        lambda runs: _katran(runs, "lpm-stl"),
    ),
    _katran_mean("beebox-rc", "71%"),
    _katran_peak("beebox-rc", "200%"),
    _katran_mean("beebox-rb", "20%"),
    _katran_peak("beebox-rb", "39%"),
    Incomparable(
        "figure 5",
        "the cost to Katran of hardening only the helpers",
        "about 17%",
        "The lab has no such variant.",
    ),
    Figure(
        "table 2a",
        "the throughput that each packet filter loses",
        under("1%"),
        _filtering,
        [
            Cause(
                "a send overflows the instruction cache, and BeeBox's code adds misses",
                "above",
                _misses_more,
                lambda runs: _filtering(runs.under(_LARGE_L1I), frozenset(_FILTERS)),
            )
        ],
    ),
    Figure(
        "table 2b",
        "the throughput that BeeBox takes from servers that have a seccomp filter",
        under("1%"),
        lambda runs: _seccomp(runs, costs.overhead, ["nginx", "redis"]),
    ),
    _filtered("nginx", about("0.32%", "1.47%")),
    _filtered("redis", about("0.84%", "0.74%")),
    Incomparable(
        "table 3",
        "the cost in memory",
        "2% to 3.5%",
        "Those are shares of a whole distribution on four CPUs. Our guest has neither.",
    ),
]
