"""The section .BTF as a list of types that can grow. A type's number never changes."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from wrongpath.support.errors import BadInput

Kind = IntEnum(
    "Kind",
    "VOID INT PTR ARRAY STRUCT UNION ENUM FWD TYPEDEF VOLATILE CONST RESTRICT FUNC FUNC_PROTO VAR "
    "DATASEC FLOAT DECL_TAG TYPE_TAG ENUM64",
    start=0,
)
POINTER_BYTES = 8

_MAGIC = 0xEB9F
_HEADER, _TYPE, _TRIPLE = map(struct.Struct, ("<HBxIIIII", "<IHxBI", "<III"))
_ALIASES = (Kind.TYPEDEF, Kind.VOLATILE, Kind.CONST, Kind.RESTRICT, Kind.TYPE_TAG, Kind.VAR)
# The bytes after a type's header: once, and for each of its members.
_EXTRA_BYTES = {Kind.INT: 4, Kind.ARRAY: 12, Kind.VAR: 4, Kind.DECL_TAG: 4}
_MEMBER_BYTES = {
    **dict.fromkeys((Kind.STRUCT, Kind.UNION, Kind.DATASEC, Kind.ENUM64), 12),
    **dict.fromkeys((Kind.ENUM, Kind.FUNC_PROTO), 8),
}
_FLAG = 0x80
_MAX_DEPTH = 32
"""Linux's limit too. Only damaged BTF has a loop."""
_EMPTY = _HEADER.pack(_MAGIC, 1, _HEADER.size, 0, 0, 0, 1) + b"\0"


@dataclass(frozen=True)
class Type:
    kind: Kind
    name_at: int = 0
    size_or_type: int = 0
    count: int = 0
    """Of its members; or a function's linkage."""
    rest: bytes = b""
    flag: int = 0

    def triples(self) -> Iterator[tuple[int, ...]]:
        """The members of a struct, the variables of a section, or an array's one description."""
        return _TRIPLE.iter_unpack(self.rest)


class TypeTable:
    def __init__(self, path: Path, section: bytes | None) -> None:
        """libbpf drops BTF that it cannot read, and then leaves CO-RE accesses as they are."""
        self.types = [Type(Kind.VOID)]
        try:
            is_whole = self._read(path, _EMPTY if section is None else section)
        except struct.error:
            is_whole = False
        if not is_whole:
            raise BadInput(f"{path} has damaged BTF")

    def _read(self, path: Path, section: bytes) -> bool:
        magic, _, start, offset, length, strings, string_bytes = _HEADER.unpack_from(section)
        at, end = start + offset, start + offset + length
        self._strings = bytearray(section[start + strings :][:string_bytes])
        while magic == _MAGIC and at < end:
            name, count, bits, size_or_type = _TYPE.unpack_from(section, at)
            if not Kind.INT <= (number := bits & ~_FLAG) <= Kind.ENUM64:
                raise BadInput(
                    f"{path} has BTF of the unknown kind {number}; "
                    "the lab knows those of Linux 6.12"
                )
            kind, at = Kind(number), at + _TYPE.size
            rest_bytes = _EXTRA_BYTES.get(kind, 0) + count * _MEMBER_BYTES.get(kind, 0)
            rest, at = section[at : at + rest_bytes], at + rest_bytes
            self.types.append(Type(kind, name, size_or_type, count, rest, bits & _FLAG))
        return bool(magic == _MAGIC and at == end <= len(section))

    def content(self) -> bytes:
        types = b"".join(
            _TYPE.pack(each.name_at, each.count, each.kind | each.flag, each.size_or_type)
            + each.rest
            for each in self.types[1:]
        )
        places = 0, len(types), len(types), len(self._strings)
        return _HEADER.pack(_MAGIC, 1, _HEADER.size, *places) + types + bytes(self._strings)

    def string(self, offset: int) -> str:
        return self._strings[offset : self._strings.index(0, offset)].decode(errors="replace")

    def named(self, *kinds: Kind) -> Iterator[tuple[int, str]]:
        """The number and the name of each type of these kinds."""
        numbers = [number for number, each in enumerate(self.types) if each.kind in kinds]
        return ((number, self.string(self.types[number].name_at)) for number in numbers)

    def variables(self, section: str) -> dict[str, int]:
        """The type of each that is in this section, by name."""
        return {
            self.string(self.types[variable].name_at): variable
            for number, name in self.named(Kind.DATASEC)
            if name == section
            for variable, _, _ in self.types[number].triples()
        }

    def plain(self, number: int) -> Type:
        for _ in range(_MAX_DEPTH):
            if (found := self.types[number]).kind not in _ALIASES:
                return found
            number = found.size_or_type
        raise ValueError("its types form a loop")

    def size(self, number: int) -> int:
        plain = self.plain(number)
        if plain.kind == Kind.ARRAY:
            ((element, _, count),) = plain.triples()
            return count * self.size(element)
        return POINTER_BYTES if plain.kind == Kind.PTR else plain.size_or_type

    def add_string(self, text: str) -> int:
        data = text.encode() + b"\0"
        if data not in self._strings:
            self._strings += data
        return self._strings.index(data)

    def add(self, kind: Kind, name: str, size_or_type: int, words: Iterable[int] = ()) -> int:
        """`words` are what follows the type's header."""
        rest = b"".join(word.to_bytes(4, "little") for word in words)
        count = len(rest) // _MEMBER_BYTES[kind] if kind in _MEMBER_BYTES else 0
        self.types.append(Type(kind, self.add_string(name), size_or_type, count, rest))
        return len(self.types) - 1

    def erase(self, number: int) -> None:
        """A `void *` keeps its place."""
        self.types[number] = Type(Kind.PTR)
