"""pipeline.json: each micro-op's way through the O3 CPU, read from gem5's debug trace."""

import json
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from machine import LINE_BYTES, Refused
from windows import SQUASH

FILE = "pipeline.json"
MAX_COMMITTED_UOPS = 60_000
SLICE_CYCLES = 1000
# gem5 holds no more, so no more can be missing at a trace's end.
_MAX_IN_FLIGHT = 1500

_STAGES = {"dispatch": "dispatch", "issue": "issue", "retire": "commit"}
_EVENT = re.compile(
    r"Executing load PC .*\[sn:(?P<load>\d+)\]"
    r"|Read called, .* addr: (?P<address>0x[0-9a-f]+)"
    r"|Sending instructions to commit, \[sn:(?P<done>\d+)\]"
    r"|\[sn:(?P<committed>\d+)\] Committing instruction with PC"
    r"|l1d: access for ReadReq \[(?P<miss>[0-9a-f]+):.* miss$"
    r"|l1d: recvTimingResp: Handling response Read\w+ \[(?P<fill>[0-9a-f]+):"
)


@dataclass
class _Uop:
    pc: int | None = None
    first: bool = False
    fetch: int | None = None
    dispatch: int | None = None
    issue: int | None = None
    done: int | None = None
    commit: int | None = None
    address: int | None = None
    secret: bool = False
    missed: bool = False


class PipelineTrace:
    flags: tuple[str, ...] = ("O3PipeView", "Commit", "IEW", "LSQUnit", "Cache")

    def __init__(self, period: int) -> None:
        self._period = period
        self._uops: dict[int, _Uop] = {}
        """By sequence number."""
        self._committed: set[int] = set()
        self._squashes: list[tuple[int, int, str]] = []
        self._printed = self._load = _Uop()
        self._waiting: dict[int, list[_Uop]] = {}

    def read(self, lines: str) -> None:
        for line in lines.splitlines():
            if line.startswith("O3PipeView:"):
                self._stage(line)
            elif found := SQUASH.search(line):
                trigger = "pht" if found[1] == "branch mispred" else "stl"
                self._squashes.append((int(found[2]), self._cycle(line), trigger))
            elif found := _EVENT.search(line):
                self._event(found, self._cycle(line))

    def _cycle(self, line: str) -> int:
        return int(line.partition(":")[0]) // self._period

    def _stage(self, line: str) -> None:
        _, stage, tick, *rest = line.split(":")
        if stage == "fetch":
            uop = self._printed = self._uops.setdefault(int(rest[2]), _Uop())
            uop.pc, uop.first = int(rest[0], 16), rest[1] == "0"
            uop.fetch = int(tick) // self._period
        elif stage in _STAGES and int(tick):
            setattr(self._printed, _STAGES[stage], int(tick) // self._period)

    def _event(self, found: re.Match[str], now: int) -> None:
        if found["load"]:
            self._load = self._uops.setdefault(int(found["load"]), _Uop())
        elif found["address"]:
            self._load.address = int(found["address"], 16)
        elif found["committed"]:
            self._committed.add(int(found["committed"]))
        elif found["done"]:
            # A squashed load passes through here too, without its data.
            uop = self._uops.setdefault(int(found["done"]), _Uop())
            uop.done = uop.done if uop.missed else now
        elif found["miss"] and int(found["miss"], 16) == self._load.address:
            self._load.missed = True
            self._waiting.setdefault(int(found["miss"], 16) // LINE_BYTES, []).append(self._load)
        elif found["fill"]:
            for uop in self._waiting.pop(int(found["fill"], 16) // LINE_BYTES, ()):
                uop.done = now

    def _whole(self) -> list[int]:
        """The sequence numbers up to the first load or committed micro-op that is not printed.

        gem5 prints a micro-op when it frees it, so the last have gaps among them. It never prints
        the no-op that stands for a fetch which faults, and the trace goes on without that.
        """
        printed = sorted(number for number, uop in self._uops.items() if uop.pc is not None)
        if not printed or not self._committed:
            raise Refused(
                "this gem5's debug trace shows no micro-op in the words that the lab knows"
            )
        loads = (number for number, uop in self._uops.items() if uop.address is not None)
        missing = self._committed.union(loads).difference(printed)
        end = min((number for number in missing if number > printed[0]), default=printed[-1] + 1)
        if (lost := sum(number > end for number in self._committed)) > _MAX_IN_FLIGHT:
            raise Refused(f"gem5's trace has a gap, and {lost:,} committed micro-ops follow it")
        return [number for number in printed if number < end]

    def write(self, out: Path, is_secret: Callable[[int | None], bool]) -> None:
        places = {number: place for place, number in enumerate(self._whole())}
        uops = [self._uops[number] for number in places]
        for uop in uops:
            uop.secret = is_secret(uop.address)
        content = {
            "format": 1,
            "is_physical": True,
            "columns": [field.name for field in fields(_Uop)],
            "uops": [astuple(uop) for uop in uops],
            "squashes": [(places[by], *rest) for by, *rest in self._squashes if by in places],
        }
        (out / FILE).write_text(json.dumps(content, separators=(",", ":")))
