"""A cost is a mean over layouts, with a margin."""

import json
import random

import pytest

from wrongpath import api
from wrongpath.commands.bench import layouts
from wrongpath.commands.bench.record import ServerCost, Site
from wrongpath.lab.analysis.confidence import student_t
from wrongpath.support.errors import BadInput


def layout(cycles, baseline, **fields):
    subject = {"workload": "made-up", "origin": "", "mode": "warm", "runs": 1}
    costs = {"cycles_per_run": cycles, "baseline_cycles_per_run": baseline}
    return ServerCost(**subject, **costs, overhead=cycles / baseline - 1, **fields)


@pytest.mark.parametrize(("freedom", "bound"), [(1, 12.706), (4, 2.776), (30, 2.042)])
def test_student_s_t_is_that_of_the_tables(freedom, bound):
    assert student_t(freedom) == pytest.approx(bound, abs=0.005)


def test_what_a_layout_does_to_both_sides_is_no_part_of_the_margin():
    found = [layout(1.5 * baseline, baseline) for baseline in (100, 140, 180)]
    assert layouts.pool(found).overhead == pytest.approx(0.5)
    assert layouts.margin(found) == pytest.approx(0)
    assert layouts.margin(found[:1]) is None


def test_the_margin_holds_the_true_overhead_19_times_in_20():
    generator, held = random.Random(1), 0
    for _ in range(1000):
        found = [layout(generator.gauss(120, 4), generator.gauss(100, 3)) for _ in range(5)]
        held += abs(layouts.pool(found).overhead - 0.2) <= layouts.margin(found)
    assert 930 <= held <= 970


def test_a_barrier_that_ran_in_one_layout_of_two_counts_half():
    cycles = {"drain_cycles": 2, "latency_cycles": 20, "refill_cycles": 4}
    site = Site(bpf_index=3, kind="v1", instruction="sb", executions=1, **cycles)
    pooled = layouts.pool([layout(50, 10, barrier_sites=[]), layout(70, 10, barrier_sites=[site])])
    assert (pooled.barriers_per_run, pooled.barrier_cycles_per_run) == (0.5, 13)


@pytest.mark.guest
def test_by_default_one_record_holds_several_layouts_and_their_margin(wrongpath):
    words = ["bench", "sockex2", "--mitigation", "safebpf-sfi", "--mode", "syscall", "--no-split"]
    (record,) = json.loads(wrongpath(*words, "--json").stdout)
    each = record["layout_overheads"]
    assert len(each) == record["layouts"] == 16
    assert max(each) - min(each) > 0.01
    assert min(each) < record["overhead"] < max(each)
    assert 0 < record["overhead_margin"] < record["overhead"]
    assert record["overhead_swamped"] is False
    assert f"±{record['overhead_margin']:.1%}" in wrongpath(*words).stdout
    (first,) = json.loads(wrongpath(*words, "--json", "--layouts", 1).stdout)
    assert (first["overhead"], first["overhead_margin"]) == (each[0], None)
    assert any(note.startswith("--layouts 1") for note in first["approximations"])


@pytest.mark.guest
def test_a_mitigation_that_adds_nothing_to_a_program_is_swamped(wrongpath):
    words = ["bench", "bpf1", "--mitigation", "lpm-stl", "--mode", "syscall", "--layouts", 5]
    (record,) = json.loads(wrongpath(*words, "--json").stdout)
    assert record["barriers_per_run"] == 0
    assert abs(record["overhead"]) <= record["overhead_margin"]
    assert record["overhead_swamped"] == (record["overhead_margin"] > 0)


@pytest.mark.guest
def test_a_server_s_record_has_a_margin_and_the_mitigation_s_caveat(tmp_path):
    manifest = tmp_path / "careful.toml"
    manifest.write_text('format = 1\nname = "careful"\ncaveat = "mind this"\n[set]\ncore.width = 2')
    experiment = api.Experiment(mitigations=[manifest])
    (row,) = api.bench(experiment, ["udp-rr"], runs=16, layouts=3).to_dicts()
    for part in ("", "server_", "bpf_"):
        assert row[f"{part}overhead"] > row[f"{part}overhead_margin"] > 0
    assert row["cycles_per_run"] == pytest.approx(
        row["baseline_cycles_per_run"] * (1 + row["overhead"])
    )
    assert "mind this" in row["approximations"]


@pytest.mark.parametrize(
    ("engine", "count", "message"),
    [
        ("builtin", 0, "layouts must be"),
        ("builtin", 101, "layouts must be"),
        ("qemu", 2, "counts no cycles"),
    ],
)
def test_layouts_that_cannot_be_measured_are_refused(engine, count, message):
    with pytest.raises(BadInput, match=message):
        api.bench(api.Experiment(engine=engine, mitigations=["none"]), ["tiny"], layouts=count)
