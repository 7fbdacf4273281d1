"""A dynamically linked program of a Debian package, with just the files that it loads."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from wrongpath.formats.cpio import Member
from wrongpath.formats.linking import read_linking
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
            wanted += _needed(file, isa)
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


def _needed(file: Path, isa: str) -> list[str]:
    if (linking := read_linking(file, isa)) is None:
        return []
    folder = f"/usr/lib/{build.target(isa).triplet}"
    return [*filter(None, [linking.interpreter]), *(f"{folder}/{name}" for name in linking.needed)]
