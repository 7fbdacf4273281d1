"""The tables of results/hive.md."""

import itertools
import json
import math
from collections.abc import Sequence

from cells import ENGINES, added, cycles, find, leak_matrix, overhead, table

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import timers
from wrongpath.studies.reproduce.published import paper
from wrongpath.support.grouping import group

MACHINES = ("m1", "armv85")
SERIES = {"with its switches": "overhead", "back to back": "alternative_overhead"}
PAPER = paper("hive")
_REJECTED = 3
"""The exit status of pread_loop, if the verifier rejects its program."""
_SIGNATURE_BITS = 7

# What gives a figure on m1, if the model takes it as an input.
_INPUTS = {
    "ldr": "`load_count`",
    "ldtr": "modelled as `ldr`",
    "str": "`store_count`",
    "sttr": "modelled as `str`",
    "pacda": "`pac_latency_cycles`",
    "autda": "`pac_latency_cycles`",
    "E0PD": "`tcr_write_cycles`",
    "PT": "`ttbr_write_cycles`",
}


def leaks() -> str:
    def label(record: Record) -> str:
        words = [f"`{record['mitigation']}`", ENGINES[record["engine"]]]
        words += ["without CSV3"] * record["settings"].get("core.forward_on_fault", False)
        return ", ".join(words + ["knocked out"] * record["knock_out"])

    both = (find("hive-safety", command="leak", knock_out=each) for each in (False, True))
    return leak_matrix(group(itertools.chain(*both), label))


def forgeries() -> str:
    [record] = find("hive-safety", command="exec")
    seen = {key: value for _, key, value in map(json.loads, record["stdout"].splitlines())}
    tries, passed, own = seen["tries"], seen["passed"], seen["own_context"]
    cells = {
        "Guesses": f"{tries:,}",
        "Passed": f"{passed}, or 1 in {tries / passed:.0f}",
        f"Expected to pass with {_SIGNATURE_BITS} bits": f"{tries / 2**_SIGNATURE_BITS:.0f}",
        "Read their own context": str(own),
        "Were unloaded": f"{seen['stopped']:,}",
        "Did anything else": str(tries - own - seen["stopped"]),
    }
    return table(list(cells), [list(cells.values())])


def _places(part: str) -> list[tuple[str, str]]:
    """The engines and machines on which a part was measured."""
    every = itertools.product(ENGINES, MACHINES)
    return [place for place in every if find(part, engine=place[0], machine=place[1])]


def _heading(engine: str, machine: str) -> str:
    return f"`{machine}`" + (", gem5" if engine == "gem5" else "")


def times(program: str, mitigation: str, engine: str, machine: str) -> dict[str, float]:
    """What one of the programs of examples/hive printed, in cycles."""
    where = {"engine": engine, "machine": machine, "mitigation": mitigation}
    found: dict[str, float] = {}
    for record in find("hive-basics", program=program, fast=False, **where):
        if record["exit_status"]:
            raise SystemExit(f"{program} failed: {record['stdout']}{record['stderr']}")
        found |= timers.printed(record)
    return found


def _latency(value: float) -> str:
    return format(value, ",.0f" if value >= 200 else "z.2f")


def operations() -> str:
    def column(machine: str) -> dict[str, float]:
        plain, hive = (times("operations", each, "builtin", machine) for each in ("none", "hive"))
        added = {name: hive[name] - plain[name] for name in plain}
        return hive | added | times("null_call", "none", "builtin", machine)

    columns = {f"`{machine}`": column(machine) for machine in MACHINES}
    return table(
        ["Operation", "The paper", *columns, "Ours is"],
        (
            [
                f"`{name}`",
                _latency(theirs.value),
                *(_latency(each[name]) for each in columns.values()),
                f"**an input**: {_INPUTS[name]}" if name in _INPUTS else "measured",
            ]
            for name, theirs in PAPER["operations"].items() + PAPER["system_call"].items()
        ),
    )


def null_call() -> str:
    rows = []
    for place in _places("hive-basics"):
        plain, hive = (times("null_call", each, *place) for each in ("none", "hive"))
        before, after = plain["empty program"], hive["empty program"]
        figures = (plain["no program"], hive["no program"], before, after)
        slowdowns = (f"{after / base - 1:+.0%}" for base in (before, plain["no program"]))
        rows.append([_heading(*place), *(f"{each:.0f}" for each in figures), *slowdowns])
    head = [
        f"{what}, `{name}`" for what in ("No program", "Empty program") for name in ("none", "hive")
    ]
    return table(["Machine", *head, "Slowdown", "Slowdown against no program"], rows)


