"""The sweep file: its keys, and the values that each takes."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wrongpath.model import settings
from wrongpath.support import quantities, typed_file
from wrongpath.support.errors import BadInput, unknown
from wrongpath.support.typed_file import Location, TypedFile

FORMAT = 1
MAX_PARTS = 200

_Reader = Callable[[str, Any, Path], Any]
"""Takes the key, its value, and the file's folder."""


def _typed(kind: type | tuple[type, ...], words: str) -> _Reader:
    def read(key: str, value: Any, _: Path) -> Any:
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise BadInput(f"{key} takes {words}, not {value!r:.60}")
        return value

    return read


_flag = _typed(bool, "true or false")
_count = _typed(int, "a whole number")
_text = _typed(str, "text in quotes")


def _word(key: str, value: Any, folder: Path) -> str:
    return str(_text(key, value, folder)).strip().lower()


def _path(key: str, value: Any, folder: Path) -> Path:
    if "\0" in _text(key, value, folder):
        raise BadInput(f"{key} holds a NUL")
    return folder / os.path.expanduser(str(value))  # noqa: PTH111 (never raises)


def _name(key: str, value: Any, folder: Path) -> str:
    """A shipped name in any letter case, or a path from the file's folder. `+` joins two."""
    text = _text(key, value, folder).strip()
    if "+" in text and not os.path.lexists(_path(key, text, folder)):
        return "+".join(_name(key, part, folder) for part in text.split("+"))
    is_path = "/" in text or "." in text
    return str(_path(key, text, folder).absolute()) if is_path else text.lower()


def _items(key: str, value: Any) -> list[Any]:
    if value == []:
        raise BadInput(f"the list of {key} is empty")
    return value if isinstance(value, list) else [value]


def _each(read: _Reader) -> _Reader:
    return lambda key, value, folder: [read(key, each, folder) for each in _items(key, value)]


def _numbers(key: str, value: Any, folder: Path) -> list[int]:
    found: list[int] = []
    for each in _items(key, value):
        found += quantities.numbers(key, each) if type(each) is str else [_count(key, each, folder)]
        if len(found) > quantities.MAX_RANGE_VALUES:
            raise BadInput(f"{key} has over {quantities.MAX_RANGE_VALUES:,} values")
    return found


def _table(key: str, value: Any, folder: Path) -> dict[str, Any]:
    return typed_file.flat(_typed(dict, f"a table, written [{key}]")(key, value, folder))


def _set(key: str, value: Any, folder: Path) -> dict[str, settings.Value]:
    table = _table(key, value, folder)
    for name, each in table.items():
        if isinstance(each, list) or quantities.is_range(each):
            raise BadInput(f"{name} has several values, so it belongs under vary")
    return {name: settings.parse_value(name, each) for name, each in table.items()}


def _vary(key: str, value: Any, folder: Path) -> dict[str, list[settings.Value]]:
    table = _table(key, value, folder)
    return {name: settings.parse_values(name, _items(name, each)) for name, each in table.items()}


def _slurm(key: str, value: Any, folder: Path) -> dict[str, str | int]:
    table = _table(key, value, folder)
    for name, each in table.items():
        if each is not True:
            _typed((str, int), "text, a whole number or true")(name, each, folder)
        if not name.replace("_", "").isalnum() or not str(each).isprintable():
            raise BadInput(f"{name!r} is no option of sbatch, or its value is not one line")
    return table


SHARED: dict[str, _Reader] = {
    "machines": _each(_name),
    "mitigations": _each(_name),
    "seeds": _numbers,
    "set": _set,
    "vary": _vary,
    "engine": _word,
    "knock_out": _flag,
    "barrier": _word,
    "gem5_params": _each(_text),
    "kernel_source": _path,
    "kernel_patches": _each(_path),
    "timeout": _typed((int, float), "a number of seconds"),
    "max_instructions": _count,
}
"""At the top of the file they hold for every part that does not give its own."""

