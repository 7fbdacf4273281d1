"""Checks on users' ELF files, so that a wrong one is refused before anything is built."""

import functools
import io
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Symbol, SymbolTableSection

from wrongpath.formats.objects.conventions import for_libbpf
from wrongpath.formats.objects.excerpt import Excerpt, References
from wrongpath.support.errors import BadInput, unknown

_MACHINES = {"arm64": "EM_AARCH64", "x86_64": "EM_X86_64"}
Kind = Literal["socket", "xdp", "tc", "kprobe", "tracepoint"]
_KINDS: dict[Kind, str] = {
    "socket": r"socket.*",
    "xdp": r"xdp(?!\.frags|[/_]devmap|[/_]cpumap).*",
    "tc": r"tc|tcx?/.*|netkit/.*|classifier.*|action",
    "kprobe": r"k(ret)?probe(/.+)?",
    "tracepoint": r"(raw_)?(tracepoint|tp)(/.+)?",
}
RUNNABLE = "socket filters and programs for XDP, TC, kprobes and tracepoints"
_TRAMPOLINES = re.compile(r"\??(fentry|fexit|fmod_ret)(\.s)?(/.*)?")
_HEADER_BYTES = 64
_BPF_HEADER = re.compile(rb"\x7fELF\x02\x01\x01.{9}\x01\x00\xf7\x00.{44}", re.S)
_BIG_ENDIAN = 2
_CALL = 0x85
_VARYING_HELPERS = {5, 7, 118, 125, 160, 208}
"""bpf_get_prandom_u32, bpf_jiffies64, and bpf_ktime_get_ns with its kin."""


@dataclass(frozen=True)
class BpfObject:
    path: Path
    content: bytes
    sections: dict[str, str]
    """Of each program, by its name."""
    varies: bool
    """Whether it reads a clock or draws random numbers."""
    callees: tuple[str, ...]
    """The programs that it puts into its own program arrays."""
    offsets: dict[str, int]
    """Of each variable in its section."""

    def excerpt(self, programs: Sequence[str], *, with_callees: bool = True) -> Excerpt:
        """What libbpf is to be given, to load these programs."""
        with _blaming_damage(self.path):
            return _references(self.path, self.content).excerpt(programs, with_callees=with_callees)

    def reached(self, programs: Sequence[str]) -> set[str]:
        """The functions and maps that these programs use."""
        with _blaming_damage(self.path):
            return _references(self.path, self.content).reached(programs)

    def kind(self, name: str) -> Kind | None:
        """None for a program that the lab driver cannot run."""
        section = self.sections[name].removeprefix("?")
        return next((kind for kind, form in _KINDS.items() if re.fullmatch(form, section)), None)

    def needs_trampoline(self, name: str) -> bool:
        """Whether it is called from the function tracer's hook at the start of a function."""
        return bool(_TRAMPOLINES.fullmatch(self.sections[name]))

    def program(self, name: str | None) -> tuple[str, Kind]:
        """The name and the kind of the named program, or else of the only one that is no callee."""
        if name is None:
            name, *others = [n for n in self.sections if n not in self.callees] or self.sections
            if others:
                raise BadInput(
                    f"{self.path} holds {len(self.sections)} programs "
                    f"({', '.join(self.sections)}); a workload has one, or its reference picks one"
                )
        if name not in self.sections:
            raise unknown("program", name, self.sections)
        if (kind := self.kind(name)) is None:
            raise BadInput(
                f"{self.path}: {name} is in section {self.sections[name]!r}; only {RUNNABLE} run "
                "alone, and others can be attached beside a server"
            )
        return name, kind

    def probe_pair(self) -> tuple[str, str] | None:
        """The entry and the return program, if the object has just these, on one function."""
        if len(self.sections) != 2:
            return None
        first, second = sorted(self.sections, key=self.sections.__getitem__)
        entry = self.sections[first]
        paired = entry.startswith("kprobe/") and self.sections[second] == "kret" + entry[1:]
        return (first, second) if paired else None


def embedded_objects(program: bytes) -> list[bytes]:
    """The BPF objects in a program that was built with libbpf's skeletons."""
    found = []
    for header in _BPF_HEADER.finditer(program):
        start, entry_bytes, count = struct.unpack_from("<Q10xHH", program, header.start() + 40)
        found.append(program[header.start() : header.start() + start + entry_bytes * count])
    return found


def _truncated(path: Path, content: bytes) -> BadInput:
    return BadInput(f"{path} is a damaged ELF file: it is truncated after {len(content):,} bytes")


