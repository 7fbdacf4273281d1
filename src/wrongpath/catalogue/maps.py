"""What an object's maps and global variables hold before its first run: the file of --maps."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from wrongpath.catalogue import manifests
from wrongpath.catalogue.map_types import ARRAYS, INNER, PROGRAM_ARRAY, TABLES, MapTypes
from wrongpath.formats import btf, elf
from wrongpath.formats.cpio import Member
from wrongpath.formats.objects.definitions import ARRAY_OF_MAPS, HASH_OF_MAPS
from wrongpath.formats.objects.inner_maps import InnerMap
from wrongpath.guest.case import Maps
from wrongpath.support.errors import BadInput, unknown

MAX_VALUE_BYTES = 1 << 20
MAX_TOTAL_BYTES = 16 << 20
MAX_INNER_MAPS = 256

_DATA_SECTIONS = (".data", ".rodata", ".bss")


class _Entry(manifests.Table):
    key: Any
    value: Any


class _TailCall(manifests.Table):
    key: int = Field(ge=0, lt=1 << 32)
    program: str


class _InnerSlot(manifests.Table):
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
    inner_maps: dict[str, list[_InnerSlot]] = Field(default_factory=dict)

    @field_validator("sizes", mode="before")
    @classmethod
    def _with_dotted_names(cls, sizes: object) -> object:
        """Without quotes, TOML makes a table of `flows.inner = 8`."""
        if not isinstance(sizes, dict):
            return sizes
        flat: dict[str, object] = {}
        for name, size in sizes.items():
            flat |= (
                {f"{name}.{k}": v for k, v in size.items()}
                if isinstance(size, dict)
                else {name: size}
            )
        return flat

    @property
    def is_empty(self) -> bool:
        lists = (*self.maps.values(), *self.tail_calls.values(), *self.inner_maps.values())
        return not (self.globals or self.sizes or any(lists))


@dataclass(frozen=True)
class Slot:
    """A program or a map that goes into a map."""

    map: str
    held: str
    is_program: bool
    setting: str


@dataclass(frozen=True)
class Contents:
    """As the guest takes them."""

    maps: Maps = field(default_factory=dict)
    settings: tuple[str, ...] = ()
    """Those for before the load. guest/loader/settings.h describes them."""
    slots: tuple[Slot, ...] = ()
    notes: tuple[str, ...] = ()
    """For the records."""
    inner_maps: tuple[InnerMap, ...] = ()
    """Those that the object must be given."""

    @property
    def callees(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(slot.held for slot in self.slots if slot.is_program))

    @property
    def has_entries(self) -> bool:
        """Whether anything goes into a map once the programs are loaded."""
        return bool(self.slots) or any(self.maps.values())

    def used_by(self, target: elf.BpfObject, programs: Sequence[str]) -> "Contents":
        """Without what goes into maps that only the object's other programs use."""
        if not self.has_entries:
            return self
        used, held = set[str](), set(programs)
        while not held <= used:
            used |= held | target.reached([*held])
            held = {slot.held for slot in self.slots if slot.map in used}
        return replace(
            self,
            maps={name: entries for name, entries in self.maps.items() if name in used},
            slots=tuple(slot for slot in self.slots if slot.map in used),
            inner_maps=tuple(made for made in self.inner_maps if made.name in used),
        )

    def members(self, folder: str, content: bytes) -> dict[str, Member]:
        """The object's folder in a job."""
        members = {f"{folder}/object": Member(content)}
        if lines := [*self.settings, *(slot.setting for slot in self.slots)]:
            members[f"{folder}/settings"] = Member("\n".join(lines).encode())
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
    slots: list[Slot] = []
    try:
        settings = [encoder.size(name, entries) for name, entries in wishes.sizes.items()]
        settings += [encoder.variable(name, value) for name, value in wishes.globals.items()]
        for name, calls in wishes.tail_calls.items():
            slots += encoder.tail_calls(name, calls)
        for name, wished in wishes.inner_maps.items():
            slots += encoder.slots(name, wished)
        maps = {name: encoder.entries(name, entries) for name, entries in wishes.maps.items()}
    except BadInput as error:
        raise BadInput(f"{origin}, for {target.path.name}: {error}") from error
    return Contents(
        maps | {made.name: entries for made, entries in encoder.made.items()},
        tuple(settings),
        tuple(slots),
        inner_maps=tuple(encoder.made),
    )


