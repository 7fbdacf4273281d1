"""Verification in the report: how many programs each mitigation accepts, and why not the rest."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from wrongpath.records import Cause
from wrongpath.report.points import Point, describe, group, text, varying

KEY = (
    "Each cell counts programs. Types, variable-stack, breakout and too-complex are the Berrify "
    "paper's classes of rejection, and sandbox is a refusal by a sandbox. A program that is "
    "invalid is rejected under none too, and one that is not loaded got no verdict: neither "
    "counts against a mitigation."
)
_OUTCOMES = ("accepted", *get_args(Cause), "not-loaded", "error")


def summarise(points: Sequence[Point]) -> tuple[list[str], list[list[str | int]]]:
    """The headings, and a row for each mitigation on each machine. Seeds count once."""
    dimensions = varying(point.context for point in points)

    def label(point: Point) -> str:
        return point.defence + (f" ({describe(point.context, dimensions)})" if dimensions else "")

    rows: list[list[str | int]] = []
    for name, same in group(points, label).items():
        outcomes = {(p.subject, text(p.get("program")), _outcome(p)) for p in same}
        counts = Counter(outcome for _, _, outcome in outcomes)
        rows.append([name, len(outcomes), *(counts[outcome] for outcome in _OUTCOMES)])
    return ["Mitigation", "Programs", *(word.capitalize() for word in _OUTCOMES)], rows


def _outcome(point: Point) -> str:
    if point.get("status") == "ok":
        return "accepted"
    return text(point.get("cause") or point.get("status"))
