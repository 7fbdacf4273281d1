"""What the cache holds, and pruning it. No library knows which entries a kernel build rests on."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.support import cache, files, grouping
from wrongpath.toolchain.build import INIT

KINDS = {
    "kernels": "built kernels",
    "kernel-trees": "Linux's source and objects, for incremental builds",
    "checkpoints": "booted guests",
    "points": "finished runs",
    "failed": "the files of runs that failed",
    "jobs": "what the guest is given to run",
    "inputs": "the files that studies have read, for `bundle`",
    "guest": "the guest's programs and BPF objects",
    "debian": "Debian's packages for the guest",
    "corpus": "the objects of `verify corpus`",
    "linux-files": "files taken from Linux's source",
    "linux-folders": "folders taken from Linux's source",
    "recipes": "lists of jobs, for a sweep's --dry-run",
    "timings": "how long runs took, for a sweep's --dry-run",
    "slurm": "the logs of Slurm's arrays",
}

_SINGLE_FILES = ("recipes", "timings")
_HASH = re.compile(r"([0-9a-f]{16}|[0-9a-f]{24}|[0-9a-f]{64})(\.lock|\.partial|\.old)?")
_TEMPORARY = re.compile(r"(tmp[a-z0-9_]{8})()")


@dataclass(frozen=True)
class Entry:
    kind: str
    key: str
    paths: Sequence[Path]
    """Itself, its lock, and whatever an unfinished build has left."""
    size_bytes: int
    last_use: float

    @property
    def path(self) -> Path:
        return self.paths[0].with_name(self.key)

    @property
    def exists(self) -> bool:
        """If not, only remains of it do."""
        return self.path in self.paths

    @property
    def is_for_kernels(self) -> bool:
        """The stub init's bytes are in a kernel's key, and a newer linker may give other ones."""
        is_init = self.kind == "guest" and (self.path / INIT).exists()
        return is_init or self.kind in ("kernels", "kernel-trees")


@dataclass(frozen=True)
class Pruned:
    removed: list[Entry]
    in_use: list[Entry]
    """They would have gone, but a running command has claimed them."""
    left_bytes: int


def entries() -> list[Entry]:
    """The lab's own, which it knows by their places and names. It follows no link."""
    found = []
    for kind in KINDS:
        for key, named in grouping.group(_own_paths(kind), lambda path: path.stem).items():
            # A running command may have renamed it just now.
            with contextlib.suppress(FileNotFoundError):
                size = sum(map(_disk_bytes, named))
                found.append(Entry(kind, key, named, size, _last_use(named)))
    return found


def prune(older_than_seconds: float | None, max_bytes: int | None, *, dry: bool) -> Pruned:
    """Remove what has not been used for so long, and then more until the whole cache fits."""
    if not cache.entries_dir().is_dir():
        return Pruned([], [], 0)
    # Two prunes at once would each count what the other removes.
    with files.locked(cache.entries_dir()):
        found, now = entries(), time.time()
        removed, in_use, left_bytes = [], [], sum(entry.size_bytes for entry in found)
        for entry in sorted(found, key=lambda entry: entry.last_use):
            is_old = older_than_seconds is not None and now - entry.last_use > older_than_seconds
            is_excess = max_bytes is not None and left_bytes > max_bytes
            if entry.is_for_kernels or not (is_old or is_excess):
                continue
            with cache.unless_claimed(entry.kind, entry.key) as is_free:
                if not is_free or _is_used_since_listed(entry):
                    in_use.append(entry)
                    continue
                if not dry:
                    _remove(entry)
            removed.append(entry)
            left_bytes -= entry.size_bytes
    return Pruned(removed, in_use, left_bytes)


def _own_paths(kind: str) -> Iterator[Path]:
    folder = cache.entries_dir() / kind
    if folder.is_symlink() or not folder.is_dir():
        return
    for path in sorted(folder.iterdir()):
        name = (_TEMPORARY if kind == "slurm" else _HASH).fullmatch(path.name)
        if name and not path.is_symlink():
            is_file = kind in _SINGLE_FILES or name[2] == ".lock"
            if path.is_file() if is_file else path.is_dir():
                yield path


def _disk_bytes(top: Path) -> int:
    blocks = top.lstat().st_blocks
    for folder, folders, names in os.walk(top):
        for name in folders + names:
            # A build that is under way removes files.
            with contextlib.suppress(FileNotFoundError):
                blocks += os.lstat(f"{folder}/{name}").st_blocks
    return blocks * 512


def _last_use(paths: Sequence[Path]) -> float:
    """The entry's own time, or else that of its remains."""
    own = [path for path in paths if not path.suffix]
    return max(path.lstat().st_mtime for path in own or paths)


def _is_used_since_listed(entry: Entry) -> bool:
    try:
        return _last_use(entry.paths) != entry.last_use
    except FileNotFoundError:
        return True


def _remove(entry: Entry) -> None:
    """The entry is renamed first, so that a part of it can never be taken for the whole."""
    for path in sorted(entry.paths, key=lambda path: path == entry.path):
        if path.is_file():
            path.unlink()
        elif path == entry.path and entry.kind != "slurm":
            shutil.rmtree(path.rename(path.with_suffix(".old")))
        else:
            shutil.rmtree(path)
