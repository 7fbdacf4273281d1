"""What the loaders of Cilium, bpf2go and aya take and libbpf does not, put into libbpf's terms."""

import re
from collections.abc import Iterator
from pathlib import Path

from wrongpath.formats.objects.definitions import Definition, Definitions
from wrongpath.formats.objects.editor import GLOBAL, LOCAL, Editor, Symbol
from wrongpath.formats.objects.type_table import Kind, TypeTable
from wrongpath.support.errors import BadInput

MAX_SLOTS = 1 << 16

# From enum bpf_map_type.
_PROGRAM_ARRAY, _PERF_EVENT_ARRAY = 3, 4
_RING_BUFFERS = (27, 31)

_PIN_BY_NAME = 1
_AYA_WORDS = 7
_ID_WORD = 5
"""In a legacy definition of that many words or more."""
_NUMBER = r"(0x[0-9a-fA-F]+|[1-9][0-9]*|0)"


def for_libbpf(path: Path, content: bytes) -> bytes:
    """An object that libbpf takes as it is comes back unchanged."""
    editor = Editor(content)
    types = editor.find(".BTF")
    table = TypeTable(path, None if types is None else editor.data(types))
    definitions = Definitions(path, editor, table)
    programs = [each for each in editor.functions() if editor.name(each.section) != ".text"]
    for program in programs:
        if program.binding == LOCAL:
            program.binding = GLOBAL
    for each in definitions.maps:
        _drop_hints(definitions, each)
    for array, slot, program in (
        *_tagged_tail_calls(table, programs),
        *_numbered_tail_calls(editor, definitions, programs),
    ):
        _add_tail_call(path, definitions, array, slot, program)
    is_ayas = any(len(each.legacy) == _AYA_WORDS for each in definitions.maps)
    if is_ayas and editor.find("license") is None:
        editor.put("license", b"GPL\0")
    definitions.write()
    return editor.content()


def _drop_hints(definitions: Definitions, each: Definition) -> None:
    """Cilium has kinds of pinning of its own, and bpf2go gives a buffer the type of its records."""
    if definitions.number(each, "pinning") > _PIN_BY_NAME:
        each.drop("pinning")
    kind = definitions.number(each, "type")
    if kind not in (*_RING_BUFFERS, _PERF_EVENT_ARRAY):
        return
    size = 4 if kind == _PERF_EVENT_ARRAY else 0
    for part in ("key", "value"):
        if definitions.size(each, part) != size:
            each.drop(part)
            definitions.set_number(each, f"{part}_size", size)


_TailCall = tuple[str, int, Symbol]


def _tagged_tail_calls(table: TypeTable, programs: list[Symbol]) -> Iterator[_TailCall]:
    """Cilium tags a program with `tail:MAP/SLOT`."""
    by_name = {each.name: each for each in programs}
    for number, tag in table.named(Kind.DECL_TAG):
        if match := re.fullmatch(rf"tail:(\w+)/{_NUMBER}", tag):
            name = table.string(table.types[table.types[number].size_or_type].name_at)
            if name in by_name:
                yield match[1], int(match[2], 0), by_name[name]


def _numbered_tail_calls(
    editor: Editor, definitions: Definitions, programs: list[Symbol]
) -> Iterator[_TailCall]:
    """iproute2 and older Cilium put it in the section `ID/SLOT`, and the ID in a legacy map."""
    names = {
        each.legacy[_ID_WORD]: each.symbol.name
        for each in definitions.maps
        if len(each.legacy) >= _AYA_WORDS and each.legacy[0] == _PROGRAM_ARRAY
    }
    for program in programs:
        match = re.fullmatch(f"{_NUMBER}/{_NUMBER}", editor.name(program.section))
        if match and (name := names.get(int(match[1], 0))):
            yield name, int(match[2], 0), program


def _add_tail_call(
    path: Path, definitions: Definitions, name: str, slot: int, program: Symbol
) -> None:
    wish = f"{path}: {program.name} asks for slot {slot} of {name}"
    array = next((each for each in definitions.maps if each.symbol.name == name), None)
    if array is None or definitions.number(array, "type") != _PROGRAM_ARRAY:
        raise BadInput(f"{wish}, which is no program array")
    if slot >= (room := min(definitions.number(array, "max_entries") or MAX_SLOTS, MAX_SLOTS)):
        raise BadInput(f"{wish}, but only {room:,} can be filled")
    if array.slots.get(slot, program) is not program:
        raise BadInput(f"{wish}, as {array.slots[slot].name} does")
    definitions.set_program(array, slot, program)
