"""The columns of each command's table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wrongpath.model.record import Record, failed


@dataclass(frozen=True)
class Column:
    heading: str
    cell: Callable[[Record], str]
    is_number: bool = False
    is_prose: bool = False


def word(heading: str, field: str) -> Column:
    return Column(heading, lambda record: _plain(record[field]))


def number(heading: str, field: str, spec: str = ",") -> Column:
    def cell(record: Record) -> str:
        return "-" if record[field] is None else format(record[field], spec)

    return Column(heading, cell, is_number=True)


def _plain(value: Any) -> str:
    if value is None:
        return "-"
    return str(value).lower() if isinstance(value, bool) else str(value)


def mitigation(record: Record) -> str:
    states = ["patched"] * bool(record["kernel_patches"]) + ["knocked out"] * record["knock_out"]
    return str(record["mitigation"]) + (f" ({', '.join(states)})" if states else "")


def workload(record: Record) -> str:
    return ":".join(filter(None, (record["workload"], record.get("case"))))


def _bytes(record: Record) -> str:
    right = record["bytes_recovered"]
    return "-" if right is None or record["status"] != "ok" else f"{right}/{record['bytes_total']}"


def remark(record: Record) -> str:
    if failed(record):
        return f"{record['status']}: {record['error'].splitlines()[0]}"
    if record["command"] not in ("leak", "verify", "search") and record["status"] == "rejected":
        return f"rejected: {record['reason']}"
    if record.get("overhead_swamped") and not record.get("full"):
        return "the margin swamps the overhead"
    return record.get("reason") or ""


def _barrier_split(record: Record) -> str:
    parts = [record[f"barrier_{part}_cycles_per_run"] for part in ("drain", "latency", "refill")]
    return "+".join(f"{part:.0f}" for part in parts) if any(parts) else "-"


def _contained(kind: str) -> Column:
    def cell(record: Record) -> str:
        contained, injected = record[f"{kind}_contained"], record[f"{kind}_injected"]
        return "-" if injected is None else f"{contained:,}/{injected:,}"

    return Column(f"{kind}\ncontained", cell, is_number=True)


def _barriers(kind: str) -> Column:
    def cell(record: Record) -> str:
        dropped = record[f"dropped_barriers_{kind}"]
        return _plain(record[f"barriers_{kind}"]) + (f" ({dropped} dropped)" if dropped else "")

    return Column(f"{kind}\nbarriers", cell, is_number=True)


def _findings(reach: str) -> Column:
    def cell(record: Record) -> str:
        found = record["findings"]
        return "-" if found is None else str(sum(each["reach"] == reach for each in found))

    return Column(f"findings:\n{reach}", cell, is_number=True)


def _reached(record: Record) -> str:
    covered = record["coverage"]
    return f"{covered['instructions_run']}/{covered['instructions']}" if covered else "-"


def _margin(heading: str, field: str, spec: str = ".2%") -> Column:
    return Column(heading, lambda r: "-" if r[field] is None else f"±{r[field]:{spec}}", True)


def _alternative(record: Record) -> str:
    overhead = record["alternative_overhead"]
    return "-" if overhead is None else f"{overhead:+z,.1%} {record['alternative']}"


ALTERNATIVE = Column("second figure", _alternative, is_prose=True)
_OVERHEAD = [number("overhead", "overhead", "+z,.1%"), _margin("margin", "overhead_margin", ".1%")]
_MITIGATION = Column("mitigation", mitigation)

# For each command: its title, the columns that say what ran, and those that say what was found.
LAYOUTS: dict[str, tuple[str, list[Column], list[Column]]] = {
    "leak": (
        "Leaks",
        [word("PoC", "poc"), _MITIGATION],
        [
            Column("verdict", lambda record: record["verdict"] or record["status"]),
            Column("bytes", _bytes, is_number=True),
        ],
    ),
    "window": (
        "Speculation window",
        [word("trigger", "trigger"), word("padding", "padding"), _MITIGATION],
        [
            number("instructions", "window_instructions"),
            number("uops", "window_uops"),
            number("cycles", "window_cycles"),
            number("chain\nmisses", "chain_misses"),
            word("limited\nby", "limited_by"),
            number("attacker's\nwindow", "attacker_instructions"),
        ],
    ),
    "bench": (
        "Cost of one run",
        [Column("workload", workload), _MITIGATION],
        [
            number("cycles", "cycles_per_run", ",.1f"),
            number("under\nnone", "baseline_cycles_per_run", ",.1f"),
            *_OVERHEAD,
            number("instrs", "instructions_per_run", ",.0f"),
            number("program\nrun", "share_run", ".0%"),
            number("barriers", "barriers_per_run", ",.4g"),
            Column("drain+latency\n+refill", _barrier_split, is_number=True),
        ],
    ),
    "exec": (
        "Program",
        [word("program", "program"), _MITIGATION],
        [
            number("exit\nstatus", "exit_status"),
            number("instructions", "instructions"),
            number("cycles", "cycles"),
            number("host\nseconds", "host_seconds", ".2f"),
        ],
    ),
    "simpoint": (
        "Sampled simulation",
        [Column("workload", workload), _MITIGATION],
        [
            number("instructions", "total_instructions"),
            Column("points", lambda record: str(len(record["points"] or ()) or "-"), True),
            number("in\ndetail", "sampled_instructions"),
            number("CPI", "sampled_cpi", ".4f"),
            _margin("margin", "cpi_margin"),
            number("overhead", "sampled_overhead", "+z.2%"),
            _margin("overhead's\nmargin", "overhead_margin"),
        ],
    ),
    "verify": (
        "Verification",
        [word("object", "object"), word("program", "program"), _MITIGATION],
        [
            Column("verdict", lambda r: "accepted" if r["accepted"] else r["status"]),
            word("cause", "cause"),
            number("instrs", "bpf_instructions"),
            number("verified", "verified_instructions"),
            _barriers("v1"),
            _barriers("v4"),
            number("masks", "masks"),
        ],
    ),
    "inject": (
        "Fault injection",
        [_MITIGATION, word("region", "region"), word("aim", "aim")],
        [
            number("injected", "injected"),
            number("contained", "contained"),
            number("by a\nfault", "faulted"),
            _contained("loads"),
            _contained("stores"),
            word("tagged\nmemory", "tagged_memory"),
        ],
    ),
    "audit": (
        "Audit",
        [Column("program", workload), _MITIGATION],
        [
            *map(_findings, ("chosen", "stale", "fixed")),
            Column("instructions\nreached", _reached, is_number=True),
        ],
    ),
    "trace": (
        "Trace",
        [Column("program", workload), _MITIGATION],
        [
            word("episode", "episode"),
            number("micro-ops", "traced_uops"),
            word("for Konata", "konata"),
        ],
    ),
    "disasm": (
        "Code",
        [Column("program", workload), _MITIGATION],
        [
            number("instrs", "bpf_instructions"),
            number("v1\nbarriers", "barriers_v1"),
            number("v4\nbarriers", "barriers_v4"),
            number("masks", "masks"),
            number("confined\naccesses", "confined_accesses"),
        ],
    ),
    "search": (
        "Searches",
        [word("subject", "subject"), _MITIGATION, word("against", "against")],
        [
            word("key", "key"),
            Column("range", lambda record: f"{record['low']}..{record['high']}"),
            number("found", "found"),
            word("before it", "outcome_before"),
            word("at it", "outcome_from"),
        ],
    ),
}

SERVERS = (
    "Cycles for each request",
    [
        *(word("server", "workload"), word("attachment", "attachment")),
        *(number("bytes", "size_bytes"), number("conns", "connections"), _MITIGATION),
    ],
    [
        number("cycles", "cycles_per_run", ",.0f"),
        *_OVERHEAD,
        number("server's", "server_cycles_per_run", ",.0f"),
        number("client's", "client_cycles_per_run", ",.0f"),
        number("in BPF", "bpf_cycles_per_run", ",.0f"),
        number("BPF's\nshare", "bpf_share", ".1%"),
        number("BPF\nruns", "bpf_runs_per_run", ",.3g"),
        number("without\nBPF", "unattached_cycles_per_run", ",.0f"),
    ],
)

FULL_RUN = [
    number("full run's\nCPI", "cpi", ".4f"),
    number("error", "cpi_error", "+z.2%"),
    number("full run's\noverhead", "overhead", "+z.2%"),
]

PARTS = (
    "Cycles for each part of the sandbox",
    [Column("workload", workload), _MITIGATION],
    [
        number(heading, f"{part}_cycles_per_run", "z,.1f")
        for part, heading in {
            "program": "program",
            "management": "sandbox\nmanagement",
            "context": "context\nsync",
            "tagging": "tagging",
            "checks": "access\nchecks",
            "check_switches": "of which\nswitches",
        }.items()
    ],
)


def setting(key: str) -> Column:
    heading = key.removeprefix("core.").replace(".", "\n").replace("_", "\n")
    return Column(heading, lambda record: _plain(record["settings"].get(key)), is_number=True)
