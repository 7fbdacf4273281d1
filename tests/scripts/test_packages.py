"""Which of Debian's packages a command asks for, with a stand-in for apt-get."""

import json
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from wrongpath.support import packages
from wrongpath.support.errors import RunFailed
from wrongpath.support.paths import data_root

GROUPS = ("run", "linux", "arm64", "x86_64", "qemu-arm64", "qemu-x86_64", "test")
APT_GET = """
echo noise
case " $* " in *" install "*) ;; *) exit 0 ;; esac
names="$*"
names=${names#* install }
echo "$names" >> "$HOST/log"
[ ! -e "$HOST/broken" ] || exit 100
[ ! -e "$HOST/idle" ] || exit 0
sleep 0.2
cd "$HOST" && touch $names
"""
COMMAND_LINE = """
import os, pathlib
from wrongpath.support import packages
packages.PACKAGES_FILE = pathlib.Path(os.environ["HOST"], "packages.txt")
from wrongpath.cli import main
main()
"""


class Host:
    """It lacks one package of each group, which is named after the group."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir(parents=True)
        lines = [f"{group} {group} {folder / group}\n" for group in GROUPS]
        (folder / "packages.txt").write_text("".join(["run present absent sh\n", *lines]))
        (folder / "log").touch()
        self.program("apt-get", APT_GET)
        self.program("sudo", 'shift; echo "$1" >> "$HOST/sudo"; exec "$@"')

    def program(self, name, body):
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / "bin" / name).chmod(0o755)

    @property
    def installs(self):
        return (self.folder / "log").read_text().splitlines()

    def wrongpath(self, *words):
        argv = [sys.executable, "-c", COMMAND_LINE, *map(str, words)]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        return done


@pytest.fixture
def host(tmp_path, monkeypatch, empty_cache):
    host = Host(tmp_path / "host")
    monkeypatch.setenv("HOST", str(host.folder))
    monkeypatch.setenv("PATH", f"{host.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("WRONGPATH_INSTALL", "1")
    monkeypatch.setattr(packages, "PACKAGES_FILE", host.folder / "packages.txt")
    packages._provide_once.cache_clear()
    return host


@pytest.fixture
def own_files(host):
    (host.folder / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 12\nSUBLEVEL = 122\n")
    with tarfile.open(host.folder / "linux.tar", "w") as archive:
        archive.add(host.folder / "Makefile", "linux/Makefile")
    (host.folder / "child.toml").write_text("extends = 'skylake'\n")
    (host.folder / "own.toml").write_text('kernel_source = "linux.tar"\n[[leak]]\n')
    (host.folder / "both.toml").write_text(
        'machines = ["armv85", "child.toml"]\n[[leak]]\n'
        '[[verify]]\nengine = "qemu"\nobjects = ["tiny"]\n'
    )


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("demo", "run linux arm64"),
        ("leak --machine child.toml", "run linux x86_64"),
        ("leak --kernel-source linux.tar", "run arm64"),
        ("bench stack --kernel-source linux.tar", "run arm64"),
        ("kernel", "run linux arm64"),
        ("kernel --machine skylake --kernel-source linux.tar", "run x86_64"),
        ("shell --machine skylake", "run linux x86_64 qemu-x86_64"),
        ("verify tiny --engine qemu", "run linux arm64 qemu-arm64"),
        (f"disasm {data_root()}/examples/own/classes.bpf.c", "run linux arm64"),
        (f"audit {data_root()}/examples/own/classes.bpf.c", "run linux arm64"),
        ("sweep own.toml", "run arm64"),
        ("sweep both.toml --dry-run", "run linux arm64 x86_64 qemu-arm64 qemu-x86_64"),
        ("reproduce berrify", "run linux x86_64 qemu-x86_64"),
        ("validate --machine zen3", "run linux x86_64"),
    ],
)
def test_a_command_asks_at_once_for_all_that_it_needs_and_no_more(host, own_files, words, wanted):
    (host.folder / "broken").touch()
    done = host.wrongpath(*words.split())
    assert (done.returncode, done.stdout, host.installs) == (1, "", [wanted])
    assert done.stderr.endswith(f"error: apt-get could not install: {wanted}\n")


@pytest.mark.parametrize("words", ["list", "doctor", "cache", "leak --machine skylak"])
def test_a_command_that_builds_nothing_installs_nothing(host, words):
    host.wrongpath(*words.split())
    assert host.installs == []


def test_the_command_goes_on_afterwards_with_its_output_clean(host):
    (host.folder / "study.toml").write_text('[[leak]]\npocs = ["pht"]\nmitigations = ["none"]\n')
    done = host.wrongpath("sweep", "study.toml", "--dry-run", "--json")
    assert [part["points"] for part in json.loads(done.stdout)] == [1]
    assert "noise" in done.stderr
    assert host.installs == ["run linux arm64"]


def test_a_plain_wrongpath_installs_nothing_and_says_what_to(host, monkeypatch):
    monkeypatch.delenv("WRONGPATH_INSTALL")
    monkeypatch.setenv("PATH", str(host.folder / "bin"))
    done = host.wrongpath("kernel")
    assert (done.returncode, host.installs) == (1, [])
    assert "apt-get install gcc-aarch64-linux-gnu" in done.stderr


def test_threads_and_processes_install_once(host):
    provide = COMMAND_LINE.partition("from wrongpath.cli")[0] + "packages.provide('x86_64')"
    others = [subprocess.Popen([sys.executable, "-c", provide]) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(packages.provide, ["x86_64"] * 4))
    assert [other.wait() for other in others] == [0, 0]
    assert host.installs == ["run x86_64"]


def test_an_ordinary_user_installs_through_sudo_or_gets_one_message(host, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    packages.provide()
    assert (host.folder / "sudo").read_text().split() == ["true", "env", "env"]
    host.program("sudo", "exit 1")
    with pytest.raises(RunFailed, match=r"with: sudo apt-get install linux x86_64 qemu-x86_64$"):
        packages.provide(*packages.for_guest("x86_64", None, "qemu"))
    assert host.installs == ["run"]


def test_a_host_without_apt_get_is_told_the_names(host, monkeypatch):
    monkeypatch.setenv("PATH", str(host.folder / "nothing"))
    with pytest.raises(RunFailed, match=r"what Debian calls: present run arm64$"):
        packages.provide("arm64")


def test_an_installation_that_brings_nothing_is_an_error(host):
    (host.folder / "idle").touch()
    with pytest.raises(RunFailed, match=r"still not found: run$"):
        packages.provide()
