"""What the user typed or called, and which files the lab has read for it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    command: str
    files: dict[Path, Path | None] = field(default_factory=dict)
    """Each with its copy, once it has one."""


_current: ContextVar[Origin | None] = ContextVar("origin", default=None)


@contextlib.contextmanager
def noting(command: str) -> Iterator[None]:
    token = _current.set(Origin(command.encode(errors="backslashreplace").decode()))
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Origin:
    return _current.get() or Origin("a script that imports wrongpath")


def note_file(path: Path) -> None:
    if origin := _current.get():
        origin.files.setdefault(path.absolute(), None)
