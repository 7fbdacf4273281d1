"""Whether fresh records have the figures of the stored ones. Runs are deterministic, so exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wrongpath.commands.registry import STORE, VIEWS
from wrongpath.model.record import Context, Record
from wrongpath.report import points, view
from wrongpath.support.grouping import group

SAMPLE_FILE = "check.toml"

_NO_FIGURES = frozenset(
    {
        *Context.model_fields,
        *("guest", "konata", "path_digest", "frames_digest", "map_digests"),
        *("approximations", "error", "log", "origin", "reason", "baseline_reason", "assistance"),
    }
)
"""What was asked and on which host and builds; names of files and hashes; and prose."""
_MAX_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Comparison:
    """Of one record."""

    command: str
    label: str
    figures: int
    moved: list[str]
    """A line for each field in which a figure differs."""
    other_builds: list[str]
    """Which of the engine, the kernel and the job are not those of the stored record."""


def question(record: Record) -> str:
    """What a record answers, on whichever build of the engine, the kernel and the machine file."""
    return STORE.identity(record | {"hashes": {}, "resolved_machine": record["machine"]})


def compare(fresh: Sequence[Record], stored: Sequence[Record]) -> list[Comparison]:
    """Each fresh record, beside each stored one that answers its question."""
    answers, found = group(stored, question), []
    for command, measured in view.by_command(fresh, VIEWS).items():
        dimensions = points.varying(each.context for each in measured)
        for point in measured:
            where = points.describe(point.context, dimensions)
            label, new = f"{command} {point.subject}, {point.defence}, {where}", dict(point.record)
            found += [_beside(label, new, old) for old in answers.get(question(new), ())] or [
                Comparison(command, label, 0, ["no stored record answers this question"], [])
            ]
    return found


def summary(comparisons: Sequence[Comparison]) -> str:
    lines = []
    for each in comparisons:
        if each.moved:
            builds = f" (another {' and '.join(each.other_builds)})" if each.other_builds else ""
            lines += [f"MOVED {each.label}{builds}", *(f"    {line}" for line in each.moved)]
    for command, own in group(comparisons, lambda each: each.command).items():
        figures, moved = sum(each.figures for each in own), sum(bool(each.moved) for each in own)
        records = f"{len(own)} record{'s' * (len(own) > 1)}"
        lines.append(f"{command}: compared {figures:,} figures in {records}; {moved} moved")
    return "\n".join(lines)


def _beside(label: str, new: Record, old: Record) -> Comparison:
    builds = [
        k for k in ("engine", "kernel", "job") if new["hashes"].get(k) != old["hashes"].get(k)
    ]
    count, moved = 0, [f"error: {new['error']}"] if new["status"] == "error" else []
    for field in (field for field in old if field not in _NO_FIGURES):
        before, after = (dict(_figures(field, each.get(field))) for each in (old, new))
        count += len(before)
        if names := [name for name, value in before.items() if after.get(name) != value]:
            was, now = (
                repr(each.get(names[0]))[:_MAX_SHOWN_CHARACTERS] for each in (before, after)
            )
            more = f", and {len(names) - 1} more in {field}" if names[1:] else ""
            moved.append(f"{names[0]}: was {was}, is {now}{more}")
    return Comparison(new["command"], label, count, moved, builds)


def _figures(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """Null is no figure, so a record may gain a field without a stored one having moved."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _figures(f"{name}.{key}", each)
    elif isinstance(value, list):
        yield f"the length of {name}", len(value)
        for index, each in enumerate(value):
            yield from _figures(f"{name}[{index}]", each)
    elif value is not None:
        yield name, value
