"""What an ELF file asks of the dynamic loader. This only reads the file, and runs nothing."""

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from wrongpath.formats.elf import is_for
from wrongpath.support.files import is_file


@dataclass(frozen=True)
class Linking:
    interpreter: str | None
    needed: tuple[str, ...]
    rpath: tuple[str, ...]
    """Folders that are searched first, also for what its libraries need."""
    runpath: tuple[str, ...]
    """Folders that are searched after LD_LIBRARY_PATH. They void `rpath`."""


def read_linking(path: Path, isa: str) -> Linking | None:
    """None for what the loader would pass over: anything but a program or library for this ISA."""
    if not is_file(path):
        return None
    try:
        with path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                return None
            elf = ELFFile(file)
            is_loadable = is_for(elf, isa) and elf["e_type"] in ("ET_EXEC", "ET_DYN")
            return _linking(elf) if is_loadable else None
    except Exception:  # A damaged file trips pyelftools in more ways than ELFError.
        return None


def _linking(elf: ELFFile) -> Linking:
    interpreter = None
    found: dict[str, list[str]] = {"needed": [], "rpath": [], "runpath": []}
    for segment in elf.iter_segments():
        if isinstance(segment, InterpSegment):
            interpreter = segment.get_interp_name()
        if isinstance(segment, DynamicSegment):
            for tag in map(vars, segment.iter_tags()):
                for name in found.keys() & tag.keys():
                    found[name] += [tag[name]] if name == "needed" else tag[name].split(":")
    rpath = () if found["runpath"] else tuple(found["rpath"])
    return Linking(interpreter, tuple(found["needed"]), rpath, tuple(found["runpath"]))
