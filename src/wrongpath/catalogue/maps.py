"""What an object's maps and global variables hold before its first run: the file of --maps."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from wrongpath.catalogue import manifests
from wrongpath.formats import btf, elf
from wrongpath.formats.cpio import Member
from wrongpath.formats.objects.definitions import SLOTS
from wrongpath.formats.objects.inner_maps import InnerMap
from wrongpath.guest.case import Maps
from wrongpath.support.errors import BadInput, unknown

MAX_VALUE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 16 << 20
MAX_INNER_MAPS = 256

# From enum bpf_map_type.
_PROGRAM_ARRAY = 3
_ARRAYS = (2, 6)
_TABLES = (1, 5, 9, 10, 11)
_ARRAY_OF_MAPS, _HASH_OF_MAPS = 12, 13
_DATA_SECTIONS = (".data", ".rodata", ".bss")
_INNER = ".inner"
"""After the name of a map of maps, this names its inner definition, as in libbpf."""


class _Entry(manifests.Table):
    key: Any
    value: Any


class _TailCall(manifests.Table):
    key: int = Field(ge=0, lt=1 << 32)
    program: str


class _Slot(manifests.Table):
    key: Any
    map: str | None = None
    entries: list[_Entry] | None = None


class Wishes(manifests.Table):
    """As the user writes them."""

    format: Literal[1] = 1
    globals: dict[str, Any] = Field(default_factory=dict)
    sizes: dict[str, Annotated[int, Field(ge=1, lt=1 << 32)]] = Field(default_factory=dict)
    maps: dict[str, list[_Entry]] = Field(default_factory=dict)
    tail_calls: dict[str, list[_TailCall]] = Field(default_factory=dict)
    inner_maps: dict[str, list[_Slot]] = Field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        lists = (*self.maps.values(), *self.tail_calls.values(), *self.inner_maps.values())
        return not (self.globals or self.sizes or any(lists))


@dataclass(frozen=True)
class Contents:
    """As the guest takes them."""

    maps: Maps = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    """The lines that guest/loader/settings.h describes."""
    callees: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """For the records."""
    inner_maps: tuple[InnerMap, ...] = ()
    """Those that the object must be given."""

    @property
    def has_entries(self) -> bool:
        """Whether anything goes into a map once the programs are loaded."""
        has_slots = any(line.startswith(("tail ", "inner ")) for line in self.settings)
        return has_slots or any(self.maps.values())

    def members(self, folder: str, content: bytes) -> dict[str, Member]:
        """The object's folder in a job."""
        members = {f"{folder}/object": Member(content)}
        if self.settings:
            members[f"{folder}/settings"] = Member("\n".join(self.settings).encode())
        for name, entries in self.maps.items():
            if entries:
                sizes = struct.pack("<II", *map(len, next(iter(entries.items()))))
                pairs = b"".join(key + value for key, value in entries.items())
                members[f"{folder}/maps/{name}"] = Member(sizes + pairs)
        return members


def read_wishes(path: Path) -> Wishes:
    return manifests.parse(Wishes, "the file of maps", path)


def resolve(wishes: Wishes, origin: Path, target: elf.BpfObject) -> Contents:
    """Encode them by the object's own types."""
    if wishes == Wishes():
        return Contents()
    encoder = _Encoder(target, wishes.sizes)
    try:
        settings = [encoder.size(name, entries) for name, entries in wishes.sizes.items()]
        settings += [encoder.variable(name, value) for name, value in wishes.globals.items()]
        for name, calls in wishes.tail_calls.items():
            settings += encoder.tail_calls(name, calls)
        for name, slots in wishes.inner_maps.items():
            settings += encoder.slots(name, slots)
        maps = {name: encoder.entries(name, entries) for name, entries in wishes.maps.items()}
    except BadInput as error:
        raise BadInput(f"{origin}, for {target.path.name}: {error}") from error
    callees = (call.program for calls in wishes.tail_calls.values() for call in calls)
    return Contents(
        maps | {made.name: entries for made, entries in encoder.made.items()},
        tuple(settings),
        tuple(dict.fromkeys(callees)),
        inner_maps=tuple(encoder.made),
    )


