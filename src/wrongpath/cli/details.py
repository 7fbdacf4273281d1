"""What a table cannot hold of an audit, a trace or a listing, as plain text."""

from collections.abc import Iterator, Sequence

from wrongpath.cli import columns
from wrongpath.formats.code import words
from wrongpath.model import settings
from wrongpath.model.record import Record
from wrongpath.report.points import text

MAX_FINDINGS = 12


def echo(records: Sequence[Record]) -> None:
    tell = {"audit": _audit, "trace": _trace, "disasm": words.listing}[records[0]["command"]]
    for record in records:
        if record["status"] == "ok" and (lines := list(tell(record))):
            name, policy = columns.workload(record), columns.mitigation(record)
            heading = f"{name} under {policy} {settings.describe(record['settings'])}".rstrip()
            print(text("\n  ".join([f"{heading}, seed {record['seed']}", *lines])) + "\n")
    if note := {"audit": words.NO_PROOF, "disasm": words.MARKS}.get(records[0]["command"]):
        print(f"{note}\n")


def _audit(record: Record) -> Iterator[str]:
    for finding in record["findings"][:MAX_FINDINGS]:
        yield words.headline(finding)
        for role, place in words.steps(finding):
            yield f"  {role:13}{words.where(place)}:  {words.what(place)}"
            if place["source"]:
                yield f"  {'':13}| {place['source']}"
    if (more := len(record["findings"]) - MAX_FINDINGS) > 0:
        yield f"... and {more} more, which --json and the report have"
    yield from words.coverage(record["coverage"])


def _trace(record: Record) -> Iterator[str]:
    for event in record["events"] or ():
        yield f"cycle {event['cycle']:5}  {event['text']}"
        yield f"{'':15}{words.where(event['place'])}:  {words.what(event['place'])}"
