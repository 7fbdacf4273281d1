"""The tables of results/audit.md."""

import re
from collections import Counter

from cells import code, distinct, find, having, table

from wrongpath.model.record import Record
from wrongpath.support.grouping import group

# By the finding's reach and the function of its load, which is empty in the program's own code.
# The first that matches counts. results/audit.md explains each.
KINDS = {
    "past an array": r"chosen $",
    "another bucket": r"chosen \w*htab_",
    "past a key": r"chosen __pi_memcmp",
    "a record's header": r"chosen bpf_ringbuf_",
    "an old stack slot": r"stale (__pi_memcmp|htab_map_hash)?$",
    "an old LRU node": r"stale \w*lru_",
    "another entry": r"fixed $",
    "a packet's fields": r"fixed \w*skb_",
    "a map's fields": r"fixed \w*(htab_|lru_|pcpu_|_fields|elem_count|__pi_mem)",
    "the clock's fields": r"fixed (ktime_|arch_counter_)",
    "a buffer's bookkeeping": r"fixed (mtree_load|bpf_ringbuf_restore_from_rec)",
    "waking a reader": r"fixed \w*(ipi_|smp_cross_call|tick_nohz|perf_output)",
}


def has_gadget(record: Record) -> bool:
    """Whether bytes at a chosen address reach another address, as in every PoC."""
    found = record["findings"] or ()
    return any((each["reach"], each["channel"]) == ("chosen", "address") for each in found)


def agreement() -> str:
    outcomes: dict[str, Counter[str]] = {}
    for attack in find("audit-pocs", command="leak"):
        same = {key: attack[key] for key in ("machine", "mitigation")}
        (audit,) = find("audit-pocs", command="audit", workload=attack["poc"], **same)
        outcome = "rejected" if audit["status"] != "ok" else str(has_gadget(audit))
        outcomes.setdefault(attack["verdict"], Counter())[outcome] += 1
    return table(
        ["`leak` says", "`audit` finds the gadget", "finds none", "is rejected"],
        (
            [f"`{verdict}`", *(str(counts[each]) for each in ("True", "False", "rejected"))]
            for verdict, counts in outcomes.items()
        ),
    )


def coverage() -> str:
    rows = []
    for name, records in group(find("audit-workloads"), lambda each: each["mitigation"]).items():
        ran = having(records, status="ok")
        reaches = Counter(finding["reach"] for each in ran for finding in each["findings"])
        run, total, branches, loads = (
            sum(each["coverage"][key] for each in ran)
            for key in ("instructions_run", "instructions", "mispredictions", "bypasses")
        )
        counts = (branches, loads, *(reaches[each] for each in ("chosen", "stale", "fixed")))
        rows.append(
            [f"`{name}`", f"{len(ran)} of {len(records)}", f"{run / total:.0%}"]
            + [f"{count:,}" for count in counts]
        )
    head = ["Mitigation", "Cases loaded", "Instructions run", "Mispredictions", "Bypasses"]
    return table([*head, "`chosen`", "`stale`", "`fixed`"], rows)


def kind(finding: Record) -> str:
    function = (finding["access"]["helper"] or "").partition("+")[0]
    words = f"{finding['reach']} {function}"
    return next((name for name, sign in KINDS.items() if re.match(sign, words)), f"**{words}**")


def findings() -> str:
    records = find("audit-workloads", status="ok")
    mitigations = distinct(records, "mitigation")
    found: dict[str, list[Record]] = {name: [] for name in KINDS}
    for record in records:
        for finding in record["findings"]:
            found.setdefault(kind(finding), []).append(record)
    return table(
        ["Kind", *code(mitigations), "Workloads"],
        (
            [
                name,
                *(str(len(having(each, mitigation=m))) for m in mitigations),
                ", ".join(code(distinct(each, "workload"))),
            ]
            for name, each in found.items()
        ),
    )