class _Encoder:
    def __init__(self, target: elf.BpfObject, sizes: Mapping[str, int]) -> None:
        self._target, self._sizes, self._total = target, sizes, 0
        self.made: dict[InnerMap, dict[bytes, bytes]] = {}
        self._types = btf.Types(target.path, target.excerpt(()).content)
        sections = self._types.variables()
        self._maps = sections.get(".maps", {})
        self._variables = {
            name: (section, variable)
            for section, variables in sections.items()
            if section.startswith(_DATA_SECTIONS)
            for name, variable in variables.items()
            if name in target.offsets
        }

    def size(self, name: str, entries: int) -> str:
        self._definition(name)
        return f"size {name} {entries} -"

    def variable(self, name: str, value: object) -> str:
        if name not in self._variables:
            raise unknown("global variable", name, self._variables)
        section, variable = self._variables[name]
        data = self._encode(variable, value, f"globals.{name}")
        return f"global {section} {self._target.offsets[name]} {data.hex()}"

    def tail_calls(self, name: str, calls: list[_TailCall]) -> list[str]:
        if self._number(name, "type") != _PROGRAM_ARRAY:
            raise BadInput(f"map {name} is no program array, so it has no tail_calls")
        for call in calls:
            if call.program not in self._target.sections:
                raise unknown("program", call.program, self._target.sections)
        self._check_keys(name, [struct.pack("<I", call.key) for call in calls], is_array=True)
        return [f"tail {name} {call.key} {call.program}" for call in calls]

    def slots(self, name: str, slots: list[_Slot]) -> list[str]:
        """Each gets one of the object's maps, or else a new one, which goes into `made`."""
        self._inner_definition(name)
        keys, lines = [], []
        for number, slot in enumerate(slots):
            where = f"inner_maps.{name}[{number}]"
            keys.append(self._encode(self._part(name, "key"), slot.key, f"{where}.key"))
            if slot.map is None:
                held = self._make(name, f"{name}.{number}", slot.entries or [], where)
            elif slot.entries is not None:
                raise BadInput(f"{where} names a map, whose entries go under maps.{slot.map}")
            else:
                self._check_fits(held := slot.map, name)
            lines.append(f"inner {name} 0 {keys[-1].hex()}:{held}")
        self._check_keys(name, keys, is_array=self._number(name, "type") == _ARRAY_OF_MAPS)
        return lines

    def _make(self, outer: str, name: str, entries: list[_Entry], where: str) -> str:
        if len(self.made) == MAX_INNER_MAPS:
            raise BadInput(f"inner_maps makes more than the limit of {MAX_INNER_MAPS} maps")
        pattern = outer + _INNER
        encoded = self._entries(pattern, entries, f"{where}.entries") if entries else {}
        self.made[InnerMap(name, outer, self._sizes.get(pattern))] = encoded
        return name

    def _check_fits(self, name: str, outer: str) -> None:
        """Linux checks the rest."""
        self._check_name(name)

        def shape(of: str) -> list[int]:
            sizes = [self._types.size(self._part(of, part)) for part in ("key", "value")]
            return [self._number(of, "type"), *sizes]

        if shape(name) != shape(outer + _INNER):
            raise BadInput(
                f"map {name} differs from the inner definition of {outer} in its type, or in the "
                "size of its keys or values"
            )

    def entries(self, name: str, entries: list[_Entry]) -> dict[bytes, bytes]:
        self._check_name(name)
        return self._entries(name, entries, f"maps.{name}")

    def _entries(self, name: str, entries: list[_Entry], where: str) -> dict[bytes, bytes]:
        kind = self._number(name, "type")
        if kind == _PROGRAM_ARRAY:
            raise BadInput(f"map {name} holds programs: fill it under tail_calls")
        if kind in (_ARRAY_OF_MAPS, _HASH_OF_MAPS):
            raise BadInput(f"map {name} holds maps: fill it under inner_maps")
        if kind not in (*_ARRAYS, *_TABLES):
            raise BadInput(f"map {name} is no array, hash map or trie, so it takes no entries")
        pairs = [
            [
                self._encode(self._part(name, part), given, f"{where}[{number}].{part}")
                for part, given in entry
            ]
            for number, entry in enumerate(entries)
        ]
        self._check_keys(name, [key for key, _ in pairs], is_array=kind in _ARRAYS)
        return {key: value for key, value in pairs}  # noqa: C416 (they are lists)

    def _encode(self, typed: btf.Type, value: object, where: str) -> bytes:
        size = self._types.size(typed)
        self._total += size
        if not 0 < size <= MAX_VALUE_BYTES:
            raise BadInput(f"{where} has {size:,} bytes; 1 to {MAX_VALUE_BYTES:,} can be set")
        if self._total > MAX_TOTAL_BYTES:
            raise BadInput(f"the values come to more than the limit of {MAX_TOTAL_BYTES >> 20} MiB")
        return self._types.encode(typed, value, where)

    def _check_keys(self, name: str, keys: list[bytes], *, is_array: bool) -> None:
        if len(set(keys)) < len(keys):
            raise BadInput(f"two entries of map {name} have the same key")
        room = self._sizes.get(name) or self._number(name, "max_entries")
        indices = (int.from_bytes(key, "little") + 1 for key in keys)
        needed = max(indices, default=0) if is_array else len(keys)
        if needed > room:
            raise BadInput(f"map {name} has room for {room:,} entries, not {needed:,}; see sizes")

    def _definition(self, name: str) -> dict[str, btf.Type]:
        """What each member of libbpf's definition of a map points to."""
        if name.endswith(_INNER):
            return self._inner_definition(name.removesuffix(_INNER))
        self._check_name(name)
        return self._members(self._maps[name])

    def _check_name(self, name: str) -> None:
        if name not in self._maps:
            raise unknown("map", name, self._maps)

    def _inner_definition(self, name: str) -> dict[str, btf.Type]:
        if self._number(name, "type") not in (_ARRAY_OF_MAPS, _HASH_OF_MAPS):
            raise BadInput(f"map {name} is no map of maps")
        pointer = self._definition(name).get(SLOTS)
        if pointer is None or pointer["kind"] != "PTR":
            raise BadInput(f"map {name} has no inner definition: give it __array(values, ...)")
        return self._members(self._types.inner(pointer))

    def _members(self, definition: btf.Type) -> dict[str, btf.Type]:
        types = self._types
        return {
            member["name"]: types.inner(types.plain(types.inner(member)))
            for member in types.plain(definition).get("members", ())
        }

    def _number(self, name: str, member: str) -> int:
        return int(self._definition(name).get(member, {}).get("nr_elems", 0))

    def _part(self, name: str, part: str) -> btf.Type:
        untyped = {"kind": "BYTES", "size": self._number(name, f"{part}_size")}
        return self._definition(name).get(part, untyped)
