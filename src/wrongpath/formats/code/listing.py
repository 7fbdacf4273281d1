"""One loaded program and those that it tail-calls: what stands at each address."""

import bisect
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from wrongpath.formats.code import bpf, native
from wrongpath.formats.code.lines import function_names, source_lines
from wrongpath.formats.observed.loaded import Instruction, Program
from wrongpath.model.place import Place

_ADDRESS = re.compile(r"#?0x(ffff[0-9a-f]{12})\b")


@dataclass(frozen=True)
class Loaded:
    """A program as the loader gave it to the kernel. A classic filter has no `code`."""

    name: str
    code: tuple[int, ...]


class Listing:
    """An index counts on from one program of `loaded` to the next, as those of `program` do."""

    def __init__(
        self,
        isa: str,
        program: Program,
        loaded: Sequence[Loaded],
        content: bytes | None,
        kernel: native.KernelCode,
    ) -> None:
        """`content` is that of the object, if there is one."""
        self._kernel, self._content = kernel, content
        self._names = [each.name for each in loaded]
        self._code = [list(map(bpf.decode, each.code)) for each in loaded]
        self._firsts = [0, *itertools.accumulate(map(len, self._code))]
        self._lines = [
            source_lines(content, name, code) if content else {}
            for name, code in zip(self._names, self._code, strict=True)
        ]
        self.natives = {
            each.address: each.text
            for function in program.functions
            for each in native.disassemble(isa, bytes.fromhex(function.code), function.address)
        }
        """In the order of the functions."""
        self._emitted = sorted(
            (each for each in program.instructions if each.native_bytes),
            key=lambda each: each.native_address,
        )

    @property
    def makes_tail_calls(self) -> bool:
        tail_call = bpf.Instruction(bpf.CALL, 0, 0, 0, bpf.TAIL_CALL)
        return any(tail_call in code for code in self._code)

    def instruction(self, pc: int) -> Instruction | None:
        """None in a prologue or an epilogue, and outside the program."""
        at = bisect.bisect_right(self._emitted, pc, key=lambda each: each.native_address) - 1
        found = self._emitted[at] if at >= 0 else None
        return found if found and pc < found.native_address + found.native_bytes else None

    def index(self, pc: int) -> int | None:
        found = self.instruction(pc)
        return found.source_index if found and found.source_index < self._firsts[-1] else None

    def function(self, index: int | None) -> str | None:
        """The program or subprogram that has this instruction."""
        if index is None:
            return None
        which = bisect.bisect_right(self._firsts, index) - 1
        program, own = self._names[which], index - self._firsts[which]
        names = function_names(self._content, program, self._code[which]) if self._content else {}
        return names.get(max((first for first in names if first <= own), default=0), program)

    def native(self, pc: int) -> str | None:
        """With the kernel's addresses by name."""
        text = self.natives.get(pc) or self._kernel.instruction(pc)
        return text and _ADDRESS.sub(lambda m: self._kernel.symbol(int(m[1], 16)) or m[0], text)

    def place(self, pc: int, site: int | None = None) -> Place:
        """`site` is the program's call, if `pc` is in a helper."""
        helper = None if pc in self.natives else self._kernel.symbol(pc)
        fields = {"address": hex(pc), "native": self.native(pc), "helper": helper}
        return self.bpf_place(self.index(pc if site is None else site)).model_copy(update=fields)

    def bpf_place(self, index: int | None) -> Place:
        if index is None:
            return Place()
        which = bisect.bisect_right(self._firsts, index) - 1
        own = index - self._firsts[which]
        line = self._lines[which].get(own)
        return Place(
            program=self._names[which],
            bpf_index=own,
            bpf=bpf.text(self._code[which], own),
            line=line and line.place,
            source=line.text or None if line else None,
        )
