"""Progress on standard error, which leaves standard output to the results."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

_HEARTBEAT_SECONDS = 30.0


def note(text: str) -> None:
    """Print one line."""
    sys.stderr.write(f"{text}\n")
    sys.stderr.flush()


@contextlib.contextmanager
def step(text: str) -> Iterator[None]:
    """Announce a piece of work, show that it is alive while it lasts, and say how long it took."""
    start = time.monotonic()
    done = threading.Event()

    def heartbeat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS):
            note(f"{text}: still running after {time.monotonic() - start:.0f} s")

    note(f"{text} ...")
    threading.Thread(target=heartbeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    seconds = time.monotonic() - start
    if seconds >= 5:
        note(f"{text}: done in {seconds:.0f} s")