class _Encoder:
    def __init__(self, target: elf.BpfObject, sizes: Mapping[str, int]) -> None:
        self._target, self._sizes, self._total = target, sizes, 0
        self.made: dict[InnerMap, dict[bytes, bytes]] = {}
        self._types = btf.Types(target.path, target.excerpt(()).content)
        self._maps = MapTypes(self._types)
        self._variables = {
            name: (section, variable)
            for section, variables in self._types.variables().items()
            if section.startswith(_DATA_SECTIONS)
            for name, variable in variables.items()
            if name in target.offsets
        }

    def size(self, name: str, entries: int) -> str:
        self._maps.definition(name)
        return f"size {name} {entries} -"

    def variable(self, name: str, value: object) -> str:
        if name not in self._variables:
            raise unknown("global variable", name, self._variables)
        section, variable = self._variables[name]
        data = self._encode(variable, value, f"globals.{name}")
        return f"global {section} {self._target.offsets[name]} {data.hex()}"

    def tail_calls(self, name: str, calls: list[_TailCall]) -> list[Slot]:
        if self._maps.number(name, "type") != PROGRAM_ARRAY:
            raise BadInput(f"map {name} is no program array, so it has no tail_calls")
        for call in calls:
            if call.program not in self._target.sections:
                raise unknown("program", call.program, self._target.sections)
        self._check_keys(name, [struct.pack("<I", call.key) for call in calls], is_array=True)
        return [
            Slot(name, call.program, True, f"tail {name} {call.key} {call.program}")
            for call in calls
        ]

    def slots(self, name: str, slots: list[_InnerSlot]) -> list[Slot]:
        """Each gets one of the object's maps, or else a new one, which goes into `made`."""
        self._maps.inner_definition(name)
        keys, filled = [], []
        for number, slot in enumerate(slots):
            where = f"inner_maps.{name}[{number}]"
            keys.append(self._encode(self._maps.part(name, "key"), slot.key, f"{where}.key"))
            if slot.map is None:
                held = self._make(name, f"{name}.{number}", slot.entries or [], where)
            elif slot.entries is not None:
                raise BadInput(f"{where} names a map, whose entries go under maps.{slot.map}")
            else:
                self._maps.check_fits(held := slot.map, name)
            filled.append(Slot(name, held, False, f"inner {name} 0 {keys[-1].hex()}:{held}"))
        self._check_keys(name, keys, is_array=self._maps.number(name, "type") == ARRAY_OF_MAPS)
        return filled

    def _make(self, outer: str, name: str, entries: list[_Entry], where: str) -> str:
        if len(self.made) == MAX_INNER_MAPS:
            raise BadInput(f"inner_maps makes more than the limit of {MAX_INNER_MAPS} maps")
        pattern = outer + INNER
        encoded = self._entries(pattern, entries, f"{where}.entries") if entries else {}
        self.made[InnerMap(name, outer, self._sizes.get(pattern))] = encoded
        return name

    def entries(self, name: str, entries: list[_Entry]) -> dict[bytes, bytes]:
        self._maps.check_name(name)
        return self._entries(name, entries, f"maps.{name}")

    def _entries(self, name: str, entries: list[_Entry], where: str) -> dict[bytes, bytes]:
        kind = self._maps.number(name, "type")
        if kind == PROGRAM_ARRAY:
            raise BadInput(f"map {name} holds programs: fill it under tail_calls")
        if kind in (ARRAY_OF_MAPS, HASH_OF_MAPS):
            raise BadInput(f"map {name} holds maps: fill it under inner_maps")
        if kind not in (*ARRAYS, *TABLES):
            raise BadInput(
                f"map {name} is no array, hash map, trie, device map or CPU map, "
                "so it takes no entries"
            )
        pairs = [
            [
                self._encode(self._maps.part(name, part), given, f"{where}[{number}].{part}")
                for part, given in entry
            ]
            for number, entry in enumerate(entries)
        ]
        self._check_keys(name, [key for key, _ in pairs], is_array=kind in ARRAYS)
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
        room = self._sizes.get(name) or self._maps.number(name, "max_entries")
        indices = (int.from_bytes(key, "little") + 1 for key in keys)
        needed = max(indices, default=0) if is_array else len(keys)
        # The guest gives a size to a map without one.
        if 0 < room < needed:
            raise BadInput(f"map {name} has room for {room:,} entries, not {needed:,}; see sizes")
