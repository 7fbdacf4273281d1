"""The kernel's logs of rejected programs, for the terminal."""

from collections.abc import Callable, Iterable, Iterator

from wrongpath.report import columns
from wrongpath.report.points import Record, text
from wrongpath.report.view import Printed
from wrongpath.support.grouping import group


def logs(records: Iterable[Record], name: Callable[[Record], str]) -> Iterator[Printed]:
    """Each log comes once, under all the mitigations that gave it."""
    rejected = (record for record in records if record["status"] == "rejected")
    for (what, log), same in group(rejected, lambda r: (name(r), r["log"])).items():
        mitigations = ", ".join(group(same, columns.mitigation))
        yield Printed(text(f"{what}, rejected under {mitigations}:\n{log}\n"))
