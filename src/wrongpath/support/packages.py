"""The host's Debian packages: which of them are missing, and installing those.

Only a command that was started by one of scripts/ installs anything. They set WRONGPATH_INSTALL.
`python -m wrongpath.support.packages GROUP...` installs groups ahead of their use.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from wrongpath.support import files, progress, tools
from wrongpath.support.errors import RunFailed, WrongpathError, unknown

PACKAGES_FILE = Path(__file__).parents[1] / "debian-packages.txt"
ALWAYS, LINUX = "run", "linux"

# It waits for an installation that someone else has started.
_APT = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-oDPkg::Lock::Timeout=600")


@dataclass(frozen=True)
class Package:
    """A line of debian-packages.txt."""

    group: str
    name: str
    proofs: Sequence[str]

    def locate(self) -> str | None:
        """The program or file which shows that it is installed."""
        paths = (proof if "/" in proof else shutil.which(proof) for proof in self.proofs)
        return next((path for path in paths if path and Path(path).exists()), None)


def listed() -> list[Package]:
    lines = (line.split() for line in PACKAGES_FILE.read_text().splitlines() if line[0] != "#")
    return [Package(group, name, proofs) for group, name, *proofs in lines]


def for_guest(isa: str, kernel_source: str | Path | None, engine: str = "builtin") -> list[str]:
    """The groups that it takes to build a guest and to run it."""
    return [isa] + [LINUX] * (kernel_source is None) + [f"qemu-{isa}"] * (engine == "qemu")


@functools.cache
def installed_versions(*names: str) -> dict[str, str]:
    """Of those that dpkg knows."""
    found = {}
    for name in names:
        with contextlib.suppress(RunFailed, IndexError):
            shown = tools.run(["dpkg-query", "--show", "--showformat=${Version}\n", name])
            found[name] = shown.split()[0]
    return found


def provide(*groups: str) -> None:
    """Install what is missing of these groups, and of what every build needs, in one go.

    Without WRONGPATH_INSTALL this does nothing: the host may not be Debian, and may keep its files
    elsewhere. A tool that it really lacks is named by whatever comes to need it.
    """
    if os.environ.get("WRONGPATH_INSTALL") == "1":
        _provide_once(frozenset({ALWAYS, *groups}))


@functools.cache
def _provide_once(wanted: frozenset[str]) -> None:
    if not _missing(wanted):
        return
    # scripts/setup.sh takes the same lock. Whoever held it may have installed these.
    with files.locked(PACKAGES_FILE.parent):
        if names := _missing(wanted):
            _install(names)
        if names := _missing(wanted):
            raise RunFailed(f"apt-get has run, and these are still not found: {' '.join(names)}")


def _missing(groups: Collection[str]) -> list[str]:
    return [each.name for each in listed() if each.group in groups and not each.locate()]


def _install(names: Sequence[str]) -> None:
    words = " ".join(names)
    if not shutil.which("apt-get"):
        raise RunFailed(f"packages are missing; install what Debian calls: {words}")
    as_root = () if os.geteuid() == 0 else ("sudo", "-n")
    if as_root and not (shutil.which("sudo") and _succeeds(*as_root, "true", is_quiet=True)):
        raise RunFailed(f"packages are missing; install them with: sudo apt-get install {words}")
    progress.note(f"setup: installing {words}")
    if not _succeeds(*as_root, *_APT, "update"):
        progress.note("setup: apt-get update failed; trying the old lists")
    if not _succeeds(*as_root, *_APT, "-y", "--no-install-recommends", "install", *names):
        raise RunFailed(f"apt-get could not install: {words}")


def _succeeds(*argv: str, is_quiet: bool = False) -> bool:
    """Not by tools.run, which kills its child on Ctrl-C: that would leave dpkg's work half done."""
    output = subprocess.DEVNULL if is_quiet else sys.__stderr__
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output) as process:
        return process.wait() == 0


if __name__ == "__main__":
    try:
        known = {package.group for package in listed()}
        for group in set(sys.argv[1:]) - known:
            raise unknown("group of packages", group, known)
        provide(*sys.argv[1:])
    except WrongpathError as error:
        sys.exit(f"error: {error}")
