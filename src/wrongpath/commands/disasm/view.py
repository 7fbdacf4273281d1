"""How the records of `disasm` are shown."""

import re
from collections.abc import Iterator, Sequence

from wrongpath.commands.disasm.record import Disasm
from wrongpath.report import each_record, rejections
from wrongpath.report.blocks import Block, Code, Paragraph
from wrongpath.report.columns import (
    MITIGATION,
    PROGRAM,
    number,
    workload,
)
from wrongpath.report.points import Point, Record
from wrongpath.report.view import Printed, Table, View, fields

_MARKS = "+ is code that the mitigation has added, and ~ code that it has changed, beside none."
_MARKED = re.compile(r" [+~] [0-9a-f]{6}  ")
_MAX_LINES = 20_000


def listing(record: Record) -> Iterator[str]:
    """BPF on the left, and native code on the right."""
    program = line = None
    for piece in record.get("listing") or ():
        place = piece["place"]
        if place["program"] not in (None, program):
            program = place["program"]
            yield f"{program}:"
        if place["line"] not in (None, line):
            line = place["line"]
            yield f"; {line}  {place['source'] or ''}".rstrip()
        left = "" if place["bpf_index"] is None else f"{place['bpf_index']:5}: {place['bpf']}"
        for each in piece["native"]:
            note = f"  ; {each['barrier']} barrier" if each["barrier"] else ""
            yield f"{left:46} {each['mark'] or ' '} {each['address'][-6:]}  {each['text']}{note}"
            left = ""


def _blocks(point: Point) -> Iterator[Block]:
    lines = list(listing(point.record))
    shown = lines[:_MAX_LINES]
    yield Code(shown, frozenset(at for at, line in enumerate(shown) if _MARKED.search(line)))
    if len(lines) > _MAX_LINES:
        yield Paragraph(f"The first {_MAX_LINES} lines of {len(lines)}.")


def _details(records: Sequence[Record]) -> Iterator[Printed]:
    yield from rejections.logs(records, workload)
    yield from each_record.printed(records, listing)
    yield Printed(f"{_MARKS}\n\n")


_TABLE = Table(
    "Code",
    [PROGRAM, MITIGATION],
    [
        number("instrs", "bpf_instructions", title="Instructions"),
        number("v1\nbarriers", "barriers_v1"),
        number("v4\nbarriers", "barriers_v4"),
        number("masks", "masks"),
        number("confined\naccesses", "confined_accesses"),
    ],
    rests_on=["core.fence_latency_cycles"],
)

VIEW = View(
    Disasm,
    "Code",
    [_TABLE],
    fields("barriers_v1", "barriers_v4", "masks"),
    details=_details,
    blocks=lambda points: [Paragraph(_MARKS), *each_record.folded(points, _blocks)],
)
