"""Running a simulator's process while watching the guest's console and the clock."""

import math
import os
import re
import shlex
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from wrongpath.model.run_result import CONSOLE_FILE
from wrongpath.support import processes
from wrongpath.support.errors import RunFailed
from wrongpath.support.tools import tail

COMMAND_FILE = "command.txt"
LOG_FILE = "engine.log"
MAX_CONSOLE_BYTES = 64 << 20

# A dying kernel gets this long to print its backtrace and to stop the simulator by itself.
_GRACE_SECONDS = 2.0
_CRASH = re.compile(
    rb"^(?:\[[ \d.]+\] )?((?:Kernel panic - |Internal error: |Unable to handle kernel "
    rb"|BUG: unable to handle |BUG: kernel NULL pointer |Oops: ).*)\n",
    re.MULTILINE,
)


def crash_line(console: bytes) -> str | None:
    """The first line in which the guest's kernel reports a panic or an oops."""
    found = _CRASH.search(console)
    return found[1].decode(errors="replace").strip() if found else None


class _ConsoleWatch:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def crash(self) -> str | None:
        """Look for a crash in the lines that have arrived since the last call."""
        if not self._path.is_file():
            return None
        if self._path.stat().st_size > MAX_CONSOLE_BYTES:
            raise RunFailed(f"the guest wrote over {MAX_CONSOLE_BYTES >> 20} MiB to its console")
        with self._path.open("rb") as file:
            file.seek(self._offset)
            fresh = file.read()
        self._offset += fresh.rfind(b"\n") + 1
        return crash_line(fresh)


def tied_to_parent(argv: Sequence[str | Path]) -> Sequence[str | Path]:
    """Have Linux kill the simulator if this process is killed: a hung guest would spin for ever."""
    setpriv = shutil.which("setpriv")
    return [setpriv, "--pdeathsig", "KILL", *argv] if setpriv else argv


def _gave_up(crash: str | None, timeout_seconds: float | None) -> RunFailed:
    if crash:
        return RunFailed(f"the guest's kernel crashed: {crash}")
    return RunFailed(f"the guest did not finish within {timeout_seconds:g} s (--timeout)")


def supervise(
    argv: Sequence[str | Path],
    out: Path,
    timeout_seconds: float | None,
    *,
    env: Mapping[str, str] | None = None,
) -> float:
    """Run a simulator in the folder `out`, and return the seconds that it took.

    Keeps its command and its own output there. Raises RunFailed if it fails, runs out of time, or
    goes on after its guest has crashed. The caller adds the console's last lines to the message.
    """
    name = Path(argv[0]).name
    (out / COMMAND_FILE).write_bytes(os.fsencode(shlex.join(map(str, argv)) + "\n"))
    console = _ConsoleWatch(out / CONSOLE_FILE)
    crash = None
    start = time.monotonic()
    deadline = start + timeout_seconds if timeout_seconds is not None else math.inf
    with (out / LOG_FILE).open("wb") as log:
        try:
            with processes.child(tied_to_parent(argv), log, cwd=out, env=env) as process:
                while not processes.finished(process):
                    if crash is None and (crash := console.crash()):
                        deadline = time.monotonic() + _GRACE_SECONDS
                    if time.monotonic() > deadline:
                        raise _gave_up(crash, timeout_seconds)
        except OSError as error:
            raise RunFailed(f"cannot run {name}: {error.strerror}") from error
    if process.returncode != 0:
        output = tail((out / LOG_FILE).read_text(errors="replace"))
        raise RunFailed(f"{name} failed with status {process.returncode}:\n{output}")
    return time.monotonic() - start
