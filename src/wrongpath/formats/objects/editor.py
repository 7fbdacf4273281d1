"""Changes to a little-endian ELF object of 64 bits, which pyelftools can only read."""

import struct
from collections.abc import Iterable
from dataclasses import astuple, dataclass

LOCAL, GLOBAL, WEAK = range(3)
NO_TYPE, VARIABLE, FUNCTION, SECTION = range(4)

_BITS, _SYMBOLS, _RELOCATIONS = 1, 2, 9
_EXECUTABLE = 4
_ADDRESS_64 = 2
"""R_BPF_64_ABS64."""
_SECTION, _SYMBOL, _RELOCATION = map(struct.Struct, ("<IIQQQQIIQQ", "<IBBHQQ", "<QII"))
_TABLE_AT, _COUNT_AT = 40, 60


@dataclass
class Section:
    name_at: int
    kind: int = _BITS
    flags: int = 0
    address: int = 0
    offset: int = 0
    size: int = 0
    link: int = 0
    info: int = 0
    alignment: int = 8
    entry_bytes: int = 0

    @property
    def is_code(self) -> bool:
        return self.kind == _BITS and bool(self.flags & _EXECUTABLE)


@dataclass(eq=False)
class Symbol:
    number: int
    name: str
    binding: int
    kind: int
    section: int
    """0 for an extern."""
    value: int
    size: int


class Editor:
    """Sections are known by their numbers. New data goes to the file's end, so nothing moves."""

    def __init__(self, content: bytes) -> None:
        self._file = bytearray(content)
        start, count, self._names = struct.unpack_from("<Q12xHH", content, _TABLE_AT)
        self._headers = content[start : start + count * _SECTION.size]
        self.sections = [Section(*fields) for fields in _SECTION.iter_unpack(self._headers)]
        self._table = next((n for n, s in enumerate(self.sections) if s.kind == _SYMBOLS), 0)
        strings = self.sections[self._table].link
        self.symbols = [
            Symbol(number, self._string(strings, name), info >> 4, info & 15, *place)
            for number, (name, info, _, *place) in enumerate(
                _SYMBOL.iter_unpack(self.data(self._table))
            )
        ]

    def _string(self, section: int, offset: int) -> str:
        start = self.sections[section].offset + offset
        return self._file[start : self._file.index(0, start)].decode(errors="replace")

    def name(self, section: int) -> str:
        """Empty for the numbers that stand for no section."""
        is_real = section < len(self.sections)
        return self._string(self._names, self.sections[section].name_at) if is_real else ""

    def find(self, name: str) -> int | None:
        return next((n for n in range(len(self.sections)) if self.name(n) == name), None)

    def data(self, section: int) -> bytes:
        header = self.sections[section]
        return bytes(self._file[header.offset : header.offset + header.size])

    def functions(self) -> list[Symbol]:
        code = {number for number, section in enumerate(self.sections) if section.is_code}
        return [each for each in self.symbols if each.kind == FUNCTION and each.section in code]

    def relocations(self, section: int) -> dict[int, Symbol]:
        """By their offsets in this section."""
        return {
            offset: self.symbols[symbol]
            for number, each in enumerate(self.sections)
            if (each.kind, each.info) == (_RELOCATIONS, section)
            for offset, _, symbol in _RELOCATION.iter_unpack(self.data(number))
        }

    def add_variable(self, name: str) -> Symbol:
        """A global one, which the caller is to place."""
        strings = self.sections[self._table].link
        entry = _SYMBOL.pack(self._add_string(strings, name), 0, 0, 0, 0, 0)
        self._fill(self._table, self.data(self._table) + entry)
        self.symbols.append(Symbol(len(self.symbols), name, GLOBAL, VARIABLE, 0, 0, 0))
        return self.symbols[-1]

    def set_pointers(self, section: int, pointers: Iterable[tuple[int, Symbol]]) -> None:
        """These offsets and symbols become all the relocations of a section of data."""
        data = b"".join(_RELOCATION.pack(at, _ADDRESS_64, each.number) for at, each in pointers)
        header = self.sections[self.put(f".rel{self.name(section)}", data)]
        header.kind, header.entry_bytes = _RELOCATIONS, _RELOCATION.size
        header.link, header.info = self._table, section

    def put(self, name: str, data: bytes) -> int:
        """Fill the section of this name, which may be new."""
        if (section := self.find(name)) is None:
            section = len(self.sections)
            self.sections.append(Section(0))
            self.rename(section, name)
        self._fill(section, data)
        return section

    def rename(self, section: int, name: str) -> None:
        self.sections[section].name_at = self._add_string(self._names, name)

    def _add_string(self, section: int, text: str) -> int:
        strings = self.data(section)
        self._fill(section, strings + text.encode() + b"\0")
        return len(strings)

    def _fill(self, section: int, data: bytes) -> None:
        header = self.sections[section]
        header.offset, header.size = self._append(data), len(data)

    def _append(self, data: bytes) -> int:
        self._file += bytes(-len(self._file) % 8) + data
        return len(self._file) - len(data)

    def content(self) -> bytes:
        """The same bytes as before, if nothing was changed."""
        for each in self.symbols:
            at = self.sections[self._table].offset + each.number * _SYMBOL.size
            self._file[at + 4] = each.binding << 4 | each.kind
            struct.pack_into("<HQQ", self._file, at + 6, each.section, each.value, each.size)
        headers = b"".join(_SECTION.pack(*astuple(section)) for section in self.sections)
        if headers != self._headers:
            start, self._headers = self._append(headers), headers
            struct.pack_into("<Q", self._file, _TABLE_AT, start)
            struct.pack_into("<H", self._file, _COUNT_AT, len(self.sections))
        return bytes(self._file)
