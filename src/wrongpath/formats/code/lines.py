"""The function and source line of each instruction that libbpf has loaded, from its object."""

import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Symbol, SymbolTableSection

from wrongpath.formats.code import bpf

_Spot = tuple[str, int]
"""A section, and an instruction's place in it."""


class Line(NamedTuple):
    place: str
    """As `file.c:12`."""
    text: str


def source_lines(
    content: bytes, program: str, loaded: Sequence[bpf.Instruction]
) -> dict[int, Line]:
    """By the loaded index. Empty for an object that was compiled without -g."""
    try:
        elf = ELFFile(io.BytesIO(content))
        starts = dict(_line_starts(elf))
        lines: dict[int, Line] = {}
        for index, (section, first), count in _Object(elf).functions(program, loaded):
            line = None
            for step in range(count):
                # The compiler gives line 0 to code that it has merged from several.
                if line := starts.get((section, first + step), line):
                    lines[index + step] = line
        return lines
    except (ELFError, LookupError, ValueError, struct.error):
        return {}


def function_names(
    content: bytes, program: str, loaded: Sequence[bpf.Instruction]
) -> dict[int, str]:
    """By the loaded index of each one's first instruction."""
    try:
        parsed = _Object(ELFFile(io.BytesIO(content)))
        return {index: parsed.name(spot) for index, spot, _ in parsed.functions(program, loaded)}
    except (ELFError, LookupError, ValueError, struct.error):
        return {}


def _line_starts(elf: ELFFile) -> Iterator[tuple[_Spot, Line | None]]:
    sections = [elf.get_section_by_name(name) for name in (".BTF", ".BTF.ext")]
    if sections[0] is None or sections[1] is None:
        return
    types, table = sections[0].data(), sections[1].data()
    header_bytes, strings = struct.unpack_from("<4xI8xI", types)

    def string(offset: int) -> str:
        start = header_bytes + strings + offset
        return str(types[start : types.index(0, start)].decode(errors="replace"))

    own_header_bytes, offset, length = struct.unpack_from("<4xI8xII", table)
    at = own_header_bytes + offset
    end, (stride,) = at + length, struct.unpack_from("<I", table, at)
    at += 4
    while at < end:
        section, count = struct.unpack_from("<II", table, at)
        for record in range(at + 8, at + 8 + count * stride, stride):
            byte, file, text, line_and_column = struct.unpack_from("<4I", table, record)
            number, name = line_and_column >> 10, PurePosixPath(string(file)).name
            line = Line(f"{name}:{number}", string(text).strip()) if number else None
            yield (string(section), byte // 8), line
        at += 8 + count * stride


class _Object:
    def __init__(self, elf: ELFFile) -> None:
        self._elf = elf
        table = elf.get_section_by_name(".symtab")
        symbols = list(table.iter_symbols()) if isinstance(table, SymbolTableSection) else []
        self._functions = [each for each in symbols if each["st_info"]["type"] == "STT_FUNC"]
        self._relocated = {
            (section.name.removeprefix(".rel"), each["r_offset"] // 8): symbols[each["r_info_sym"]]
            for section in elf.iter_sections()
            if isinstance(section, RelocationSection) and not section.name.startswith(".rel.debug")
            for each in section.iter_relocations()
        }

    def functions(
        self, program: str, loaded: Sequence[bpf.Instruction]
    ) -> Iterator[tuple[int, _Spot, int]]:
        """Each one's first loaded index, its place in the file, and its length."""
        lengths = {self._spot(each): each["st_size"] // 8 for each in self._functions}
        found = {0: {each.name: self._spot(each) for each in self._functions}[program]}
        waiting = [0]
        while waiting:
            section, first = spot = found[start := waiting.pop()]
            yield start, spot, lengths[spot]
            for step in range(lengths[spot]):
                each = loaded[start + step]
                refers = ((bpf.CALL, bpf.PSEUDO_CALL), (bpf.WIDE, bpf.PSEUDO_FUNCTION))
                target = start + step + 1 + each.constant
                if (each.code, each.source) in refers and target not in found:
                    found[target] = self._callee((section, first + step))
                    waiting.append(target)

    def name(self, spot: _Spot) -> str:
        return str({self._spot(each): each.name for each in self._functions}[spot])

    def _spot(self, symbol: Symbol) -> _Spot:
        return self._elf.get_section(symbol["st_shndx"]).name, symbol["st_value"] // 8

    def _callee(self, spot: _Spot) -> _Spot:
        section = self._elf.get_section_by_name(spot[0])
        data = section.data() if section else b""
        each = bpf.decode(struct.unpack_from("<Q", data, 8 * spot[1])[0])
        name, base = self._spot(self._relocated[spot]) if spot in self._relocated else spot
        return name, base + (each.constant + 1 if each.code == bpf.CALL else each.constant // 8)
