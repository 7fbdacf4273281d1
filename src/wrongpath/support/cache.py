"""A store of folders, addressed by the content of their inputs and written atomically.

A process claims each entry whose path it asks for, until it ends, and only an entry that nobody has
claimed is ever pruned. A claim is a shared lock on one byte of a file in `claims/`: a sweep uses
more entries than a process may have open files, and filelock can only lock a whole file.
"""

import contextlib
import errno
import fcntl
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from stat import S_IFREG

import platformdirs
from filelock import FileLock, Timeout

from wrongpath.support import processes
from wrongpath.support.errors import BadInput

FORMAT = 1
SEAL_FILE = ".seal"
FOLDED_FILE = "stacks.folded"
"""The lab adds it to a finished run, so it lies outside the seal."""
MIN_FREE_BYTES = 4 << 20

# Linux walks all of a file's locks for each new one. On one file, 30,000 claims take minutes.
_CLAIM_FILES = 32

_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)
_private: ContextVar[Path | None] = ContextVar("private", default=None)


def cache_dir() -> Path:
    """The cache's root: WRONGPATH_CACHE, or the user's cache folder."""
    if folder := _private.get():
        return folder
    named = os.environ.get("WRONGPATH_CACHE")
    return Path(named).resolve() if named else platformdirs.user_cache_path("wrongpath")


def digest(*parts: str | bytes | Path) -> str:
    """SHA-256 over `parts`. A path stands for its file's or folder's content, not its name."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            data = _content_digest(part).encode()
        else:
            data = os.fsencode(part) if isinstance(part, str) else part
        total.update(len(data).to_bytes(8, "little"))
        total.update(data)
    return total.hexdigest()


def _content_digest(path: Path) -> str:
    if not path.is_dir():
        stat = path.stat()
        return _file_digest(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    names = sorted(p.relative_to(path) for p in path.rglob("*") if p.is_file())
    kept = [name for name in names if not {"__pycache__", SEAL_FILE, FOLDED_FILE} & set(name.parts)]
    return digest(*(part for name in kept for part in (name.as_posix(), path / name)))


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _hash_large_file(path: Path, _stamp: tuple[int, int, int, int]) -> str:
    return _hash_file(path)


def _file_digest(path: Path, stamp: tuple[int, int, int, int]) -> str:
    # A small file can change twice within one tick of the file system's clock: always read it.
    return _hash_large_file(path, stamp) if stamp[1] > 1 << 20 else _hash_file(path)


def entries_dir() -> Path:
    """It has a folder for each kind of entry."""
    return _private.get() or cache_dir() / f"v{FORMAT}"


@contextlib.contextmanager
def private(folder: Path) -> Iterator[None]:
    """In the block, the entries lie in this folder, which no other command uses or prunes."""
    token = _private.set(folder)
    try:
        yield
    finally:
        _private.reset(token)


def entry_path(kind: str, key: str) -> Path:
    """Where the entry is, if it exists. This claims it, and counts as a use of it.

    The empty key gives the kind's folder, and claims all that is in it.
    """
    path, may_write = entries_dir() / kind / key, _scratch.get() is None
    if _private.get():
        return path
    file, byte = _place_of_claim(kind, key)
    # The cache may be absent or read-only, or lie where nothing can be locked, and so nor pruned.
    with contextlib.suppress(OSError):
        if may_write and not file.exists():
            file.parent.mkdir(exist_ok=True)
            # Unlike `touch`, this closes no descriptor of a file that another thread has made.
            with contextlib.suppress(FileExistsError):
                os.mknod(file, S_IFREG | 0o666)
        fcntl.lockf(_kept_open(file, file.stat().st_ino), fcntl.LOCK_SH, 1, byte)
    if may_write:
        with contextlib.suppress(OSError):
            os.utime(path)
    return path


@functools.cache
def _kept_open(path: Path, _inode: int) -> int:
    """Closing any descriptor of a file drops all of the process's locks on it."""
    return os.open(path, os.O_RDONLY)


def _place_of_claim(kind: str, key: str) -> tuple[Path, int]:
    byte, number = divmod(int(digest(kind, key)[:15], 16), _CLAIM_FILES)
    return entries_dir() / "claims" / f"{number}.lock", byte


@contextlib.contextmanager
def unless_claimed(kind: str, key: str) -> Iterator[bool]:
    """Whether no other process has claimed the entry. If so, none can until the block ends.

    This drops claims of the calling process's own.
    """
    with contextlib.ExitStack() as stack:
        is_free = True
        for file, byte in (_place_of_claim(kind, each) for each in ("", key)):
            file.parent.mkdir(exist_ok=True)
            opened = stack.enter_context(file.open("ab"))
            try:
                fcntl.lockf(opened, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                is_free = False
        yield is_free


def is_whole(entry: Path) -> bool:
    """Whether a sealed entry is there, with every file as it was written."""
    try:
        return (entry / SEAL_FILE).read_bytes() == digest(entry).encode()
    except OSError:
        return False


def check_space(folder: Path) -> None:
    """On a full disk a tool may fail in any way, or leave a file cut short without a word."""
    free = os.statvfs(folder)
    if free.f_bavail * free.f_frsize < MIN_FREE_BYTES or (free.f_files and not free.f_favail):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(cache_dir()))


@contextlib.contextmanager
def untouched() -> Iterator[None]:
    """What this thread builds in the block goes to a temporary folder, and is then dropped.

    A kernel takes minutes, so one that is built is kept.
    """
    with tempfile.TemporaryDirectory(prefix="wrongpath-") as folder:
        token = _scratch.set(Path(folder))
        try:
            yield
        finally:
            _scratch.reset(token)


def cached(
    kind: str,
    key: str,
    build: Callable[[Path], None],
    *,
    fresh: bool = False,
    sealed: bool = False,
) -> Path:
    """The entry's folder. If it is missing, `build` fills an empty folder that then becomes it.

    Only one thread or process builds an entry at a time. If `build` raises, nothing is stored,
    and with `fresh` the old entry stays. A `sealed` entry is built again if it is damaged.
    """
    entry = entry_path(kind, key)
    is_there = is_whole if sealed else Path.is_dir
    if not fresh and is_there(entry):
        return entry
    if (scratch := _scratch.get()) and kind != "kernels":
        entry = scratch / kind / key
    lock = FileLock(entry.with_name(f"{key}.lock"))
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry_path(kind, key)  # Before its first entry, a cache has no place for a claim.
        _acquire(lock)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise BadInput(
            f"cannot write the cache in {cache_dir()}: {error.strerror}; set WRONGPATH_CACHE"
        ) from error
    try:
        if fresh or not is_there(entry):
            _build_entry(entry, build, sealed)
    finally:
        lock.release()
    return entry


def _acquire(lock: FileLock) -> None:
    while True:
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            processes.check_interrupt()
        else:
            return


def _build_entry(entry: Path, build: Callable[[Path], None], sealed: bool) -> None:
    partial = entry.with_name(f"{entry.name}.partial")
    old = entry.with_name(f"{entry.name}.old")
    for left_by_a_crash in (partial, old):
        shutil.rmtree(left_by_a_crash, ignore_errors=True)
    partial.mkdir()
    try:
        build(partial)
        check_space(partial)
        if sealed:
            (partial / SEAL_FILE).write_text(digest(partial))
        if entry.is_dir():
            entry.rename(old)
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)
