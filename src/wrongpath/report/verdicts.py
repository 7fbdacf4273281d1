"""One cell of the leak matrix: what the seeds of one point came to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wrongpath.report.points import Point, spread, text

# Fill and ink, after Okabe and Ito's palette. Every cell also says its verdict in words.
COLOURS = {
    "leaked": ("#B84A00", "#FFFFFF"),
    "exposed": ("#E69F00", "#000000"),
    "blocked": ("#0072B2", "#FFFFFF"),
    "rejected": ("#BFE2F6", "#000000"),
    "inconclusive": ("#DDDDDD", "#000000"),
    "mixed": ("#F0E442", "#000000"),
    "error": ("#333333", "#FFFFFF"),
}

MEANINGS = {
    "leaked": "the attacker recovered the secret, far above chance",
    "exposed": "caches or TLBs depend on the secret, but this attacker did not recover it",
    "blocked": "no trace of the secret behind a defence, and both controls passed",
    "rejected": "the kernel refused the program",
    "inconclusive": "a control failed, the score is unclear, or the trigger has no defence",
    "mixed": "the seeds disagree",
    "error": "the run failed, and has no verdict",
}


@dataclass(frozen=True)
class Cell:
    kind: str
    """A key of COLOURS."""
    headline: str
    detail: str


def verdict(point: Point) -> str:
    if point.failed:
        return "error"
    return text(point.get("verdict")) or text(point.get("status")) or "error"


def cell(seeds: Sequence[Point]) -> Cell:
    counts = Counter(verdict(point) for point in seeds)
    if len(counts) > 1:
        return Cell("mixed", "mixed", ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    (name,) = counts
    details = []
    recovered, total = spread(seeds, "bytes_recovered"), spread(seeds, "bytes_total")
    if recovered and total and name != "rejected":
        up_to = f"\N{EN DASH}{recovered.high:g}" if recovered.high > recovered.low else ""
        details.append(f"{recovered.low:g}{up_to}/{total.high:g} bytes")
    if (count := len({text(point.get("seed")) for point in seeds})) > 1:
        details.append(f"{count} seeds")
    return Cell(name if name in COLOURS else "inconclusive", name, ", ".join(details))
