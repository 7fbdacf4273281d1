"""What is piped into a command that runs a program: it is passed on or refused, never dropped."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from wrongpath.jobs.filesystem.tree import MAX_BYTES
from wrongpath.support import progress, stdin
from wrongpath.support.errors import BadInput

START_SECONDS = 2.0
"""A caller's own pipe that stays silent for this long counts as one that it has only left open."""
PAUSE_SECONDS = 10.0

_WAYS = "give --stdin - to wait for all of it, or </dev/null to run without it"


@contextlib.contextmanager
def passed_on(options: Any) -> Iterator[Any]:
    """Gives the options, with the command's own input as their `stdin` if they have none."""
    if options.stdin == stdin.PATH or not stdin.may_bring_data():
        yield options
    elif options.stdin is not None:
        if options.stdin != Path("/dev/null"):
            refuse(f"--stdin names {options.stdin}")
        yield options
    elif stdin.is_piped_from_command():
        if not stdin.stirs(START_SECONDS):
            progress.note("waiting for standard input; add </dev/null to run without it")
        yield replace(options, stdin=stdin.read_stream(stdin.PATH, MAX_BYTES) or None)
    elif stdin.stirs(START_SECONDS):
        yield replace(options, stdin=_read() or None)
    else:
        progress.note(
            f"standard input is open, but nothing has come in {START_SECONDS:g} s, so the program "
            f"gets none; {_WAYS}"
        )
        yield options
        if stdin.has_data():
            raise BadInput(f"standard input came after the program had begun without it; {_WAYS}")


def refuse(why: str) -> None:
    """For a command whose programs get their input from elsewhere."""
    if stdin.has_data():
        raise BadInput(
            f"standard input has data that no program would get, since {why}; "
            "add </dev/null to run without it"
        )


def _read() -> bytes:
    try:
        return stdin.read_stream(stdin.PATH, MAX_BYTES, PAUSE_SECONDS)
    except TimeoutError as error:
        raise BadInput(
            f"standard input gave {error}, and then neither more nor its end for "
            f"{PAUSE_SECONDS:g} s; {_WAYS}"
        ) from None
