"""Finding a command's jobs. Each is packed once, and a dry run packs hardly any."""

import ast
import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ParamSpec

from wrongpath.support import cache, tape
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

P = ParamSpec("P")

_KEY_DIGITS = 24
_signature = functools.cache(inspect.signature)


def _key(*parts: str | bytes) -> str:
    return cache.digest(*parts)[:_KEY_DIGITS]


def _path(key: str) -> Path:
    return cache.entry_path("jobs", key) / "job"


def store_job(job: bytes) -> Path:
    """Keep a job in the cache, so that a run's command can be repeated by hand."""

    def write(folder: Path) -> None:
        (folder / "job").write_bytes(job)

    return cache.cached("jobs", _key(job), write, sealed=True) / "job"


def _is_users(subject: object) -> bool:
    source = getattr(subject, "source", None)
    return isinstance(source, Path) and not source.is_relative_to(data_root())


class JobStore:
    """The jobs of one command."""

    def __init__(self, is_dry: bool) -> None:
        self._is_dry = is_dry
        self._families: dict[str, _Family] = {}
        self._described: dict[int, tuple[object, str]] = {}

    def get(self, pack: Callable[P, bytes], *args: P.args, **kwargs: P.kwargs) -> Path:
        """Where the job is that this call packs. In a dry run, nothing need be there."""
        call = tape.Call(pack, args, kwargs, Path)
        return tape.through(call, lambda: self._get(pack, *args, **kwargs))

    def _get(self, pack: Callable[P, bytes], *args: P.args, **kwargs: P.kwargs) -> Path:
        given = _signature(pack).bind(*args, **kwargs).arguments
        numbers = {name: value for name, value in given.items() if type(value) in (int, bytes)}
        subject = {name: value for name, value in given.items() if name not in numbers}
        key = _key(pack.__module__, pack.__name__, *given, *map(self._describe, subject.values()))
        if key not in self._families:
            listing = cache.entry_path("recipes", key)
            # It has never run, and only a user's own source may fail to compile.
            if self._is_dry and not listing.exists() and not any(map(_is_users, subject.values())):
                return _path(_key(key, repr(numbers)))
            self._families[key] = _Family(functools.partial(pack, **subject), listing, numbers)
        family = self._families[key]
        return family.expected(numbers) if self._is_dry else family.stored(numbers)

    def _describe(self, value: object) -> str:
        # The value is kept, so that no other gets its id.
        if id(value) not in self._described:
            self._described[id(value)] = value, _key(repr(value))
        return self._described[id(value)][1]


class _Family:
    """The jobs that differ only in numbers, such as a seed, and a file that lists their keys.

    The file's first line has the numbers of one job, the witness. While that packs to the same
    bytes, no source has changed, and the other lines hold. Only forecasts rely on them.
    """

    def __init__(self, pack: Callable[..., bytes], listing: Path, first: Mapping[str, Any]) -> None:
        self._pack, self._listing = pack, listing
        self._paths: dict[str, Path] = {}
        self._keys: dict[str, str] = {}
        try:
            head, *lines = listing.read_text().splitlines()
            self._witness = _key(pack(**ast.literal_eval(head)))
        except (OSError, ValueError, SyntaxError, TypeError, BadInput):
            self._witness = _key(pack(**first))
            self._head: str | None = repr(first)
        else:
            self._head = None
            self._keys = {line[:_KEY_DIGITS]: line[_KEY_DIGITS + 1 :] for line in lines}

    def expected(self, numbers: Mapping[str, Any]) -> Path:
        """A job that has never been packed gets a name of its own, which no run has."""
        recipe = _key(self._witness, repr(numbers))
        return _path(self._keys.get(recipe, recipe))

    def stored(self, numbers: Mapping[str, Any]) -> Path:
        recipe = _key(self._witness, repr(numbers))
        if recipe not in self._paths:
            self._paths[recipe] = path = store_job(self._pack(**numbers))
            if self._keys.get(recipe) != path.parent.name:
                self._note(f"{recipe} {path.parent.name}")
        return self._paths[recipe]

    def _note(self, line: str) -> None:
        with contextlib.suppress(OSError):
            self._listing.parent.mkdir(exist_ok=True)
            with self._listing.open("w" if self._head else "a") as file:
                file.write(f"{self._head}\n{line}\n" if self._head else f"{line}\n")
            self._head = None
