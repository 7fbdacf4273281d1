"""A guest's files, by their paths there. None is read until the tree is packed."""

import os
import posixpath
import stat
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from wrongpath.formats.cpio import Member
from wrongpath.jobs.filesystem.sysroot import HOST, Sysroot, normal, resolve
from wrongpath.support.errors import BadInput
from wrongpath.support.files import is_file, is_folder

MAX_BYTES = 2 << 30
MAX_ENTRIES = 200_000
WORKING_FOLDER = "/root"

_MAX_PATH_BYTES = 4095
_NAMED_FILES = 3
_PAGE_BYTES = 4096
_INODE_BYTES = 1024
"""What Linux keeps in RAM of a file, a link or a folder, besides its content."""
_RESERVED = ("/dev", "/init", "/job", "/out", "/proc", "/sys")
_FOLDER = Member(b"", 0o755, stat.S_IFDIR)


class _Copy(NamedTuple):
    source: Path
    size: int
    mode: int
    modified: int


class Tree:
    def __init__(self) -> None:
        self._entries: dict[str, _Copy | Member] = {"/": _FOLDER}
        self._bytes = 0
        self.links_out: list[str] = []
        """The paths of the links that became copies, since they lead out of their folder."""
        self.special: list[str] = []
        """Those of the pipes, sockets and devices in folders, which were left out."""

    def __contains__(self, path: str) -> bool:
        return path in self._entries

    @property
    def ram_bytes(self) -> int:
        sizes = (each.size for each in self._entries.values() if isinstance(each, _Copy))
        return sum(map(in_pages, sizes)) + len(self._entries) * _INODE_BYTES

    def files(self) -> dict[str, Path]:
        """The host's file behind each of the guest's."""
        return {k: v.source for k, v in self._entries.items() if isinstance(v, _Copy)}

    def source(self, path: str) -> Path | None:
        """The same for one path, which may lead through links."""
        found = self._entries.get(resolve(path, self._link_target))
        return found.source if isinstance(found, _Copy) else None

    def members(self) -> dict[str, Member]:
        return {path[1:]: _member(each) for path, each in self._entries.items() if path != "/"}

    def is_free(self, path: str) -> bool:
        parents = map(str, PurePosixPath(path).parents)
        return path not in self and all(self._entries.get(p, _FOLDER) is _FOLDER for p in parents)

    def add_file(self, path: str, source: Path, *, is_program: bool = False) -> None:
        facts = readable(source)
        # Python takes a compiled module only if its source has the time that it had then.
        is_compiled = path.endswith(".py") and f"{posixpath.dirname(path)}/__pycache__" in self
        mode = 0o755 if is_program or facts.st_mode & stat.S_IXUSR else 0o644
        modified = int(facts.st_mtime) % (1 << 32) if is_compiled else 0
        self._add(path, _Copy(source, facts.st_size, mode, modified))
        self.count(facts.st_size, str(source))

    def add_link(self, path: str, target: str) -> None:
        self._add(path, Member(os.fsencode(target), 0o777, stat.S_IFLNK))

    def count(self, size: int, what: str) -> None:
        """Towards the limit."""
        self._bytes += size
        if self._bytes > MAX_BYTES:
            raise BadInput(
                f"with {what}, the program and its inputs pass the limit of {MAX_BYTES >> 30} GiB"
            )

    def mirror(self, root: Sysroot, path: str, *, is_program: bool = False) -> None:
        """Add a system's file at its real path, and lead `path` to it. What is there stays."""
        real = root.real(path)
        if self.is_free(real):
            self.add_file(real, root.locate(real), is_program=is_program)
        passed = [normal(path[:end]) for end in range(len(path)) if path.startswith("/../", end)]
        for folder in filter(self.is_free, passed):
            self._add(folder, _FOLDER)
        if self.is_free(normal(path)):
            self.add_link(normal(path), real)

    def add_folder(
        self, path: str, root: Sysroot, source: str, *, follow: bool, without: Collection[Path] = ()
    ) -> None:
        """A link within it stays a link. One to a file elsewhere becomes a copy of that file.

        With `follow`, so does one to a folder elsewhere, unless that holds the link itself.
        """
        tops = {root.real(source): path}
        left = [(path, root.real(source))]
        while left:
            path, folder = left.pop()
            self._add(path, _FOLDER)
            for entry in _listed(root.locate(folder)):
                to, real = normal(f"{path}/{entry.name}"), normal(f"{folder}/{entry.name}")
                if (root.locate(real) if entry.is_symlink() else Path(entry.path)) in without:
                    continue
                if entry.is_symlink():
                    if real := self._through_link(to, root, real, tops, follow):
                        left.append((to, real))
                elif entry.is_dir():
                    self._add(to, _FOLDER)
                    left.append((to, real))
                elif entry.is_file():
                    self.add_file(to, Path(entry.path))
                else:
                    self.special.append(to)

    def _through_link(
        self, path: str, root: Sysroot, link: str, tops: dict[str, str], follow: bool
    ) -> str:
        """Returns the folder that is yet to be copied, if there is one."""
        target, file = PurePosixPath(root.real(link)), root.locate(link)
        if top := next(filter(target.is_relative_to, tops), None):
            there = posixpath.join(tops[top], target.relative_to(top))
            self.add_link(path, posixpath.relpath(there, posixpath.dirname(path)))
        elif is_file(file):
            self.add_file(path, file)
            self.links_out.append(path)
        elif follow and is_folder(file) and not PurePosixPath(link).is_relative_to(target):
            tops[str(target)] = path
            self.links_out.append(path)
            return str(target)
        else:
            self.add_link(path, str(target))
        return ""

    def _add(self, path: str, entry: _Copy | Member) -> None:
        if f"/{path.split('/')[1]}" in _RESERVED:
            raise BadInput(
                f"{path} cannot be in the guest, which has its own {', '.join(_RESERVED)}"
            )
        if len(os.fsencode(path)) > _MAX_PATH_BYTES:
            raise BadInput(f"{path:.60}... is too long for a path in the guest")
        if self._entries.get(path) == entry:
            return
        if not self.is_free(path):
            raise BadInput(f"two files would both be {path} in the guest")
        self._entries |= dict.fromkeys(map(str, PurePosixPath(path).parents), _FOLDER)
        self._entries[path] = entry
        if len(self._entries) > MAX_ENTRIES:
            raise BadInput(f"with {path}, the guest would get over {MAX_ENTRIES:,} files")

    def _link_target(self, path: str) -> str | None:
        found = self._entries.get(path)
        is_link = isinstance(found, Member) and found.kind == stat.S_IFLNK
        return os.fsdecode(found.content) if isinstance(found, Member) and is_link else None


