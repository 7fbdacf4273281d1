"""Fault injection in the report: what each mitigation contained, and what got through."""

from collections.abc import Sequence
from dataclasses import dataclass

from wrongpath.grouping import group
from wrongpath.report.points import Point, describe, text, varying

KEY = (
    "Each cell gives the injections that were contained, of all that were made, over all seeds. "
    "An offset moves a legitimate pointer onto the canary and keeps its tag. A forged pointer is "
    "the canary's plain address, which has the match-all tag. An edge is an offset to the part "
    "of the sk_buff that shares 16 bytes with a field that the program reads."
)


@dataclass(frozen=True)
class Summary:
    headings: list[str]
    rows: list[list[str]]
    """One for each mitigation on each machine."""
    escapes: list[str]
    """A sentence for each of those and each cause."""


def summarise(points: Sequence[Point]) -> Summary:
    dimensions = varying(point.context for point in points)
    targets = list(group(points, _target))

    def label(point: Point) -> str:
        where = f" ({describe(point.context, dimensions)})" if dimensions else ""
        return point.defence + where

    rows, escapes = [], []
    for name, campaign in group(points, label).items():
        cells = group(campaign, _target)
        rows.append([name, *(_cell(cells.get(target, ())) for target in targets), _cell(campaign)])
        open_to = [point for point in campaign if point.number("escaped")]
        for cause, same in group(open_to, lambda point: text(point.get("reason"))).items():
            reached = list(group(same, _target))
            where = "every target" if len(reached) == len(targets) > 1 else ", ".join(reached)
            share = f"{_total(same, 'escaped'):,} of {_total(same, 'injected'):,}"
            escapes.append(f"Under {name}, {share} got through to {where}: {cause}.")
    return Summary(["Mitigation", *targets, "All"], rows, escapes)


def _target(point: Point) -> str:
    return f"{point.subject} ({text(point.get('aim'))})"


def _total(points: Sequence[Point], field: str) -> int:
    return round(sum(point.number(field) or 0 for point in points))


def _cell(points: Sequence[Point]) -> str:
    """A total that left out a failed run would look like a whole one."""
    unmeasured = [text(point.get("status")) for point in points if point.get("status") != "ok"]
    if unmeasured or not points:
        return ", ".join(dict.fromkeys(unmeasured))
    return f"{_total(points, 'contained'):,}/{_total(points, 'injected'):,}"
