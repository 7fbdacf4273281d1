"""How a command's records are shown. The terminal and the page know a command only by this."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wrongpath.model.record import Measurement
from wrongpath.report.blocks import Block, Grid
from wrongpath.report.columns import MITIGATION, Column, always
from wrongpath.report.points import Point, Record, points_of, text
from wrongpath.support.grouping import group

OTHER = "other"


@dataclass(frozen=True)
class Printed:
    """Text for the terminal, as it is."""

    text: str
    is_error: bool = False


def _nothing(_: object) -> tuple[()]:
    return ()


def remark(record: Record) -> str:
    """The usual words at the end of a row in the terminal."""
    if record["status"] == "rejected":
        return f"rejected: {record['reason']}"
    return record.get("reason") or ""


def reason(record: Record) -> str:
    """The same, for a table that has a column for the verdict."""
    return record["reason"] or ""


def fields(*names: str) -> Callable[[Record], dict[str, Any]]:
    return lambda record: {name: record.get(name) for name in names}


@dataclass(frozen=True)
class Table:
    """It has a row for each record that it holds. Settings and seeds that vary get columns too."""

    title: str
    what: Sequence[Column]
    """What ran."""
    found: Sequence[Column]
    holds: Callable[[Record], bool] = always
    in_terminal: Callable[[Record], bool] = always
    remark: Callable[[Record], str] = remark
    rests_on: Sequence[str] = ()
    """Machine keys, and other topics of notes, that bear on its figures whatever was asked."""


@dataclass(frozen=True)
class View:
    kind: type[Measurement]
    heading: str
    """Of its section of the page."""
    tables: Sequence[Table]
    results: Callable[[Record], Mapping[str, Any]]
    """What `report --against` compares. The first also where the status has changed."""
    details: Callable[[Sequence[Record]], Iterable[Printed | Grid]] = _nothing
    """For the terminal, before the tables."""
    key: Callable[[Sequence[Point]], Iterable[Block]] = _nothing
    """For the page, before the figures."""
    blocks: Callable[[Sequence[Point]], Iterable[Block]] = _nothing
    """For the page, between the figures and the tables."""
    figures: str | None = None
    """The name of a module with `charts(points)`, and perhaps `overview(sections)`.

    It is imported only when a report is drawn, since matplotlib is slow to load.
    """
    side_tables: Mapping[str, "SideTable"] | None = None
    """By the name of their CSV file."""


@dataclass(frozen=True)
class SideTable:
    """A CSV file for a field that is too large for a cell."""

    header: Sequence[str]
    rows: Callable[[Sequence[Point]], Iterable[Sequence[Any]]]
    instead_of: tuple[str, ...]
    """Prefixes of the columns that the command's own file then leaves out."""


Views = Mapping[str, View]
"""By the `command` of their records, in the order of the page."""

_UNKNOWN = View(
    Measurement,
    "Other records",
    [Table("", [Column("command", str, "command"), MITIGATION], [])],
    fields(),
)


def view_of(views: Views, command: Any) -> View:
    return views.get(text(command), _UNKNOWN)


def by_command(records: Iterable[Record], views: Views) -> dict[str, list[Point]]:
    """The points of each command. Those of commands that have no view are OTHER."""
    groups = group(records, lambda r: c if (c := text(r.get("command"))) in views else OTHER)
    return {
        command: points_of(groups[command], view_of(views, command).kind)
        for command in (*views, OTHER)
        if command in groups
    }
