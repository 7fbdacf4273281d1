"""How the records of `verify` are shown."""

from collections.abc import Iterator, Sequence

from wrongpath.commands.verify.record import Verify
from wrongpath.commands.verify.summary import KEY, summaries
from wrongpath.report import rejections
from wrongpath.report.blocks import Grid, Paragraph
from wrongpath.report.columns import (
    MITIGATION,
    Column,
    number,
    plain,
    word,
)
from wrongpath.report.points import Point, Record, points_of
from wrongpath.report.view import Printed, Table, View, fields, reason


def _is_named(record: Record) -> bool:
    """The corpus has thousands of rows, which would hide the result."""
    return not record["suite"]


def _barriers(kind: str) -> Column:
    def cell(record: Record) -> str:
        dropped = record.get(f"dropped_barriers_{kind}")
        return plain(record.get(f"barriers_{kind}")) + (f" ({dropped} dropped)" if dropped else "")

    return Column(f"{kind}\nbarriers", cell, is_number=True)


def _summaries(points: Sequence[Point]) -> list[Grid]:
    return [Grid(*table, title=title) for title, table in summaries(points).items()]


def _details(records: Sequence[Record]) -> Iterator[Printed | Grid]:
    if corpus := [record for record in records if not _is_named(record)]:
        yield from _summaries(points_of(corpus, Verify))
    named = filter(_is_named, records)
    yield from rejections.logs(named, lambda record: f"{record['program']} of {record['object']}")


def _verdict(record: Record) -> str:
    return "accepted" if record.get("accepted") else plain(record.get("status"))


_TABLE = Table(
    "Verification",
    [word("object", "object"), word("program", "program"), MITIGATION],
    [
        Column("verdict", _verdict),
        word("cause", "cause"),
        number("instrs", "bpf_instructions", title="Instructions"),
        number("verified", "verified_instructions"),
        _barriers("v1"),
        _barriers("v4"),
        number("masks", "masks"),
    ],
    in_terminal=_is_named,
    remark=reason,
)

VIEW = View(
    Verify,
    "Verification",
    [_TABLE],
    fields("cause", "barriers_v1", "barriers_v4", "verified_instructions"),
    details=_details,
    blocks=lambda points: [Paragraph(KEY), *_summaries(points)],
)
