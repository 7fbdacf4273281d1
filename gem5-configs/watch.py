"""The ground truth about a secret, read from gem5's debug trace of the O3 CPU.

A guest asks for it by writing WATCH_FILE: a virtual address and a length within one page, as
little-endian 64-bit words. Loads count by their physical address, so an alias hides none.
"""

import re
import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import debug_trace
from footprint import Footprint
from machine import LINE_BYTES, Refused

WATCH_FILE = "guest-watch-loads"
_PAGE_BYTES = 4096
# Above these bits an address has only a tag, and copies of its sign.
_VIRTUAL_BITS = (1 << 48) - 1

_HEX = r"(?:0x)?[0-9a-f]+"
_EVENT = re.compile(
    r": system\.(?:"
    rf"(?P<cache>l1[id]): access for (?P<command>\w+) \[(?P<low>{_HEX}):(?P<high>{_HEX})\]"
    rf"|cpu\.mmu\.(?P<tlb>[id]tb): (?:Lookup|Translating vaddr) (?P<page>{_HEX})"
    rf"(?:, asn \w+ -> hit .*? pa: (?P<found>{_HEX}))?"
    rf"|cpu\.mmu\.dtb: Translated (?P<virtual>{_HEX}) -> (?P<physical>{_HEX})"
    r"|cpu\.[\w.]+: (?:"
    rf"(?:Executing \w+ PC |D-Cache: Writing back store idx:\d+ PC:)\((?P<pc>{_HEX})"
    r"|Doing memory access for inst \[sn:(?P<load>\d+)\]"
    r"|Load Instruction PC \S+ squashed, \[sn:(?P<squashed>\d+)\]))"
)


@dataclass
class _Load:
    pc: int
    page: int
    is_squashed: bool = False


class Watch:
    def __init__(self, out: Path, tlb_flag: str, listed_block: int | None) -> None:
        self.flags: tuple[str, ...] = ("LSQUnit", "Cache", tlb_flag)
        self.approximations: list[str] = []
        self._file = out / WATCH_FILE
        self._file.unlink(missing_ok=True)
        self._footprint = Footprint(listed_block)
        self._virtual_page: int | None = None
        self._physical_page: int | None = None
        self._offsets = range(0)
        # The secret's physical page may show only later, so these are of any page.
        self._loads: dict[int, _Load] = {}
        self._reads = self._lookups = self._translations = 0
        self._pc = self._fetch_pc = self._load = 0

    def is_wanted(self) -> bool:
        """Asked at each switch to the O3 CPU."""
        if not self._file.exists():
            return False
        if not debug_trace.IS_BUILT_IN:
            self.approximations = ["ground truth: it needs the debug trace of a gem5.opt binary"]
            return False
        try:
            address, length = struct.unpack("<QQ", self._file.read_bytes())
        except struct.error:
            raise Refused(f"{WATCH_FILE} must hold one address and one length") from None
        offset = address % _PAGE_BYTES
        if offset + length > _PAGE_BYTES:
            raise Refused(f"the range in {WATCH_FILE} must lie within one page")
        self._virtual_page = (address - offset) & _VIRTUAL_BITS
        self._offsets = range(offset, offset + length)
        return True

    def read(self, lines: str) -> None:
        for event in _EVENT.finditer(lines):
            kind = event.lastgroup
            if kind == "high":
                self._cache_access(event)
            elif kind in ("page", "found"):
                self._lookup(event)
            elif kind == "physical":
                self._translated(int(event["virtual"], 16), event["physical"])
            elif kind == "pc":
                self._pc = int(event["pc"], 16)
            elif kind == "load":
                self._load = int(event["load"])
            elif load := self._loads.get(int(event["squashed"])):
                load.is_squashed = True

    def _cache_access(self, event: re.Match[str]) -> None:
        cache, low = event["cache"], int(event["low"], 16)
        pc = self._pc if cache == "l1d" else self._fetch_pc
        self._footprint.add(cache, low - low % LINE_BYTES, pc)
        if cache == "l1d" and any(word in event["command"] for word in ("Read", "Load")):
            self._reads += bool(self._load)
            first, last = low % _PAGE_BYTES, int(event["high"], 16) % _PAGE_BYTES
            if first < self._offsets.stop and self._offsets.start <= last:
                self._loads[self._load] = _Load(pc, low - first)

    def _lookup(self, event: re.Match[str]) -> None:
        address = int(event["page"], 16)
        page = address - address % _PAGE_BYTES
        self._lookups += 1
        if event["tlb"] == "itb":
            self._fetch_pc = address
            self._footprint.add("itlb", page, address)
            return
        self._footprint.add("dtlb", page, self._pc)
        if event["found"]:
            self._translated(address, event["found"])

    def _translated(self, virtual: int, physical: str) -> None:
        self._translations += 1
        if virtual & _VIRTUAL_BITS & -_PAGE_BYTES == self._virtual_page:
            self._physical_page = int(physical, 16) & -_PAGE_BYTES

    def holds(self, physical: int | None) -> bool:
        """Whether a load from this address starts in the secret."""
        if physical is None or self._physical_page is None:
            return False
        return physical - self._physical_page in self._offsets

    def finish(self) -> dict[str, Any] | None:
        """The `watch` of result.json."""
        if self._virtual_page is None:
            return None
        seen = {"load": self._reads, "TLB lookup": self._lookups, "translation": self._translations}
        for what in (what for what, count in seen.items() if not count):
            raise Refused(
                f"this gem5's debug trace shows no {what} in the words that the lab knows, "
                "so it gives no ground truth about the secret"
            )
        if self._physical_page is None:
            self.approximations = ["ground truth: the O3 CPU never translated the secret's page"]
            return None
        loads = [load for load in self._loads.values() if load.page == self._physical_page]
        return {
            "transient_loads": _sites([load for load in loads if load.is_squashed]),
            "committed_loads": _sites([load for load in loads if not load.is_squashed]),
            "footprint": self._footprint.finish(),
            "accesses": self._footprint.listed,
        }


def _sites(loads: list[_Load]) -> list[dict[str, int]]:
    counts = Counter(load.pc for load in loads)
    return [{"pc": pc, "count": count} for pc, count in sorted(counts.items())]
