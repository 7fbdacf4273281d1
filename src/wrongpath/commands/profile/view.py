"""How the records of `profile` are shown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from wrongpath.commands.profile.record import Profile
from wrongpath.formats.code.words import where
from wrongpath.report import each_record
from wrongpath.report.blocks import Block, Grid
from wrongpath.report.columns import MITIGATION, WORKLOAD, margin, number, word
from wrongpath.report.points import Point, Record, text
from wrongpath.report.view import SideTable, Table, View, fields

Share = Mapping[str, Any]

_IN_TERMINAL, _ON_PAGE = 8, 30
_LISTS: dict[str, tuple[str, Callable[[Share], str]]] = {
    "top_down": ("Category", lambda each: each["name"].replace("_", " ")),
    "functions": ("Function", lambda each: each["name"]),
    "lines": ("Line", lambda each: f"{each['line']}  {each['source'] or ''}".strip()),
    "instructions": (
        "BPF instruction",
        lambda each: f"{where(each['place'])}  {each['place']['bpf']}",
    ),
}


def _added(share: Share) -> float | None:
    before = share["baseline_cycles_per_run"]
    return None if before is None else float(share["cycles_per_run"] - before)


def _foremost(field: str, shares: Sequence[Share], most: int) -> Sequence[Share]:
    """Those that the mitigation moves most, or else the costliest."""
    if field == "top_down":
        return shares
    return sorted(shares, key=lambda s: (-abs(_added(s) or 0), -s["cycles_per_run"]))[:most]


def _lines(record: Record) -> Iterator[str]:
    for field, (heading, label) in _LISTS.items():
        shares = _foremost(field, record[field] or (), _IN_TERMINAL)
        if shares and (field != "instructions" or not record["lines"]):
            yield f"{'cycles':>13}{'under none':>13}{'added':>13}  {heading.lower()}"
            for each in shares:
                figures = (each["cycles_per_run"], each["baseline_cycles_per_run"], _added(each))
                cells = (f"{'-' if one is None else format(one, 'z,.1f'):>13}" for one in figures)
                yield f"{''.join(cells)}  {text(label(each))[:70]}"


def _blocks(point: Point) -> Iterator[Block]:
    for field, (heading, label) in _LISTS.items():
        rows = [
            [label(each), each["cycles_per_run"], each["baseline_cycles_per_run"], _added(each)]
            for each in _foremost(field, point.record[field] or (), _ON_PAGE)
        ]
        if rows:
            headings = [heading, "Cycles", "Under none", "Added"]
            yield Grid(headings, rows, ["", *["cycles_per_run"] * 3])


def _rows(points: Sequence[Point]) -> Iterator[list[Any]]:
    """`profile_row` counts the rows of profile.csv from 1."""
    for row, record in enumerate((point.record for point in points), 1):
        for field, (_, label) in _LISTS.items():
            for each in record[field] or ():
                cycles = [each["cycles_per_run"], each["baseline_cycles_per_run"]]
                yield [row, field, label(each), *cycles]


_TABLE = Table(
    "Profile",
    [WORKLOAD, word("with", "attachment", in_terminal=lambda r: bool(r["attachment"])), MITIGATION],
    [
        number("cycles\nper run", "cycles_per_run", ",.1f"),
        number("under\nnone", "baseline_cycles_per_run", ",.1f"),
        number("overhead", "overhead", "+.1%"),
        margin("margin", "overhead_margin", ".1%"),
    ],
    rests_on=["stacks", "overhead"],
)
_HEADER = ("profile_row", "list", "name", "cycles_per_run", "baseline_cycles_per_run")

VIEW = View(
    Profile,
    "Profiles",
    [_TABLE],
    fields("cycles_per_run", "overhead"),
    details=lambda records: each_record.printed(records, _lines),
    blocks=lambda points: each_record.folded(points, _blocks),
    figures=f"{__package__}.figures",
    side_tables={"profile-shares.csv": SideTable(_HEADER, _rows, (*_LISTS, "stacks"))},
)
