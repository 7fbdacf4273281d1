"""What the user typed or called, and which files the lab has read for it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Invocation:
    command: str
    files: dict[Path, Path | None] = field(default_factory=dict)
    """Each with its copy, once it has one."""


_current: ContextVar[Invocation | None] = ContextVar("invocation", default=None)


@contextlib.contextmanager
def noting(command: str) -> Iterator[None]:
    token = _current.set(Invocation(command.encode(errors="backslashreplace").decode()))
    try:
        yield
    finally:
        _current.reset(token)


def current() -> Invocation:
    return _current.get() or Invocation("a script that imports wrongpath")


def note_file(path: Path) -> None:
    if invocation := _current.get():
        invocation.files.setdefault(path.absolute(), None)
