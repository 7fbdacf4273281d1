"""The speculation window, end to end."""

import itertools

import pytest

from wrongpath import api

pytestmark = pytest.mark.guest


def window(trigger, **options):
    rows = api.window(api.Experiment(**options), [trigger]).to_dicts()
    assert [row["error"] for row in rows] == [None] * len(rows)
    return rows


@pytest.mark.parametrize("trigger", ["pht", "stl"])
def test_the_window_grows_with_the_rob_and_the_attacker_agrees(machine, timed_engine, trigger):
    rows = window(
        trigger,
        machine=machine,
        engine=timed_engine,
        set={"core.scale_queues": True},
        vary={"core.rob_entries": [32, 64, 128, 256, 512]},
    )
    for smaller, larger in itertools.pairwise(rows):
        assert smaller["window_instructions"] < larger["window_instructions"]
    for row in rows:
        assert row["window_instructions"] <= row["window_uops"] <= row["core.rob_entries"]
        assert row["window_cycles"] > 0
    full = [row for row in rows if row["limited_by"] == "rob"]
    assert len(full) >= 3
    for row in full:
        assert row["attacker_instructions"] == pytest.approx(
            row["window_instructions"], rel=0.1, abs=8
        )


def test_a_trigger_that_resolves_early_limits_the_window():
    settings = {"core.rob_entries": 2048, "core.scale_queues": True, "core.width": 1}
    (row,) = window("pht", set=settings | {"memory.latency_ns": 10})
    assert row["limited_by"] == "resolution"
    assert 0 < row["window_uops"] <= row["window_cycles"] < 2048


def test_without_store_bypass_there_is_no_stl_window(machine):
    (row,) = window("stl", machine=machine, set={"core.store_bypass": False})
    assert (row["window_instructions"], row["attacker_instructions"]) == (0, None)
