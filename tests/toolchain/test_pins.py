"""Versions of packages and pins, on a toy archive that moves on as Debian's does."""

import gzip
import hashlib
import io
import json
import shutil
import subprocess
import tarfile

import pytest

from wrongpath.kernel.base import find_base
from wrongpath.support import cache
from wrongpath.support.errors import BadInput
from wrongpath.toolchain import debian, origins, pins
from wrongpath.toolchain.origins import Origin


class Archive:
    def __init__(self, folder):
        self.folder, self.stanzas = folder, {}

    def add(self, name, version, files=None, more="Architecture: arm64\n"):
        root, deb = self.folder / f"{name}-{version}", self.folder / f"{name}_{version}_any.deb"
        control = f"Package: {name}\nVersion: {version}\nMaintainer: m\nDescription: d\n{more}"
        files = files or {name: f"{name} {version}".encode()}
        for path, content in {"DEBIAN/control": control.encode(), **files}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)
        subprocess.run(["dpkg-deb", "--build", root, deb], check=True, capture_output=True)
        content = deb.read_bytes()
        self.stanzas[name, version] = (
            f"{control}Filename: {deb.name}\nSize: {len(content)}\n"
            f"SHA256: {hashlib.sha256(content).hexdigest()}\n"
        )
        self.drop()
        return deb

    def drop(self, *key):
        self.stanzas.pop(key, None)
        (self.folder / "Packages").write_text("\n".join(self.stanzas.values()))


@pytest.fixture
def archive(tmp_path, monkeypatch, empty_cache):
    folder = tmp_path / "archive"
    folder.mkdir()
    (folder / "sources.list").write_text(f"deb [trusted=yes] copy:{folder} ./\n")
    (folder / "apt.conf").write_text(
        f'Dir::Etc "{folder}";\nAPT::Sandbox::User "root";\n'  # None of the host's sources.
    )
    monkeypatch.setenv("APT_CONFIG", str(folder / "apt.conf"))
    return Archive(folder)


@pytest.fixture
def pin(tmp_path, monkeypatch):
    def write(*packages, base="hash", **more):
        same = {"isa": "arm64", "versions": {"kernel": "6.12.118"}, "hashes": {"kernel_base": base}}
        records = [same | {"packages": each} | more for each in packages]
        (tmp_path / "records.json.gz").write_bytes(gzip.compress(json.dumps(records).encode()))
        monkeypatch.setenv(pins.VARIABLE, str(tmp_path))

    return write


def tool():
    path = debian.file("arm64", "tool", "tool")
    return path.read_text(), origins.of([path]).packages


def test_the_version_is_that_of_the_cached_file_and_a_pin_of_it_needs_no_apt(archive, pin):
    archive.add("tool", "1")
    assert tool() == ("tool 1", {"tool": "1"})
    archive.add("tool", "2")
    archive.drop("tool", "1")
    assert tool() == ("tool 1", {"tool": "1"})
    pin({"tool": "1"})
    assert tool() == ("tool 1", {"tool": "1"})
    pin({"tool": "2"})
    assert tool() == ("tool 2", {"tool": "2"})


def test_a_dependency_is_pinned_too(archive, pin):
    archive.add("tool", "1", more="Architecture: arm64\nDepends: library\n")
    archive.add("library", "1")
    archive.add("library", "2")
    pin({"library": "1"})
    root = debian.installed("arm64", "tool")
    assert (root / "library").read_text() == "library 1"
    assert debian.origin(root).packages == {"library": "1", "tool": "1"}
    assert debian.origin(root, root / "library").packages == {"library": "1"}


def test_what_apt_has_lost_comes_from_the_user_s_folder(archive, pin, tmp_path):
    old = archive.add("tool", "1")
    archive.add("tool", "2")
    archive.drop("tool", "1")
    pin({"tool": "1"})
    with pytest.raises(BadInput, match=f"tool 1 for arm64, .* put it in {tmp_path}/debs"):
        tool()
    (tmp_path / "debs").mkdir()
    shutil.copy(old, tmp_path / "debs")
    assert tool() == ("tool 1", {"tool": "1"})


def test_the_kernel_source_is_fetched_and_checked(archive, pin, tmp_path):
    makefile = b"VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 118\n"
    with tarfile.open(tarball := tmp_path / "linux.tar", "w") as packed:
        member = tarfile.TarInfo("linux/Makefile")
        member.size = len(makefile)
        packed.addfile(member, io.BytesIO(makefile))
    files = {"usr/src/linux-source-6.12.tar.xz": tarball.read_bytes()}
    archive.add("linux-source-6.12", "6.12.118-1", files, "Architecture: all\n")
    named = {"linux-source-6.12": "6.12.118-1"}
    pin(named, base=cache.digest(tarball))
    base = find_base(None)
    assert (base.release, base.packages) == ("6.12.118", named)
    pin({}, base="another")
    with pytest.raises(BadInput, match="is not the source that the records of WRONGPATH_PIN"):
        find_base(tarball)


def test_what_cannot_be_pinned_is_noted(pin):
    pin({"libc6-dev": "1", "tool": "1"}, compilers={"guest": "gcc 12"})
    used = Origin({"guest": "gcc 14"}, {"libc6-dev": "2", "tool": "1", "other": "1"})
    assert pins.current().departures("arm64", used) == [
        "WRONGPATH_PIN: this host's compilers.guest is gcc 14, not gcc 12",
        "WRONGPATH_PIN: this host's libc6-dev is 2, not 1",
        "WRONGPATH_PIN: its records name no version of other",
    ]


@pytest.mark.parametrize(
    ("packages", "message"),
    [
        ([{"tool": "1"}, {"tool": "2"}], "two versions of tool, 1 and 2"),
        ([{"--option": "1"}], "not a file of records: 0.packages.--option"),
        ([], "no record that names a kernel source"),
    ],
)
def test_bad_pins_are_refused(pin, packages, message):
    pin(*packages)
    with pytest.raises(BadInput, match=message):
        pins.current()
