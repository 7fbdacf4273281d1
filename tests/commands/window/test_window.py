"""The speculation window, end to end."""

import itertools

import pytest

from wrongpath import api

pytestmark = pytest.mark.guest


def window(trigger, padding="nop", **options):
    rows = api.window(api.Experiment(**options), [trigger], paddings=[padding]).to_dicts()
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


@pytest.mark.parametrize("trigger", ["pht", "stl"])
@pytest.mark.parametrize(
    ("padding", "key", "sizes", "limit"),
    [
        ("alu", "core.int_registers", [96, 128], "registers"),
        ("dependent", "core.iq_entries", [32, 64], "iq"),
        ("load", "core.lq_entries", [32, 64], "lq"),
        ("store", "core.sq_entries", [16, 48], "sq"),
    ],
)
def test_each_padding_fills_its_own_resource(
    machine, timed_engine, trigger, padding, key, sizes, limit
):
    rows = window(trigger, padding, machine=machine, engine=timed_engine, vary={key: sizes})
    assert [(row["padding"], row["limited_by"]) for row in rows] == [(padding, limit)] * 2
    for field in ("window_instructions", "attacker_instructions"):
        assert rows[1][field] - rows[0][field] == pytest.approx(sizes[1] - sizes[0], abs=4)


def test_the_cycles_are_those_of_the_probes_chain(machine):
    for row in window("pht", machine=machine, vary={"memory.latency_ns": [45, 180]}):
        miss = row["memory.latency_ns"] * row["resolved_machine"]["core"]["clock_mhz"] / 1000
        assert row["window_cycles"] == pytest.approx(row["chain_misses"] * miss, rel=0.15)


def test_a_trigger_that_resolves_early_limits_the_window():
    settings = {"core.rob_entries": 2048, "core.scale_queues": True, "core.width": 1}
    (row,) = window("pht", set=settings | {"memory.latency_ns": 10})
    assert row["limited_by"] == "resolution"
    assert 0 < row["window_uops"] <= row["window_cycles"] < 2048


def test_without_store_bypass_there_is_no_stl_window(machine):
    (row,) = window("stl", machine=machine, set={"core.store_bypass": False})
    assert (row["window_instructions"], row["attacker_instructions"]) == (0, None)
