"""The tables of results/profiles.md."""

from collections.abc import Mapping
from typing import Any

from cells import code, find, table

_SHOWN = 4


def _added(share: Mapping[str, Any]) -> float:
    return float(share["cycles_per_run"] - share["baseline_cycles_per_run"])


def categories() -> str:
    records = find("profiles")
    names = [each["name"] for each in records[0]["top_down"]]
    return table(
        ["Machine", "Mitigation", "Under `none`", "Added", *code(names)],
        (
            [*code([each["machine"], each["mitigation"]]), f"{each['baseline_cycles_per_run']:.0f}"]
            + [f"{_added(share):+z.0f}" for share in (each, *each["top_down"])]
            for each in records
        ),
    )


def functions() -> str:
    """BeeBox's copy of a helper counts with the helper that it replaces."""
    rows = []
    for record in find("profiles"):
        added: dict[str, float] = {}
        known = {share["name"] for share in record["functions"]}
        for share in record["functions"]:
            name = share["name"].removeprefix("beebox_su_")
            name = f"bpf_{name}" if f"bpf_{name}" in known else name
            added[name] = added.get(name, 0) + _added(share)
        most = sorted(added, key=lambda name: -added[name])[:_SHOWN]
        listed = ", ".join(f"`{name}` {added[name]:+.0f}" for name in most)
        rest = f"{_added(record) - sum(added[name] for name in most):+z.0f}"
        rows.append([*code([record["machine"], record["mitigation"]]), listed, rest])
    return table(["Machine", "Mitigation", "The functions that gain most", "All others"], rows)
