"""Reading the files that users write, with errors that name the file and the cause."""

import codecs
import os
import tomllib
from pathlib import Path
from typing import Any

from wrongpath.errors import BadInput

MAX_TOML_BYTES = 1 << 20


def check_file(path: Path, what: str, max_bytes: int) -> None:
    """Refuse anything but a readable regular file of at most `max_bytes`."""
    try:
        if not path.exists():
            raise BadInput(f"{what} {path} does not exist")
        if not path.is_file():
            raise BadInput(f"{what} {path} is not a regular file")
        if path.stat().st_size > max_bytes:
            raise BadInput(f"{what} {path} is larger than the limit of {max_bytes >> 20} MiB")
        path.open("rb").close()
    except OSError as error:
        raise BadInput(f"cannot read {what} {path}: {error.strerror}") from error


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """Read UTF-8, or UTF-16 with a byte order mark, with any kind of line ending."""
    check_file(path, what, max_bytes)
    data = path.read_bytes()
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{what} {path} is not UTF-8 text (line {line})") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """Read a TOML file. `what` names its role in errors."""
    text = read_text(path, what, MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "; it holds no-break spaces, as from a web page" if "\xa0" in text else ""
        raise BadInput(f"{what} {path} is not valid TOML: {error}{hint}") from error


def looks_like_path(text: str) -> bool:
    """Whether an argument that may be a name or a path is meant as a path."""
    return "/" in text or "." in text or os.path.isfile(text)  # noqa: PTH113 (never raises)
