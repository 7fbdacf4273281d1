"""The page's parts for `audit`, `trace` and `disasm`: one for each record."""

import re
from collections.abc import Sequence

from wrongpath.formats.code import words
from wrongpath.report.markup import escape, plain, table
from wrongpath.report.points import Point, describe, varying

_MAX_RECORDS, _MAX_LINES = 200, 20_000
_MARKED = re.compile(r" [+~] [0-9a-f]{6}  ")


def section(command: str, points: Sequence[Point]) -> str:
    tell = {"audit": _audit, "trace": _trace, "disasm": _listing}.get(command)
    if tell is None:
        return ""
    measured = [point for point in points if point.get("status") == "ok"]
    dimensions = varying(point.context for point in points)
    note = {"audit": words.NO_PROOF, "disasm": words.MARKS}.get(command)
    parts = [f"<p>{escape(note)}</p>"] if note else []
    for point in measured[:_MAX_RECORDS]:
        heading = f"{point.subject} under {point.defence} ({describe(point.context, dimensions)})"
        if command == "audit":
            count = len(point.get("findings") or ())
            heading += f": {count or 'no'} finding{'s' * (count != 1)}"
        is_open = " open" * (len(measured) <= 4)
        parts.append(
            f"<details{is_open}><summary>{escape(heading)}</summary>\n{tell(point)}</details>"
        )
    if len(measured) > _MAX_RECORDS:
        parts.append(f"<p>The first {_MAX_RECORDS} records of {len(measured)}.</p>")
    return "\n".join(parts)


def _audit(point: Point) -> str:
    rows = [
        [
            "" if number else words.headline(finding),
            *(role, words.where(place), words.what(place), place["source"]),
        ]
        for finding in point.get("findings") or ()
        for number, (role, place) in enumerate(words.steps(finding))
    ]
    lines = words.coverage(point.get("coverage")) if point.get("coverage") else []
    covered = "".join(f"<li>{escape(line)}</li>" for line in lines)
    found = table(plain("Finding", "Step", "Where", "Instruction", "Source"), rows) if rows else ""
    return f"{found}<ul>{covered}</ul>"


def _trace(point: Point) -> str:
    rows = [
        [each["cycle"], each["text"], words.where(each["place"]), words.what(each["place"])]
        for each in point.get("events") or ()
    ]
    if not rows:
        return f"<p>{escape(point.get('reason'))}</p>"
    return table(plain("Cycle", "Event", "Where", "Instruction"), rows)


def _listing(point: Point) -> str:
    lines = list(words.listing(point.record))
    shown = (
        f"<mark>{escape(line)}</mark>" if _MARKED.search(line) else escape(line)
        for line in lines[:_MAX_LINES]
    )
    more = f"<p>The first {_MAX_LINES} lines of {len(lines)}.</p>" * (len(lines) > _MAX_LINES)
    return '<pre class="code">' + "\n".join(shown) + f"</pre>{more}"
