"""An object as some of its programs need it, so that the faults of the others do not count.

libbpf resolves every extern, reads every relocation and fills every program array of an object,
whichever programs it is to load.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.formats.objects.definitions import MAPS
from wrongpath.formats.objects.editor import FUNCTION, LOCAL, NO_TYPE, WEAK, Editor, Symbol
from wrongpath.formats.objects.type_table import Kind, TypeTable

_INSTRUCTION = struct.Struct("<BBhi")
_LOCAL_CALL = (0x85, 0x10)
"""Its code and its registers."""
_RELOCATED = re.compile(r"\.text|\.maps|\.(data|rodata|bss)(\..*)?")
"""The sections to which libbpf lets code refer."""


@dataclass(frozen=True)
class Excerpt:
    content: bytes
    callees: tuple[str, ...]
    """The programs in the program arrays that it uses."""
    reads_config: bool
    """Whether libbpf looks for the kernel's configuration."""
    reads_addresses: bool
    """Whether it takes addresses from /proc/kallsyms."""


class References:
    """What each function and each map of an object refers to."""

    def __init__(self, path: Path, content: bytes) -> None:
        self._path, self._content = path, content
        self._editor = editor = Editor(content)
        table = self._table(editor)
        self._functions = {(each.section, each.value): each for each in editor.functions()}
        self._externs = [s for s in editor.symbols if not s.section and s.binding != LOCAL]
        symbols = table.variables(".ksyms")
        self._declared = {*symbols, *table.variables(".kconfig")}
        self._untyped = {name for name, n in symbols.items() if table.plain(n).kind == Kind.VOID}
        self._uses = {each: set[Symbol]() for each in self._functions.values()}
        for section in {section for section, _ in self._functions}:
            for function, used in self._used_in(section):
                self._uses[function].add(used)
        self._maps = editor.find(MAPS)
        self._slots = editor.relocations(self._maps) if self._maps else {}

    def _table(self, editor: Editor) -> TypeTable:
        section = editor.find(".BTF")
        return TypeTable(self._path, None if section is None else editor.data(section))

    def _used_in(self, section: int) -> Iterator[tuple[Symbol, Symbol]]:
        relocations, function = self._editor.relocations(section), None
        code = _INSTRUCTION.iter_unpack(self._editor.data(section))
        for index, (operation, registers, _, constant) in enumerate(code):
            at = index * _INSTRUCTION.size
            function, used = self._functions.get((section, at), function), relocations.get(at)
            if (operation, registers) == _LOCAL_CALL:
                home, base = (used.section, used.value) if used else (section, at)
                used = self._functions.get((home, base + (constant + 1) * _INSTRUCTION.size), used)
            elif used:
                used = self._functions.get((used.section, used.value + constant), used)
            if function and used:
                yield function, used

    @property
    def callees(self) -> tuple[str, ...]:
        """The programs in all its program arrays."""
        return tuple(dict.fromkeys(s.name for s in self._slots.values() if s.kind == FUNCTION))

    def _reached(self, programs: Sequence[str], with_callees: bool) -> set[Symbol]:
        reached = set[Symbol]()
        waiting = [each for each in self._uses if each.name in programs]
        while waiting:
            if (symbol := waiting.pop()) in reached:
                continue
            reached.add(symbol)
            waiting += self._uses.get(symbol, ())
            if with_callees and symbol.section == self._maps:
                own = range(symbol.value, symbol.value + symbol.size)
                waiting += [target for at, target in self._slots.items() if at in own]
        return reached

    def reached(self, programs: Sequence[str]) -> set[str]:
        """The names of all that they use, and of what the maps among that hold from the start."""
        return {each.name for each in self._reached(programs, with_callees=True)}

    def _is_foreign(self, symbol: Symbol) -> bool:
        """libbpf would not even open an object whose code refers to it."""
        if not symbol.section:
            return symbol.name not in self._declared
        return not _RELOCATED.fullmatch(self._editor.name(symbol.section))

    def excerpt(self, programs: Sequence[str], *, with_callees: bool = True) -> Excerpt:
        reached, editor = self._reached(programs, with_callees), Editor(self._content)
        for function, used in self._uses.items():
            if function not in reached and any(map(self._is_foreign, used)):
                editor.symbols[function.number].kind = NO_TYPE
        self._loosen(editor, [each for each in self._externs if each not in reached])
        held = reached if with_callees else set()
        slots = [(at, s) for at, s in self._slots.items() if s.kind != FUNCTION or s in held]
        if self._maps and len(slots) < len(self._slots):
            editor.set_pointers(self._maps, slots)
        names = {each.name for each in reached}
        return Excerpt(
            editor.content(),
            tuple(name for name in self.callees if with_callees and name in names),
            any(each.name.startswith("CONFIG_") for each in self._externs),
            not self._untyped.isdisjoint(names),
        )

    def _loosen(self, editor: Editor, unused: list[Symbol]) -> None:
        """The kernel may lack a weak extern. One that libbpf cannot place ceases to be one."""
        for each in unused:
            editor.symbols[each.number].binding = LOCAL if self._is_foreign(each) else WEAK
        foreign = {each.name for each in unused if self._is_foreign(each)}
        if foreign and editor.find(".BTF"):
            table = self._table(editor)
            for number, name in table.named(Kind.FUNC, Kind.VAR):
                if name in foreign:
                    table.erase(number)
            editor.put(".BTF", table.content())
