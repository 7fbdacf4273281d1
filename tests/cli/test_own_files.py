"""A user's own machine, PoC and patch; exported patches; and the shell."""

import json
import re
import shutil
import socket
import subprocess
import sys

import pytest

from wrongpath import api
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.kernel import export
from wrongpath.kernel.base import extract_folders
from wrongpath.kernel.build import build_kernel
from wrongpath.kernel.patches import read_patches, touched
from wrongpath.kernel.tree import WorkTree
from wrongpath.support.errors import BadInput, RunFailed
from wrongpath.support.paths import data_root

OWN = data_root() / "examples/own"
PATCH = OWN / "mask-packet-helper.patch"


@pytest.mark.guest
def test_a_machine_and_a_poc_work_by_path(wrongpath, tmp_path):
    shutil.copytree(OWN, tmp_path / "mine")
    words = ["--machine", "mine/small.toml", "--poc", "mine/signed", "--mitigation", "none,berrify"]
    records = json.loads(wrongpath("leak", *words, "--json").stdout)
    assert [(each["machine"], each["poc"], each["verdict"]) for each in records] == [
        ("small", "signed", "leaked"),
        ("small", "signed", "blocked"),
    ]


@pytest.mark.guest
def test_a_patch_closes_the_helper_s_gadget(wrongpath, tmp_path):
    words = ["leak", "--poc", "pht,pht-helper", "--mitigation", "none", "--json", "--out"]
    before = json.loads(wrongpath(*words, "before").stdout)
    after = json.loads(wrongpath(*words, "after", "--kernel-patch", PATCH).stdout)
    assert [each["bytes_recovered"] for each in before + after] == [16, 16, 16, 0]
    assert after[0]["kernel_patches"][0].startswith(PATCH.name)
    assert after[0]["hashes"]["kernel"] != before[0]["hashes"]["kernel"]
    assert wrongpath("report", "after", "--against", "before").returncode == 0
    assert "bytes_recovered,16,0,-1.0" in (tmp_path / "after/comparison.csv").read_text()


@pytest.mark.guest
def test_a_patch_that_does_not_apply_is_bad_input(tmp_path):
    (tmp_path / "old.patch").write_text(PATCH.read_text().replace("headlen - offset", "length"))
    with pytest.raises(BadInput, match=r"old.patch .* does not apply"):
        api.leak(api.Experiment(kernel_patches=[tmp_path / "old.patch"]), ["pht"])


@pytest.mark.opt_in("WRONGPATH_TEST_SLOW")
def test_beebox_does_not_lose_a_hook_in_silence(tmp_path):
    reworded = PATCH.read_text().replace(
        "+\t\treturn *(u8 *)(data + ", "+\t\treturn *(u8 *)(0 + data + "
    )
    with pytest.raises(RunFailed, match=r"excerpt-packet_loads .* does not fit"):
        build_kernel("arm64", patches={"reworded": reworded.encode()})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b/net/core", "b/../../core", "not of the form"),
        ("b/net/core", "/net/core", "not of the form"),
        ("b/net/core/filter.c", "/dev/null", "deletes a file"),
        ("+++", "", "is no patch"),
    ],
)
def test_a_patch_stays_inside_the_tree(tmp_path, old, new, message):
    (tmp_path / "bad.patch").write_text(PATCH.read_text().replace(old, new))
    with pytest.raises(BadInput, match=message):
        read_patches([tmp_path / "bad.patch"])


@pytest.mark.guest
def test_git_am_makes_the_lab_s_tree_of_an_export(wrongpath, tmp_path):
    mitigation = "safebpf-mte+berrify"
    patches = wrongpath("kernel", "export", mitigation).stdout.split()
    overlay = export.overlay_of(load_mitigation(mitigation), "arm64")
    names = sorted({name for patch in overlay.patches.values() for name in touched(patch)})
    theirs, ours = tmp_path / "git", WorkTree(tmp_path / "lab")
    for folder in (theirs, ours.source):
        shutil.copytree(extract_folders(None, names), folder)
    git = ["git", "-C", theirs, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Base"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    subprocess.run([*git, "am", "--quiet", *(tmp_path / each for each in patches)], check=True)
    ours.apply(overlay)
    differ = ["diff", "--recursive", "--brief", "--exclude=.git", theirs, ours.source]
    assert subprocess.run(differ, capture_output=True, text=True).stdout == (
        f"Only in {theirs}/kernel: configs\n"
    )
    folders = (theirs / "kernel/bpf/wrongpath/mitigations").glob("*/")
    assert {folder.name for folder in folders} == {"berrify", "safebpf"}


@pytest.mark.guest
def test_the_shell_takes_commands_and_gdb_reads_the_kernel(machine, isa, tmp_path):
    (tmp_path / "note").write_text("from the host\n")
    words = ["--machine", machine, "--mitigation", "berrify", "--file", "note", "--gdb", "gdb"]
    argv = ["timeout", "300", sys.executable, "-m", "wrongpath", "shell", *words]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=tmp_path, **pipes) as shell:
        next(line for line in shell.stdout if b"built-in commands" in line)
        symbols = subprocess.check_output(["nm", build_kernel(isa).vmlinux], text=True)
        ask = f"m{re.search(r'([0-9a-f]+) . linux_banner', symbols)[1]},5"
        with socket.socket(socket.AF_UNIX) as gdb:
            gdb.settimeout(60)
            gdb.connect(str(tmp_path / "gdb"))
            for packet, answer in ((None, b"$T02"), (ask, b"Linux".hex().encode()), ("c", b"+")):
                if packet:
                    gdb.sendall(f"+${packet}#{sum(packet.encode()) % 256:02x}".encode())
                heard = b""
                while answer not in heard:
                    heard += gdb.recv(4096)
        output, _ = shell.communicate(b"cat note /proc/cmdline; bpftool version; exit\n")
    assert shell.returncode == 0
    assert all(each in output for each in (b"from the host", b"mitigation=berrify", b"libbpf v"))


@pytest.mark.guest
def test_an_export_replaces_its_own_patches_and_none_that_was_edited(tmp_path):
    mitigation = load_mitigation("berrify")
    first, *_ = export.write_series(mitigation, "arm64", tmp_path)
    export.write_series(mitigation, "arm64", tmp_path)
    first.write_text(edited := first.read_text() + "mine\n")
    with pytest.raises(BadInput, match="has been edited"):
        export.write_series(mitigation, "arm64", tmp_path)
    assert first.read_text() == edited
