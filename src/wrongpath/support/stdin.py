"""This process's standard input, which may be a pipe that nobody writes to or ever closes."""

import array
import contextlib
import fcntl
import os
import select
import stat
import termios
from pathlib import Path

from wrongpath.support.errors import BadInput

PATH = Path("/dev/stdin")

_FD = 0
_CHUNK_BYTES = 1 << 20


def may_bring_data() -> bool:
    """Whether it is a pipe, a socket or a file, and not a terminal, /dev/null or closed."""
    try:
        kind = stat.S_IFMT(os.fstat(_FD).st_mode)
    except OSError:
        return False
    return kind in (stat.S_IFIFO, stat.S_IFSOCK, stat.S_IFREG)


def is_piped_from_command() -> bool:
    """Whether it is the standard output of a command that still runs, as in a shell's pipeline."""
    facts = os.fstat(_FD)
    for process in Path("/proc").glob("[0-9]*") if stat.S_ISFIFO(facts.st_mode) else ():
        with contextlib.suppress(OSError):
            if os.path.samestat((process / "fd/1").stat(), facts):
                return True
    return False


def has_data() -> bool:
    """Whether bytes are waiting. This takes none of them, and does not wait."""
    if not may_bring_data():
        return False
    facts, count = os.fstat(_FD), array.array("i", [0])
    if stat.S_ISREG(facts.st_mode):
        return os.lseek(_FD, 0, os.SEEK_CUR) < facts.st_size
    fcntl.ioctl(_FD, termios.FIONREAD, count)
    return count[0] > 0


def stirs(seconds: float | None, descriptor: int = _FD) -> bool:
    """Whether data or the end comes within this time."""
    return bool(select.select([descriptor], [], [], seconds)[0])


def read_stream(path: Path, limit: int, patience_seconds: float | None = None) -> bytes:
    """All of a pipe or a device. Raises TimeoutError once it has been silent for that long."""
    chunks, size = list[bytes](), 0
    try:
        with open(_FD if path == PATH else path, "rb", buffering=0, closefd=path != PATH) as file:
            while stirs(patience_seconds, file.fileno()):
                if not (chunk := os.read(file.fileno(), _CHUNK_BYTES)):
                    return b"".join(chunks)
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    raise BadInput(f"standard input passes the limit of {limit >> 20:,} MiB")
    except OSError as error:
        raise BadInput(f"cannot read standard input from {path}: {error.strerror}") from error
    raise TimeoutError(f"{size:,} bytes")
