"""The PoCs and the window probe, away from the default machine and from random secrets."""

import pytest

from wrongpath import api
from wrongpath.catalogue.pocs import list_pocs
from wrongpath.commands.leak.job import leak_job, read_leak
from wrongpath.lab.job_store import store_job
from wrongpath.lab.plan import make_plan
from wrongpath.lab.runner import Request, Runner

pytestmark = pytest.mark.guest

VARIANTS = {
    "small": {"core.rob_entries": 32, "core.scale_queues": True},
    "long history": {"branch.global_history_bits": 20, "branch.local_history_bits": 16},
    "short history": {"branch.global_history_bits": 4, "branch.local_history_bits": 4},
    "tage": {"branch.predictor": "tage-sc-l", "branch.path_length": 1024},
    "prefetcher": {"l1d.prefetcher": "stride", "memory.latency_ns": 35},
}


def test_every_byte_value_is_recovered():
    experiment = api.Experiment(mitigations=["none"])
    plan = make_plan(experiment, every_mitigation=False, subjects=16, times="a leak")
    secrets = [bytes(range(first, 256, 16)) for first in range(16)]
    pocs = list_pocs()
    requests = []
    for seed, secret in enumerate(secrets):
        job = leak_job(plan.isa, pocs[seed % len(pocs)], seed, secret)
        requests.append(Request(f"secret {seed}", plan.points[0], store_job(job)))
    seen = [read_leak(run.result().folder) for run in Runner(plan).run(requests)]
    assert [each.guesses for each in seen] == [tuple(secret) for secret in secrets]
    assert all(each.control_passed for each in seen)


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_pocs_need_no_tuning(machine, timed_engine, variant):
    experiment = api.Experiment(
        machine=machine, mitigations=["none"], set=VARIANTS[variant], engine=timed_engine
    )
    pocs = ["pht", "pht-type", "stl"]
    rows = api.leak(experiment, pocs).select("poc", "verdict", "bytes_recovered").rows()
    # A core this small is below what `stl` needs on gem5, and the verdict says so.
    stl = ("inconclusive", 0) if (timed_engine, variant) == ("gem5", "small") else ("leaked", 16)
    assert rows == [("pht", "leaked", 16), ("pht-type", "leaked", 16), ("stl", *stl)]


@pytest.mark.parametrize("variant", VARIANTS)
def test_nor_do_those_in_helpers_given_a_window_that_reaches_past_the_return(machine, variant):
    settings = VARIANTS[variant] | ({"core.rob_entries": 96} if variant == "small" else {})
    experiment = api.Experiment(machine=machine, mitigations=["none"], set=settings)
    rows = api.leak(experiment, ["pht-helper", "stl-helper"])
    assert rows.select("verdict", "bytes_recovered").rows() == [("leaked", 16)] * 2


def test_every_poc_leaks_on_a_core_with_all_modern_parts():
    rows = api.leak(api.Experiment(machine="zen5", mitigations=["none"]))
    assert rows.select("verdict", "bytes_recovered").rows() == [("leaked", 16)] * len(list_pocs())


def test_the_probe_fills_the_largest_rob_even_when_misses_are_short(machine):
    settings = {"core.rob_entries": 2048, "core.scale_queues": True, "memory.latency_ns": 35}
    rows = api.window(api.Experiment(machine=machine, set=settings)).to_dicts()
    assert [row["limited_by"] for row in rows] == ["rob", "rob"]
    for row in rows:
        assert 2048 - 8 <= row["attacker_instructions"] <= 2048
