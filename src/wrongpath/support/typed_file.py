"""TOML as people type it: keys in any letter case, and errors that name the line."""

import contextlib
import functools
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wrongpath.support import files
from wrongpath.support.errors import BadInput

Location = tuple[str | int, ...]
"""Keys, and places in arrays of tables."""

_FOREIGN_TABLE = "system"
"""The names below it are gem5's, in which letter case matters."""
_MAX_DEPTH = 8
_MAX_REPARSED_CHARACTERS = 1 << 22


@dataclass(frozen=True)
class TypedFile:
    """`data` has its keys in lower case, with `_` for `-`, and `"a.b"` as a table `a`."""

    path: Path
    text: str
    data: dict[str, Any]

    def line(self, location: Location) -> int | None:
        """That of the key, or of the nearest table round it."""
        starts = (location[:length] for length in range(len(location), 0, -1))
        return next((self._lines[start] for start in starts if start in self._lines), None)

    def error(self, location: Location, cause: str) -> BadInput:
        line = self.line(location)
        return BadInput(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    def places(self, at: Location = ()) -> dict[str, Location]:
        """Where each key in the table at `at` is, by its dotted name."""
        inside = [place for place, _ in _leaves(self.data, ()) if place[: len(at)] == at]
        return {
            ".".join(map(str, place[len(at) : end])): place[:end]
            for place in inside
            for end in range(len(at) + 1, len(place) + 1)
        }

    @contextlib.contextmanager
    def blaming(self, at: Location, places: Mapping[str, Location] | None = None) -> Iterator[None]:
        """Give an error the line of the first of its keys that is in `places`, or that of `at`."""
        try:
            yield
        except BadInput as error:
            known = self.places(at) if places is None else places
            place = next((known[key] for key in error.keys if key in known), at)
            raise self.error(place, str(error)) from error

    @functools.cached_property
    def _lines(self) -> dict[Location, int]:
        return dict(reversed(list(_statements(self.text))))


def read(path: Path, what: str) -> TypedFile:
    text = files.read_text(path, what, files.MAX_TOML_BYTES)
    typed = TypedFile(path, text, {})
    _fold(files.parse_toml(text, path, what), typed.data, (), typed)
    return typed


def flat(table: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables as one, with dotted keys."""
    return {".".join(map(str, location)): value for location, value in _leaves(table, ())}


def _parts(key: str, at: Location) -> list[str]:
    parts: list[str] = []
    for part in key.strip().split("."):
        is_foreign = _FOREIGN_TABLE in (*at, *parts)
        parts.append(part if is_foreign else part.lower().replace("-", "_"))
    return parts


def _fold(table: dict[str, Any], into: dict[str, Any], at: Location, file: TypedFile) -> None:
    for key, value in table.items():
        *outer, last = _parts(key, at)
        location, target = (*at, *outer, last), into
        if len(location) > _MAX_DEPTH:
            raise file.error(location, f"tables nest more than {_MAX_DEPTH} deep")
        for name in (*outer, *([last] if isinstance(value, dict) else [])):
            target = target.setdefault(name, {})
            if not isinstance(target, dict):
                raise file.error(location, f"{name} is both a value and a table")
        if isinstance(value, dict):
            _fold(value, target, location, file)
        elif last in target and not (_is_tables(value) and _is_tables(target[last])):
            raise file.error(location, f"{key} is given twice, in two spellings")
        elif _is_tables(value):
            for each in value:
                target.setdefault(last, []).append({})
                _fold(each, target[last][-1], (*location, len(target[last]) - 1), file)
        else:
            target[last] = value


def _is_tables(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _leaves(value: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _leaves(each, (*at, *_parts(key, at)))
    elif _is_tables(value):
        for number, each in enumerate(value):
            yield from _leaves(each, (*at, number))
    else:
        yield at, value


def _statements(text: str) -> Iterator[tuple[Location, int]]:
    """tomllib keeps no positions, so this parses one statement at a time."""
    table: Location = ()
    counts: dict[Location, int] = {}
    statement, start, work = "", 1, 0
    for number, line in enumerate(text.split("\n"), 1):
        statement += line + "\n"
        work += len(statement)
        if work > _MAX_REPARSED_CHARACTERS:
            return
        try:
            parsed = tomllib.loads(statement)
        except (ValueError, RecursionError):
            continue
        if statement.lstrip().startswith("["):
            table = _header(parsed, counts)
            yield from ((table[:length], start) for length in range(1, len(table) + 1))
        else:
            for location, _ in _leaves(parsed, table):
                yield from ((location[:n], start) for n in range(len(table) + 1, len(location) + 1))
        statement, start = "", number + 1


def _header(parsed: Any, counts: dict[Location, int]) -> Location:
    table: Location = ()
    while isinstance(parsed, dict) and parsed:
        ((key, parsed),) = parsed.items()
        table += tuple(_parts(key, table))
        if isinstance(parsed, list):
            counts[table] = counts.get(table, -1) + 1
        if table in counts:
            table += (counts[table],)
    return table
