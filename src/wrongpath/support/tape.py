"""The line between what a study makes on the host and what it simulates.

A function on the host's side compiles, downloads, or runs a user's code, and is marked `@taped`.
While a study runs, a tape notes what each such call gives. In a replay the tape answers, and the
function never runs.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, Protocol, TypeVar, get_type_hints

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    returns: Any
    """The type of its answer."""


class Tape(Protocol):
    def answer(self, call: Call, work: Callable[[], T]) -> T: ...

    def stray(self, tool: str) -> None:
        """A study needs this tool of the host's, and not within a taped call."""


_current: ContextVar[Tape | None] = ContextVar("tape", default=None)


@contextlib.contextmanager
def using(tape: Tape | None) -> Iterator[None]:
    token = _current.set(tape)
    try:
        yield
    finally:
        _current.reset(token)


def through(call: Call, work: Callable[[], T]) -> T:
    """What `work` gives. Taped calls within it are not noted."""
    if (tape := _current.get()) is None:
        return work()
    with using(None):
        return tape.answer(call, work)


def taped(function: Callable[P, T]) -> Callable[P, T]:
    """Bundles know a call by the function's name, and by its arguments' names and values."""
    returns = get_type_hints(function)["return"]

    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        return through(Call(function, args, kwargs, returns), lambda: function(*args, **kwargs))

    return wrapper


def note_tool(tool: str) -> None:
    if tape := _current.get():
        tape.stray(tool)
