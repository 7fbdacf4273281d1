"""The functions and source lines of a job's programs and libraries, found by their pages' content.

So it needs no map of the guest's processes, and serves for all of them at once.
"""

import bisect
import functools
import io
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from elftools.common.exceptions import DWARFError, ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

PAGE_BYTES = 4096
_FUNCTIONS = ("STT_FUNC", "STT_LOOS")
"""The second is GNU's indirect function."""
_UNWIND_HEADER = b"\x01\x1b\x03\x3b"
"""Version 1, with a count and a table in words of 32 bits, as every linker writes it."""
_DAMAGED = (ELFError, DWARFError, LookupError, ValueError, struct.error, AssertionError)


class _File:
    def __init__(self, path: str, content: bytes) -> None:
        self._name, self._content = PurePosixPath(path).name, content
        self._elf = ELFFile(io.BytesIO(content))

    def pages(self) -> Iterator[tuple[int, int]]:
        """The CRC-32 and the address of each page of code."""
        for segment in self._elf.iter_segments("PT_LOAD"):
            if segment["p_flags"] & P_FLAGS.PF_X:
                start, shift = segment["p_offset"], segment["p_vaddr"] - segment["p_offset"]
                end = min(start + segment["p_filesz"], len(self._content))
                for at in range(start - start % PAGE_BYTES, end, PAGE_BYTES):
                    page = self._content[at : at + PAGE_BYTES].ljust(PAGE_BYTES, b"\0")
                    yield zlib.crc32(page), at + shift

    def function(self, address: int) -> str:
        starts, names = self._functions
        place = bisect.bisect_right(starts, address) - 1
        if place < 0:
            return self._name
        return names.get(starts[place], f"{self._name}+{starts[place]:#x}")

    def line(self, address: int) -> str | None:
        place = bisect.bisect_right(self._lines, address, key=lambda each: each[0]) - 1
        return self._lines[place][1] if place >= 0 else None

    @functools.cached_property
    def _functions(self) -> tuple[list[int], dict[int, str]]:
        """A stripped file still has where each starts, for unwinding."""
        try:
            tables = [s for s in self._elf.iter_sections() if isinstance(s, SymbolTableSection)]
            symbols = [
                each
                for table in tables
                for each in table.iter_symbols()
                if each["st_info"]["type"] in _FUNCTIONS and each["st_value"]
            ]
            # Of several names for one function, the shortest stays.
            symbols.sort(key=lambda each: (-len(each.name), each.name))
            names = {each["st_value"]: each.name for each in symbols}
            return sorted({*names, *self._unwound()}), names
        except _DAMAGED:
            return [], {}

    def _unwound(self) -> Iterator[int]:
        for segment in self._elf.iter_segments("PT_GNU_EH_FRAME"):
            if (data := segment.data()).startswith(_UNWIND_HEADER):
                (count,) = struct.unpack_from("<I", data, 8)
                for start, _ in struct.iter_unpack("<ii", data[12 : 12 + 8 * count]):
                    yield segment["p_vaddr"] + start

    @functools.cached_property
    def _lines(self) -> list[tuple[int, str | None]]:
        """Where each starts. The end of a stretch of code has none, and sorts before a start."""
        try:
            found = (
                list(self._line_starts()) if self._elf.get_section_by_name(".debug_line") else []
            )
        except _DAMAGED:
            return []
        return sorted(found, key=lambda each: (each[0], each[1] is not None))

    def _line_starts(self) -> Iterator[tuple[int, str | None]]:
        dwarf = self._elf.get_dwarf_info()
        for program in filter(None, map(dwarf.line_program_for_CU, dwarf.iter_CUs())):
            first = 0 if program["version"] >= 5 else 1
            for state in filter(None, (each.state for each in program.get_entries())):
                name = program["file_entry"][state.file - first].name.decode(errors="replace")
                line = f"{PurePosixPath(name).name}:{state.line}"
                yield state.address, None if state.end_sequence else line


class UserCode:
    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._pages: dict[int, tuple[_File, int]] = {}
        for path, content in files:
            try:
                file = _File(path, content)
                self._pages |= {crc: (file, address) for crc, address in file.pages()}
            except _DAMAGED:
                continue  # Most files are no programs.

    def find(self, pc: int, page_crc: int) -> tuple[str, str | None] | None:
        """The function, and the line if the file was compiled with -g."""
        if page_crc not in self._pages:
            return None
        file, page = self._pages[page_crc]
        address = page + pc % PAGE_BYTES
        return file.function(address), file.line(address)