_TOP: dict[str, _Reader] = {"format": _count, "description": _text, "slurm": _slurm}
_FILES: dict[str, _Reader] = {"program": _text, "packets": _path, "maps": _path}
_PROGRAMS = {"workloads": _each(_name), "mode": _word, "runs": _count, "layouts": _count} | _FILES
_SEARCH: dict[str, _Reader] = {"key": _word, "values": lambda key, value, _: _items(key, value)}
KINDS: dict[str, dict[str, _Reader]] = {
    "leak": {"pocs": _each(_name)},
    "window": {"triggers": _each(_word), "paddings": _each(_word)},
    "bench": _PROGRAMS
    | {"split": _flag, "attach": _each(_name), "size": _numbers, "connections": _numbers},
    "verify": {"objects": _each(_name), "program": _text},
    "audit": {"workloads": _each(_name), "generated": _count, "nesting": _count} | _FILES,
    "inject": {"count": _count},
    "smallest": _SEARCH | {"pocs": _each(_name)},
    "crossover": _SEARCH | _PROGRAMS,
}
SEARCHED = {"smallest": "core.rob_entries", "crossover": "core.fence_latency_cycles"}
"""The default key of each search."""


@dataclass(frozen=True)
class Part:
    kind: str
    location: Location
    options: dict[str, Any]
    """Its own, over those of the file's top."""


@dataclass(frozen=True)
class SweepFile:
    typed: TypedFile
    parts: list[Part]
    slurm: dict[str, str | int]


def read(path: Path) -> SweepFile:
    file = typed_file.read(path, "the sweep file")
    plain = {key: value for key, value in file.data.items() if key not in KINDS}
    top = _options(file, (), plain, SHARED | _TOP, also=list(KINDS))
    if top.get("format", FORMAT) != FORMAT:
        raise file.error(("format",), f"this version reads format {FORMAT}, not {top['format']}")
    shared = {key: value for key, value in top.items() if key in SHARED}
    parts = []
    for kind, at, table in _tables(file):
        own = _options(file, at, table, SHARED | KINDS[kind])
        key = own.get("key", SEARCHED.get(kind))
        for name in ("set", "vary"):
            if key in own.get(name, ()):
                raise file.error((*at, name), f"{key} is searched, so it cannot be under {name}")
        parts.append(Part(kind, at, _over(shared, own)))
    if not 1 <= len(parts) <= MAX_PARTS:
        kinds = ", ".join(f"[[{kind}]]" for kind in KINDS)
        raise BadInput(f"{path} has {len(parts)} parts; it takes 1 to {MAX_PARTS} of {kinds}")
    return SweepFile(file, parts, top.get("slurm", {}))


def _tables(file: TypedFile) -> Iterator[tuple[str, Location, dict[str, Any]]]:
    for kind, value in file.data.items():
        if kind not in KINDS:
            continue
        if isinstance(value, dict):
            yield kind, (kind,), value
        elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
            yield from ((kind, (kind, number), each) for number, each in enumerate(value))
        else:
            raise file.error((kind,), f"{kind} must be a table, written [[{kind}]]")


def _options(
    file: TypedFile,
    at: Location,
    table: dict[str, Any],
    readers: dict[str, _Reader],
    also: list[str] | None = None,
) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for given, value in table.items():
        # The command line's --mitigation and --seed are singular.
        key = given if given in readers else f"{given}s"
        if key not in readers:
            raise file.error((*at, given), str(unknown("key", given, [*readers, *(also or ())])))
        if key in options:
            raise file.error((*at, given), f"{key} is given twice, in two spellings")
        with file.blaming((*at, given)):
            options[key] = readers[key](key, value, file.path.parent)
    return options


def _over(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A part's machine keys join the file's, and win, whether they are set or varied."""
    mine = {*own.get("set", ()), *own.get("vary", ())}
    tables = {
        name: {k: v for k, v in shared.get(name, {}).items() if k not in mine} | own.get(name, {})
        for name in ("set", "vary")
    }
    return shared | own | tables
