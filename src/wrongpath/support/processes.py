"""Child processes that never outlive the command, whichever thread started them."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

_POLL_SECONDS = 0.1

interrupted = threading.Event()
"""Set by the main thread on Ctrl-C, which Python delivers to no other thread."""


def check_interrupt() -> None:
    """Raise KeyboardInterrupt in this thread if the user has interrupted the command."""
    if interrupted.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def child(
    argv: Sequence[str | Path],
    output: IO[bytes],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start `argv` in a process group of its own, and kill that group if the block ends first."""
    check_interrupt()
    process = subprocess.Popen(
        argv,
        cwd=cwd,
        env=None if env is None else {**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        process_group=0,
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def finished(process: subprocess.Popen[bytes]) -> bool:
    """Wait a moment for `process`, and say whether it has ended."""
    check_interrupt()
    try:
        process.wait(_POLL_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True
