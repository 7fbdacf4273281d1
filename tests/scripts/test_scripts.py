"""scripts/run's set-up, in a copy of the tree, with stand-ins for the tools that install."""

import importlib
import shutil
import subprocess

import pytest

from wrongpath.model.experiment import Experiment
from wrongpath.support.paths import data_root

ROOT = data_root()

STAND_INS = {
    "id": "echo $USER_ID",
    "sudo": "exit 1",
    "apt-get": 'echo "apt-get $*" >> "$LOG"; echo noise',
    "cargo": """
        [ "$1" != --version ] || { echo "cargo 1.200.0"; exit; }
        echo "cargo $1" >> "$LOG"
        mkdir -p target/release && install /dev/null target/release/wrongpath-engine""",
    "../tree/.venv/bin/pip": "",
    "../tree/.venv/bin/python": """
        case "$*" in
        "-m pip"*) echo pip >> "$LOG" ;;
        *wrongpath*) shift 3; echo "in $PWD: $*" ;;
        esac""",
}


@pytest.fixture
def run(tmp_path):
    tree = tmp_path / "tree"
    shutil.copytree(ROOT / "scripts", tree / "scripts")
    for name in ("pyproject.toml", "requirements.lock", "engine/Cargo.toml"):
        (tree / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tree / name)
    (tree / "src/wrongpath").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    for name, body in STAND_INS.items():
        path = tmp_path / "bin" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run(*words, packages="run present sh\n", user_id="1000"):
        (tree / "src/wrongpath/debian-packages.txt").write_text(packages)
        log = tmp_path / "log"
        log.write_text("")
        environment = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin", "LOG": str(log), "USER_ID": user_id}
        done = subprocess.run(
            [tree / "scripts/run", *words],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        return done, log.read_text().splitlines()

    return run


def test_it_sets_up_once_and_runs_the_demo_by_default(run, tmp_path):
    done, steps = run()
    assert (done.stdout, steps) == (f"in {tmp_path}: demo\n", ["pip", "cargo build"])
    done, steps = run("leak", "--json")
    assert (done.stdout, done.stderr, steps) == (f"in {tmp_path}: leak --json\n", "", [])


def test_a_change_to_the_engine_or_the_lock_is_picked_up(run, tmp_path):
    run()
    (tmp_path / "tree/engine/new.rs").touch()
    (tmp_path / "tree/requirements.lock").write_text("")
    assert run()[1] == ["pip", "cargo build"]


def test_x86_packages_are_installed_only_for_an_x86_machine(run, tmp_path):
    shutil.copytree(ROOT / "machines", tmp_path / "tree/machines")
    shutil.copy(ROOT / "machines/skylake.toml", tmp_path / "my core.toml")
    shutil.copytree(ROOT / "papers", tmp_path / "tree/papers")
    (tmp_path / "child.toml").write_text("extends = 'my core.toml'\n")
    (tmp_path / "circle.toml").write_text('extends = "circle.toml"\n')
    (tmp_path / "long.toml").write_text('machines = [\n  "a[1].toml",\n  "skylake",\n]\n')
    packages = "x86_64 cross absent\nx86_64 present absent sh\nqemu-x86_64 emulator absent\n"
    for words, wanted in [
        (["leak", "--machine", "armv85", "--engine", "qemu"], ""),
        (["leak", "--machine", "skylake"], "cross\n"),
        (["leak", "--machine=my core.toml", "--engine", "qemu"], "cross emulator\n"),
        (["leak", "--machine", "circle.toml"], ""),
        (["shell", "--machine", "child.toml"], "cross emulator\n"),
        (["reproduce", "berrify"], "cross emulator\n"),
        (["reproduce", "hive"], ""),
        (["sweep", ROOT / "examples/studies/rob.toml"], "cross\n"),
        (["sweep", "--dry-run", "long.toml"], "cross\n"),
    ]:
        done, _ = run(*words, packages=packages)
        assert done.stderr.partition("apt-get install ")[2] == wanted


def test_missing_packages_are_installed_by_root_and_named_to_others(run, tmp_path):
    packages = "run one no-such-tool\nrun present sh\nrun two /no/such/file\ntest three absent\n"
    done, steps = run(packages=packages)
    assert (done.returncode, steps) == (1, [])
    assert done.stderr.endswith("sudo apt-get install one two\n")
    done, steps = run(packages=packages, user_id="0")
    assert steps[1].endswith("install one two")
    assert done.stdout == f"in {tmp_path}: demo\n"


@pytest.mark.guest
def test_the_benchmark_sees_a_simulators_memory_and_both_its_cores(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/speed")
    trials = importlib.import_module("trials")
    figures = trials.job("pht", Experiment())
    assert set(figures) == {trials.SECONDS, trials.MEMORY, trials.RESTORE, *trials.RATES}
    assert all(figure > 0 for figure in figures.values())

    with_peak_mib = importlib.import_module("memory").with_peak_mib
    fill = ["perl", "-e", "vec($x, 200 << 20, 8) = 1; select(undef, undef, undef, 0.5)"]
    assert 200 < with_peak_mib(lambda: subprocess.run(fill, check=True))[1] < 450
