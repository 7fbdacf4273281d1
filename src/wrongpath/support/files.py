"""Reading the files that users write, with errors that name the file and the cause."""

import contextlib
import fcntl
import gzip
import os
import re
import tomllib
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import webencodings

from wrongpath.support import invocation
from wrongpath.support.errors import BadInput

MAX_TOML_BYTES = 1 << 20

_SLIPS = {
    "\xa0": "it holds no-break spaces, as from a web page",
    "[\u2018\u2019\u201c\u201d]": "it holds curly quotes",
    r"[=\[,] *(True|False|TRUE|FALSE)\b": "true and false are in lower case",
    r"[=\[,] *(?!true|false)([0-9]+ *[A-Za-z]|[0-9]+\.\.|[A-Za-z])": (
        'a name, a range or a number with a unit needs quotes, as in "32KiB"'
    ),
}


def check_file(path: Path, what: str, max_bytes: int, *, max_kept_bytes: int | None = None) -> None:
    """Refuse anything but a readable regular file of at most `max_bytes`.

    A journal keeps no copy of one that is larger than `max_kept_bytes`.
    """
    try:
        if not path.exists():
            if str(path) == "-":
                raise BadInput(f"{what} cannot come from standard input: save it as a file")
            raise BadInput(f"{what} {path} does not exist")
        if not path.is_file():
            raise BadInput(f"{what} {path} is not a regular file")
        if path.stat().st_size > max_bytes:
            raise BadInput(f"{what} {path} is larger than the limit of {max_bytes >> 20} MiB")
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read {what} {path}: {error.strerror}") from error
    if max_kept_bytes is None or path.stat().st_size <= max_kept_bytes:
        invocation.note_file(path)


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """Read UTF-8, or UTF-16 with a byte order mark, with any line ending, and unpack a `.gz`."""
    check_file(path, what, max_bytes)
    data = _unpacked(path, what, max_bytes) if path.suffix == ".gz" else path.read_bytes()
    try:
        text, _ = webencodings.decode(data, webencodings.UTF8, errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{what} {path} is not UTF-8 text (line {line})") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _unpacked(path: Path, what: str, max_bytes: int) -> bytes:
    data = bytearray()
    try:
        with gzip.open(path) as file:
            while len(data) <= max_bytes and (piece := file.read(1 << 20)):
                data += piece
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{what} {path} cannot be unpacked: {error}") from error
    if len(data) > max_bytes:
        raise BadInput(f"{what} {path} unpacks to more than the limit of {max_bytes >> 20} MiB")
    return bytes(data)


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """Read a TOML file. `what` names its role in errors."""
    return parse_toml(read_text(path, what, MAX_TOML_BYTES), path, what)


def parse_toml(text: str, path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{what} {path} is not valid TOML: {error}{_hint(text, error)}") from error


def _hint(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    return next((f"; {hint}" for sign, hint in _SLIPS.items() if re.search(sign, line[:1000])), "")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Whatever goes wrong, the file has its old content or all of the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Refuse a folder that can be neither written nor made. This makes nothing."""
    try:
        nearest = next(p for p in (folder, *folder.absolute().parents) if os.path.lexists(p))
        if not nearest.is_dir():
            raise BadInput(f"cannot write to {folder}: {nearest} is not a folder")
        folder.exists()
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot write to {folder}: {error}") from error
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise BadInput(f"cannot write to {folder}: no permission in {nearest}")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Have the folder, which is made if need be, to this process alone."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder; each write is atomic all the same.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def is_file(path: str | Path) -> bool:
    """Unlike pathlib's, this never raises, whatever path a user has given."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: str | Path) -> bool:
    """The same."""
    return os.path.isdir(path)  # noqa: PTH112


def looks_like_path(text: str) -> bool:
    """Whether an argument that may be a name or a path is meant as a path."""
    return "/" in text or "." in text or is_file(text)


def read_limited(path: Path, what: str, limit: int) -> bytes:
    check_file(path, what, limit)
    return path.read_bytes()
