"""The scripts that make our own measurements."""

import importlib
import shutil
import subprocess

import pytest

from wrongpath.model.experiment import Experiment
from wrongpath.support.paths import data_root

ROOT = data_root()


@pytest.fixture
def results(tmp_path):
    """scripts/results, with a stand-in for scripts/run that keeps its arguments as the records."""
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/results", tmp_path / "scripts")
    stand_in = tmp_path / "scripts/run"
    stand_in.write_text(
        '#!/bin/bash\nwords="$* "\nout=${words#*--out }\nout=${out%% *}\nmkdir -p "$out"\n'
        'echo "$*" >> "$out/records.json"\ntouch "$out/a.png"\n'
    )
    (tmp_path / "scripts/tables").touch()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "kernels", tmp_path / "kernels")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(shutil.which("true"))
    stand_in.chmod(0o755)

    def run(*words):
        done = subprocess.run([tmp_path / "scripts/results", *words], check=False)
        found = (tmp_path / "results").glob("*/*/*/records.json")
        return done.returncode, {path.parts[-4:-1]: path.read_text() for path in found}

    return run


def test_results_are_made_for_one_engine_machine_and_part_at_a_time(results):
    assert results("skylake") == results("gem5", "spike") == (2, {})
    status, first = results("gem5", "skylake", "micro")
    assert (status, list(first)) == (0, [("gem5", "skylake", "micro")])
    status, made = results("builtin")
    assert (status, len(made)) == (0, 42)
    assert {machine for _, machine, part in made if part.startswith("hive-")} == {"armv85", "m1"}
    assert all("hive" in part for _, machine, part in made if machine == "m1")
    assert made.items() >= first.items()
    for (engine, machine, part), commands in made.items():
        named = f"examples/as_gem5/{machine}.toml" if part == "agreement" else machine
        assert all(f"--engine {engine} --machine {named} " in c for c in commands.splitlines())
        fenced = part in ("micro", "barriers", "agreement", "safebpf", "servers")
        assert ("lpm-fence" in commands) == (machine == "armv85" and fenced)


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
