"""Finding and running the host's build tools."""

import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from wrongpath.support import processes, tape
from wrongpath.support.errors import RunFailed


def require(program: str, debian_package: str) -> Path:
    """The program's path, or an error that says what to install."""
    tape.note_tool(program)
    # Debian keeps bpftool off an ordinary user's PATH.
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin")
    if found is None:
        raise RunFailed(
            f"{program} is not installed: apt-get install {debian_package}; "
            "`wrongpath doctor` lists all that is missing"
        )
    return Path(found)


def cpu_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0))


def tail(text: str, lines: int = 20) -> str:
    """The last lines of a log."""
    return "\n".join(line[:300] for line in text.rstrip().splitlines()[-lines:])


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    log: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Run a tool and return its output, both streams as one, which is also appended to `log`.

    `env` adds to the environment. A failure raises RunFailed with the end of the output.
    """
    name = Path(argv[0]).name
    with log.open("a+b") if log else tempfile.TemporaryFile() as output:
        start = output.seek(0, os.SEEK_END)
        try:
            with processes.child(argv, output, cwd=cwd, env=env) as process:
                while not processes.finished(process):
                    pass
        except OSError as error:
            raise RunFailed(f"cannot run {name}: {error.strerror}") from error
        output.seek(start)
        text = output.read().decode(errors="replace")
    if process.returncode != 0:
        raise RunFailed(f"{name} failed with status {process.returncode}:\n{tail(text)}")
    return text
