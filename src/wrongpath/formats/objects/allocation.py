"""Which of an object's maps allocate each entry as it is added."""

import functools
from pathlib import Path

from wrongpath.formats.objects.definitions import ARRAY_OF_MAPS, HASH_OF_MAPS, Definitions
from wrongpath.formats.objects.editor import Editor
from wrongpath.formats.objects.excerpt import References
from wrongpath.formats.objects.type_table import TypeTable

_NO_PREALLOC = 1
"""BPF_F_NO_PREALLOC, which every trie has too."""


@functools.lru_cache(maxsize=8)
def allocating_maps(name: str, content: bytes, programs: tuple[str, ...]) -> tuple[str, ...]:
    """Those that the programs use, or that hold such maps. The object is in libbpf's terms."""
    path, editor = Path(name), Editor(content)
    if (types := editor.find(".BTF")) is None:
        return ()
    definitions = Definitions(path, editor, TypeTable(path, editor.data(types)))
    used, found = References(path, content).reached(programs), []
    for each in definitions.maps:
        holds_maps = definitions.number(each, "type") in (ARRAY_OF_MAPS, HASH_OF_MAPS)
        flags = definitions.number(definitions.inner(each) if holds_maps else each, "map_flags")
        if flags & _NO_PREALLOC and each.symbol.name in used:
            found.append(each.symbol.name)
    return tuple(found)
