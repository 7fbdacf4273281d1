"""The scripts that make our own measurements."""

import importlib
import subprocess

import pytest

from wrongpath.model.experiment import Experiment
from wrongpath.support.paths import data_root

ROOT = data_root()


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
