"""What makes two records the same point, and how to name the difference when they are not.

Records are only ever merged across seeds. All else that can change a result is a dimension.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from wrongpath.grouping import group
from wrongpath.records import failed

Record = Mapping[str, Any]
Context = tuple[tuple[str, str], ...]
"""Dimensions and their values."""


SUBJECTS = {
    "leak": "poc",
    "window": "trigger",
    "bench": "workload",
    "exec": "program",
    "verify": "object",
    "inject": "region",
    "simpoint": "workload",
    "search": "subject",
    "audit": "workload",
    "trace": "workload",
    "disasm": "workload",
}
"""For each command, the field that names what it measured."""

_DIMENSIONS = (
    *("engine", "machine", "isa", "padding", "mode", "runs", "count"),
    *("inputs", "size_bytes", "connections"),
    *("fast", "gem5_params", "sampling", "full"),
    *("kernel_patches", "generated", "nesting", "barrier_at"),
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Point:
    record: Record
    subject: str
    defence: str
    """The mitigation, with its barrier where that varies, and its knock-out."""
    context: Context

    def get(self, field: str) -> Any:
        return self.record.get(field)

    def number(self, field: str) -> float | None:
        """A measured value. A run that failed has none."""
        return as_number(self.record.get(field)) if self.get("status") == "ok" else None

    @property
    def failed(self) -> bool:
        return failed({"status": None, **self.record})

    def machine_value(self, key: str) -> float | None:
        return as_number(_machine(self.record).get(key))

    def without(self, *dimensions: str) -> Context:
        return tuple(pair for pair in self.context if pair[0] not in dimensions)


@dataclass(frozen=True)
class Spread:
    """A value over seeds."""

    mean: float
    low: float
    high: float


def spread(points: Iterable[Point], field: str) -> Spread | None:
    values = [value for point in points if (value := point.number(field)) is not None]
    return Spread(fmean(values), min(values), max(values)) if values else None


def as_number(value: Any) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e100 and not math.isnan(value) else None


def text(value: Any) -> str:
    """Any field as printable text."""
    if value is None:
        return ""
    words = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return _UNPRINTABLE.sub("\ufffd", words)


def flatten(fields: Any, prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in fields.items() if isinstance(fields, Mapping) else ():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def varying(contexts: Iterable[Context]) -> list[str]:
    """The dimensions in which the contexts differ."""
    tables = [dict(context) for context in dict.fromkeys(contexts)]
    return _differing(tables)


def describe(context: Context, dimensions: Iterable[str]) -> str:
    """The context in words: its engine and machine, and those of `dimensions` that it has."""
    shown = set(dimensions)
    return ", ".join(
        value if key in ("engine", "machine") else f"{key}={value}"
        for key, value in context
        if value and (key in shown or key in ("engine", "machine"))
    )


def by_command(records: Iterable[Record]) -> dict[str, list[Point]]:
    """The points of each command. Those of commands that the report does not know are `other`."""
    groups = group(records, lambda r: c if (c := text(r.get("command"))) in SUBJECTS else "other")
    return {
        command: _points(groups[command], SUBJECTS.get(command, "command"))
        for command in (*SUBJECTS, "other")
        if command in groups
    }


def _subject(record: Record, field: str) -> str:
    name, case = text(record.get(field)), text(record.get("case"))
    if name and record.get("attachment"):
        return f"{name} with {text(record.get('attachment'))}"
    return f"{name}:{case}" if name and case else name


def _machine(record: Record) -> dict[str, Any]:
    return flatten(record.get("settings")) | flatten(record.get("resolved_machine"))


def _provenance(record: Record) -> dict[str, str]:
    """Versions and hashes of the engine and the kernel."""
    return {
        key: text(value)
        for key, value in flatten(record).items()
        if ("engine" in key or "kernel" in key)
        and any(word in key for word in ("version", "digest", "hash"))
    }


def _differing(tables: Sequence[Mapping[str, str]]) -> list[str]:
    keys = dict.fromkeys(key for table in tables for key in table)
    return [key for key in keys if len({table.get(key, "") for table in tables}) > 1]


def _contexts(records: Sequence[Record]) -> list[Context]:
    machines = [{key: text(value) for key, value in _machine(r).items()} for r in records]
    # A key that only some records set has the machine's own value in the others.
    keys = sorted({key for record in records for key in flatten(record.get("settings"))})
    tables = [
        {name: text(record.get(name) or None) for name in _DIMENSIONS}
        | {key: machine.get(key, "") for key in keys}
        for record, machine in zip(records, machines, strict=True)
    ]
    # Two machine files may share a name, and two builds an engine's.
    indices = range(len(records))
    for twins in group(indices, lambda i: tuple(tables[i].items())).values():
        known = [index for index in twins if records[index].get("resolved_machine")]
        for key in _differing([machines[index] for index in known]):
            for index in known:
                tables[index][key] = machines[index].get(key, "")
    builds = [_provenance(record) for record in records]
    # Each ISA has its own kernel, and may have its own gem5: that alone is no second build.
    for twins in group(indices, lambda i: (tables[i]["engine"], tables[i]["isa"])).values():
        known = [index for index in twins if builds[index]]
        for key in _differing([builds[index] for index in known]):
            for index in known:
                tables[index][key] = builds[index].get(key, "")[:16]
    # Two programs may share a name too. Under one seed, only another program gives another job.
    jobs = [text(flatten(record.get("hashes")).get("job"))[:8] for record in records]
    named = [(_subject(r, "poc") or _subject(r, "workload"), text(r.get("seed"))) for r in records]
    known = [index for index in indices if jobs[index] and named[index][0]]
    for twins in group(known, lambda i: (named[i], tuple(tables[i].items()))).values():
        if len({jobs[index] for index in twins}) > 1:
            for index in twins:
                tables[index]["job"] = jobs[index]
    return [tuple(table.items()) for table in tables]


def _points(records: Sequence[Record], subject_field: str) -> list[Point]:
    barriers = {
        name: {text(record.get("barrier")) for record in same}
        for name, same in group(records, lambda record: text(record.get("mitigation"))).items()
    }

    def defence(record: Record) -> str:
        name = label = text(record.get("mitigation"))
        if len(barriers[name]) > 1:
            label += f" [{text(record.get('barrier')) or 'default barrier'}]"
        return label + (" (knocked out)" if record.get("knock_out") else "")

    return [
        Point(record, _subject(record, subject_field), defence(record), context)
        for record, context in zip(records, _contexts(records), strict=True)
    ]
