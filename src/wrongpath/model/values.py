"""The types of options. In a sweep file they are lenient as TOML's authors expect.

There a single value stands for a list of one, letter case in names does not matter, and paths
start at the file's folder.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    Strict,
    ValidationError,
    ValidationInfo,
)

from wrongpath.model import settings
from wrongpath.support import quantities, typed_file
from wrongpath.support.errors import BadInput, about, check_range

T = TypeVar("T")

_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "text in quotes",
    "dict_type": "a table",
    "greater_than": "a positive number",
}


@dataclass(frozen=True)
class Source:
    """Where a value was given. This is the context of each validator."""

    label: str
    folder: Path | None


def complaint(label: str, error: ValidationError) -> str:
    fault = error.errors()[0]
    if expected := _EXPECTED.get(fault["type"]):
        return f"{label} takes {expected}, not {fault['input']!r:.60}"
    return f"{label} {fault['msg'].replace('Input should', 'must')}, not {fault['input']!r:.60}"


def _source(info: ValidationInfo) -> Source:
    assert isinstance(info.context, Source)
    return info.context


def within(low: int, high: int) -> BeforeValidator:
    """Bounds for a whole number. pydantic's own would name only the one that was passed."""

    def check(value: Any, info: ValidationInfo) -> Any:
        check_range(_source(info).label, value, low, high)
        return value

    return BeforeValidator(check)


def _truth(value: Any, info: ValidationInfo) -> Any:
    """A program may give anything but text, such as NumPy's booleans."""
    return bool(value) if _source(info).folder is None and not isinstance(value, str) else value


def _word(text: str, info: ValidationInfo) -> str:
    return text if _source(info).folder is None else text.strip().lower()


def _key(text: str, info: ValidationInfo) -> str:
    return text.strip() if settings.is_gem5(text.strip()) else _word(text, info)


def as_path(value: Any, info: ValidationInfo) -> Path:
    source = _source(info)
    if not isinstance(value, str | os.PathLike):
        raise BadInput(f"{source.label} takes text in quotes, not {value!r:.60}")
    if "\0" in os.fspath(value):
        raise BadInput(f"{source.label} holds a NUL")
    if source.folder is None:
        return Path(value)
    return source.folder / os.path.expanduser(value)  # noqa: PTH111 (never raises)


def _name(value: Any, info: ValidationInfo) -> str | Path:
    path = as_path(value, info)
    if _source(info).folder is None:
        return value if isinstance(value, str) else path
    text: str = value.strip()
    if "+" in text and not os.path.lexists(path):
        return "+".join(str(_name(part, info)) for part in text.split("+"))
    return str(as_path(text, info).absolute()) if "/" in text or "." in text else text.lower()


def _items(label: str, value: Any, source: Source) -> list[Any]:
    is_single = isinstance(value, str) or not isinstance(value, Iterable)
    if source.folder is None and value is None:
        return []
    if source.folder is None and is_single:
        raise BadInput(f"{label} must be a list, such as [{value!r}]")
    if source.folder is not None and value == []:
        raise BadInput(f"the list of {label} is empty")
    return [value] if is_single or (source.folder and isinstance(value, Mapping)) else list(value)


def as_list(value: Any, info: ValidationInfo) -> list[Any]:
    return _items(_source(info).label, value, _source(info))


def _perhaps_empty(value: Any, info: ValidationInfo) -> list[Any]:
    return value if isinstance(value, list) else as_list(value, info)


def _ranges(value: Any, info: ValidationInfo) -> list[Any]:
    label = _source(info).label
    found: list[Any] = []
    for each in as_list(value, info):
        found += quantities.numbers(label, each) if isinstance(each, str) else [each]
        if len(found) > quantities.MAX_RANGE_VALUES:
            raise BadInput(f"{label} has over {quantities.MAX_RANGE_VALUES:,} values")
    return found


def _flat(table: Mapping[str, Any], info: ValidationInfo) -> Mapping[str, Any]:
    return table if _source(info).folder is None else typed_file.flat(table)


def _fixed(table: Mapping[str, Any], info: ValidationInfo) -> dict[str, settings.Value]:
    for key, value in (table := _flat(table, info)).items():
        if isinstance(value, list) or settings.is_range(key, value):
            with about(key):
                raise BadInput(f"{key} has several values, so it belongs under vary")
    return {key: settings.parse_value(key, value) for key, value in table.items()}


def _varied(table: Mapping[str, Any], info: ValidationInfo) -> dict[str, list[settings.Value]]:
    found = {}
    for key, values in _flat(table, info).items():
        with about(key):
            found[key] = settings.parse_values(key, _items(key, values, _source(info)))
    return found


def _files(value: Any, info: ValidationInfo) -> list[Path] | dict[str, Path]:
    if isinstance(value, Mapping) and _source(info).folder is None:
        return {name: as_path(path, info) for name, path in value.items()}
    given = as_list(value, info)
    if "" in given:
        raise BadInput(f"{_source(info).label} has an empty path")
    if _source(info).folder is not None and any(each in (".", "./") for each in given):
        raise BadInput('files cannot have "." in a sweep file; name what lies in that folder')
    return [as_path(path, info) for path in given]


Switch = Annotated[bool, Strict(), BeforeValidator(_truth)]
Count = Annotated[int, Strict()]
Seconds = Annotated[float, Strict(), Field(gt=0)]
Text = Annotated[str, Strict()]
Word = Annotated[Text, AfterValidator(_word)]
Key = Annotated[Text, AfterValidator(_key)]
"""A machine key, or a parameter of gem5."""
File = Annotated[str | Path, PlainValidator(as_path)]
Name = Annotated[str | Path, PlainValidator(_name)]
"""Of something that ships with the lab, or else a path. In a file, `+` joins two."""
Many = Annotated[Sequence[T], BeforeValidator(as_list)]
Arguments = Annotated[Sequence[Text], BeforeValidator(_perhaps_empty)]
"""Of a program, which may have none."""
Numbers = Annotated[Sequence[T], BeforeValidator(_ranges)]
"""Each may be text with a unit, or a range."""
Fixed = Annotated[Mapping[str, Any], AfterValidator(_fixed)]
"""A value for each of some machine keys."""
Varied = Annotated[Mapping[str, Any], AfterValidator(_varied)]
"""A list of values for each of some machine keys."""
Files = Annotated[Sequence[Path] | Mapping[str, Path], PlainValidator(_files)]
"""For the guest. A program may also give each a name there."""
