"""The tables of how many out-of-bounds accesses a sandbox contains."""

from cells import ENGINES, distinct, stored, table

from wrongpath.model.record import Record
from wrongpath.support.grouping import group


def targets(part: str) -> list[Record]:
    """Each record of a campaign is about one target: a region of memory, and a way to aim at it."""
    found = (each for each in stored(part) if "aim" in each)
    return sorted(found, key=lambda each: each["knock_out"])


def summary(campaign: list[Record]) -> str:
    """The targets at which every access was contained, as one cell."""
    if any(each["status"] == "rejected" for each in campaign):
        return "rejected"
    held = [each for each in campaign if not each["escaped"]]
    if len(held) == len(campaign) or not any(each["contained"] for each in campaign):
        return "all" if held else "none"
    aims = group(held, lambda each: each["aim"])
    return "; ".join(f"`{aim}`: {', '.join(distinct(own, 'region'))}" for aim, own in aims.items())


def by_target(part: str) -> str:
    def label(record: Record) -> str:
        words = [f"`{record['mitigation']}`"]
        words += [f"`{record['machine']}`"] * (record["machine"] != "armv85")
        return ", ".join(words + ["knocked out"] * record["knock_out"])

    def cell(record: Record) -> str:
        held, escaped = record["contained"], record["escaped"]
        return f"{held} of {held + escaped}" if held and escaped else "**all**" if held else "none"

    records = targets(part)
    return table(
        ["Mitigation", *dict.fromkeys(f"{each['region']}, {each['aim']}" for each in records)],
        ([name, *map(cell, own)] for name, own in group(records, label).items()),
    )


def totals(part: str) -> str:
    def label(record: Record) -> tuple[str, str]:
        words = [f"`{record['mitigation']}`", ENGINES[record["engine"]]]
        return ", ".join(words + ["knocked out"] * record["knock_out"]), f"`{record['machine']}`"

    rows = []
    for labels, own in group(targets(part), label).items():
        held, escaped, faulted = (
            sum(each[field] for each in own) for field in ("contained", "escaped", "faulted")
        )
        rows.append([*labels, f"{held + escaped:,}", f"{held:,}", f"{faulted:,}"])
    return table(["Mitigation", "Machine", "Accesses", "Contained", "Of those, by a fault"], rows)
