"""SafeBPF's claims. The paper's figures for MTE are of stand-ins, as `safebpf-analog` has them."""

import math

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.cause import Cause
from wrongpath.studies.reproduce.claim import Claim, Figure, Incomparable
from wrongpath.studies.reproduce.containment import Containment
from wrongpath.studies.reproduce.estimate import (
    Estimate,
    Figures,
    derive,
    difference,
    mean,
    throughput_lost,
)
from wrongpath.studies.reproduce.published import Published, paper
from wrongpath.studies.reproduce.runs import Runs

MACHINE = "armv85"
PAPER = paper("safebpf")

_PROGRAMS = ("sockfilter", "sockex1", "sockex2", "dddos", "vfs_read_lat")
_EIGHTY = PAPER["sockets"]["throughput_lost"]
_SMALL_MESSAGES = ("udp-stream", "tcp-rr", "udp-rr")
_NETPERF = ("tcp-sendfile", "tcp-stream", "tcp-download", *_SMALL_MESSAGES)


def _programs(runs: Runs, quantity: costs.Quantity, variant: str) -> Figures:
    """The paper's six, of which vfs_read_lat has two."""
    mitigation = f"safebpf-{variant}"
    probes = costs.cases("vfs_read_lat")
    runs.find("bench", mode="warm", workload="vfs_read_lat", case=probes, mitigation=mitigation)
    return costs.measure(runs, quantity, workload=_PROGRAMS, mitigation=mitigation)


def _mean(runs: Runs, quantity: costs.Quantity, variant: str) -> Estimate:
    return mean(_programs(runs, quantity, variant))[""]


def _part(runs: Runs, part: str, variant: str) -> Estimate:
    return _mean(runs, costs.cycles(f"{part}_cycles_per_run"), variant)


def _beyond_context(runs: Runs) -> Figures:
    context = _part(runs, "context", "sfi")
    return {
        part: difference(_part(runs, part, "sfi"), context) for part in ("management", "checks")
    }


def _checks(runs: Runs, variant: str) -> Figures:
    return _programs(runs, costs.cycles("checks_cycles_per_run"), variant)


def _saved_on_checks(runs: Runs, but_for: str | None = None) -> Figures:
    def saved(masks: float, stand_ins: float) -> float:
        return 1 - max(stand_ins, 0) / masks if masks > 0 else -math.inf

    masks, stand_ins = (
        mean({name: each for name, each in _checks(runs, variant).items() if name != but_for})[""]
        for variant in ("sfi", "analog")
    )
    return {"": derive(saved, [masks], [stand_ins])}


def _added_cycles(record: Record) -> Estimate:
    baseline = costs.field(record, "baseline_cycles_per_run")
    return derive(lambda share: share * baseline, [costs.overhead(record)])


def _added_but_for_switches(record: Record) -> Estimate:
    baseline = costs.field(record, "baseline_cycles_per_run")
    switches = costs.field(record, "check_switches_cycles_per_run")
    return costs.with_margin(record, record["cycles_per_run"] - baseline - switches, baseline)


def _beyond_stand_ins(runs: Runs, quantity: costs.Quantity) -> Figures:
    return {"": difference(_mean(runs, quantity, "mte"), _mean(runs, _added_cycles, "analog"))}


def _served(
    figure: Published,
    says: str,
    variant: str,
    servers: tuple[str, ...],
    attachments: tuple[str, ...],
    *causes: Cause,
) -> Claim:
    wanted = {"workload": servers, "attachment": attachments, "mitigation": (f"safebpf-{variant}",)}
    return Figure.of(
        figure,
        f"the throughput that safebpf-{variant} takes from {says}",
        lambda runs: throughput_lost(costs.overheads(runs, "server", **wanted)),
        *causes,
    )


def _sockets(variant: str, figure: Published) -> Claim:
    cause = Cause("a request over our loopback is cheap beside the fixed cost of each run", "above")
    return _served(figure, "Apache with 80 programs", variant, ("apache",), ("sockex2:80",), cause)


CLAIMS: list[Claim] = [
    Containment("section 6.3", "injected accesses that masks contain", "safebpf-sfi"),
    Containment(
        "section 6.3",
        "injected overflows that tags contain",
        "safebpf-mte",
        ("offset", "edge"),
        by_tags=True,
    ),
    Containment(
        "section 6.3",
        "injected accesses through a forged pointer that tags contain",
        "safebpf-mte",
        ("forged",),
        by_tags=True,
    ),
    Incomparable.of(
        PAPER["exploits"]["stopped"],
        "exploits of seven CVEs are stopped",
        "They are not replayed. Each ends in an out-of-bounds access, as is injected above.",
    ),
    Figure.of(
        PAPER["stand_ins"]["mte_adds"],
        "what MTE costs a run beyond its stand-ins",
        lambda runs: _beyond_stand_ins(runs, _added_cycles),
        Cause(
            "the stand-ins leave out switching the checks on and off",
            "above",
            without=lambda runs: _beyond_stand_ins(runs, _added_but_for_switches),
        ),
    ),
    Figure.of(
        PAPER["parts"]["beyond_context"],
        "what each other part of the masks' cost takes beyond context synchronisation",
        _beyond_context,
        Cause(
            "we count the zeroing of the sandbox before each run as management",
            "above",
            lambda _, part: part == "management",
        ),
    ),
    Figure.of(
        PAPER["checks"]["saved_over_masks"],
        "how much less the stand-ins' checks cost than masks",
        _saved_on_checks,
        Cause(
            "in sockfilter, the stand-ins' loads miss the cache",
            "below",
            without=lambda runs: _saved_on_checks(runs, but_for="sockfilter"),
            is_experiment=False,
        ),
    ),
    Figure.of(
        PAPER["context"]["partial_beyond_full"],
        "what a partial context costs to copy beyond a full one",
        lambda runs: {
            "": difference(_part(runs, "context", "sfi"), _part(runs, "context", "sfi-full"))
        },
    ),
    _served(
        PAPER["netperf"]["throughput_lost"],
        "netperf's loads",
        "mte",
        _NETPERF,
        _PROGRAMS,
        Cause(
            "a small message over our loopback is cheap beside the fixed cost of each run",
            "above",
            lambda _, name: name.startswith(_SMALL_MESSAGES),
        ),
    ),
    _served(PAPER["web"]["throughput_lost"], "web servers", "mte", ("apache", "nginx"), _PROGRAMS),
    _sockets("analog", _EIGHTY),
    # The paper holds that its stand-ins overestimate MTE, so their figure is a limit for MTE.
    _sockets("mte", Published(_EIGHTY.source, f"up to {_EIGHTY.words}")),
]