def _check_whole(path: Path, content: bytes) -> None:
    """An object's table of sections comes last. pyelftools stumbles before it can say so."""
    if len(content) >= _HEADER_BYTES and content.startswith(b"\x7fELF\x02"):
        order = ">" if content[5] == _BIG_ENDIAN else "<"
        start, entry_bytes, count = struct.unpack_from(f"{order}Q10xHH", content, 40)
        if start + entry_bytes * count > len(content):
            raise _truncated(path, content)


@contextmanager
def _parsed(path: Path, content: bytes) -> Iterator[ELFFile]:
    if not content:
        raise BadInput(f"{path} is not an ELF file: it is empty")
    if not content.startswith(b"\x7fELF"):
        raise BadInput(f"{path} is not an ELF file")
    if len(content) < _HEADER_BYTES:
        raise _truncated(path, content)
    with _blaming_damage(path):
        yield ELFFile(io.BytesIO(content))


@contextmanager
def _blaming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # A damaged file trips pyelftools in more ways than ELFError.
        raise BadInput(f"{path} is a damaged ELF file: {error}") from error


def is_for(elf: ELFFile, isa: str) -> bool:
    return bool(elf["e_machine"] == _MACHINES[isa] and elf.elfclass == 64 and elf.little_endian)


def check_program(path: Path, content: bytes, isa: str) -> None:
    if content.startswith(b"#!"):
        raise BadInput(f"{path} is a script: run its interpreter, and give it the script by --file")
    with _parsed(path, content) as elf:
        if not is_for(elf, isa):
            raise BadInput(
                f"{path} is built for {elf.get_machine_arch()} ({elf.elfclass}-bit), "
                f"but the machine is little-endian {isa}; --machine picks another"
            )
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN") or not elf["e_entry"]:
            raise BadInput(f"{path} is not a program: it has no entry point")
        for segment in elf.iter_segments():
            if segment["p_filesz"] and segment["p_offset"] + segment["p_filesz"] > len(content):
                raise BadInput(f"{path} is cut short")


def parse_bpf(path: Path, content: bytes) -> BpfObject:
    """The file must be a BPF object, with a program in it."""
    _check_whole(path, content)
    with _parsed(path, content) as elf:
        if elf["e_machine"] != "EM_BPF":
            raise BadInput(
                f"{path} is not a BPF object: it is built for {elf.get_machine_arch()}; "
                "compile it with clang -target bpf -c"
            )
        if elf["e_type"] != "ET_REL":
            raise BadInput(f"{path} is not a BPF object; compile it with clang -target bpf -c")
        if not elf.little_endian:
            raise BadInput(
                f"{path} has the wrong byte order: it is big-endian; "
                "compile it with clang -target bpfel"
            )
        if not elf.get_section_by_name(".BTF"):
            _check_needs_no_types(path, elf)
        programs, varies = _programs(elf), not _VARYING_HELPERS.isdisjoint(_helpers(elf))
        callees = _references(path, content).callees
        offsets = {each.name: each["st_value"] for each in _symbols(elf, "STT_OBJECT")}
    if not programs:
        raise BadInput(f'{path} holds no program: no function is in a section like SEC("socket")')
    return BpfObject(path, content, dict(programs), varies, callees, offsets)


def _check_needs_no_types(path: Path, elf: ELFFile) -> None:
    if elf.get_section_by_name(".maps"):
        raise BadInput(f"{path} defines maps but has no BTF; compile it with -g")
    if elf.get_section_by_name(".BTF.ext"):
        raise BadInput(f"{path} has .BTF.ext but no BTF, so no CO-RE access could be relocated")


@functools.lru_cache(maxsize=8)
def _references(path: Path, content: bytes) -> References:
    return References(path, for_libbpf(path, content))


def _helpers(elf: ELFFile) -> Iterator[int]:
    """The number of each helper that the code calls."""
    for section in elf.iter_sections():
        if section["sh_type"] == "SHT_PROGBITS" and section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            for code, registers, _, number in struct.iter_unpack("<BBhi", section.data()):
                if code == _CALL and not registers:
                    yield number


def _symbols(elf: ELFFile, kind: str) -> list[Symbol]:
    table = elf.get_section_by_name(".symtab")
    symbols = table.iter_symbols() if isinstance(table, SymbolTableSection) else ()
    return [s for s in symbols if s["st_info"]["type"] == kind and isinstance(s["st_shndx"], int)]


def _programs(elf: ELFFile) -> list[tuple[str, str]]:
    """The name and section of each function outside .text, which holds only subprograms."""
    functions = [(s.name, elf.get_section(s["st_shndx"])) for s in _symbols(elf, "STT_FUNC")]
    return [
        (name, section.name)
        for name, section in functions
        if section.name != ".text" and section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
    ]
