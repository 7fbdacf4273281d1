"""The lab finds the libraries that the guest's loader then finds."""

import shutil

import pytest

from wrongpath import api
from wrongpath.commands.execute.inputs import Surroundings, gather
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


def test_what_another_file_needs_comes_too_or_gets_a_note(built, guest_program):
    files = [built / "bin/plain"]
    found = gather("arm64", guest_program("surrounded"), files, Surroundings())
    assert "libc.so.6" in found.libraries
    assert found.notes == ["libraries: libouter.so is not found, so the program cannot load plain"]
