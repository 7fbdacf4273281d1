"""Where a replayed record differs from the bundle's. Runs are deterministic, so exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wrongpath.commands.registry import STORE, VIEWS
from wrongpath.model import settings
from wrongpath.model.record import Record
from wrongpath.report.points import full_name

_OF_THE_BUILD = frozenset({"versions", "hashes.engine", "konata", "files"})
"""The last two are files that are named after a run, and a run after its engine."""
_MAX_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Difference:
    record: int
    """Its place among the bundle's, from 1."""
    label: str
    field: str
    stored: str
    replayed: str


def label(record: Record) -> str:
    subject = full_name(record, STORE.kinds[record["command"]])
    policy = record["mitigation"] + " knocked out" * record["knock_out"]
    words = (subject, record["machine"], policy, f"seed {record['seed']}")
    where = ", ".join(filter(None, (*words, settings.describe(record["settings"]))))
    return printable(f"{record['command']} {where}")


def printable(text: str) -> str:
    """A bundle's words must not steer the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def differences(number: int, stored: Record, replayed: Record) -> list[Difference]:
    """Only in the fields that `stored` has: a later version's records have more.

    The main results count even if it lacks them, or a record without any would be the same.
    """
    main = VIEWS[replayed["command"]].results(replayed).keys() & replayed.keys()
    stored = dict.fromkeys(sorted(main)) | stored
    return [
        Difference(number, label(stored), printable(name), _shown(was), _shown(now))
        for name, was, now in _differing("", stored, replayed)
    ]


def _differing(name: str, was: Any, now: Any) -> Iterator[tuple[str, Any, Any]]:
    names_a_run = name.rpartition("_")[2] == "run" and type(was) is type(now) is str
    if name in _OF_THE_BUILD or name.startswith("host_") or names_a_run:
        return
    if isinstance(was, dict) and isinstance(now, dict):
        for key, each in was.items():
            yield from _differing(f"{name}.{key}" if name else key, each, now.get(key))
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for index, pair in enumerate(zip(was, now, strict=True)):
            yield from _differing(f"{name}[{index}]", *pair)
    elif was != now:
        yield name, was, now


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _MAX_SHOWN_CHARACTERS else f"{text[:_MAX_SHOWN_CHARACTERS]}..."
