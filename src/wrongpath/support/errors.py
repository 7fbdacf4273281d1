"""The errors that a user sees as a message and an exit status, without a traceback."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator


class WrongpathError(Exception):
    """Base of every expected failure."""

    exit_status = 1


class BadInput(WrongpathError):
    """A wrong key, value, name or file."""

    exit_status = 2
    keys: tuple[str, ...] = ()
    """The options or machine keys at fault, the likeliest first. They lead to a file's line."""

    def reworded(self, message: str) -> "BadInput":
        """Another error about the same keys."""
        other = BadInput(message)
        other.keys = self.keys
        return other


class RunFailed(WrongpathError):
    """A build or a simulation did not finish."""


def unknown(what: str, name: str, known: Iterable[str]) -> BadInput:
    """The error for a name that is not among `known`, with the nearest match."""
    choices = sorted(known)
    lowered = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(name.lower(), lowered, n=1, cutoff=0.5)
    others = f"choose from {', '.join(choices)}" if choices else "there is none"
    hint = f"did you mean {lowered[near[0]]!r}?" if near else others
    return BadInput(f"unknown {what} {name!r}; {hint}")


def check_range(what: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise BadInput(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r}")


@contextlib.contextmanager
def about(*keys: str) -> Iterator[None]:
    """Say which options or machine keys a BadInput from within comes from."""
    try:
        yield
    except BadInput as error:
        error.keys += keys
        raise


@contextlib.contextmanager
def blaming(run: str) -> Iterator[None]:
    """Say in which of a measurement's other runs a failure was."""
    try:
        yield
    except RunFailed as error:
        raise RunFailed(f"in {run}: {error}") from error
