"""gem5's debug trace. There is only one, so all who read it share it."""

import os
from pathlib import Path
from typing import Protocol

import _m5.core
import m5.debug
import m5.trace

from machine import Refused

IS_BUILT_IN: bool = _m5.core.TRACING_ON
"""gem5.fast has none."""
_FILE = "debug.trace"
_CHUNK_BYTES = 8 << 20


class Reader(Protocol):
    flags: tuple[str, ...]

    def read(self, lines: str) -> None:
        """Take the next whole lines. Some may come from the flags of another reader."""


class DebugTrace:
    def __init__(self, out: Path) -> None:
        self._path = out / _FILE
        self._path.unlink(missing_ok=True)
        self._offset = 0
        self._readers: list[Reader] = []

    def attach(self, reader: Reader) -> None:
        self.pump()
        if not self._path.exists():
            m5.trace.output(_FILE)
        self._readers.append(reader)
        for flag in reader.flags:
            if flag not in m5.debug.flags:
                raise Refused(f"this gem5 has no debug flag {flag}")
            m5.debug.flags[flag].enable()

    def feeds(self, reader: Reader | None) -> bool:
        return reader in self._readers

    def detach(self, reader: Reader | None) -> None:
        if reader is None or not self.feeds(reader):
            return
        self.pump()
        self._readers.remove(reader)
        for flag in set(reader.flags).difference(*(each.flags for each in self._readers)):
            m5.debug.flags[flag].disable()

    def pump(self) -> None:
        """Hand the readers what gem5 has written since the last call."""
        if not self._readers:
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while chunk := file.read(_CHUNK_BYTES) + file.readline():
                self._offset += len(chunk)
                lines = chunk.decode(errors="replace")
                for reader in self._readers:
                    reader.read(lines)
        # gem5 goes on writing where it was, so this leaves a hole that takes no space.
        os.truncate(self._path, 0)

    def close(self) -> None:
        """What was not pumped is dropped."""
        self._readers = []
        self._path.unlink(missing_ok=True)