def as_seen(path: str) -> str:
    """As the program names it. In a message, /root would pass for a home folder of the host's."""
    return path.removeprefix(f"{WORKING_FOLDER}/")


def listed(paths: Sequence[str], count: int) -> str:
    """The first few of `count` paths, in words."""
    shown = [
        each if each.isprintable() else ascii(each) for each in map(as_seen, paths[:_NAMED_FILES])
    ]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def in_pages(size: int) -> int:
    return size + -size % _PAGE_BYTES


def add_working_file(tree: Tree, name: str, source: Path, without: Collection[Path]) -> None:
    """A file or folder of the user's. A folder whose name is `.` is the working folder itself."""
    relative = PurePosixPath(name)
    is_named = relative.parts or (name and is_folder(source))
    if relative.is_absolute() or not is_named or ".." in relative.parts or "\0" in name:
        raise BadInput(f"{name!r} cannot name a file in the guest's working folder")
    path = normal(f"{WORKING_FOLDER}/{relative}")
    if relative.parts and not tree.is_free(path):
        raise BadInput(f"two files would both be named {name!r} in the guest")
    if is_folder(source):
        tree.add_folder(path, HOST, str(source.absolute()), follow=True, without=without)
    else:
        tree.add_file(path, source)


def readable(file: Path) -> os.stat_result:
    facts = _facts(file)
    if not stat.S_ISREG(facts.st_mode):
        raise BadInput(f"{file} is neither a regular file nor a folder")
    if not os.access(file, os.R_OK):
        raise BadInput(f"cannot read {file}: Permission denied")
    return facts


def _facts(path: Path) -> os.stat_result:
    try:
        return path.stat()
    except FileNotFoundError:
        raise BadInput(f"file {path} does not exist") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _listed(folder: Path) -> list[os.DirEntry[str]]:
    """Its folders first."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda e: (not e.is_dir(follow_symlinks=False), e.name))
    except OSError as error:
        raise BadInput(f"cannot read {folder}: {error.strerror}") from error


def _member(entry: _Copy | Member) -> Member:
    if isinstance(entry, Member):
        return entry
    return Member(entry.source.read_bytes(), entry.mode, modified=entry.modified)
