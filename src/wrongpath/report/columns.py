"""Columns. Each is declared once, for the terminal and for the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from wrongpath.report.points import Record


def always(_: Record) -> bool:
    return True


def never(_: Record) -> bool:
    return False


@dataclass(frozen=True)
class Column:
    heading: str
    """For the terminal, where it may have two lines."""
    cell: Callable[[Record], str]
    """Its text there. `-` is nothing."""
    field: str = ""
    """If it stands for one field, the page writes that in its own way, with more digits."""
    title: str = ""
    """For the page, if that has room for a better one than the heading."""
    in_terminal: Callable[[Record], bool] = always
    """The terminal has the column if this holds for any row."""
    is_number: bool = False
    is_prose: bool = False

    @property
    def page_heading(self) -> str:
        words = self.title or self.heading.replace("\n", " ")
        return words[:1].upper() + words[1:]

    def value(self, record: Record) -> Any:
        """For the page."""
        if self.field:
            return record.get(self.field)
        return None if (words := self.cell(record)) == "-" else words


def plain(value: Any) -> str:
    if value is None:
        return "-"
    return str(value).lower() if isinstance(value, bool) else str(value)


def word(heading: str, field: str, **more: Any) -> Column:
    return Column(heading, lambda record: plain(record[field]), field, **more)


def number(heading: str, field: str, spec: str = ",", sign: str = "", **more: Any) -> Column:
    def cell(record: Record) -> str:
        return "-" if record[field] is None else sign + format(record[field], spec)

    return Column(heading, cell, field, is_number=True, **more)


def margin(heading: str, field: str, spec: str, **more: Any) -> Column:
    return number(heading, field, spec, "\N{PLUS-MINUS SIGN}", **more)


def on_page(title: str, field: str) -> Column:
    """One for which the terminal has no room."""
    return word(title, field, in_terminal=never)


def setting(key: str) -> Column:
    heading = key.removeprefix("core.").replace(".", "\n").replace("_", "\n")
    return Column(heading, lambda record: plain(record["settings"].get(key)), is_number=True)


def statistic(name: str) -> Column:
    def cell(record: Record) -> str:
        value = (record.get("gem5_stats") or {}).get(name)
        return "-" if value is None else f"{value:,.10g}"

    return Column(name.removeprefix("system.").replace(".", "\n"), cell, is_number=True)


def mitigation(record: Record) -> str:
    states = ["patched"] * bool(record["kernel_patches"]) + ["knocked out"] * record["knock_out"]
    return str(record["mitigation"]) + (f" ({', '.join(states)})" if states else "")


def workload(record: Record) -> str:
    return ":".join(str(name) for name in (record.get("workload"), record.get("case")) if name)


MITIGATION = Column("mitigation", mitigation)
WORKLOAD = Column("workload", workload)
PROGRAM = Column("program", workload)
