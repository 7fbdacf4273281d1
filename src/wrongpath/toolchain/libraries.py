"""A dynamically linked program of a Debian package, with just the files that it loads."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from wrongpath.formats.cpio import Member
from wrongpath.support.errors import BadInput
from wrongpath.toolchain import build, debian, origins

_MAX_LINKS = 16


def with_libraries(isa: str, package: str, paths: Sequence[str]) -> dict[str, Member]:
    """A job's members: these programs and modules, their libraries and their interpreter."""
    target = build.target(isa)
    root = debian.installed(target.debian_architecture, package)
    members: dict[str, Member] = {}
    # glibc opens this one when a thread ends.
    wanted = [*paths, f"/usr/lib/{target.triplet}/libgcc_s.so.1"]
    while wanted:
        name = os.path.normpath("/" + wanted.pop()).lstrip("/")
        if name not in members:
            if (file := _find(root, name)) is None:
                raise BadInput(f"Debian's {package} and what it depends on have no file /{name}")
            members[name] = Member(file.read_bytes(), 0o755)
            origins.note(members[name].content, debian.origin(root, file))
            wanted += _needed(file, f"/usr/lib/{target.triplet}")
    return members


def _find(root: Path, name: str) -> Path | None:
    """Links stay within the root. What is under /usr in one release is at the top in another."""
    path = PurePosixPath(name)
    for _ in range(_MAX_LINKS):
        places = [root / path, root / "usr" / path, root / str(path).removeprefix("usr/")]
        found = next((place for place in places if os.path.lexists(place)), None)
        if found is None or not found.is_symlink():
            return found if found and found.is_file() else None
        link = Path("/", found.parent.relative_to(root), found.readlink())
        path = PurePosixPath(os.path.normpath(link).lstrip("/"))
    return None


def _needed(file: Path, library_folder: str) -> list[str]:
    needed = []
    with file.open("rb") as stream:
        if stream.read(4) != b"\x7fELF":
            return []
        for segment in ELFFile(stream).iter_segments():
            if isinstance(segment, InterpSegment):
                needed.append(segment.get_interp_name())
            if isinstance(segment, DynamicSegment):
                names = (vars(tag)["needed"] for tag in segment.iter_tags("DT_NEEDED"))
                needed += [f"{library_folder}/{name}" for name in names]
    return needed
