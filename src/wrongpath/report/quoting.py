"""What goes with an overhead wherever it is quoted: its margin, and any second figure."""

from collections.abc import Sequence

from wrongpath.report.points import Point, text
from wrongpath.support.grouping import group

MARGINS = (
    "Whiskers are the overhead's margin: how far layout, sampling or the seed may move it. "
    "An overhead that is no larger is swamped, and even its sign is not known."
)


def alternative(seeds: Sequence[Point]) -> str:
    """What the second figure of these points is of, if they have one."""
    return next((words for point in seeds if (words := text(point.get("alternative")))), "")


def alternatives(points: Sequence[Point], drawn_as: str) -> str:
    """A caption's sentence on the second figures."""
    found = group((p for p in points if p.get("alternative")), lambda p: alternative([p]))
    each = [f"{', '.join(group(same, lambda p: p.defence))}: {k}" for k, same in found.items()]
    return f" {drawn_as} a second figure ({'; '.join(each)})." if each else ""
