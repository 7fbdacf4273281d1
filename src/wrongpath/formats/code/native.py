"""Native code as text, and the kernel's symbols."""

import bisect
import functools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import capstone
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

_MODES = {
    "arm64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
}
_LONGEST_INSTRUCTION = 15
_FUNCTION_OR_LABEL = (2, 0)


class Native(NamedTuple):
    address: int
    text: str


@functools.cache
def _disassembler(isa: str) -> capstone.Cs:
    disassembler = capstone.Cs(*_MODES[isa])
    disassembler.skipdata = True
    return disassembler


def disassemble(isa: str, code: bytes, address: int) -> Iterator[Native]:
    for at, _, mnemonic, operands in _disassembler(isa).disasm_lite(code, address):
        yield Native(at, f"{mnemonic} {operands}".rstrip())


class KernelCode:
    """The code of vmlinux as it was built. Linux rewrites a few instructions when it boots."""

    def __init__(self, isa: str, vmlinux: Path) -> None:
        self._isa = isa
        with vmlinux.open("rb") as file:
            elf = ELFFile(file)
            sections = {each.name: each for each in elf.iter_sections()}
            code = [s for s in sections.values() if s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
            self._code = {section["sh_addr"]: section.data() for section in code}
            symbols, self._names = sections[".symtab"].data(), sections[".strtab"].data()
        # pyelftools takes seconds for so many symbols. Names in `$` only mark code and data.
        self._symbols = sorted(
            (value, size, name)
            for name, info, value, size in struct.iter_unpack("<IB3xQQ", symbols)
            if info & 15 in _FUNCTION_OR_LABEL and self._names[name] not in b"$\0"
        )

    def symbol(self, address: int) -> str | None:
        """As `name+0x10`. None outside the image's code."""
        place = bisect.bisect_right(self._symbols, (address + 1,)) - 1
        if place < 0 or not self._bytes(address):
            return None
        start, _, name = self._symbols[place]
        text = self._names[name : self._names.index(0, name)].decode()
        return f"{text}+{address - start:#x}" if address > start else str(text)

    def instruction(self, address: int) -> str | None:
        found = disassemble(self._isa, self._bytes(address), address)
        return next((each.text for each in found), None)

    def _bytes(self, address: int) -> bytes:
        for start, code in self._code.items():
            if 0 <= address - start < len(code):
                return bytes(code[address - start : address - start + _LONGEST_INSTRUCTION])
        return b""


@functools.cache
def kernel_code(isa: str, vmlinux: Path) -> KernelCode:
    return KernelCode(isa, vmlinux)
