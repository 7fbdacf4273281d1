"""The tables of results/hive.md on what HIVE stops."""

import json
from collections.abc import Callable

from cells import ENGINES, Record, distinct, find, table, verdict
from overview import pocs

_PART = "hive-safety"
_SIGNATURES = 128


def _both(command: str) -> list[Record]:
    return find(_PART, command=command) + find(_PART, command=command, knock_out=True)


def _label(record: Record) -> str:
    words = [f"`{record['mitigation']}`", ENGINES[record["engine"]]]
    words += ["without CSV3"] * record["settings"].get("core.forward_on_fault", False)
    return ", ".join(words + ["knocked out"] * record["knock_out"])


def _by_label(records: list[Record]) -> dict[str, list[Record]]:
    return {
        label: [record for record in records if _label(record) == label]
        for label in dict.fromkeys(map(_label, records))
    }


def leaks() -> str:
    return table(
        ["", *(f"`{poc}`" for poc in pocs())],
        (
            [label, *(verdict([each for each in records if each["poc"] == poc]) for poc in pocs())]
            for label, records in _by_label(_both("leak")).items()
        ),
    )


def injections() -> str:
    fields = ("injected", "contained", "faulted")
    return table(
        ["", "Machine", *(field.capitalize() for field in fields)],
        (
            [label, f"`{machine}`"]
            + [f"{sum(r[field] for r in records if r['machine'] == machine):,}" for field in fields]
            for label, records in _by_label(_both("inject")).items()
            for machine in distinct(records, "machine")
        ),
    )


def forgeries() -> str:
    [record] = find(_PART, command="exec")
    seen = {key: value for _, key, value in map(json.loads, record["stdout"].splitlines())}
    tries, passed, own = seen["tries"], seen["passed"], seen["own_context"]
    return table(
        ["Guesses", "Passed", "Expected of 7 bits", "Read their own context", "Unloaded", "Other"],
        [
            [
                f"{tries:,}",
                f"{passed}, or 1 in {tries / passed:.0f}",
                f"{tries / _SIGNATURES:.0f}",
                str(own),
                f"{seen['stopped']:,}",
                str(tries - own - seen["stopped"]),
            ]
        ],
    )


TABLES: dict[str, Callable[[], str]] = {
    "hive_leaks": leaks,
    "hive_injections": injections,
    "hive_forgeries": forgeries,
}
