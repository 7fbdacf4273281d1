"""HIVE through the lab's commands."""

import pytest

from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands import registry
from wrongpath.commands.bench.programs.job import bench_job
from wrongpath.kernel.command_line import boot_args
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import BadInput

guest = pytest.mark.guest
IN_PROGRAM = ["pht", "pht-type", "stl"]
NO_CSV3 = {"core.forward_on_fault": True}


def leaks(pocs, keys=(), mitigation="hive", **options):
    experiment = Experiment(mitigations=[mitigation], set=dict(keys), **options)
    return registry.run("leak", experiment, pocs)


def verdicts(*arguments, **options):
    return [record["verdict"] for record in leaks(*arguments, **options)]


def measured(workloads, keys=(), mode="warm", machine="armv85", runs=8):
    experiment = Experiment(machine=machine, mitigations=["hive"], set=dict(keys))
    return registry.run("bench", experiment, workloads, mode=mode, runs=runs)


@guest
def test_the_core_stops_what_the_program_reads_only_if_it_has_csv3():
    assert verdicts(IN_PROGRAM) == ["blocked"] * 3
    assert verdicts(IN_PROGRAM, NO_CSV3) == ["leaked"] * 3
    assert verdicts(IN_PROGRAM, knock_out=True) == ["leaked"] * 3


@guest
def test_nothing_stops_what_a_helper_reads():
    assert verdicts(["pht-helper", "stl-helper"]) == ["leaked"] * 2
    assert verdicts(["stl-helper"], mitigation="hive+ssbd") == ["blocked"]


@guest
@pytest.mark.gem5
def test_gem5_runs_it_without_e0pd_and_says_so():
    for record in leaks(IN_PROGRAM, engine="gem5"):
        assert record["verdict"] == "blocked"
        assert any("hive runs without E0PD" in note for note in record["approximations"])
    assert verdicts(IN_PROGRAM, engine="gem5", knock_out=True) == ["leaked"] * 3


@guest
@pytest.mark.gem5
def test_on_gem5_a_helper_sees_what_the_program_has_just_stored():
    experiment = Experiment(engine="gem5", mitigations=["hive"])
    for record in registry.run("bench", experiment, ["length:lookups-16", "katran:v4-tcp-hit"]):
        assert (record["status"], record["error"]) == ("ok", None)
        assert record["alias_barriers"] > 0
        assert (record["cycles_per_run"], record["overhead"]) == (None, None)
        assert "no cost is given" in record["reason"]


@guest
@pytest.mark.parametrize("mode", ["warm", "syscall"])
def test_workloads_give_the_results_of_none(mode):
    names = ["context", "packet", "percpu_array", "lru_hash_update", "sockfilter", "sockex2"]
    names += ["dddos", "vfs_read_lat", *(["katran:v6-tcp-hit"] if mode == "warm" else [])]
    for record in measured(names, mode=mode):
        assert (record["status"], record["error"]) == ("ok", None)
        assert (record["sandbox"], record["checked_against"]) == ("hive", "reference")
        assert record["alias_barriers"] is None
        assert not [note for note in record["approximations"] if "E0PD" in note]


def writes(key, workload="tiny", mode="warm", runs=8):
    """How often a run writes the register, by what a dearer write adds."""
    cheap, dear = (measured([workload], {key: each}, mode, "m1", runs)[0] for each in (100, 1000))
    assert dear["baseline_cycles_per_run"] == cheap["baseline_cycles_per_run"]
    return (dear["cycles_per_run"] - cheap["cycles_per_run"]) / 900


@guest
@pytest.mark.parametrize(
    ("workload", "mode", "runs"),
    [
        *(("tiny", mode, 8) for mode in ("warm", "syscall")),
        ("katran:v4-drop", "warm", 8),
        # The entry probe runs just before it, and must not leave the core in the space.
        ("vfs_read_lat:vfs_do_return", "warm", 1),
    ],
)
def test_each_run_pays_for_the_switch_in_and_the_switch_back(workload, mode, runs):
    assert writes("arm64.tcr_write_cycles", workload, mode, runs) == pytest.approx(2, abs=0.1)


@guest
def test_no_run_pays_for_a_change_of_page_tables():
    assert writes("arm64.ttbr_write_cycles", mode="syscall") == pytest.approx(0, abs=0.05)


@guest
def test_the_second_figure_is_of_runs_that_pay_for_no_switch():
    key = "arm64.tcr_write_cycles"
    cheap, dear = (measured(["tiny"], {key: each}, machine="m1")[0] for each in (100, 1000))
    assert 0 < cheap["alternative_overhead"] < cheap["overhead"]
    assert cheap["alternative_cycles_per_run"] == dear["alternative_cycles_per_run"]
    assert measured(["tiny"], mode="syscall")[0]["alternative"] is None


def test_system_calls_cannot_be_back_to_back():
    with pytest.raises(BadInput, match="each returns to user space"):
        bench_job("arm64", load_workload("tiny"), 1, mode="syscall", back_to_back=True)


@guest
def test_a_classic_filter_is_refused():
    for record in measured(["bpf1", "seccomp"]):
        assert record["status"] == "rejected"
        assert "hive cannot protect" in record["reason"]


@pytest.mark.parametrize("feature", ["pac", "e0pd"])
@pytest.mark.parametrize("engine", ["builtin", "qemu"])
def test_a_machine_without_a_feature_refuses_it(feature, engine):
    keys = {f"features.{feature}": False}
    experiment = Experiment(engine=engine, mitigations=["hive"], set=keys)
    with pytest.raises(BadInput, match=f"hive needs {feature.upper()}, but"):
        registry.prepare("bench", experiment, ["tiny"])


def test_a_defence_that_needs_the_analysis_is_refused(tmp_path):
    for name in ("hive+lpm", "berrify+hive", "hive+lpm-stl"):
        with pytest.raises(BadInput, match="skips the verifier's path analysis"):
            load_mitigation(name)
    assert "wrongpath.v4=ssbd" in boot_args(load_mitigation("hive+ssbd"), "arm64")

    path = tmp_path / "mine.toml"
    text = 'format = 1\nname = "mine"\ndescription = ""\nisas = ["arm64"]\nknock_out = "all"\n'
    path.write_text(text + 'sandbox = "hive"\nv1 = "reject"\n')
    with pytest.raises(BadInput, match="skips the verifier's path analysis"):
        load_mitigation(path)
    path.write_text(text + 'features = ["mte"]\nv1 = "reject"\ndoes_without = { mte = "x" }\n')
    with pytest.raises(BadInput, match="does_without follows from the sandbox"):
        load_mitigation(path)
