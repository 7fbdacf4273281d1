"""The records as CSV: a file for each command, a row for each record, a column for each field."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from wrongpath.report.points import Point, flatten, text
from wrongpath.report.view import Views, view_of

_FIRST = ("command", "engine", "machine", "mitigation", "knock_out", "barrier", "seed", "status")
_MAX_CHARACTERS = 32_000
"""Spreadsheets and CSV readers refuse much longer cells."""


def files(sections: Mapping[str, Sequence[Point]], views: Views) -> dict[str, bytes]:
    found = {}
    for command, points in sections.items():
        view = view_of(views, command)
        sides = view.side_tables or {}
        elsewhere = tuple(prefix for side in sides.values() for prefix in side.instead_of)
        rows = [_row(point, elsewhere) for point in points]
        fields = dict.fromkeys(field for row in rows for field in row)
        first = [field for field in dict.fromkeys((*view.kind.NAMED, *_FIRST)) if field in fields]
        rest = sorted((f for f in fields if f not in first), key=lambda f: f.count("."))
        found[f"{command}.csv"] = as_csv(first + rest, rows)
        for name, side in sides.items():
            if lines := [dict(zip(side.header, row, strict=True)) for row in side.rows(points)]:
                found[name] = as_csv(side.header, lines)
    return found


def _row(point: Point, elsewhere: tuple[str, ...]) -> dict[str, Any]:
    row = {k: value for k, value in flatten(point.record).items() if not k.startswith(elsewhere)}
    # A log ends with its complaint.
    if len(log := text(row.get("log"))) > _MAX_CHARACTERS:
        row["log"] = "\N{HORIZONTAL ELLIPSIS}" + log[-_MAX_CHARACTERS:]
    return row


def _cell(value: Any) -> str:
    words = text(value)
    if len(words) > _MAX_CHARACTERS + 1:
        if isinstance(value, list):
            return f"{len(value)} entries: see records.json"
        rest = f"({len(words) - _MAX_CHARACTERS} more characters in records.json)"
        words = f"{words[:_MAX_CHARACTERS]}\N{HORIZONTAL ELLIPSIS} {rest}"
    return defused(words) if isinstance(value, str) else words


def defused(words: str) -> str:
    """A spreadsheet would run some text as a formula."""
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


def as_csv(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> bytes:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(_cell(column) for column in columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return output.getvalue().encode()
