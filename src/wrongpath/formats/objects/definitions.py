"""The definitions of an object's maps: read in either form, and written as libbpf wants them."""

import functools
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wrongpath.formats.objects.editor import LOCAL, SECTION, VARIABLE, Editor, Symbol
from wrongpath.formats.objects.type_table import POINTER_BYTES, Kind, TypeTable
from wrongpath.support.errors import BadInput

MAPS = ".maps"
SLOTS = "values"
"""The last member, in a map that starts with programs or other maps in it."""
ARRAY_OF_MAPS, HASH_OF_MAPS = 12, 13
"""From enum bpf_map_type."""

_LEGACY_MEMBERS = ("type", "key_size", "value_size", "max_entries", "map_flags")
_LEAST_LEGACY_BYTES = 16
_GLOBAL_LINKAGE = 1


@dataclass
class Definition:
    symbol: Symbol
    members: dict[str, int]
    """The type of each, in which its value is encoded."""
    slots: dict[int, Symbol] = field(default_factory=dict)
    legacy: tuple[int, ...] = ()
    """The words of a legacy definition."""
    is_changed: bool = False

    def drop(self, *members: str) -> None:
        for member in self.members.keys() & members:
            del self.members[member]
            self.is_changed = True


class Definitions:
    def __init__(self, path: Path, editor: Editor, table: TypeTable) -> None:
        self._path, self._editor, self._table = path, editor, table
        self._legacy_sections = [
            number
            for number in range(len(editor.sections))
            if editor.name(number).partition("/")[0] == "maps"
        ]
        self.maps = list(self._typed())
        self.maps += [each for number in self._legacy_sections for each in self._legacy(number)]

    def _typed(self) -> Iterator[Definition]:
        editor, table = self._editor, self._table
        if (section := editor.find(MAPS)) is None:
            return
        symbols = {each.name: each for each in editor.symbols if each.section == section}
        pointers = self._pointers(section)
        for name, variable in table.variables(MAPS).items():
            symbol, plain = symbols[name], table.plain(variable)
            members = list(plain.triples()) if plain.kind == Kind.STRUCT else []
            start = symbol.value + (members[-1][2] // 8 if members else 0)
            slots = {
                (at - start) // POINTER_BYTES: target
                for at, target in pointers.items()
                if start <= at < symbol.value + symbol.size
            }
            # libbpf finds a program by the name in the relocation, which a static one lacks.
            has_static = any(target.binding == LOCAL for target in slots.values())
            types = {table.string(name_at): typed for name_at, typed, _ in members}
            yield Definition(symbol, types, slots, is_changed=has_static)

    def _pointers(self, section: int) -> dict[int, Symbol]:
        data, pointers = self._editor.data(section), self._editor.relocations(section)
        functions = {(each.section, each.value): each for each in self._editor.functions()}
        for at, target in pointers.items():
            if target.kind == SECTION:
                (offset,) = struct.unpack_from("<Q", data, at)
                pointers[at] = functions.get((target.section, offset), target)
        return pointers

    def _legacy(self, section: int) -> Iterator[Definition]:
        data = self._editor.data(section)
        symbols = [s for s in self._editor.symbols if s.section == section and s.kind != SECTION]
        for symbol in symbols:
            own = data[symbol.value :][: symbol.size or len(data) // len(symbols)]
            if len(own) < _LEAST_LEGACY_BYTES:
                raise BadInput(
                    f"{self._path}: {symbol.name} has {len(own)} bytes, which is too few for the "
                    "legacy definition of a map"
                )
            if symbol.binding == LOCAL:
                raise BadInput(f"{self._path}: map {symbol.name} is static; make it global")
            words = struct.unpack_from(f"<{len(own) // 4}I", own)
            definition = Definition(symbol, {}, legacy=words)
            for member, number in zip(_LEGACY_MEMBERS, words, strict=False):
                self.set_number(definition, member, number)
            yield definition

    def _pointee(self, definition: Definition, member: str) -> int:
        pointer = self._table.plain(definition.members.get(member, 0))
        return pointer.size_or_type if pointer.kind == Kind.PTR else 0

    def number(self, definition: Definition, member: str) -> int:
        """As `__uint()` gives it. 0 if it is missing."""
        array = self._table.types[self._pointee(definition, member)]
        return next(array.triples())[2] if array.kind == Kind.ARRAY else 0

    def size(self, definition: Definition, part: str) -> int:
        """Of its key or its value."""
        typed = self._pointee(definition, part)
        return self._table.size(typed) or self.number(definition, f"{part}_size")

    def set_number(self, definition: Definition, member: str, number: int) -> None:
        definition.members[member] = self._table.add(Kind.PTR, "", self._array(self._byte, number))
        definition.is_changed = True

    def set_program(self, definition: Definition, slot: int, program: Symbol) -> None:
        if SLOTS not in definition.members:
            function = self._table.add(Kind.FUNC_PROTO, "", 0)
            definition.members[SLOTS] = self._array(self._table.add(Kind.PTR, "", function), 0)
        definition.slots[slot] = program
        definition.is_changed = True

    def inner(self, outer: Definition) -> Definition:
        """That of the maps in this map of maps. It has no members if the object gives none."""
        table = self._table
        if SLOTS not in outer.members:
            return Definition(outer.symbol, {})
        ((pointer, _, _),) = table.plain(outer.members[SLOTS]).triples()
        members = table.plain(table.plain(pointer).size_or_type).triples()
        return Definition(outer.symbol, {table.string(at): typed for at, typed, _ in members})

    def add_inner(self, outer: Definition, name: str) -> Definition:
        """A new map with the inner definition of this map of maps."""
        types = self.inner(outer).members
        self.maps.append(Definition(self._editor.add_variable(name), types, is_changed=True))
        return self.maps[-1]

    @functools.cached_property
    def _byte(self) -> int:
        return self._table.add(Kind.INT, "unsigned char", 1, [8])

    def _array(self, element: int, count: int) -> int:
        return self._table.add(Kind.ARRAY, "", 0, [element, self._byte, count])

    def write(self) -> None:
        """If any has changed, all are laid out anew."""
        editor, table = self._editor, self._table
        old = {MAPS, *map(editor.name, self._legacy_sections)}
        for number in self._legacy_sections:
            editor.rename(number, ".legacy_maps")
        if not self._legacy_sections and not any(each.is_changed for each in self.maps):
            return
        for number, name in table.named(Kind.DATASEC):
            if name in old:
                table.erase(number)
        end, variables, pointers = 0, list[int](), list[tuple[int, Symbol]]()
        for each in self.maps:
            layout, size = self._struct(each)
            linkage = _GLOBAL_LINKAGE * (each.symbol.binding != LOCAL)
            pointers += [(end + size + n * POINTER_BYTES, to) for n, to in each.slots.items()]
            size += POINTER_BYTES * (max(each.slots, default=-1) + 1)
            variables += [table.add(Kind.VAR, each.symbol.name, layout, [linkage]), end, size]
            each.symbol.kind, each.symbol.value, each.symbol.size = VARIABLE, end, size
            end += size
        if self.maps:
            table.add(Kind.DATASEC, MAPS, end, variables)
            section = editor.put(MAPS, bytes(end))
            for each in self.maps:
                each.symbol.section = section
            editor.set_pointers(section, pointers)
        editor.put(".BTF", table.content())

    def _struct(self, definition: Definition) -> tuple[int, int]:
        """Its type, and its size without the slots."""
        words, size = list[int](), 0
        for name, typed in sorted(definition.members.items(), key=lambda pair: pair[0] == SLOTS):
            words += [self._table.add_string(name), typed, 8 * size]
            size += POINTER_BYTES * (name != SLOTS)
        return self._table.add(Kind.STRUCT, "", size, words), size
