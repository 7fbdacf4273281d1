"""An object's types, as bpftool reads them, and values of those types."""

import ipaddress
import json
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wrongpath.support import packages, tools
from wrongpath.support.errors import BadInput, RunFailed, unknown

Type = Mapping[str, Any]

_ALIASES = ("TYPEDEF", "CONST", "VOLATILE", "RESTRICT", "TYPE_TAG", "VAR")
_NETWORK_ORDER = re.compile(r"__be(16|32|64)")
_OCTETS = re.compile(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2})+")
_POINTER_BYTES = 8


def dump(file: Path, *form: str) -> str:
    return tools.run([tools.require("bpftool", "bpftool"), "btf", "dump", "file", file, *form])


class Types:
    def __init__(self, path: Path, content: bytes) -> None:
        packages.provide()
        with tempfile.NamedTemporaryFile() as file:
            file.write(content)
            file.flush()
            try:
                listed = json.loads(dump(Path(file.name), "--json"))["types"]
            except (RunFailed, ValueError, KeyError) as error:
                tools.require("bpftool", "bpftool")
                raise BadInput(f"{path} has no BTF that can be read; compile it with -g") from error
        self._types: dict[int, Type] = {each["id"]: each for each in listed}

    def variables(self) -> dict[str, dict[str, Type]]:
        """By section and by name."""
        return {
            section["name"]: {
                (variable := self._types[each["type_id"]])["name"]: variable
                for each in section["vars"]
            }
            for section in self._types.values()
            if section["kind"] == "DATASEC"
        }

    def inner(self, outer: Type) -> Type:
        return self._types.get(outer["type_id"], {"kind": "VOID", "size": 0})

    def plain(self, typed: Type) -> Type:
        while typed["kind"] in _ALIASES:
            typed = self.inner(typed)
        return typed

    def size(self, typed: Type) -> int:
        plain = self.plain(typed)
        if plain["kind"] == "ARRAY":
            return int(plain["nr_elems"]) * self.size(self.inner(plain))
        return int(plain.get("size", _POINTER_BYTES))

    def encode(self, typed: Type, value: object, where: str) -> bytes:
        """What a value leaves out is zero. `where` names it in errors."""
        plain, size = self.plain(typed), self.size(typed)
        if isinstance(value, dict) and "members" in plain:
            return self._members(plain, value, where).to_bytes(size, "little")
        if isinstance(value, list) and plain["kind"] == "ARRAY":
            items = (
                self.encode(self.inner(plain), v, f"{where}[{i}]") for i, v in enumerate(value)
            )
            return _padded(b"".join(items), size, where)
        if isinstance(value, str):
            return self._text(typed, value, where)
        if isinstance(value, int) and plain["kind"] in ("INT", "ENUM", "ENUM64", "BYTES"):
            bits = _number(value, 8 * size, where)
            return bits.to_bytes(size, "big" if self._is_network_order(typed) else "little")
        wanted = {"STRUCT": "a table", "UNION": "a table", "ARRAY": "a list"}
        raise BadInput(
            f"{where} takes {wanted.get(plain['kind'], 'a whole number')}, not {value!r}"
        )

    def _is_network_order(self, typed: Type) -> bool:
        while typed["kind"] in _ALIASES:
            if typed["kind"] == "TYPEDEF" and _NETWORK_ORDER.fullmatch(typed["name"]):
                return True
            typed = self.inner(typed)
        return False

    def _fields(self, plain: Type, start: int = 0) -> dict[str, tuple[int, Type]]:
        """Each member with its offset in bits. Those of a nameless member count as its own."""
        fields: dict[str, tuple[int, Type]] = {}
        for member in plain.get("members", ()):
            offset = start + member["bits_offset"]
            if member["name"] == "(anon)":
                fields |= self._fields(self.plain(self.inner(member)), offset)
            else:
                fields[member["name"]] = (offset, member)
        return fields

    def _members(self, plain: Type, table: Mapping[str, object], where: str) -> int:
        fields, bits, taken = self._fields(plain), 0, 0
        for name, value in table.items():
            if name not in fields:
                raise unknown(f"member of {where}", name, fields)
            offset, member = fields[name]
            data = self.encode(self.inner(member), value, f"{where}.{name}")
            number, width = int.from_bytes(data, "little"), 8 * len(data)
            if narrow := member.get("bitfield_size"):
                width = narrow
                number = _number(
                    value if isinstance(value, int) else number, width, f"{where}.{name}"
                )
            mask = (1 << width) - 1 << offset
            if taken & mask:
                raise BadInput(f"{where}.{name} overlaps another member of its union")
            bits, taken = bits | number << offset, taken | mask
        return bits

    def _text(self, typed: Type, text: str, where: str) -> bytes:
        plain, size = self.plain(typed), self.size(typed)
        if "values" in plain:
            named = {each["name"]: each["val"] for each in plain["values"]}
            if text not in named:
                raise unknown(f"value of {where}", text, named)
            return int(named[text] % (1 << 8 * size)).to_bytes(size, "little")
        element = self.plain(self.inner(plain)) if plain["kind"] == "ARRAY" else {}
        if element.get("name") == "char" and not text.startswith("hex:"):
            return _padded(text.encode(), size, where)
        data = _raw(text)
        if data is None:
            raise BadInput(f'{where} is {text!r}, which is no IP or MAC address and no "hex:..."')
        if len(data) != size:
            raise BadInput(f"{where} has {size} bytes, and {text!r} has {len(data)}")
        return data


def _raw(text: str) -> bytes | None:
    try:
        if text.startswith("hex:"):
            return bytes.fromhex(text.removeprefix("hex:"))
        if _OCTETS.fullmatch(text) and len(text) == len("00:00:00:00:00:00"):
            return bytes.fromhex(re.sub("[:-]", "", text))
        return ipaddress.ip_address(text).packed
    except ValueError:
        return None


def _number(value: int, bits: int, where: str) -> int:
    if not -(1 << bits >> 1) <= value < 1 << bits:
        raise BadInput(f"{where} is {value}, which does not fit in {bits} bits")
    return value % (1 << bits)


def _padded(data: bytes, size: int, where: str) -> bytes:
    if len(data) > size:
        raise BadInput(f"{where} has room for {size} bytes, not {len(data)}")
    return data.ljust(size, b"\0")
