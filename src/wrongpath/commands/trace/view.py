"""How the records of `trace` are shown."""

from collections.abc import Iterator

from wrongpath.commands.trace.record import Trace
from wrongpath.formats.code.words import what, where
from wrongpath.report import each_record
from wrongpath.report.blocks import Block, Grid, Paragraph
from wrongpath.report.columns import MITIGATION, PROGRAM, number, word
from wrongpath.report.points import Point, Record, text
from wrongpath.report.view import Table, View, fields


def _lines(record: Record) -> Iterator[str]:
    for event in record["events"] or ():
        yield f"cycle {event['cycle']:5}  {event['text']}"
        yield f"{'':15}{where(event['place'])}:  {what(event['place'])}"


def _blocks(point: Point) -> list[Block]:
    rows = [
        [each["cycle"], each["text"], where(each["place"]), what(each["place"])]
        for each in point.get("events") or ()
    ]
    if not rows:
        return [Paragraph(text(point.get("reason")))]
    return [Grid(["Cycle", "Event", "Where", "Instruction"], rows)]


_TABLE = Table(
    "Trace",
    [PROGRAM, MITIGATION],
    [word("episode", "episode"), number("micro-ops", "traced_uops"), word("for Konata", "konata")],
    rests_on=["barriers", "core.fence_latency_cycles", "micro-ops"],
)

VIEW = View(
    Trace,
    "Traces",
    [_TABLE],
    fields("episode"),
    details=lambda records: each_record.printed(records, _lines),
    blocks=lambda points: each_record.folded(points, _blocks),
    figures=f"{__package__}.figures",
)
