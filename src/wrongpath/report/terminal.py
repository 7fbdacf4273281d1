"""Records as tables for a terminal. Cells are Text, so that nothing in them is read as markup."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from wrongpath.model import settings
from wrongpath.model.record import failed
from wrongpath.report import notes
from wrongpath.report.blocks import Grid
from wrongpath.report.columns import Column, number, setting, statistic, word
from wrongpath.report.points import Record
from wrongpath.report.view import Printed, Table, Views
from wrongpath.support.grouping import group

_PIPE_WIDTH = 140
_MAX_STATS = 4
_STYLES = {
    "leaked": "bold red",
    "exposed": "red",
    "blocked": "green",
    "accepted": "green",
    "rejected": "cyan",
    "inconclusive": "yellow",
    "error": "bold magenta",
    "not-loaded": "bold magenta",
    "missing": "bold red",
}


def show(records: Sequence[Record], views: Views) -> None:
    """Print the tables of each command, engine, machine and mode."""
    facts = ("command", "engine", "machine", "mode")
    for (command, *_), same in group(records, lambda r: tuple(map(r.get, facts))).items():
        view, said = views[str(command)], set[str]()
        for detail in view.details(same):
            _show_detail(detail)
        for table in view.tables:
            if rows := [each for each in same if table.holds(each) and table.in_terminal(each)]:
                _show_table(table, rows, _footnotes(table, rows, said))


def show_rows(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows that have the same keys. The last column may wrap."""
    headings = list(rows[0]) if rows else []
    _print(title, [word(h, h, is_prose=h == headings[-1]) for h in headings], rows, [])


def _show_detail(detail: Printed | Grid) -> None:
    if isinstance(detail, Printed):
        print(detail.text, end="", file=sys.stderr if detail.is_error else sys.stdout, flush=True)
        return
    columns = [
        word(heading.replace(" ", "\n"), heading, is_number=place > 1)
        for place, heading in enumerate(detail.headings)
    ]
    rows = [dict(zip(detail.headings, row, strict=True)) for row in detail.rows]
    _print(detail.title, columns, rows, [])


def _footnotes(table: Table, records: Sequence[Record], said: set[str]) -> list[str]:
    """Adds to `said`, so that a second table of the same records does not repeat them."""
    new = [(n, each) for each in records for n in each["approximations"] if n not in said]
    shown = dict.fromkeys(n for n, each in new if notes.bears_on(n, each, table.rests_on))
    said |= (everything := {note for note, _ in new})
    lines = [f"approximation: {note}" for note in shown]
    if more := len(everything) - len(shown):
        lines.append(f"notes on other matters: {more}, in the records' `approximations` (--json)")
    return lines


def _show_table(table: Table, records: Sequence[Record], footnotes: Sequence[str]) -> None:
    """What is the same in every record goes into the title, and the rest into columns."""
    first = records[0]
    fixed = {
        key: value
        for key, value in first["settings"].items()
        if all(record["settings"].get(key) == value for record in records)
    }
    keys = dict.fromkeys(key for record in records for key in record["settings"])
    varied = [setting(key) for key in keys if key not in fixed]
    facts = [first["machine"], f"{first['engine']} engine", first.get("mode")]
    if len({record["seed"] for record in records}) > 1:
        varied.append(number("seed", "seed", "d"))
    else:
        facts.append(f"seed {first['seed']}")
    counts = {record.get("layouts") or 1 for record in records}
    if len(counts) > 1:
        varied.append(number("layouts", "layouts"))
    elif counts != {1}:
        facts.append(f"mean of {first['layouts']} layouts")
    facts += [f"barrier {name}" for name in {record["barrier"] for record in records} if name]
    facts.append(settings.describe(fixed))

    def remark(record: Record) -> str:
        if failed(record):
            return f"{record['status']}: {record['error'].splitlines()[0]}"
        return table.remark(record)

    columns = [c for c in (*table.what, *varied, *table.found) if any(map(c.in_terminal, records))]
    stats = dict.fromkeys(name for record in records for name in record.get("gem5_stats") or ())
    if len(stats) > _MAX_STATS:
        footnotes = [
            *footnotes,
            f"statistics: {len(stats):,}, in the records' `gem5_stats` (--json)",
        ]
    else:
        columns += map(statistic, stats)
    if any(map(remark, records)):
        columns.append(Column("reason", remark, is_prose=True))
    _print(f"{table.title} ({', '.join(filter(None, facts))})", columns, records, footnotes)


def _print(
    title: str, columns: Sequence[Column], records: Sequence[Record], footnotes: Sequence[str]
) -> None:
    table = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    cells = [[column.cell(record) for record in records] for column in columns]
    needed = 0
    for column, texts in zip(columns, cells, strict=True):
        widest = max(map(len, [*texts, *column.heading.splitlines()]))
        needed += (min(widest, 24) if column.is_prose else widest) + 2
        table.add_column(
            Text(column.heading),
            justify="right" if column.is_number else "left",
            no_wrap=not column.is_prose,
            overflow="fold",
        )
    for row in zip(*cells, strict=True):
        table.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in row))
    console = Console(highlight=False)
    # A line that the terminal wraps is better than a number with its end cut off.
    console.width = max(console.width if console.is_terminal else _PIPE_WIDTH, needed)
    console.print(Text(title, style="bold"), table, sep="\n")
    for line in footnotes:
        console.print(Text(line, style="dim"))
    console.print()
