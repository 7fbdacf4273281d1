"""The page's table of the overheads that several seeds have measured."""

from collections.abc import Sequence
from typing import Any

from wrongpath.report import quoting
from wrongpath.report.blocks import Block, Grid, Heading, Paragraph
from wrongpath.report.points import BASELINE, Point, describe, spread, varying
from wrongpath.support.grouping import group

_KEY = (
    "Each figure is the mean over the seeds. Its margin is the mean of their margins, or the "
    "distance to the farthest seed if that is more."
)
_HEADINGS = {
    "subject": "Workload",
    "mitigation": "Mitigation",
    "where": "Where",
    "seeds": "Seeds",
    "overhead": "Overhead",
    "overhead_margin": "Its margin",
    "overhead_swamped": "Within that",
    "alternative": "Second figure",
    "alternative_overhead": "Its overhead",
}


def pooled(points: Sequence[Point]) -> list[Block]:
    if not (rows := _rows(points)):
        return []
    filled = [field for field in _HEADINGS if any(row[field] not in (None, "") for row in rows)]
    cells = [[row[field] for field in filled] for row in rows]
    grid = Grid([_HEADINGS[field] for field in filled], cells, filled)
    return [Heading("Overhead over the seeds"), Paragraph(_KEY), grid]


def _rows(points: Sequence[Point]) -> list[dict[str, Any]]:
    dimensions = varying(point.context for point in points)
    measured = [p for p in points if p.defence != BASELINE and p.number("overhead") is not None]
    rows = []
    for seeds in group(measured, lambda p: (p.subject, p.defence, p.context)).values():
        if len(seeds) > 1 and (found := spread(seeds, "overhead")):
            second = spread(seeds, "alternative_overhead")
            rows.append(
                {
                    "subject": seeds[0].subject,
                    "mitigation": seeds[0].defence,
                    "where": describe(seeds[0].context, dimensions) if dimensions else None,
                    "seeds": len(seeds),
                    "overhead": found.mean,
                    "overhead_margin": found.margin,
                    "overhead_swamped": found.is_swamped,
                    "alternative": quoting.alternative(seeds),
                    "alternative_overhead": second.mean if second else None,
                }
            )
    return rows
