"""Which kinds of carrier ran under each mitigation, and which it refused."""

from collections import Counter
from collections.abc import Iterable, Sequence

from wrongpath.report.points import Record
from wrongpath.support.grouping import group


def coverage(records: Iterable[tuple[str, Record]]) -> list[str]:
    """A paragraph for each set of mitigations that fared alike, from their names and records.

    Records of a failed run, or of a lab whose only carriers were socket filters, name no kinds.
    """
    campaigns = group((each for each in records if each[1].get("carriers")), lambda each: each[0])
    alike = group(campaigns, lambda name: _fate([record for _, record in campaigns[name]]))
    return [f"Under {', '.join(names)}, {fate}" for fate, names in alike.items()]


def _fate(records: Sequence[Record]) -> str:
    made, refused = Counter[str](), Counter[str]()
    for record in records:
        for kind, outcomes in record["carriers"].items():
            made[kind] += outcomes["contained"] + outcomes["escaped"]
            refused[kind] += outcomes["refused"]
    sentences = [f"these kinds of carrier ran: {', '.join(+made) or 'none'}."]
    if never := [kind for kind in +refused if not made[kind]]:
        sentences.append(f"These were always refused: {', '.join(never)}.")
    if undrawn := [kind for kind in made if not made[kind] + refused[kind]]:
        sentences.append(f"The campaign is too short to have these: {', '.join(undrawn)}.")
    if left_out := sum(record["refused"] for record in records):
        words = dict.fromkeys(each for record in records for each in record["refusals"])
        sentences.append(
            f"Refusals left out {left_out:,} injections, which do not count as contained. "
            f"The kernel said: {'; '.join(words)}."
        )
    return " ".join(sentences)
