"""The tables of results/beebox.md."""

from cells import (
    FENCED,
    MACHINES,
    added,
    code,
    cycles,
    distinct,
    find,
    overhead,
    percent,
    table,
    verdict,
)

from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.beebox import GADGETS, PAPER
from wrongpath.studies.reproduce.estimate import derive, throughput_lost

COMPATIBILITY = {
    "conditional_pointer": "Conditional pointer arithmetic",
    "jump_chain": "No state explosion (`jump_chain`)",
}
_ATTACKS = {
    "pht_in_code": "PHT in BPF code",
    "pht_in_helpers": "PHT in helpers",
    "stl_in_code": "STL in BPF code",
    "stl_in_helpers": "STL in helpers",
}
_POCS = GADGETS["code"] | GADGETS["helpers"]
_BARS = {
    **dict.fromkeys(("tiny", "context"), f"RC {added(PAPER['micro']['copying_on_shortest'])}"),
    "stack": f"LPM {added(PAPER['micro']['barriers_on_stack'])}",
    **dict.fromkeys(
        ("hash", "lru_hash", "lru_hash_update"), f"RC, CP {added(PAPER['micro']['hash_maps'])}"
    ),
}


def coverage() -> str:
    def cell(row: str, **where: str) -> str:
        if row in _POCS:
            return ", ".join(verdict(find("leaks", poc=poc, **where)) for poc in _POCS[row])
        return verdict(find("micro", workload=row, **where), "status").replace("ok", "loads")

    labels = {row: f"{words} ({', '.join(code(_POCS[row]))})" for row, words in _ATTACKS.items()}
    head, rows = [""], {row: [label] for row, label in (labels | COMPATIBILITY).items()}
    for name, theirs in (("lpm", "LPM"), ("beebox", "BeeBox")):
        head += [f"Paper: {theirs}", *(f"`{name}`, `{machine}`" for machine in MACHINES)]
        for row, cells in rows.items():
            cells.append(PAPER["coverage"][row][name].words)
            cells += [cell(row, mitigation=name, machine=machine) for machine in MACHINES]
    return table(head, rows.values())


def micro(engine: str, machine: str) -> str:
    columns: dict[str, dict[str, object]] = {
        f"`{name}`": {"mitigation": name}
        for name in (FENCED[machine], "beebox-rc", "beebox-cp")
        if find("micro", engine=engine, machine=machine, mitigation=name)
    }
    if engine == "builtin":
        columns["`beebox-cp`, knocked out"] = {"mitigation": "beebox-cp", "knock_out": True}
        columns["`beebox-basic`"] = {"mitigation": "beebox-basic"}
    where = {"engine": engine, "machine": machine, "seed": 1}
    names = distinct(find("micro", **where), "workload")
    beside_paper = engine == "builtin"
    return table(
        ["Workload", "`none`, cycles", *columns, *["Paper"] * beside_paper],
        (
            [f"`{name}`", cycles(find("micro", workload=name, mitigation="none", **where))]
            + [overhead(find("micro", workload=name, **where, **each)) for each in columns.values()]
            + [_BARS.get(name, "")] * beside_paper
            for name in names
            if name not in COMPATIBILITY
        ),
    )


def katran(engine: str) -> str:
    everything = find("katran", engine=engine)
    shown = [name for name in distinct(everything, "mitigation") if name not in ("none", "lpm")]

    def row(label: str, **case: object) -> list[str]:
        cells = [label]
        for machine in MACHINES:
            where = {"engine": engine, "machine": machine, **case}
            cells.append(cycles(find("katran", mitigation="none", **where)))
            cells += [overhead(find("katran", mitigation=name, **where)) for name in shown]
        return cells

    head = [cell for m in MACHINES for cell in (f"`{m}`: cycles", *code(shown))]
    rows = [row(f"`{case}`", case=case) for case in distinct(everything, "case")]
    if len(rows) > 1:
        paper = {name: added(figure) for name, figure in PAPER["katran"]["mean"].items()}
        rows.append(row("**Mean**"))
        rows.append(
            ["Paper's mean", "", *(paper.get(n, "") for n in shown), *[""] * (len(shown) + 1)]
        )
    return table(["Case", *head], rows)


def filters() -> str:
    def cells(name: str, machine: str) -> list[str]:
        boxed = {"workload": name, "machine": machine, "mitigation": "beebox-cp"}
        [call], [alone] = (
            find("filters", mode="syscall", **boxed),
            find("filters", mode="warm", **boxed),
        )
        (lost,) = throughput_lost({name: costs.overhead(call)}).values()
        rate = call["resolved_machine"]["core"]["clock_mhz"] * 1e3 / call["baseline_cycles_per_run"]
        return [
            f"{rate:,.0f}",
            percent(derive(lambda share: -share, [], [lost]), 1),
            f"{alone['baseline_cycles_per_run']:.0f} to {alone['cycles_per_run']:.0f}",
        ]

    paper = {name: figure.words for name, figure in PAPER["filters"]["change"].items()}
    words = ("Change", "Filter's cycles")
    head = [cell for m in MACHINES for cell in (f"`{m}`: thousands a second", *words)]
    return table(
        ["Filter", "Paper's change", *head],
        (
            [f"`{name}`", paper.get(name, "")]
            + [cell for machine in MACHINES for cell in cells(name, machine)]
            for name in distinct(find("filters"), "workload")
        ),
    )


def memory() -> str:
    def cell(part: str, field: str, **wanted: object) -> str:
        record = find(part, engine="builtin", seed=1, **wanted)[0]
        before, after = record[f"baseline_{field}"], record[field]
        more = f"{(after - before) / 2**10:+,.0f} KiB ({after / before - 1:+z.1%})"
        return f"{before / 2**20:.1f} MiB, {more}"

    one_filter = {"workload": "bpf6", "mitigation": "beebox-cp", "mode": "syscall"}
    balancer = {"case": "v4-tcp-hit", "mitigation": "beebox-rb"}
    rows = (
        ("At rest", "at_rest", "filters", "memory_at_rest_bytes", one_filter),
        ("Packet filter", "packet_filter", "filters", "memory_loaded_bytes", one_filter),
        ("Katran", "katran", "katran", "memory_loaded_bytes", balancer),
    )
    return table(
        ["", "Paper", *code(MACHINES)],
        (
            [name, PAPER["memory"][key].words]
            + [cell(part, field, machine=m, **wanted) for m in MACHINES]
            for name, key, part, field, wanted in rows
        ),
    )
