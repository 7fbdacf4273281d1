"""The tables of results/servers.md."""

from collections.abc import Iterable, Sequence
from statistics import fmean, geometric_mean

import cells
from cells import (
    ENGINES,
    code,
    cycles,
    distinct,
    find,
    mean,
    percent,
    table,
)

from wrongpath.model.record import Record
from wrongpath.studies.reproduce import costs
from wrongpath.studies.reproduce.published import paper

DEFENCES = ("lpm-stl", "lpm", "berrify")


def overhead(records: Sequence[Record]) -> str:
    return cells.overhead(records, 1)


def added_per_run(record: Record, field: str = "cycles_per_run") -> float:
    return float((record[field] - record["baseline_cycles_per_run"]) / record["bpf_runs_per_run"])


def answers() -> str:
    def cell(records: Sequence[Record]) -> str:
        right = sum(each["status"] == "ok" for each in records)
        causes = dict.fromkeys(f"`{r['cause']}`" for r in records if r["status"] != "ok")
        return ", ".join([str(right)] * bool(right) + list(causes))

    records = find("answers")
    attachments = distinct(records, "attachment")
    return table(
        ["Mitigation", *code(attachments)],
        (
            [f"`{name}`"]
            + [cell(find("answers", mitigation=name, attachment=each)) for each in attachments]
            for name in distinct(records, "mitigation")
        ),
    )


def requests() -> str:
    rows = []
    for plain in find("servers", mitigation="none"):
        same = {key: plain[key] for key in ("engine", "machine", "workload")}
        others = [each for each in find("servers", **same) if each["mitigation"] != "none"]
        rows.append(
            [
                f"`{plain['workload']}`",
                f"{ENGINES[plain['engine']]} `{plain['machine']}`",
                *(f"{plain[f'{part}cycles_per_run']:,.0f}" for part in ("", "server_", "client_")),
                f"{plain['bpf_share']:.1%}",
                ", ".join(f"`{each['mitigation']}` {overhead([each])}" for each in others),
            ]
        )
    head = ["Server", "On", "Cycles a request", "The server's", "The client's", "In BPF"]
    return table([*head, "Overheads"], rows)


def seccomp() -> str:
    rows = []
    for server in distinct(find("servers-beebox"), "workload"):
        (plain,), (boxed,) = (
            find("servers-beebox", workload=server, mitigation=name)
            for name in ("none", "beebox-cp")
        )
        rows.append(
            [
                f"`{server}`",
                f"{plain['bpf_runs_per_run']:.1f}",
                *(f"{costs.over_unattached(each).value:+z.1%}" for each in (plain, boxed)),
                overhead([boxed]),
                *(f"{each.value:.2%}" for _, each in paper("beebox")["seccomp"][server].items()),
            ]
        )
    head = ["Server", "Filtered calls a request", "`none` over no filter"]
    head += ["`beebox-cp` over no filter", "`beebox-cp` over `none`"]
    return table([*head, "Paper: undefended filter", "Paper: BeeBox"], rows)


def _safebpf(first: str, rows: dict[str, dict[str, object]]) -> str:
    programs = distinct(find("servers-safebpf", workload="tcp-rr"), "attachment")
    return table(
        [first, *code(programs)],
        (
            [label] + [overhead(find("servers-safebpf", attachment=p, **fields)) for p in programs]
            for label, fields in rows.items()
        ),
    )


def netperf() -> str:
    loads = distinct(find("servers-safebpf", connections=1), "workload")
    return _safebpf("Load", {f"`{name}`": {"workload": name} for name in loads})


def web() -> str:
    found = [r for r in find("servers-safebpf", attachment="dddos") if r["connections"] > 1]
    rows = {
        f"`{r['workload']}`, {r['connections']}": {k: r[k] for k in ("workload", "connections")}
        for r in found
    }
    return _safebpf("Server, connections", rows)


def by_sockets(mitigation: str) -> dict[int, Record]:
    found = find("servers-safebpf", workload="apache", mitigation=mitigation)
    return {int(r["attachment"].split(":")[1]): r for r in found if "sockex2:" in r["attachment"]}


def sockets() -> str:
    tagged, analog = by_sockets("safebpf-mte"), by_sockets("safebpf-analog")
    return table(
        [
            "Sockets",
            "Cycles a request, `none`",
            "`safebpf-mte`",
            "`safebpf-analog`",
            "Cycles added to a run, `-mte`",
            "Cycles added to a run, `-analog`",
        ],
        (
            [
                *(str(n), f"{r['baseline_cycles_per_run']:,.0f}"),
                *(overhead([r]), overhead([analog[n]])),
                f"{added_per_run(r):.0f} [{added_per_run(r, 'alternative_cycles_per_run'):.0f}]",
                f"{added_per_run(analog[n]):.0f}",
            ]
            for n, r in tagged.items()
        ),
    )


def hive() -> str:
    def average(ratios: Iterable[float]) -> str:
        return f"{geometric_mean(ratios) - 1:+z.1%}"

    rows = []
    for server, tracers in paper("hive")["servers"].items():
        for tracer, theirs in tracers.items():
            found = find("servers-hive", workload=server, attachment=tracer)
            runs, traced, isolated = (theirs[key].value for key in ("runs", "tracer", "hive"))
            rows.append(
                [
                    f"`{server}`, `{tracer}`",
                    mean(found, "bpf_runs_per_run", ".1f"),
                    average(
                        r["baseline_cycles_per_run"] / r["unattached_cycles_per_run"] for r in found
                    ),
                    average(1 + each["overhead"] for each in found),
                    ", ".join(overhead([each]) for each in found),
                    f"{fmean(map(added_per_run, found)):.0f}",
                    f"{runs:,.0f}, {traced:+.0%}, {isolated:+.1%}",
                ]
            )
    head = ["Server, tracer", "Runs a request", "`none` over no tracer", "`hive` over `none`"]
    head += ["The same, at each size", "Cycles added to a run"]
    return table([*head, "Paper: runs, tracer's cost, HIVE's cost"], rows)


def berrify(loads: str) -> str:
    """`tracers` are those on memcached, and `balancer` the others."""
    rows = []
    plain = [
        r
        for r in find("servers-berrify", mitigation="none", seed=1)
        if (r["workload"] == "memcached") == (loads == "tracers")
    ]
    for first in plain:
        same = {key: first[key] for key in ("workload", "attachment")}
        under = {m: find("servers-berrify", mitigation=m, **same) for m in ("none", *DEFENCES)}
        rows.append(
            [
                f"`{first['workload']}`, `{first['attachment']}`",
                cycles(under["none"]),
                mean(under["none"], "bpf_share", ".1%"),
                *(overhead(under[name]) for name in DEFENCES),
                *(percent(costs.bpf_overhead(*under[name]), 0) for name in ("lpm-stl", "berrify")),
            ]
        )
    head = ["Server, attachment", "Cycles a request", "In BPF", *code(DEFENCES)]
    return table([*head, "BPF's time, `lpm-stl`", "BPF's time, `berrify`"], rows)
