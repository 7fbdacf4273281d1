"""Finding a program's libraries by the rules of glibc's loader, from the files alone."""

import functools
import posixpath
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wrongpath.formats.linking import Linking, read_linking
from wrongpath.jobs.filesystem.sysroot import HOST, Sysroot, normal
from wrongpath.jobs.filesystem.tree import WORKING_FOLDER, Tree
from wrongpath.toolchain import build

ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}")

_OPENED_BY_GLIBC = "libgcc_s.so.1"
"""When a thread is cancelled or calls pthread_exit."""
_OF_A_SYSTEM = re.compile(r"(/usr(/local)?)?/lib\w*/")


class _Loaded(NamedTuple):
    path: str
    linking: Linking
    inherited: tuple[str, ...] = ()
    """The `rpath` of each file that has led to it."""


class Libraries:
    """Adds to a tree what its programs and libraries name."""

    def __init__(
        self, isa: str, tree: Tree, sysroot: Sysroot | None, environment: Mapping[str, str]
    ) -> None:
        triplet = build.target(isa).triplet
        self._tree, self._environment = tree, environment
        self._read = functools.cache(functools.partial(read_linking, isa=isa))
        # Debian's cross compiler has a C library of its own.
        self._roots = [sysroot] if sysroot else [HOST, Sysroot(Path("/usr", triplet))]
        self._usual = [
            f"{top}/lib{end}" for end in (f"/{triplet}", "64", "") for top in ("", "/usr")
        ]
        self._loader_folders: set[str] = set()
        self._seen: set[Path | None] = set()
        self._names: set[str] = set()
        self.found: dict[str, str] = {}
        """The guest's path of each library and loader, by the name under which it is asked for."""

    def add_program(self, path: str, linking: Linking) -> dict[str, str]:
        """Returns each name that is not found, with the path of what needs it."""
        preloaded = re.findall(r"[^: ]+", self._environment.get("LD_PRELOAD", ""))
        needed = (*preloaded, *linking.needed)
        program = _Loaded(
            path, Linking(linking.interpreter, needed, linking.rpath, linking.runpath)
        )
        missing = self._add(program)
        self._add(_Loaded(path, Linking(None, (_OPENED_BY_GLIBC,), (), ())))
        return missing

    def add_the_rest(self) -> dict[str, str]:
        """The same for the tree's other files, which the program may start or open."""
        files = {path: file for path, file in self._tree.files().items() if file not in self._seen}
        others = [_Loaded(path, each) for path, file in files.items() if (each := self._read(file))]
        if not self._loader_folders and not any(each.linking.interpreter for each in others):
            return {}
        missing = {name: by for each in others for name, by in self._add(each).items()}
        # The guest has no cache of ldconfig's, but a loader always looks into its own folder.
        for folder in sorted(self._loader_folders):
            for name, path in self.found.items():
                if "/" not in name and self._tree.is_free(f"{folder}/{name}"):
                    self._tree.add_link(f"{folder}/{name}", path)
        return {name: by for name, by in missing.items() if name not in self._names}

    def _add(self, first: _Loaded) -> dict[str, str]:
        missing, left = {}, deque([first])
        self._seen.add(self._tree.source(first.path))
        if (loader := first.linking.interpreter) and not self._add_loader(loader):
            return {loader: first.path}
        while left:
            user = left.popleft()
            rpath = (*_expanded(user.linking.rpath, user.path), *user.inherited)
            for name in user.linking.needed:
                if name in self._names and not rpath and not user.linking.runpath:
                    continue
                if (library := self._find(name, user, rpath)) is None:
                    missing[name] = user.path
                    continue
                self.found.setdefault(name, library.path)
                self._names.add(name)
                if (file := self._tree.source(library.path)) not in self._seen:
                    self._seen.add(file)
                    left.append(_Loaded(library.path, library.linking, rpath))
        return {name: by for name, by in missing.items() if name not in self._names}

    def _add_loader(self, path: str) -> bool:
        for root in (*self._roots, *self._elsewhere(path)):
            if self._read(root.locate(path)):
                self._tree.mirror(root, path, is_program=True)
                folder, name = posixpath.split(root.real(path))
                self._loader_folders.add(folder)
                self._names |= {name, posixpath.basename(path)}
                self.found[path] = path
                return True
        return False

    def _find(self, name: str, user: _Loaded, rpath: Sequence[str]) -> _Loaded | None:
        for path, roots in self._places(name, user, rpath):
            if (file := self._tree.source(path)) and (linking := self._read(file)):
                return _Loaded(normal(path), linking)
            for root in roots:
                if linking := self._read(root.locate(path)):
                    self._tree.mirror(root, path)
                    return _Loaded(normal(path), linking)
        return None

    def _places(
        self, name: str, user: _Loaded, rpath: Sequence[str]
    ) -> Iterator[tuple[str, Sequence[Sysroot]]]:
        """In the loader's order, each with the systems that may have it if the tree does not."""
        given = self._environment.get("LD_LIBRARY_PATH")
        folders = [*(() if user.linking.runpath else rpath), *(given.split(":") if given else ())]
        folders += _expanded(user.linking.runpath, user.path)
        named = [posixpath.join(folder, name) for folder in folders]
        for path in _expanded([name], user.path) if "/" in name else named:
            if path.startswith("/"):
                yield path, (*self._roots, *self._elsewhere(path))
            else:
                yield f"{WORKING_FOLDER}/{path}", ()
        for root in () if "/" in name else self._roots:
            for folder in (*root.configured_folders, *self._usual):
                yield f"{folder}/{name}", (root,)

    def _elsewhere(self, path: str) -> tuple[Sysroot, ...]:
        """A cross-built program may name a folder of its own build, which no sysroot has."""
        return () if HOST in self._roots or _OF_A_SYSTEM.match(normal(path)) else (HOST,)


def _expanded(paths: Sequence[str], user: str) -> list[str]:
    return [ORIGIN.sub(lambda _: posixpath.dirname(user), path) for path in paths]
