"""scripts/validate: its calibration, and its loops on the built-in engine."""

import functools
import importlib
import runpy
import shutil
from pathlib import Path

import pytest

from wrongpath import api
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

FOLDER = data_root() / "scripts/validation"
nearest = runpy.run_path(str(FOLDER / "calibration.py"))["nearest"]
suite = runpy.run_path(str(FOLDER / "suite.py"))


@pytest.mark.parametrize(
    ("time_at", "target", "found"),
    [
        (lambda latency: latency + 2, 32, 30),
        (lambda latency: latency + 2, 22.2, 20),
        (lambda latency: latency + 2, 500, 40),
        (lambda entries: 600 / min(entries, 20), 40, 15),
        (lambda _: 7, 9, 20),
    ],
    ids=["latency", "near enough", "out of range", "capacity", "no effect"],
)
def test_calibration_moves_a_key_only_for_a_gain(time_at, target, found):
    assert nearest(time_at, target, 20, range(10, 41)) == found


def test_no_held_out_loop_is_seen_by_calibration():
    assert len(set(suite["NAMES"])) == 2 * len(suite["PAIRS"]) >= 60


@pytest.mark.guest
def test_loops_give_the_machine_s_latencies_and_leave_out_their_set_up(tmp_path):
    settings = {"units.multiply_latency_cycles": 5, "l1d.latency_cycles": 7}
    words = ["simulated", "2", "clock", "multiply_chain", "l1_chase"]
    experiment = api.Experiment(machine="skylake", set=settings)
    (record,) = api.execute(experiment, suite["build"](tmp_path), words).to_dicts()
    cycles = suite["in_cycles"](suite["read_ticks"](record["stdout"]))
    assert cycles == pytest.approx({"multiply_chain": 5, "l1_chase": 7}, rel=0.01)
    assert any("sums of 4 parts" in note for note in record["approximations"])


@pytest.mark.guest
def test_misses_overlap_as_far_as_the_rob_reaches(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    compare, overlap = map(importlib.import_module, ("compare", "overlap"))
    experiment = api.Experiment(machine="skylake", set={"core.rob_entries": 100})
    time = functools.partial(compare.simulate, experiment, names=overlap.LOOPS)
    # The ROB also holds the two loads, the second's address, and the loop's own two.
    assert overlap.longest("nop", time, tmp_path) == 100 - 7


def test_stored_windows_are_not_timed_again_and_broken_ones_are_refused(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    compare = importlib.import_module("compare")
    path = Path(
        shutil.copy(data_root() / "results/validation/zen5/hardware-windows.json", tmp_path)
    )
    before = path.read_bytes()
    compare.compare_windows([], 1, tmp_path)
    assert path.read_bytes() == before
    path.write_text('{"format": 1, "fillers": {"nop": 3}}')
    with pytest.raises(BadInput, match="remove it"):
        compare.compare_windows([], 1, tmp_path)


def test_a_user_s_file_of_the_same_name_stays(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(FOLDER)
    (tmp_path / "builtin.json").write_text("mine")
    for number in (1, 2):
        importlib.import_module("compare").save(tmp_path / "builtin.json", {"run": number})
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "builtin.json",
        "builtin.wrongpath.json",
    ]
    assert (tmp_path / "builtin.json").read_text() == "mine"
