"""How the records of `inject` are shown."""

import textwrap
from collections.abc import Sequence

from wrongpath.commands.inject.carriers import coverage
from wrongpath.commands.inject.record import Inject
from wrongpath.commands.inject.summary import KEY, summarise
from wrongpath.report.blocks import Block, Grid, Heading, Items, Paragraph
from wrongpath.report.columns import MITIGATION, Column, mitigation, number, on_page, word
from wrongpath.report.points import Point, Record
from wrongpath.report.view import Printed, Table, View, fields

_LINE_WIDTH = 120


def _contained(kind: str) -> Column:
    def cell(record: Record) -> str:
        contained, injected = record.get(f"{kind}_contained"), record.get(f"{kind}_injected")
        return "-" if injected is None else f"{contained:,}/{injected:,}"

    return Column(f"{kind}\ncontained", cell, is_number=True)


def _containment(points: Sequence[Point]) -> list[Block]:
    summary = summarise(points)
    blocks: list[Block] = [Heading("What was contained"), Paragraph(KEY)]
    blocks.append(Grid(summary.headings, summary.rows))
    if carriers := coverage((point.defence, point.record) for point in points):
        blocks += [Heading("Which carriers ran"), Items(carriers)]
    if summary.escapes:
        blocks += [Heading("What got through"), Items(summary.escapes)]
    return blocks


def _carriers(records: Sequence[Record]) -> list[Printed]:
    return [
        Printed(textwrap.fill(paragraph, _LINE_WIDTH, break_on_hyphens=False) + "\n\n")
        for paragraph in coverage((mitigation(record), record) for record in records)
    ]


def _refused(record: Record) -> str:
    return "-" if record.get("refused") is None else f"{record['refused']:,}"


_TABLE = Table(
    "Fault injection",
    [MITIGATION, word("region", "region"), word("aim", "aim")],
    [
        Column(
            "refused",
            _refused,
            "refused",
            in_terminal=lambda record: bool(record.get("refused")),
            is_number=True,
        ),
        number("injected", "injected"),
        number("contained", "contained"),
        number("by a\nfault", "faulted"),
        on_page("Redirected", "redirected"),
        _contained("loads"),
        _contained("stores"),
        word("tagged\nmemory", "tagged_memory"),
    ],
    rests_on=["features.mte"],
)

VIEW = View(
    Inject,
    "Fault injection",
    [_TABLE],
    fields("contained"),
    details=_carriers,
    blocks=_containment,
    figures=f"{__package__}.figures",
)
