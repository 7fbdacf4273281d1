"""The maps that a loader makes for a map of maps, added to the object as maps of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.formats.objects.definitions import Definitions
from wrongpath.formats.objects.editor import Editor
from wrongpath.formats.objects.type_table import TypeTable


@dataclass(frozen=True)
class InnerMap:
    name: str
    outer: str
    """The map of maps whose inner definition it has."""
    max_entries: int | None = None
    """If not that of the definition."""


def with_inner_maps(path: Path, content: bytes, wanted: Sequence[InnerMap]) -> bytes:
    """The object must be in libbpf's terms."""
    if not wanted:
        return content
    editor = Editor(content)
    definitions = Definitions(path, editor, TypeTable(path, editor.data(editor.find(".BTF") or 0)))
    outers = {each.symbol.name: each for each in definitions.maps}
    for each in wanted:
        added = definitions.add_inner(outers[each.outer], each.name)
        if each.max_entries is not None:
            definitions.set_number(added, "max_entries", each.max_entries)
    definitions.write()
    return editor.content()
