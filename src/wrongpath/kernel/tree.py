"""A source and object tree that outlives a build, so that the next one is incremental.

`linux/` is the base with the overlay on it, and `linux/build/` holds the objects. `pristine/` keeps
the base's version of every file that was ever changed, and `added/` an empty file for each that was
ever added. Each is written before the change that it records, so an update can always be redone.
"""

import shutil
import tempfile
from pathlib import Path

from wrongpath.kernel import hunks
from wrongpath.kernel.base import Base
from wrongpath.kernel.overlay import Overlay
from wrongpath.kernel.patches import touched
from wrongpath.support import progress, tools
from wrongpath.support.errors import BadInput, RunFailed


def write_if_changed(path: Path, content: bytes) -> bool:
    """Replace a file atomically, and leave its time alone if it has that content already."""
    if path.is_file() and path.read_bytes() == content:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
    return True


class WorkTree:
    """The caller holds a lock on `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.source = root / "linux"
        # Directly under the source, where kbuild uses relative paths: the image holds none of ours.
        self.objects = self.source / "build"
        self._pristine = root / "pristine"
        self._added = root / "added"

    def unpack(self, base: Base) -> None:
        """Unpack the base, unless that has been done."""
        if self.source.is_dir():
            return
        shutil.rmtree(self.root, ignore_errors=True)
        partial = self.root / "linux.partial"
        partial.mkdir(parents=True)
        try:
            with progress.step(f"Unpacking {base.path}"):
                base.unpack(partial)
        except BaseException:
            shutil.rmtree(self.root, ignore_errors=True)
            raise
        partial.rename(self.source)

    def apply(self, overlay: Overlay) -> None:
        """Make the source the base plus `overlay`, touching only the files that differ."""
        wanted = self._originals(overlay.patches)
        for name, patch in overlay.patches.items():
            wanted |= hunks.apply(name, patch, wanted)
        wanted |= overlay.files
        wanted |= self._with_users(overlay.users_patches, wanted)
        for name in wanted:
            self._remember(name)
        for name in _names(self._added) - wanted.keys():
            (self.source / name).unlink(missing_ok=True)
        for name in _names(self._pristine) - wanted.keys():
            wanted[name] = (self._pristine / name).read_bytes()
        for name, content in wanted.items():
            write_if_changed(self.source / name, content)

    def drop_unfinished_objects(self) -> None:
        """Remove what a killed compiler may have left. kbuild writes `.X.cmd` once X is whole."""
        for record in self.objects.rglob(".*.cmd"):
            target = record.with_name(record.name[1 : -len(".cmd")])
            if target.is_file() and target.stat().st_mtime_ns > record.stat().st_mtime_ns:
                target.unlink()

    def _remember(self, name: str) -> None:
        if (self._pristine / name).exists() or (self._added / name).exists():
            return
        if (self.source / name).exists():
            write_if_changed(self._pristine / name, (self.source / name).read_bytes())
        else:
            write_if_changed(self._added / name, b"")

    def _originals(self, patches: dict[str, bytes]) -> dict[str, bytes]:
        """The base's version of each file that they touch, if it has one."""
        names = _touched(patches)
        for name in names:
            self._remember(name)
        paths = {name: self._pristine / name for name in names}
        return {name: path.read_bytes() for name, path in paths.items() if path.exists()}

    def _with_users(self, patches: dict[str, bytes], earlier: dict[str, bytes]) -> dict[str, bytes]:
        """The files that they touch. `earlier` has those that are no longer as in the base."""
        names, files = _touched(patches), self._originals(patches) | earlier
        with tempfile.TemporaryDirectory(dir=self.root) as folder:
            stage = Path(folder)
            for name in names & files.keys():
                write_if_changed(stage / name, files[name])
            for name, patch in patches.items():
                (stage / "next.patch").write_bytes(patch)
                try:
                    tools.run(
                        ["patch", "-p1", "--fuzz=0", "--forward", "--batch", "-i", "next.patch"],
                        cwd=stage,
                    )
                except RunFailed as error:
                    raise BadInput(
                        f"{name} does not apply to this Linux: {error}\n"
                        f"Make it again from the files in {self.source}, which `wrongpath kernel` "
                        "leaves with the lab's own patches."
                    ) from error
            return {name: (stage / name).read_bytes() for name in names if (stage / name).exists()}


def _touched(patches: dict[str, bytes]) -> set[str]:
    return {name for patch in patches.values() for name in touched(patch)}


def _names(folder: Path) -> set[str]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".partial")
    return {path.relative_to(folder).as_posix() for path in files}
