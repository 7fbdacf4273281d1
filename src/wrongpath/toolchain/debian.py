"""Files from Debian's packages for the guest, downloaded and unpacked without root."""

import functools
import shutil
from collections.abc import Sequence
from pathlib import Path

from wrongpath.support import cache, progress, tools
from wrongpath.support.errors import RunFailed


def file(architecture: str, package: str, path: str) -> Path:
    """One file of a package."""
    root = unpacked(architecture, package)
    # Later releases keep under /usr what earlier ones keep at the top.
    for candidate in (root / path.lstrip("/"), root / "usr" / path.lstrip("/")):
        if candidate.is_file():
            return candidate
    raise RunFailed(f"Debian's {package} for {architecture} has no file {path}")


def unpacked(architecture: str, *packages: str) -> Path:
    """A folder that holds these packages' files, without those of their dependencies."""
    return _fetched(architecture, ["download"], packages)


def installed(architecture: str, package: str) -> Path:
    """The same with all that the package depends on. None of their scripts runs."""
    action = ["install", "--download-only", "--no-install-recommends", "--yes"]
    return _fetched(architecture, action, [package])


def _fetched(architecture: str, action: Sequence[str], packages: Sequence[str]) -> Path:
    def fetch(folder: Path) -> None:
        with progress.step(f"Downloading {', '.join(packages)} for {architecture}"):
            state = folder / "apt"
            apt = _private_apt(state, architecture)
            tools.run([*apt, "update"])
            tools.run([*apt, *action, *packages], cwd=state)
            for archive in sorted(state.rglob("*.deb")):
                tools.run([tools.require("dpkg-deb", "dpkg"), "-x", archive, folder / "root"])
            shutil.rmtree(state)

    key = cache.digest(_host_release(), architecture, action[0], *packages)
    return cache.cached("debian", key, fetch) / "root"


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
