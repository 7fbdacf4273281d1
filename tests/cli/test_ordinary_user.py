"""A boot, a checkpoint and a measurement need no privilege, no KVM and no performance counter."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from places import TESTS
from wrongpath import api
from wrongpath.lab.cache_usage import KINDS
from wrongpath.support import cache, tools

pytestmark = pytest.mark.guest


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    program = tmp_path_factory.mktemp("ordinary") / "ordinary_user"
    source = TESTS / "programs/ordinary_user.c"
    tools.run(["gcc", "-Wall", "-Werror", source, "-o", program])
    return lambda *argv: subprocess.run(
        [program, *argv], capture_output=True, text=True, check=False
    )


def test_the_confinement_holds(confined):
    assert "CapEff:\t0000000000000000" in confined("cat", "/proc/self/status").stdout
    ask_kvm = "import fcntl; fcntl.ioctl(1, 0xAE00)"
    assert confined(sys.executable, "-c", ask_kvm).returncode == -signal.SIGSYS


def test_a_leak_test_runs_from_its_boot_on(confined, timed_engine, tmp_path, monkeypatch):
    api.leak(api.Experiment(mitigations=["none"]), ["pht"])
    runs = ("checkpoints", "points")
    builds = [cache.entries_dir() / kind for kind in KINDS if kind not in runs]
    monkeypatch.setenv("WRONGPATH_CACHE", str(tmp_path / "cache"))
    cache.entries_dir().mkdir(parents=True)
    for folder in filter(Path.is_dir, builds):
        (cache.entries_dir() / folder.name).symlink_to(folder)

    words = ["--poc", "pht", "--mitigation", "none", "--engine", timed_engine, "--json"]
    done = confined(sys.executable, "-m", "wrongpath", "leak", *words, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert f"booting none on {timed_engine}" in done.stderr
    assert [record["verdict"] for record in json.loads(done.stdout)] == ["leaked"]
