"""The lab finds the libraries that the guest's loader then finds."""

import os
import shutil

import pytest

from wrongpath import api
from wrongpath.commands.execute.inputs import Surroundings, gather
from wrongpath.jobs.filesystem import libraries
from wrongpath.jobs.filesystem.sysroot import Sysroot
from wrongpath.support import tools
from wrongpath.toolchain import build

SOURCES = {
    "inner": "int inner(void) { return 20; }",
    "other": "int inner(void) { return 30; }",
    "outer": "int inner(void); int outer(void) { return inner() + 1; }",
    "main": "int outer(void); int main(void) { return outer(); }",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Programs in bin/ that need lib/libouter.so, which needs lib/libinner.so."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "bin").mkdir()
    (folder / "lib").mkdir()

    def link(source, name, *flags):
        (folder / "source.c").write_text(SOURCES[source])
        words = ["source.c", "-o", name, "-Llib", "-Wl,-rpath-link=lib", *flags]
        tools.run([build.cross_compiler("arm64"), "-fPIC", *words], cwd=folder)

    link("inner", "lib/libinner.so", "-shared")
    link("other", "other.so", "-shared")
    link("outer", "lib/libouter.so", "-shared", "-linner")
    link("main", "bin/plain", "-louter")
    link("main", "bin/rpath", "-louter", "-Wl,--disable-new-dtags,-rpath=$ORIGIN/../lib")
    link("main", "bin/runpath", "-louter", "-Wl,--enable-new-dtags,-rpath=$ORIGIN/../lib")
    return folder


@pytest.fixture
def sysroot(built, tmp_path):
    """Its libraries are behind absolute links, and in a folder that only ld.so.conf names."""
    root = tmp_path / "root"
    for folder in ("usr/lib", "usr/bin", "etc/ld.so.conf.d"):
        (root / folder).mkdir(parents=True)
    (root / "lib").symlink_to("/usr/lib")
    cross = build.cross_compiler("arm64")
    for name in ("ld-linux-aarch64.so.1", "libc.so.6"):
        shutil.copy(tools.run([cross, f"-print-file-name={name}"]).strip(), root / "usr/lib")
    shutil.copytree(built, root / "opt/it")
    (root / "usr/bin/it").symlink_to("/opt/it/bin/plain")
    (root / "etc/ld.so.conf").write_text("include ld.so.conf.d/*.conf\n")
    (root / "etc/ld.so.conf.d/it.conf").write_text("# Its own.\n/opt/it/lib\n")
    return root


def status(program, **options):
    (row,) = api.execute(api.Experiment(), program, fast=True, **options).to_dicts()
    assert (row["error"], row["stderr"]) == (None, "")
    return row["exit_status"]


@pytest.mark.guest
def test_an_rpath_serves_the_libraries_too(built):
    assert status(built / "bin/rpath") == 21


@pytest.mark.guest
def test_the_environment_names_libraries_of_the_host_and_of_the_working_folder(built):
    env = {"LD_LIBRARY_PATH": str(built / "lib"), "LD_PRELOAD": "./other.so"}
    assert status(built / "bin/plain", env=env, files=[built / "other.so"]) == 31


@pytest.mark.guest
def test_a_sysroot_is_searched_as_its_own_loader_would(sysroot):
    assert status(sysroot / "usr/bin/it", sysroot=sysroot) == 21


@pytest.mark.parametrize(
    ("name", "missing"), [("plain", "libouter.so, "), ("runpath", r"libinner.so \(for .*libouter")]
)
def test_a_missing_library_is_named(built, name, missing):
    with pytest.raises(api.BadInput, match=f"needs {missing}.*--sysroot"):
        gather("arm64", built / "bin" / name, (), Surroundings())


def test_the_host_does_not_make_up_for_a_sysroot(built, tmp_path):
    with pytest.raises(
        api.BadInput, match=r"needs /lib/ld-linux-aarch64\.so\.1, which the sysroot"
    ):
        gather("arm64", built / "bin/rpath", (), Surroundings(sysroot=tmp_path))


def test_an_installed_program_keeps_its_path_and_brings_its_folder(built, sysroot):
    (sysroot / "opt/it/lib/plain").mkdir()
    shutil.copy(built / "other.so", sysroot / "opt/it/lib/plain")
    given = Surroundings(sysroot=sysroot, system_files=["/etc/ld.so.conf"])
    found = gather("arm64", sysroot / "usr/bin/it", (), given)
    assert found.program == "/usr/bin/it"
    assert {"/opt/it/lib/plain/other.so", "/etc/ld.so.conf"} <= found.tree.files().keys()


def test_a_users_own_data_stays_behind(built, tmp_path, monkeypatch):
    prefix = shutil.copytree(built, tmp_path / ".local")
    (prefix / "share/rpath").mkdir(parents=True)
    (key := prefix / "share/rpath/key").touch()
    assert key in gather("arm64", prefix / "bin/rpath", (), Surroundings()).tree.files().values()
    monkeypatch.setenv("XDG_DATA_HOME", str(prefix / "share"))
    found = gather("arm64", prefix / "bin/rpath", (), Surroundings())
    assert key not in found.tree.files().values()


def test_links_that_lead_out_of_a_folder_are_named(built, tmp_path):
    (tmp_path / "own").touch()
    for name, target in {"near": "own", "file": built / "source.c", "all": built / "lib"}.items():
        (tmp_path / name).symlink_to(target)
    (note,) = gather("arm64", built / "bin/rpath", {".": tmp_path}, Surroundings()).notes
    assert "links lead out of their folder at all, file;" in note


def test_a_pipe_is_no_library(built, tmp_path):
    os.mkfifo(tmp_path / "libouter.so")
    given = Surroundings([f"LD_LIBRARY_PATH={tmp_path}:{built}/lib"])
    assert (
        built / "lib/libouter.so"
        in gather("arm64", built / "bin/plain", (), given).tree.files().values()
    )


@pytest.mark.parametrize(("folder", "is_searched"), [("/usr/local/lib", False), ("/opt/lib", True)])
def test_a_sysroot_hides_the_hosts_installed_libraries(
    built, sysroot, tmp_path, monkeypatch, folder, is_searched
):
    (library := tmp_path / f"host{folder}/libinner.so").parent.mkdir(parents=True)
    shutil.copy(built / "other.so", library)
    monkeypatch.setattr(libraries, "HOST", Sysroot(tmp_path / "host"))
    given = Surroundings([f"LD_LIBRARY_PATH={folder}"], sysroot=sysroot)
    found = gather("arm64", sysroot / "usr/bin/it", (), given)
    assert (library in found.tree.files().values()) == is_searched


def test_what_another_file_needs_comes_too_or_gets_a_note(built, guest_program):
    files = [built / "bin/plain"]
    found = gather("arm64", guest_program("surrounded"), files, Surroundings())
    assert "libc.so.6" in found.libraries
    assert found.notes == ["libraries: libouter.so is not found, so the program cannot load plain"]
