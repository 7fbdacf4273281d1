"""Speculation windows, read from gem5's debug trace.

A guest asks for them by writing WATCH_FILE: pairs of address and length, as little-endian 64-bit
words. From then on each region is traced, and reports the squashes whose trigger lies in a range.
"""

import bisect
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import debug_trace

WATCH_FILE = "guest-watch-windows"
_MAX_TRACE_BYTES = 2 << 30

SQUASH = re.compile(r"Squashing due to (branch mispred|order violation).*\[sn:(\d+)\]")
# Why rename or dispatch held an instruction back, in gem5's words.
_STALLS = {
    "Stall: ROB has 0 free": "rob",
    "Stall: IQ has 0 free": "iq",
    "Cannot rename due to no free LQ": "lq",
    "Cannot rename due to no free SQ": "sq",
    "Stall: LSQ has 0 free": "lq",
    "IQ has become full": "iq",
    "LQ has become full": "lq",
    "SQ has become full": "sq",
    "lack of free physical registers": "registers",
    "Stall: Serialize stall": "barrier",
}
_STALL = re.compile("|".join(_STALLS))


class TraceTooLong(Exception):
    """A watched region is too long to trace."""


@dataclass
class _Uop:
    pc: int
    starts_instruction: bool
    rename_tick: int = 0
    dispatch_tick: int = 0


@dataclass
class _Squash:
    tick: int
    trigger: str
    sequence: int
    last_stall: tuple[int, str]


class WindowTrace:
    flags: tuple[str, ...] = ("O3PipeView", "Commit", "Rename", "IEW")

    def __init__(self, out: Path, period: int) -> None:
        self.approximations: list[str] = []
        self._file = out / WATCH_FILE
        self._file.unlink(missing_ok=True)
        self._period = period
        self._ranges: list[range] | None = None
        self._bytes = 0
        self._uops: dict[int, _Uop] = {}
        """By sequence number."""
        self._squashes: list[_Squash] = []
        self._printed = _Uop(0, False)
        self._stall = (0, "resolution")

    def is_wanted(self) -> bool:
        """Asked at the start of each region on the O3 CPU."""
        if not self._file.exists():
            return False
        if not debug_trace.IS_BUILT_IN:
            self.approximations = ["windows: they need the debug trace of a gem5.opt binary"]
            return False
        words = self._file.read_bytes()
        pairs = struct.iter_unpack("<QQ", words[: len(words) // 16 * 16])
        self._ranges = [range(address, address + length) for address, length in pairs]
        self._uops, self._squashes, self._stall = {}, [], (0, "resolution")
        return True

    def read(self, lines: str) -> None:
        self._bytes += len(lines)
        if self._bytes > _MAX_TRACE_BYTES:
            raise TraceTooLong(
                f"the trace of the watched regions is over {_MAX_TRACE_BYTES >> 30} GiB"
            )
        for line in lines.splitlines():
            if line.startswith("O3PipeView:"):
                _, stage, tick, *rest = line.split(":")
                if stage == "fetch":
                    self._printed = _Uop(int(rest[0], 16), rest[1] == "0")
                    self._uops[int(rest[2])] = self._printed
                elif stage == "rename":
                    self._printed.rename_tick = int(tick)
                elif stage == "dispatch":
                    self._printed.dispatch_tick = int(tick)
            elif found := _STALL.search(line):
                self._stall = (int(line.partition(":")[0]), _STALLS[found[0]])
            elif found := SQUASH.search(line):
                trigger = "pht" if found[1] == "branch mispred" else "stl"
                now = int(line.partition(":")[0])
                self._squashes.append(_Squash(now, trigger, int(found[2]), self._stall))

    def take(self) -> list[dict[str, Any]] | None:
        """The windows of the region that has ended, or None if it was not traced."""
        ranges, self._ranges = self._ranges, None
        if ranges is None:
            return None
        found = _windows(self._uops, self._squashes, self._period)
        return [each for each in found if any(each["pc"] in span for span in ranges)]


def _windows(uops: dict[int, _Uop], squashes: list[_Squash], period: int) -> list[dict[str, Any]]:
    """What each squash removed from the back end. A bypassing load goes too; a branch stays."""
    live = sorted(sequence for sequence, uop in uops.items() if uop.dispatch_tick)
    windows = []
    for squash in squashes:
        first = last = bisect.bisect_left(live, squash.sequence + (squash.trigger == "pht"))
        while last < len(live) and uops[live[last]].dispatch_tick <= squash.tick:
            last += 1
        removed = [uops[sequence] for sequence in live[first:last]]
        del live[first:last]
        trigger = uops.get(squash.sequence)
        if trigger is None:  # It was fetched before the region began.
            continue
        # A stall limited the window if nothing got past rename after it.
        stall_tick, stall = squash.last_stall
        stalled = stall_tick >= max(uop.rename_tick for uop in (trigger, *removed))
        windows.append(
            {
                "pc": trigger.pc,
                "trigger": squash.trigger,
                "instructions": sum(uop.starts_instruction for uop in removed),
                "uops": len(removed),
                "cycles": (squash.tick - trigger.dispatch_tick) // period,
                "limited_by": stall if stalled else "resolution",
            }
        )
    return windows
