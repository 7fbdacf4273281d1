"""Records as tables for a terminal. Cells are Text, so that nothing in them is read as markup."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wrongpath.cli import details
from wrongpath.cli.columns import (
    ALTERNATIVE,
    FULL_RUN,
    LAYOUTS,
    PARTS,
    SERVERS,
    Column,
    mitigation,
    number,
    remark,
    setting,
    word,
    workload,
)
from wrongpath.commands.verify.summary import summaries
from wrongpath.model import settings
from wrongpath.model.record import Record
from wrongpath.report.points import by_command, text
from wrongpath.support import grouping

_PIPE_WIDTH = 140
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


def show(records: Sequence[Record]) -> None:
    """Print a table for the records of each command, engine, machine and mode."""
    facts = ("command", "engine", "machine", "mode")
    for (command, *_), group in grouping.group(records, lambda r: tuple(map(r.get, facts))).items():
        if command == "exec":
            _echo_output(group)
        if command == "verify":
            _show_corpus([record for record in group if record["suite"]])
            if not (group := [record for record in group if not record["suite"]]):
                continue
        if command in ("bench", "verify", "disasm"):
            _echo_rejections(group)
        if command in ("audit", "trace", "disasm"):
            details.echo(group)
        title, subject, found = SERVERS if group[0].get("attachment") else LAYOUTS[str(command)]
        if command == "bench" and group[0].get("sampling"):
            title += ", from samples"
        if any(record.get("alternative") for record in group):
            found = [*found, ALTERNATIVE]
        _show_group(group, title, subject, found + (FULL_RUN if group[0].get("full") else []))
        if split := [each for each in group if each.get("program_cycles_per_run") is not None]:
            _show_group([each | {"approximations": []} for each in split], *PARTS)


def show_rows(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows that have the same keys. The last column may wrap."""
    headings = list(rows[0]) if rows else []
    columns = [word(heading, heading) for heading in headings[:-1]]
    columns += [Column(last, word(last, last).cell, is_prose=True) for last in headings[-1:]]
    _print(title, columns, [dict(row) for row in rows], [])


def _echo_output(records: Sequence[Record]) -> None:
    for stdout, stderr in dict.fromkeys((r["stdout"], r["stderr"]) for r in records):
        for output, stream in ((stdout, sys.stdout), (stderr, sys.stderr)):
            if output:
                print(output, end="" if output.endswith("\n") else "\n", file=stream, flush=True)


def _echo_rejections(records: Sequence[Record]) -> None:
    """Each log comes once, under all the mitigations that gave it."""
    logs: dict[tuple[str, str], dict[str, None]] = {}
    for record in records:
        if record["status"] != "rejected":
            continue
        if record["command"] == "verify":
            name = f"{record['program']} of {record['object']}"
        elif record["inputs"] is None and record.get("origin"):
            continue  # One of the lab's own: the table has the reason, and the record the log.
        else:
            name = record.get("attachment") or workload(record)
        logs.setdefault((name, record["log"]), {})[mitigation(record)] = None
    for (name, log), mitigations in logs.items():
        print(text(f"{name}, rejected under {', '.join(mitigations)}:\n{log}"))


def _show_corpus(records: Sequence[Record]) -> None:
    """Thousands of rows would hide the result."""
    if not records:
        return
    for title, (headings, rows) in summaries(by_command(records)["verify"]).items():
        columns = [
            Column(h.replace(" ", "\n"), word(h, h).cell, n > 1) for n, h in enumerate(headings)
        ]
        _print(title, columns, [dict(zip(headings, row, strict=True)) for row in rows], [])


def _show_group(
    records: Sequence[Record], title: str, subject: list[Column], found: list[Column]
) -> None:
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
    columns = [*subject, *varied, *found]
    if any(map(remark, records)):
        columns.append(Column("reason", remark, is_prose=True))
    notes = dict.fromkeys(note for record in records for note in record["approximations"])
    _print(f"{title} ({', '.join(filter(None, facts))})", columns, records, list(notes))


def _print(
    title: str, columns: Sequence[Column], records: Sequence[Record], notes: Sequence[str]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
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
    for note in notes:
        console.print(Text(f"approximation: {note}", style="dim"))
    console.print()
