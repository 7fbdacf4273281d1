"""What goes with an overhead wherever it is quoted: its margin, and any second figure."""

from collections.abc import Sequence
from typing import Any

from wrongpath.report.points import BASELINE, Point, describe, spread, text, varying
from wrongpath.support.grouping import group

MARGINS = (
    "Whiskers are the overhead's margin: how far layout, sampling or the seed may move it. "
    "An overhead that is no larger is swamped, and even its sign is not known."
)
POOLED = (
    "Each figure is the mean over the seeds. Its margin is the mean of their margins, or the "
    "distance to the farthest seed if that is more."
)


def alternative(seeds: Sequence[Point]) -> str:
    """What the second figure of these points is of, if they have one."""
    return next((words for point in seeds if (words := text(point.get("alternative")))), "")


def alternatives(points: Sequence[Point], drawn_as: str) -> str:
    """A caption's sentence on the second figures."""
    found = group((p for p in points if p.get("alternative")), lambda p: alternative([p]))
    each = [f"{', '.join(group(same, lambda p: p.defence))}: {k}" for k, same in found.items()]
    return f" {drawn_as} a second figure ({'; '.join(each)})." if each else ""


def pooled(points: Sequence[Point]) -> list[dict[str, Any]]:
    """A row for each overhead that several seeds have measured, with the fields of a record."""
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
                    "alternative": alternative(seeds),
                    "alternative_overhead": second.mean if second else None,
                }
            )
    return rows
