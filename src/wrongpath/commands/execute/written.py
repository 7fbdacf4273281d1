"""The files that a program has written: from the guest's archive to a folder in --out."""

import contextlib
import itertools
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from wrongpath.jobs.filesystem.tree import listed
from wrongpath.lab.plan import Plan
from wrongpath.lab.record_store import WRITTEN_FOLDER
from wrongpath.lab.run_store import Run
from wrongpath.support import files, progress
from wrongpath.support.errors import RunFailed

ARCHIVE = "guest-files.tar"
"""In a run's folder, if its program wrote any."""

_CHUNK_BYTES = 1 << 20


def names(folder: Path) -> list[str]:
    """Their paths in the guest."""
    return sorted(f"/{member.name}" for member, _ in _members(folder))


def hand_over(plan: Plan, runs: Sequence[Run]) -> None:
    """Put each run's files into --out, or else say that they are not kept."""
    if plan.experiment.is_dry:
        return
    notes = []
    for run in {run.key: run for run in runs if not isinstance(run.outcome, str)}.values():
        # A bad archive has made an error of the run's record.
        with contextlib.suppress(RunFailed):
            if paths := names(run.folder):
                said = f"the program wrote {listed(paths, len(paths))}"
                notes.append(f"{said}; {_keep(run, plan.experiment.out)}")
    for note in dict.fromkeys(notes):
        progress.note(note)


def _keep(run: Run, out: str | Path | None) -> str:
    if out is None:
        return "give --out DIR to keep what it writes"
    try:
        return f"see {unpack(run.folder, Path(out, WRITTEN_FOLDER), run.key)}"
    except OSError as error:
        return f"{ARCHIVE} in the run's folder has it all, but cannot be unpacked: {error}"


def unpack(folder: Path, into: Path, name: str) -> Path:
    """Into a new folder, unless one has these very files. So nothing is ever overwritten."""
    with files.locked(into):
        for number in itertools.count(1):
            target = into / (name if number == 1 else f"{name}-{number}")
            if not os.path.lexists(target):
                break
            if all(_is_copy(target / each.name, data) for each, data in _members(folder)):
                return target
        with tempfile.TemporaryDirectory(dir=into, prefix=".partial-") as scratch:
            for member, content in _members(folder):
                path = Path(scratch, name, member.name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o777 if member.mode & 0o100 else 0o666, exist_ok=False)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file, _CHUNK_BYTES)
            return Path(scratch, name).rename(target)


def _is_copy(path: Path, content: IO[bytes]) -> bool:
    if not files.is_file(path):
        return False
    with path.open("rb") as file:
        while (chunk := content.read(_CHUNK_BYTES)) == file.read(_CHUNK_BYTES):
            if not chunk:
                return True
    return False


def _members(folder: Path) -> Iterator[tuple[tarfile.TarInfo, IO[bytes]]]:
    """The guest may have sent anything, so only plain files with plain names pass."""
    if not (folder / ARCHIVE).is_file():
        return
    try:
        with tarfile.open(folder / ARCHIVE, "r:") as archive:
            for member in archive.getmembers():
                name = PurePosixPath(member.name)
                is_inside = name.parts and not name.is_absolute() and ".." not in name.parts
                is_plain = member.isreg() and not member.issparse() and "\0" not in member.name
                if not (is_inside and is_plain and (content := archive.extractfile(member))):
                    raise tarfile.TarError(f"{member.name!r:.100} is no plain file of the guest's")
                yield member, content
    except (tarfile.TarError, ValueError) as error:
        raise RunFailed(f"the guest's {ARCHIVE} is damaged: {error}") from error
