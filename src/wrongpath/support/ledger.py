"""Telling the lab's own files from the user's, in a folder that they share."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from wrongpath.support import files


class Ledger:
    """A hidden file with the hash of each file that the lab wrote. An edited file is the user's.

    `recognise` names the lab's files in a folder that has no ledger.
    """

    def __init__(self, folder: Path, what: str, recognise: Callable[[], Iterable[str]]) -> None:
        self._folder = folder
        self._path = folder / f".wrongpath-{what}.json"
        try:
            listed = json.loads(self._path.read_bytes())
            # Only what lies in the folder itself can ever be replaced or removed.
            found = {name: _stored(folder / name) for name in os.listdir(folder) if name in listed}  # noqa: PTH208
            self._own = {name: each for name, each in found.items() if each in listed[name]}
        except (OSError, ValueError, TypeError):
            self._own = {name: _stored(folder / name) for name in recognise()}

    @property
    def paths(self) -> list[Path]:
        """The lab's files, and the ledger itself."""
        return [self._path, *(self._folder / name for name in self._own)]

    def may_write(self, name: str, content: bytes | None = None) -> bool:
        """Whether nothing of the user's is lost by it."""
        path = self._folder / name
        if name in self._own or not os.path.lexists(path):
            return True
        return content is not None and _stored(path) == _hash(content)

    def replace_all(self, contents: Mapping[str, bytes]) -> None:
        """Write these files, in order, and remove the lab's others."""
        new = {name: _hash(content) for name, content in contents.items()}
        # If this is cut short, each file is still known, whether it is old or new.
        self._note(self._own, new)
        for name, content in contents.items():
            files.write_atomically(self._folder / name, content)
        for name in self._own.keys() - new.keys():
            (self._folder / name).unlink(missing_ok=True)
        self._own = new
        self._note(new)

    def _note(self, *tables: Mapping[str, str]) -> None:
        names = sorted({name for table in tables for name in table})
        listed = {name: [table[name] for table in tables if name in table] for name in names}
        files.write_atomically(self._path, f"{json.dumps(listed, indent=1)}\n".encode())


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _stored(path: Path) -> str:
    """The hash of a file, or nothing for what the lab never writes, such as a link."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return _hash(path.read_bytes())
    return ""
