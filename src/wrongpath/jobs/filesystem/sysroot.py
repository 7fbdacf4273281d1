"""A folder of the host's that stands for a system's root. No link leads out of it."""

import functools
import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from wrongpath.support.files import is_file

_MAX_LINKS = 40


def normal(path: str) -> str:
    """From the root, and without `.` and `..`."""
    return posixpath.normpath("/" + path.lstrip("/"))


def resolve(path: str, link_target: Callable[[str], str | None]) -> str:
    """The path with every link followed. One that loops is given back as it is."""
    done, left, links = "/", path.split("/")[::-1], 0
    while left:
        step = normal(f"{done}/{left.pop()}")
        if (target := link_target(step)) is None:
            done = step
        elif (links := links + 1) > _MAX_LINKS:
            return normal(path)
        else:
            done = "/" if target.startswith("/") else done
            left += target.split("/")[::-1]
    return done


@dataclass(frozen=True)
class Sysroot:
    """Its methods take and give paths as that system sees them, and `Path`s are the host's."""

    top: Path

    def real(self, path: str) -> str:
        return resolve(path, self._link_target)

    def locate(self, path: str) -> Path:
        return self.top / self.real(path).lstrip("/")

    def path_of(self, file: Path) -> str | None:
        """None for a file of the host's that lies outside."""
        top, whole = self.top.resolve(), file.absolute()
        for parent in reversed(whole.parents):
            if Path(os.path.realpath(parent)) == top:
                inner = whole.relative_to(parent)
                if ".." not in inner.parts:
                    return f"/{inner}"
        whole = Path(os.path.realpath(whole.parent), whole.name)
        return f"/{whole.relative_to(top)}" if whole.is_relative_to(top) else None

    @functools.cached_property
    def configured_folders(self) -> list[str]:
        """Those whose libraries `ldconfig` lists."""
        return list(self._configured("/etc/ld.so.conf", set()))

    def _configured(self, path: str, seen: set[str]) -> Iterator[str]:
        file = self.locate(path)
        if path in seen or not is_file(file) or not os.access(file, os.R_OK):
            return
        seen.add(path)
        for line in os.fsdecode(file.read_bytes()).splitlines():
            match line.partition("#")[0].split():
                case ["include", *patterns]:
                    for pattern in patterns:
                        inner = posixpath.join(posixpath.dirname(path), pattern).lstrip("/")
                        for found in sorted(self.top.glob(inner)):
                            yield from self._configured(f"/{found.relative_to(self.top)}", seen)
                case [folder] if folder.startswith("/"):
                    yield folder

    def _link_target(self, path: str) -> str | None:
        try:
            return str((self.top / path.lstrip("/")).readlink())
        except OSError:
            return None


HOST = Sysroot(Path("/"))
