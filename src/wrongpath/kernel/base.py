"""The Linux source that the lab builds on. It is only ever read."""

import fnmatch
import os
import re
import shutil
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.support import cache, packages, progress, tools
from wrongpath.support.errors import BadInput, RunFailed

DEBIAN_TARBALL = Path("/usr/src/linux-source-6.12.tar.xz")
SERIES = "6.12"

# Over half of the source by size, and none of it is compiled. The Kconfig files stay.
_UNUSED = (
    "Documentation/*.rst",
    "Documentation/*.yaml",
    "arch/*/boot/dts/*.dts*",
    "drivers/accel/*.[ch]",
    "drivers/gpu/*/*.[ch]",
    "drivers/infiniband/*.[ch]",
    "drivers/media/*.[ch]",
    "drivers/net/*/*.[ch]",
    "drivers/scsi/*.[ch]",
    "drivers/staging/*.[ch]",
    "sound/*.[ch]",
    "tools/perf/*",
    "tools/testing/*",
    ".git",
)
_UNUSED_NAME = re.compile("|".join(fnmatch.translate(pattern) for pattern in _UNUSED))


@dataclass(frozen=True)
class Base:
    """A tarball or a tree, and the hash of its content."""

    path: Path
    digest: str

    def unpack(self, target: Path) -> None:
        """Fill the empty folder `target` with what a build needs."""
        if self.path.is_dir():
            for name in _used_files(self.path):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.path / name, target / name, follow_symlinks=False)
            return

        top = _top_folder(self.path)
        try:
            tools.run(
                [
                    *("tar", "--extract", "--file", self.path, "--directory", target),
                    *(
                        f"--strip-components={top.count('/') + 1}",
                        "--no-same-owner",
                        "--touch",
                        "--anchored",
                    ),
                    *(f"--exclude={top}/{pattern}" for pattern in _UNUSED),
                ],
                env={"XZ_OPT": "--threads=0"},
            )
        except RunFailed as error:
            raise BadInput(f"cannot unpack {self.path}: {error}") from error
        version(target, self.path)


def find_base(source: str | Path | None) -> Base:
    """The source that the user names, or Debian's."""
    if source is None:
        packages.provide(packages.LINUX)
        if not DEBIAN_TARBALL.is_file():
            raise RunFailed(
                f"{DEBIAN_TARBALL} is missing: apt-get install linux-source-{SERIES}, "
                f"or name a tarball or tree of Linux {SERIES}"
            )
        source = DEBIAN_TARBALL
    try:
        path = Path(source).resolve()
        if path.is_file():
            return Base(path, cache.digest(path))
        if not path.is_dir():
            raise BadInput(f"the kernel source {source} is neither a tarball nor a folder")
        version(path, path)
        if (path / ".config").exists() or (path / "include/config").exists():
            raise BadInput(f"{path} has been built in; name a clean tree (make mrproper)")
        parts = (part for name in _used_files(path) for part in (name, _content(path / name)))
        return Base(path, cache.digest(*parts))
    except OSError as error:
        raise BadInput(f"cannot read the kernel source {source}: {error}") from error


def extract_files(source: str | Path | None, names: Sequence[str]) -> Path:
    """A cached folder with these files of the source, side by side under their last names."""
    if source is not None and Path(source).is_dir():
        paths = [Path(source) / name for name in names]
        if missing := [name for name, path in zip(names, paths, strict=True) if not path.is_file()]:
            raise BadInput(f"the kernel source {source} has no file {missing[0]}")

        def copy(folder: Path) -> None:
            for path in paths:
                shutil.copy(path, folder)

        return cache.cached("linux-files", cache.digest(*names, *paths), copy)

    base = find_base(source)

    def extract(folder: Path) -> None:
        top = _top_folder(base.path)
        command = ["tar", "--extract", "--file", str(base.path), "--directory", str(folder)]
        command += ["--occurrence", "--no-same-owner", "--transform=s,.*/,,"]
        try:
            with progress.step(f"Taking {Path(names[0]).name} from {base.path.name}"):
                members = [f"{top}/{name}" for name in names]
                tools.run([*command, "--", *members], env={"XZ_OPT": "--threads=0"})
        except RunFailed as error:
            raise BadInput(f"cannot take files from {base.path}: {error}") from error

    return cache.cached("linux-files", cache.digest(base.digest, *names), extract)


def extract_folders(source: str | Path | None, names: Sequence[str]) -> Path:
    """A cached tree with just these folders and files of the source."""
    base = find_base(source)
    paths = [base.path / name for name in names] if base.path.is_dir() else []
    if missing := [path for path in paths if not path.exists()]:
        raise BadInput(f"the kernel source lacks {missing[0]}")

    def extract(folder: Path) -> None:
        if paths:
            tools.run(["cp", "--recursive", "--parents", *names, folder], cwd=base.path)
            return
        top = _top_folder(base.path)
        command = ["tar", "--extract", "--file", str(base.path), "--directory", str(folder)]
        command += ["--no-same-owner", f"--strip-components={top.count('/') + 1}"]
        with progress.step(f"Taking {names[0]} from {base.path.name}"):
            members = [f"{top}/{name}" for name in names]
            tools.run([*command, "--", *members], env={"XZ_OPT": "--threads=0"})

    return cache.cached("linux-folders", cache.digest(base.digest, *names, *paths), extract)


def version(tree: Path, origin: Path) -> str:
    """The tree's version, such as 6.12.122. Any other series is refused, naming `origin`."""
    makefile = tree / "Makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    match = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)\nSUBLEVEL = (\d+)$", text, re.M)
    if match is None:
        raise BadInput(f"{origin} is not the source of Linux")
    found = ".".join(match.groups())
    if not found.startswith(f"{SERIES}."):
        raise BadInput(f"{origin} is Linux {found}; the lab needs {SERIES}")
    return found


def _top_folder(tarball: Path) -> str:
    """The folder that the archive's members start with, spelled as they spell it."""
    try:
        with tarfile.open(tarball) as archive:
            first = archive.next()
    except (tarfile.TarError, EOFError, OSError) as error:
        raise BadInput(f"{tarball} is not a tar archive (plain, gzip, bzip2 or xz)") from error
    if first is None:
        raise BadInput(f"{tarball} is empty")
    parts = first.name.split("/")
    return "/".join(parts[:2] if parts[0] == "." else parts[:1])


def _used_files(tree: Path, prefix: str = "") -> Iterator[str]:
    """The names of the files and symbolic links under `tree`, in a fixed order."""
    for entry in sorted(os.scandir(tree / prefix), key=lambda entry: entry.name):
        name = prefix + entry.name
        if _UNUSED_NAME.match(name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _used_files(tree, f"{name}/")
        else:
            yield name


def _content(path: Path) -> str | Path:
    return str(path.readlink()) if path.is_symlink() else path
