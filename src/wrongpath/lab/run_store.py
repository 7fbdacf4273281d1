"""Runs in the cache: finding one that has finished, and simulating one into it."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wrongpath.engines.supervise import crash_line
from wrongpath.model.run_result import (
    OUTPUT_FILES,
    RunResult,
    read_console,
    read_output_tail,
    read_result,
)
from wrongpath.support import cache, tools
from wrongpath.support.errors import RunFailed

_CONSOLE_LINES = 25
_STOPS = {
    "fail": "the guest failed",
    "limit": "the guest did not finish within the instruction limit",
    "halted": "the guest hangs",
    "unsupported": "the engine cannot go on",
    "fault-loop": "the guest is stuck in a loop of faults",
}


@dataclass(frozen=True)
class Run:
    """How a request ended: with a result or with an error. `folder` holds its files."""

    key: str
    folder: Path
    outcome: RunResult | str

    def result(self) -> RunResult:
        if isinstance(self.outcome, str):
            raise RunFailed(self.outcome)
        return self.outcome


def finished(kind: str, key: str) -> Run | None:
    """None if it has not run, or if its files are damaged."""
    folder = cache.entry_path(kind, key)
    return Run(key, folder, read_result(folder)) if cache.is_whole(folder) else None


def stamp(kind: str, key: str) -> int | None:
    """What changes whenever the run is made, or made again."""
    try:
        return (cache.entry_path(kind, key) / cache.SEAL_FILE).stat().st_mtime_ns
    except OSError:
        return None


def without_files(key: str, error: str) -> Run:
    return Run(key, cache.entry_path("failed", f"{key}.absent"), error)


def attempt(
    kind: str, key: str, stop: str, simulate: Callable[[Path], None], *, fresh: bool = False
) -> Run:
    """Simulate into the cache. A failure is kept aside, where it is never taken for a result."""
    failed = cache.entry_path("failed", key)

    def build(out: Path) -> None:
        try:
            simulate(out)
            check_ending(read_result(out), stop)
        except RunFailed as error:
            cache.check_space(out)
            last = _last_words(out)
            shutil.rmtree(failed, ignore_errors=True)
            failed.parent.mkdir(exist_ok=True)
            out.rename(failed)
            raise RunFailed(f"{error}\n{last}") from error

    try:
        folder = cache.cached(kind, key, build, fresh=fresh, sealed=True)
        return Run(key, folder, read_result(folder))
    except RunFailed as error:
        return Run(key, failed, str(error))


def _last_words(folder: Path) -> str:
    texts = {stream: read_output_tail(folder, stream) for stream in OUTPUT_FILES}
    texts["console"] = read_console(folder)
    tails = {name: tools.tail(text, _CONSOLE_LINES) for name, text in texts.items()}
    found = [f"last {name} lines:\n{tail}" for name, tail in tails.items() if tail]
    return "\n".join(found) or "the guest printed nothing"


def check_ending(result: RunResult, expected: str) -> None:
    if crash := crash_line(result.console.encode()):
        raise RunFailed(f"the guest's kernel crashed: {crash}")
    if result.stop != expected:
        cause = _STOPS.get(result.stop, f"the guest ended with {result.stop}, not {expected}")
        if result.detail.startswith(cause):
            raise RunFailed(result.detail)
        raise RunFailed(f"{cause} ({result.detail})" if result.detail not in cause else cause)


def note_seconds(kind_of_run: str, seconds: float) -> None:
    """Keep how long the latest such run took on this host, for estimates."""
    path = cache.entry_path("timings", cache.digest(kind_of_run))
    path.parent.mkdir(exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "w") as file:
        file.write(f"{seconds:.3f}")
    Path(partial).replace(path)


def latest_seconds(kind_of_run: str) -> float | None:
    try:
        return float(cache.entry_path("timings", cache.digest(kind_of_run)).read_text())
    except (OSError, ValueError):
        return None
