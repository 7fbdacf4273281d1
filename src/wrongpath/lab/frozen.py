"""A checked study as JSON, and back.

The JSON may come from a stranger, so it never chooses a class or a path. Thawing follows the types
that the code declares, and of a path on the author's host only the last name is left. pydantic
cannot do this for nested dataclasses without a mark on each path and each string of bytes.
"""

import dataclasses
import functools
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel

from wrongpath.engines.base import Engine
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import Plan
from wrongpath.support import cache
from wrongpath.support.paths import data_root

_MAX_INLINE_BYTES = 4096
_CACHED = re.compile(r"(jobs|kernels)/[0-9a-f]+/\w[\w.-]*", re.ASCII)
_NOWHERE = Path("/dev/null")
"""No file can lie under it."""

_hints = functools.cache(get_type_hints)


class Freezer:
    """Raises TypeError for what is no data, such as a function."""

    def __init__(self, *, as_key: bool = False) -> None:
        """A key stores nothing, and leaves out defaults, so that a class may gain a field."""
        self.needs: dict[str, Path] = {}
        """The files in the cache to which the JSON refers, by their names there."""
        self._as_key = as_key
        # The value is kept, so that no other gets its id.
        self._seen: dict[int, tuple[object, Any]] = {}

    def freeze(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, self._frozen(value)
        return self._seen[id(value)][1]

    def is_default(self, value: Any, default: Any) -> bool:
        """By their JSON, since an empty tuple may thaw as an empty list."""
        has_none = default is dataclasses.MISSING or default is inspect.Parameter.empty
        return not has_none and self.freeze(value) == self.freeze(default)

    def _frozen(self, value: Any) -> Any:
        match value:
            case Engine():
                return None
            case Path():
                return self._path(value)
            case bytes() if self._as_key:
                return cache.digest(value)
            case bytes() if len(value) > _MAX_INLINE_BYTES:
                return self._path(store_job(value))
            case bytes():
                return {"hex": value.hex()}
            case np.ndarray() | np.generic():
                return value.tolist()
            case BaseModel():
                return value.model_dump(mode="json", exclude_defaults=self._as_key)
            case Mapping():
                return [[self.freeze(key), self.freeze(each)] for key, each in value.items()]
            case Sequence():
                return list(map(self.freeze, value))
        if not dataclasses.is_dataclass(value):
            raise TypeError(f"a {type(value).__name__} is no data")
        fields = {f: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
        return {"class": type(value).__name__} | {
            field.name: self.freeze(each)
            for field, each in fields.items()
            if not (self._as_key and self.is_default(each, _default(field)))
        }

    def _path(self, path: Path) -> dict[str, str]:
        if path.is_relative_to(root := cache.entries_dir()):
            if _CACHED.fullmatch(name := path.relative_to(root).as_posix()):
                self.needs[name] = path
                return {"cached": name}
        elif path.is_relative_to(data_root()) and ".." not in path.parts:
            return {"shipped": path.relative_to(data_root()).as_posix()}
        return {"file": path.name if path.name not in ("", "..") else "folder"}


def _default(field: dataclasses.Field[Any]) -> Any:
    make = field.default_factory
    return field.default if make is dataclasses.MISSING else make()


class Thawer:
    """Raises ValueError or TypeError for JSON that does not fit the type."""

    def __init__(self, for_this_host: Callable[[Plan], Plan]) -> None:
        """`for_this_host` is given each plan, which has no engine yet."""
        self._for_this_host = for_this_host
        self._read = functools.cache(Path.read_bytes)

    def thaw(self, data: Any, kind: Any) -> Any:
        origin, inner = get_origin(kind), get_args(kind)
        if kind is Any or (origin is Literal and data in inner):
            return data
        if origin in (Union, UnionType):
            return self._any_of(data, inner)
        if isinstance(data, list):
            if origin in (Mapping, dict):
                return {self.thaw(key, inner[0]): self.thaw(each, inner[1]) for key, each in data}
            if origin in (Sequence, list):
                return [self.thaw(each, inner[0]) for each in data]
            if origin is tuple:
                kinds = inner[:1] * len(data) if inner[-1] is ... else inner
                return tuple(self.thaw(*pair) for pair in zip(data, kinds, strict=True))
            if origin is np.ndarray:
                return np.array(data, dtype=get_args(inner[1])[0])
        elif isinstance(data, dict) and isinstance(kind, type):
            return self._object(data, kind)
        elif type(data) is kind or (type(data), kind) in ((int, float), (NoneType, Engine)):
            return data
        raise _misfit(data, kind)

    def _any_of(self, data: Any, kinds: Sequence[Any]) -> Any:
        if isinstance(data, dict) and "class" in data:
            return self._instance(data, kinds)
        for kind in kinds[:-1]:
            try:
                return self.thaw(data, kind)
            except (ValueError, TypeError):
                continue
        return self.thaw(data, kinds[-1])

    def _object(self, data: dict[str, Any], kind: type) -> Any:
        if kind is Path:
            return _path(data)
        if kind is bytes:
            if "hex" in data:
                return bytes.fromhex(data["hex"])
            return self._read(_path({"cached": data.get("cached")}))
        if issubclass(kind, BaseModel):
            return kind.model_validate_json(json.dumps(data))
        return self._instance(data, [kind])

    def _instance(self, data: dict[str, Any], kinds: Sequence[Any]) -> Any:
        fields = dict(data)
        name = fields.pop("class", None)
        kind = next((each for each in _dataclasses(kinds) if each.__name__ == name), None)
        if kind is None:
            raise ValueError(f"there is no class {name!r:.60} here")
        hints = _hints(kind)
        if unknown := fields.keys() - hints.keys():
            raise ValueError(f"{name} has no field {min(unknown)!r:.60}")
        value = kind(**{key: self.thaw(each, hints[key]) for key, each in fields.items()})
        return self._for_this_host(value) if isinstance(value, Plan) else value


def _dataclasses(kinds: Sequence[Any]) -> Iterator[type]:
    for kind in kinds:
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            yield kind
            yield from _dataclasses(kind.__subclasses__())


def _path(data: Mapping[str, Any]) -> Path:
    ((place, name),) = data.items()
    relative = PurePosixPath(name)
    if not relative.is_absolute() and ".." not in relative.parts:
        if place == "cached" and _CACHED.fullmatch(name) and (cache.entries_dir() / name).is_file():
            return cache.entries_dir() / relative
        if place in ("shipped", "file"):
            return (data_root() if place == "shipped" else _NOWHERE) / relative
    raise ValueError(f"it has no file {name!r:.100}")


def _misfit(data: Any, kind: Any) -> ValueError:
    return ValueError(f"{data!r:.60} is no {getattr(kind, '__name__', kind)}")
