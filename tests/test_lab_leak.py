"""Leaks, end to end."""

import json
from pathlib import Path

import pytest

from wrongpath import api
from wrongpath.kernel import load_mitigation

pytestmark = pytest.mark.guest

POCS = ["pht", "pht-type", "stl"]

# From the papers: what each mitigation is meant to stop, and what it must leave open.
EXPECTED = {
    "none": {"pht": "leaked", "pht-type": "leaked", "stl": "leaked"},
    "lpm": {"pht": "blocked", "pht-type": "rejected", "stl": "blocked"},
    "lpm-fence": {"pht": "blocked", "pht-type": "rejected", "stl": "blocked"},
    "lpm-stl": {"pht": "leaked", "pht-type": "leaked", "stl": "blocked"},
    "ssbd": {"pht": "leaked", "pht-type": "leaked", "stl": "blocked"},
    "berrify": {"pht": "blocked", "pht-type": "blocked", "stl": "blocked"},
}
TURN_BYPASS_OFF = {"armv85": ("lpm", "ssbd"), "skylake": ("ssbd",)}


def leak(mitigations, pocs=POCS, **options):
    rows = api.leak(api.Experiment(mitigations=mitigations, **options), pocs).to_dicts()
    assert [row["error"] for row in rows] == [None] * len(rows)
    return rows


def test_every_poc_recovers_the_secret_for_five_seeds(machine, timed_engine):
    rows = leak(["none"], seeds=range(1, 6), machine=machine, engine=timed_engine)
    assert (len(rows), len({row["secret"] for row in rows})) == (15, 5)
    for row in rows:
        assert (row["verdict"], row["bytes_total"]) == ("leaked", 16)
        assert row["bytes_recovered"] >= 15
        assert row["capabilities"] == []


@pytest.mark.parametrize("mitigation", list(EXPECTED)[1:])
def test_each_mitigation_stops_what_it_should_and_not_once_knocked_out(
    machine, isa, timed_engine, mitigation
):
    if isa not in load_mitigation(mitigation).isas:
        pytest.skip(f"{mitigation} does not exist for {isa}")
    if timed_engine == "gem5" and mitigation in TURN_BYPASS_OFF[machine]:
        pytest.skip("gem5 has neither SSBS nor SSBD")
    where = {"machine": machine, "engine": timed_engine}
    verdicts = {row["poc"]: row["verdict"] for row in leak([mitigation], **where)}
    assert verdicts == EXPECTED[mitigation]
    blocked = [poc for poc, verdict in verdicts.items() if verdict == "blocked"]
    rows = leak([mitigation], blocked, knock_out=True, **where)
    assert [row["verdict"] for row in rows] == ["leaked"] * len(blocked)


def test_the_engine_confirms_the_attacker(machine):
    leaked, blocked = leak(["none", "berrify"], ["pht-type"], machine=machine)
    assert leaked["transient_loads"] >= 16
    assert (blocked["transient_loads"], blocked["footprint_differs"]) == (0, False)
    assert "v1 barrier" in blocked["reason"]


@pytest.mark.parametrize("barrier", ["sb", "dsb-isb"])
def test_either_barrier_stops_a_mispredicted_branch(barrier):
    (row,) = leak(["berrify"], ["pht-type"], barrier=barrier)
    assert (row["verdict"], row["guest"]["policy"]["v1_barrier"]) == ("blocked", barrier)


def test_without_ssbs_lpm_leaks_through_store_bypass_and_berrify_fences():
    rows = leak(["lpm", "berrify"], ["stl"], set={"features.ssbs": False})
    assert [row["verdict"] for row in rows] == ["leaked", "blocked"]
    assert "v4 barrier" in rows[1]["reason"]


def test_masks_that_happen_to_stop_store_bypass_get_no_credit():
    small = {"features.ssbs": False, "core.rob_entries": 32, "core.scale_queues": True}
    (row,) = leak(["lpm"], ["stl"], set=small)
    assert (row["verdict"], row["control_bytes_recovered"]) == ("inconclusive", 16)
    assert "no defence against stl" in row["reason"]


def test_the_threshold_is_calibrated_at_two_memory_latencies(machine, timed_engine):
    latencies = {"memory.latency_ns": [50, 200]}
    rows = leak(["none"], ["pht"], vary=latencies, machine=machine, engine=timed_engine)
    assert [row["bytes_recovered"] for row in rows] == [16, 16]
    for row in rows:
        misses = json.loads(row["reload_histogram"])["miss"]
        usual = float(max(misses, key=misses.get))
        assert row["memory.latency_ns"] <= usual < row["memory.latency_ns"] + 50


def test_a_core_that_never_bypasses_makes_no_mitigation_look_good():
    for row in leak(["none", "lpm-fence"], ["stl"], set={"core.store_bypass": False}):
        assert row["verdict"] == "inconclusive"
        assert "no load bypassed a store" in row["reason"]


def test_a_timer_too_coarse_for_the_attacker_makes_no_mitigation_look_good():
    for row in leak(["none", "berrify"], ["pht"], set={"timer.counter_mhz": 1}):
        assert row["verdict"] == "inconclusive"
        assert "no channel" in row["reason"]


def test_a_secret_that_reaches_the_caches_but_not_the_attacker_is_exposed(machine):
    poc = Path(__file__).parent / "programs" / "unheard"
    exposed, masked = leak(["none", "lpm"], [poc], machine=machine)
    assert (exposed["verdict"], exposed["footprint_differs"]) == ("exposed", True)
    assert (masked["verdict"], masked["footprint_differs"]) == ("inconclusive", False)
    assert "does not leak under none" in masked["reason"]
