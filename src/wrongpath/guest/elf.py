"""Checks on users' ELF files, so that a wrong one is refused before anything is built."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from wrongpath.errors import BadInput

_MACHINES = {"arm64": "EM_AARCH64", "x86_64": "EM_X86_64"}


@contextmanager
def _parsed(path: Path, content: bytes) -> Iterator[ELFFile]:
    if not content.startswith(b"\x7fELF"):
        raise BadInput(f"{path} is not an ELF file")
    try:
        yield ELFFile(io.BytesIO(content))
    except BadInput:
        raise
    except Exception as error:  # A damaged file trips pyelftools in more ways than ELFError.
        raise BadInput(f"{path} is a damaged ELF file: {error}") from error


def check_static_program(path: Path, content: bytes, isa: str) -> None:
    with _parsed(path, content) as elf:
        if elf["e_machine"] != _MACHINES[isa] or elf.elfclass != 64 or not elf.little_endian:
            raise BadInput(
                f"{path} is built for {elf.get_machine_arch()} ({elf.elfclass}-bit), "
                f"but the machine is little-endian {isa}"
            )
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN") or not elf["e_entry"]:
            raise BadInput(f"{path} is not a program: it has no entry point")
        for segment in elf.iter_segments():
            if segment["p_type"] == "PT_INTERP":
                raise BadInput(f"{path} is dynamically linked; link it with -static")
            if segment["p_filesz"] and segment["p_offset"] + segment["p_filesz"] > len(content):
                raise BadInput(f"{path} is cut short")


def check_socket_filter(path: Path, content: bytes) -> None:
    """The file must be a BPF object with exactly one program, which is a socket filter."""
    with _parsed(path, content) as elf:
        if elf["e_machine"] != "EM_BPF" or elf["e_type"] != "ET_REL":
            raise BadInput(f"{path} is not a BPF object; compile it with clang -target bpf -c")
        if not elf.little_endian:
            raise BadInput(f"{path} is big-endian; compile it with clang -target bpfel")
        if elf.get_section_by_name("maps"):
            raise BadInput(
                f'{path} defines maps in the legacy "maps" section, which libbpf no longer '
                'loads; define them in SEC(".maps")'
            )
        if elf.get_section_by_name(".maps") and not elf.get_section_by_name(".BTF"):
            raise BadInput(f"{path} defines maps but has no BTF; compile it with -g")
        programs = _programs(elf)
    if not programs:
        raise BadInput(f'{path} holds no program; mark one function with SEC("socket")')
    if len(programs) > 1:
        names = ", ".join(name for name, _ in programs)
        raise BadInput(f"{path} holds {len(programs)} programs ({names}); a workload has one")
    name, section = programs[0]
    if not section.startswith("socket"):
        raise BadInput(f'{path}: {name} is in section {section!r}; only SEC("socket") can run')


def _programs(elf: ELFFile) -> list[tuple[str, str]]:
    """The name and section of each function outside .text, which holds only subprograms."""
    symbols = elf.get_section_by_name(".symtab")
    if not isinstance(symbols, SymbolTableSection):
        return []
    programs = []
    for symbol in symbols.iter_symbols():
        if symbol["st_info"]["type"] == "STT_FUNC" and isinstance(symbol["st_shndx"], int):
            section = elf.get_section(symbol["st_shndx"])
            if section.name != ".text" and section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                programs.append((symbol.name, section.name))
    return programs
