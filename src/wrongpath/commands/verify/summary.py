"""Verification in the report: what each mitigation accepts, why not the rest, and at what price."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import get_args

from wrongpath.model.record import Cause
from wrongpath.report.points import Point, describe, text, varying
from wrongpath.support.grouping import group

KEY = (
    "Types, variable-stack, breakout and too-complex are the Berrify paper's classes of rejection, "
    "and sandbox is a refusal by a sandbox. A program that is invalid is rejected under none too, "
    "and one that is not loaded got no verdict: neither counts against a mitigation. An object "
    "counts as rejected if any of its programs is, by the cause of the first."
)
_CAUSES = tuple(cause for cause in get_args(Cause) if cause != "invalid")
_OUTCOMES = ("accepted", *_CAUSES, "invalid", "not-loaded", "error")
_GROUPS = {True: "applications", False: "tests and examples", None: "named"}

Row = list[str | int]
Table = tuple[list[str], list[Row]]


def summaries(points: Sequence[Point]) -> dict[str, Table]:
    """By title. Each has a row for each mitigation on each machine, in which seeds count once."""
    dimensions = varying(point.context for point in points)

    def labels(point: Point) -> tuple[str, str]:
        where = f" ({describe(point.context, dimensions)})" if dimensions else ""
        return _GROUPS.get(point.get("application"), "named"), point.defence + where

    rows = {
        names: [same[0] for same in group(all_seeds, _program).values()]
        for names, all_seeds in group(points, labels).items()
    }

    def table(headings: Sequence[str], cells: Callable[[Sequence[Point]], Row]) -> Table:
        return ["Group", "Mitigation", *headings], [[*k, *cells(v)] for k, v in rows.items()]

    outcomes = ["All", *(word.capitalize() for word in _OUTCOMES)]
    prices = ["Programs", "v1 barriers", "v4 barriers", "Mean density", "Verified instructions"]
    return {
        "Objects": table(outcomes, lambda same: _counts(same, lambda point: point.subject)),
        "Programs": table(outcomes, lambda same: _counts(same, _program)),
        "Accepted programs": table(prices, _price),
    }


def _program(point: Point) -> Hashable:
    return point.subject, text(point.get("program"))


def _outcome(point: Point) -> str:
    if point.get("status") == "ok":
        return "accepted"
    return text(point.get("cause") or point.get("status"))


def _counts(points: Sequence[Point], unit: Callable[[Point], Hashable]) -> Row:
    def precedence(outcome: str) -> tuple[bool, ...]:
        return outcome != "error", outcome not in _CAUSES, outcome != "accepted"

    units = group(points, unit).values()
    counts = Counter(min(map(_outcome, same), key=precedence) for same in units)
    return [len(units), *(counts[outcome] for outcome in _OUTCOMES)]


def _price(points: Sequence[Point]) -> Row:
    accepted = [point for point in points if _outcome(point) == "accepted"]

    def total(field: str) -> int:
        return round(sum(point.number(field) or 0 for point in accepted))

    densities = [point.number("barrier_density") or 0 for point in accepted]
    density = f"{fmean(densities):.2%}" if densities else "-"
    barriers = total("barriers_v1"), total("barriers_v4")
    return [len(accepted), *barriers, density, total("verified_instructions")]
