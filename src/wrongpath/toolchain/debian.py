"""Files from Debian's packages for the guest, downloaded and unpacked without root."""

import functools
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wrongpath.support import cache, progress, tools
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.toolchain import origins, pins
from wrongpath.toolchain.origins import Origin

_CONTENTS = "contents.json"
"""Beside the unpacked files: the version and the files of each package."""
_DOWNLOAD = ("download",)


class _Archive(NamedTuple):
    package: str
    version: str
    architecture: str
    path: Path


def file(architecture: str, package: str, path: str) -> Path:
    """One file of a package."""
    root = unpacked(architecture, package)
    # Later releases keep under /usr what earlier ones keep at the top.
    for candidate in (root / path.lstrip("/"), root / "usr" / path.lstrip("/")):
        if candidate.is_file():
            origins.note(candidate, origin(root))
            return candidate
    raise RunFailed(f"Debian's {package} for {architecture} has no file {path}")


def unpacked(architecture: str, *packages: str) -> Path:
    """A folder that holds these packages' files, without those of their dependencies."""
    return _fetched(architecture, _DOWNLOAD, packages)


def installed(architecture: str, *packages: str) -> Path:
    """The same with all that they depend on. None of their scripts runs."""
    action = ["install", "--download-only", "--no-install-recommends", "--yes"]
    return _fetched(architecture, action, packages)


def in_version(architecture: str, package: str, version: str) -> Path:
    """A folder with the files of a pinned package."""
    return _entry(architecture, _DOWNLOAD, [package], {package: version})


def origin(root: Path, only: Path | None = None) -> Origin:
    """The packages that were unpacked into this folder, or just the one that has a file of it."""
    name = only and f"./{os.path.relpath(only.resolve(), root.resolve())}"
    contents = _contents(root.parent / _CONTENTS)
    return Origin(
        packages={k: v["version"] for k, v in contents.items() if not name or name in v["files"]}
    )


def _contents(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise RunFailed(f"{path.parent} is damaged; delete it") from error


def _fetched(architecture: str, action: Sequence[str], packages: Sequence[str]) -> Path:
    named = pins.current()
    pinned = named.packages(architecture) if named else {}
    if action == _DOWNLOAD:
        pinned = {name: pinned[name] for name in packages if name in pinned}
    # What the cache has may be just what apt no longer offers.
    usual = cache.entry_path("debian", _key(architecture, action, packages, {})) / "root"
    if pinned and usual.is_dir():
        there = origin(usual).packages
        if all(pinned.get(name, version) == version for name, version in there.items()):
            return usual
    return _entry(architecture, action, packages, pinned)


def _key(
    architecture: str, action: Sequence[str], packages: Sequence[str], pinned: Mapping[str, str]
) -> str:
    versions = json.dumps(dict(pinned), sort_keys=True)
    return cache.digest(_host_release(), architecture, action[0], *packages, versions)


def _entry(
    architecture: str, action: Sequence[str], packages: Sequence[str], pinned: Mapping[str, str]
) -> Path:
    def fetch(folder: Path) -> None:
        with progress.step(f"Downloading {', '.join(packages)} for {architecture}"):
            apt, contents = _Apt(folder / "apt", architecture), {}
            for each in _archives(apt, action, packages, pinned):
                names = tools.run([_dpkg_deb(), "--vextract", each.path, folder / "root"])
                contents[each.package] = {"version": each.version, "files": names.splitlines()}
            (folder / _CONTENTS).write_text(json.dumps(contents))
            shutil.rmtree(apt.state)

    return cache.cached("debian", _key(architecture, action, packages, pinned), fetch) / "root"


class _Apt:
    """It asks for Debian's lists only if it comes to download something."""

    def __init__(self, state: Path, architecture: str) -> None:
        self.state, self.architecture = state, architecture
        state.mkdir()

    @functools.cached_property
    def _command(self) -> list[str]:
        command = _private_apt(self.state, self.architecture)
        tools.run([*command, "update"])
        return command

    def get(self, *words: str) -> list[_Archive]:
        before = set(self.state.rglob("*.deb"))
        tools.run([*self._command, *words], cwd=self.state)
        return list(map(_archive, sorted(set(self.state.rglob("*.deb")) - before)))


def _archives(
    apt: _Apt, action: Sequence[str], packages: Sequence[str], pinned: Mapping[str, str]
) -> list[_Archive]:
    """Today's, but for those that are pinned. Dependencies are always today's by name."""
    free = [name for name in packages if action != _DOWNLOAD or name not in pinned]
    found = {each.package: each for each in apt.get(*action, *free)} if free else {}
    for name in sorted(pinned.keys() & {*found, *packages}):
        if name not in found or found[name].version != pinned[name]:
            found[name] = _pinned_archive(apt, name, pinned[name])
    return [found[name] for name in sorted(found)]


def _pinned_archive(apt: _Apt, package: str, version: str) -> _Archive:
    named = pins.current()
    assert named
    for each in map(_archive, sorted(named.archives.glob(f"{package}_*.deb"))):
        if each[:2] == (package, version) and each.architecture in (apt.architecture, "all"):
            return each
    try:
        (archive,) = apt.get(*_DOWNLOAD, f"{package}={version}")
    except RunFailed as error:
        raise BadInput(
            f"{pins.VARIABLE} names {package} {version} for {apt.architecture}, which apt cannot "
            f"get. Take its .deb from Debian's snapshot archive, and put it in {named.archives}\n"
            f"{tools.tail(str(error), 2)}"
        ) from error
    return archive


def _archive(path: Path) -> _Archive:
    fields = "--showformat=${Package} ${Version} ${Architecture}"
    package, version, architecture = tools.run([_dpkg_deb(), fields, "--show", path]).split()[-3:]
    return _Archive(package, version, architecture, path)


def _dpkg_deb() -> Path:
    return tools.require("dpkg-deb", "dpkg")


def _private_apt(state: Path, architecture: str) -> list[str]:
    """apt-get with the system's sources and keys, but with lists of its own."""
    (state / "lists" / "partial").mkdir(parents=True)
    (state / "cache" / "archives" / "partial").mkdir(parents=True)
    (state / "status").touch()
    # The system's hooks would tidy up and refresh the system's own caches.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (state / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    options = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::State::extended_states": state / "extended_states",
        "Dir::Log": state,
        "Dir::Cache": state / "cache",
        "Acquire::Languages": "none",
        "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
        "Acquire::Retries": 3,
        "Debug::NoLocking": "true",
    }
    apt = [str(tools.require("apt-get", "apt")), "-q", "-c", str(state / "apt.conf")]
    return apt + [f"-o{key}={value}" for key, value in options.items()]


@functools.cache
def _host_release() -> str:
    version = Path("/etc/debian_version")
    return version.read_text().split(".")[0] if version.exists() else ""