def reads(machine: str) -> dict[int, tuple[float, float]]:
    """For each size, the cycles of one read in user space, and in BPF under HIVE."""
    user, bpf = (times("pread_loop", each, "builtin", machine) for each in ("none", "hive"))
    return {int(size): (user[size], bpf[size]) for size in user}


def pread() -> str:
    def cells(user: float, bpf: float) -> list[str]:
        return [f"{user:,.0f}", f"{bpf:,.0f}", f"{user / bpf - 1:+.0%}"]

    found = [reads(machine) for machine in MACHINES]
    head = [word for name in MACHINES for word in (f"`{name}`: `pread`", "BPF", "More reads")]
    return table(
        ["Bytes", *head],
        (
            [f"{size:,}", *(cell for each in found for cell in cells(*each[size]))]
            for size in found[0]
        ),
    )


def pread_refusal() -> str:
    records = find("hive-basics", program="pread_loop", mitigation="none", fast=True)
    if any(each["exit_status"] != _REJECTED for each in records):
        raise SystemExit("none did not reject pread_loop's program")
    return "".join(f"> {words}" for words in dict.fromkeys(each["stdout"] for each in records))


def library() -> str:
    def verifier(record: Record) -> str:
        if record["status"] == "ok":
            return f"**accepts it**, after {record['verified_instructions']:,} instructions"
        return str(record["reason"])

    rows = []
    for plain in find("hive-library", machine="m1", mitigation="none"):
        hive = {
            name: find("hive-library", machine=name, mitigation="hive", case=plain["case"])
            for name in MACHINES
        }
        rows.append(
            [f"`{plain['case']}`", f"{hive['m1'][0]['bpf_instructions']:,}", verifier(plain)]
            + [
                cycles(found) + (f": {overhead(found)}" if plain["status"] == "ok" else "")
                for found in hive.values()
            ]
        )
    head = ["Routine", "BPF instructions", "Linux's verifier"]
    return table([*head, *(f"`hive` on `{name}`" for name in MACHINES)], rows)


def _label(record: Record) -> str:
    return ":".join(filter(None, (record["workload"], record["case"])))


def _cost(records: Sequence[Record]) -> list[str]:
    if not records or records[0]["status"] != "ok":
        return [cycles(records), ""]
    (record,) = records
    base = record["baseline_cycles_per_run"]
    return [f"{base:,.0f}", f"{record['cycles_per_run'] - base:+z,.0f}: {overhead(records)}"]


def costs(mode: str) -> str:
    rows = []
    for each in find("hive-costs", machine="m1", mode=mode):
        same = {key: each[key] for key in ("workload", "case", "mode")}
        cells = [cell for m in MACHINES for cell in _cost(find("hive-costs", machine=m, **same))]
        rows.append([f"`{_label(each)}`", str(each["probes"]), *cells])
    head = [word for name in MACHINES for word in (f"`{name}`: `none`", "`hive` adds")]
    return table(["Workload", "Probes", *head], rows)


def overheads(machine: str, series: str) -> list[tuple[float, float]]:
    """For each program, its own cycles under `none`, and what HIVE adds as a share of those."""
    where = {"engine": "builtin", "machine": machine, "status": "ok"}
    return [
        (each["baseline_cycles_per_run"], each[SERIES[series]])
        for each in find("hive-costs", mode="warm", **where)
    ]


def bands() -> str:
    def span(machine: str, series: str, low: float, high: float) -> str:
        found = [share for own, share in overheads(machine, series) if low <= own < high]
        return f"{min(found):+z,.0%} to {max(found):+z,.0%} ({len(found)})" if found else ""

    short, long = (PAPER["programs"][kind] for kind in ("short", "long"))
    low, high = short["length"].value, long["length"].value
    rows = (
        (f"under {low:,.0f}", added(short["overhead"]), 0, low),
        (f"{low:,.0f} to {high:,.0f}", "", low, high),
        (f"over {high:,.0f}", added(long["overhead"]), high, math.inf),
    )
    columns = list(itertools.product(MACHINES, SERIES))
    return table(
        ["Cycles under `none`", "The paper", *(f"`{name}`, {each}" for name, each in columns)],
        ([*row[:2], *(span(*column, *row[2:]) for column in columns)] for row in rows),
    )
