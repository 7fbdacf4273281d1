"""How the records of `leak` are shown."""

from collections.abc import Mapping, Sequence
from typing import Any

from wrongpath.commands.leak.record import Leak
from wrongpath.report import verdicts
from wrongpath.report.blocks import Block, Key
from wrongpath.report.columns import MITIGATION, Column, on_page, word
from wrongpath.report.points import Point, Record, flatten
from wrongpath.report.view import SideTable, Table, View, fields, reason
from wrongpath.support.grouping import group

_HISTOGRAMS = ("hit", "miss", "attack")


def _bytes(record: Record) -> str:
    right = record["bytes_recovered"]
    return "-" if right is None or record["status"] != "ok" else f"{right}/{record['bytes_total']}"


def _key(points: Sequence[Point]) -> list[Block]:
    cells = group(points, lambda point: (point.context, point.subject, point.defence))
    used = {verdicts.cell(seeds).kind for seeds in cells.values()}
    used |= {verdicts.verdict(point) for point in points}
    return [Key({kind: words for kind, words in verdicts.MEANINGS.items() if kind in used})]


def _reload_times(points: Sequence[Point]) -> list[tuple[Any, ...]]:
    """The first column counts the rows of leak.csv from 1, after its header."""
    return [
        (row, kind, time, tables.get("unit"), count)
        for row, point in enumerate(points, 1)
        if isinstance(tables := point.get("reload_histogram"), Mapping)
        for kind in _HISTOGRAMS
        for time, count in flatten(tables.get(kind)).items()
    ]


_TABLE = Table(
    "Leaks",
    [word("PoC", "poc"), MITIGATION],
    [
        Column("verdict", lambda record: record["verdict"] or record["status"], "verdict"),
        Column("bytes", _bytes, "bytes_recovered", "Recovered (bytes)", is_number=True),
        on_page("Secret (bytes)", "bytes_total"),
        on_page("Evidence", "evidence"),
        on_page("Help from the lab", "assistance"),
    ],
    remark=reason,
    rests_on=["barriers", "core.fence_latency_cycles"],
)

VIEW = View(
    Leak,
    "Leakage",
    [_TABLE],
    fields("verdict", "bytes_recovered"),
    key=_key,
    figures=f"{__package__}.figures",
    side_tables={
        "reload-times.csv": SideTable(
            ["leak_row", "kind", "time", "unit", "count"],
            _reload_times,
            instead_of=tuple(f"reload_histogram.{kind}." for kind in _HISTOGRAMS),
        )
    },
)
