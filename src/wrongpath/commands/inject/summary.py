"""Fault injection in the report: what each mitigation contained, and what got through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wrongpath.report.points import Point, describe, text, varying
from wrongpath.support.grouping import group

KEY = (
    "Each cell gives the injections that were contained, of all that were made, over all seeds. "
    "An offset moves a legitimate pointer onto the canary and keeps its tag. A forged pointer is "
    "the canary's plain address, which has the match-all tag. An edge is an offset to the part "
    "of an sk_buff that shares 16 bytes with a field that the program reads. There is no "
    "total over the targets, since nothing says how likely each is in a real bug."
)


@dataclass(frozen=True)
class Cell:
    """One target under one mitigation, over all seeds."""

    points: Sequence[Point]

    @property
    def share(self) -> float | None:
        """Of the injections, those contained. None if there were none, or a run failed."""
        injected = self.total("injected")
        return self.total("contained") / injected if injected and not self._unmeasured else None

    @property
    def words(self) -> str:
        """A total that left out a failed run would look like a whole one."""
        if self._unmeasured or not self.points:
            return ", ".join(self._unmeasured)
        return f"{self.total('contained'):,}/{self.total('injected'):,}"

    def total(self, field: str) -> int:
        return round(sum(point.number(field) or 0 for point in self.points))

    @property
    def _unmeasured(self) -> list[str]:
        statuses = dict.fromkeys(text(point.get("status")) for point in self.points)
        return [status for status in statuses if status != "ok"]


@dataclass(frozen=True)
class Summary:
    headings: list[str]
    rows: list[list[str]]
    """One for each mitigation on each machine."""
    escapes: list[str]
    """A sentence for each of those and each cause."""


def by_target(points: Sequence[Point]) -> dict[str, dict[str, Cell]]:
    """A row for each mitigation on each machine. All rows have the same targets."""
    dimensions = varying(point.context for point in points)
    targets = list(group(points, _target))

    def label(point: Point) -> str:
        where = f" ({describe(point.context, dimensions)})" if dimensions else ""
        return point.defence + where

    campaigns = {name: group(same, _target) for name, same in group(points, label).items()}
    return {
        name: {target: Cell(campaign.get(target, ())) for target in targets}
        for name, campaign in campaigns.items()
    }


def summarise(points: Sequence[Point]) -> Summary:
    rows = by_target(points)
    return Summary(
        ["Mitigation", *group(points, _target)],
        [[name, *(cell.words for cell in row.values())] for name, row in rows.items()],
        [sentence for name, row in rows.items() for sentence in _escapes(name, row)],
    )


def _escapes(name: str, row: Mapping[str, Cell]) -> Iterator[str]:
    open_to = [point for cell in row.values() for point in cell.points if point.number("escaped")]
    for cause, same in group(open_to, lambda point: text(point.get("reason"))).items():
        reached = list(group(same, _target))
        where = "every target" if len(reached) == len(row) > 1 else ", ".join(reached)
        how_many = "all" if all(row[target].share == 0 for target in reached) else "some"
        yield f"Under {name}, {how_many} injections got through to {where}: {cause}."


def _target(point: Point) -> str:
    return f"{point.subject} ({text(point.get('aim'))})"
