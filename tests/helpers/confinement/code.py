"""The instructions of vmlinux and of a program's functions."""

import bisect
import struct
from pathlib import Path

from elftools.elf.elffile import ELFFile

from confinement import arm64, x86_64

_FUNCTION = 2
_ISAS = {"EM_AARCH64": arm64, "EM_X86_64": x86_64}


class Kernel:
    def __init__(self, vmlinux: Path):
        with vmlinux.open("rb") as file:
            elf = ELFFile(file)
            self.isa = _ISAS[elf["e_machine"]]
            text = elf.get_section_by_name(".text")
            self._start, self._text = text["sh_addr"], text.data()
            table, names = (elf.get_section_by_name(name).data() for name in (".symtab", ".strtab"))
        self.functions = {}
        # pyelftools takes seconds for these.
        for at, info, address in struct.iter_unpack("<IB3xQ8x", table):
            name = names[at : names.index(0, at)].decode()
            if info & 15 == _FUNCTION:
                self.functions[address] = name
            elif name == "_end":
                self.image = range(self._start, address)
        self._starts = sorted(self.functions)
        self._decoded = {}

    def instruction(self, address):
        if address not in self._decoded:
            at = address - self._start
            code = self._text[at : at + 16] if at >= 0 else b""
            self._decoded[address] = next(self.isa.DECODER.disasm(code, address, 1), None)
        return self._decoded[address]

    def place(self, address):
        start = self._starts[bisect.bisect(self._starts, address) - 1]
        return f"{self.functions[start]}+{address - start:#x}"


def decode(isa, functions):
    """The instructions by address. Each function has an `address`, and its `code` in hex."""
    return {
        instruction.address: instruction
        for function in functions
        for instruction in isa.DECODER.disasm(bytes.fromhex(function["code"]), function["address"])
    }
