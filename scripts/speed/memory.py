"""The most memory that any simulator started by this process has held.

The kernel's own accounting of a finished child would include this process's memory, which the
child had until its exec.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
# Polling takes CPU time from what is timed, so it slows down as a run goes on.
_FIRST_POLL_SECONDS = 0.01
_POLL_SHARE_OF_RUN = 0.002


def _peak_kib(process: Path) -> int | None:
    """None for a process that is not this one's child."""
    with suppress(OSError):
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        if int(status["PPid"]) != os.getpid():
            return None
        if (process / "exe").readlink() != Path(sys.executable).resolve():
            return int(status.get("VmHWM", "0").split()[0])
    return 0


def with_peak_mib(work: Callable[[], T]) -> tuple[T, float]:
    done, peaks = threading.Event(), {0}

    def watch() -> None:
        strangers: set[Path] = set()
        start = time.monotonic()
        while not done.wait(_FIRST_POLL_SECONDS + (time.monotonic() - start) * _POLL_SHARE_OF_RUN):
            for process in set(Path("/proc").glob("[0-9]*")) - strangers:
                if (peak := _peak_kib(process)) is None:
                    strangers.add(process)
                else:
                    peaks.add(peak)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return work(), max(peaks) / 1024
    finally:
        done.set()
        watcher.join()
