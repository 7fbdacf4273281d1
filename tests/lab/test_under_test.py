"""The thing under test is never in its own control: a patch, machine keys or gem5's parameters."""

import pytest

from wrongpath import api
from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.kernel.build import build_kernel
from wrongpath.lab.plan import make_plan
from wrongpath.support.errors import BadInput
from wrongpath.support.paths import data_root

PATCH = data_root() / "examples/own/mask-packet-helper.patch"
NO_BYPASS = data_root() / "examples/own/no-bypass.toml"


@pytest.fixture
def manifest(tmp_path):
    def write(body, name="mine"):
        path = tmp_path / f"{name}.toml"
        path.write_text(f'format = 1\nname = "{name}"\n{body}\n')
        return path

    return write


@pytest.mark.guest
def test_a_patch_that_stops_a_leak_blocks_it():
    experiment = api.Experiment(mitigations=["none"], kernel_patches=[PATCH])
    other, stopped = api.leak(experiment, ["pht", "pht-helper"]).to_dicts()
    assert (other["verdict"], stopped["verdict"]) == ("leaked", "blocked")
    assert stopped["control_bytes_recovered"] == 16
    assert PATCH.name in stopped["reason"]
    assert stopped["hashes"]["kernel"] != build_kernel("arm64").digest


@pytest.mark.guest
def test_a_patch_has_a_cost_beside_the_kernel_without_it():
    plain, patched = (
        api.bench(api.Experiment(mitigations=["none"], kernel_patches=each), ["sockex2"]).row(
            0, named=True
        )
        for each in ([], [PATCH])
    )
    assert patched["baseline_cycles_per_run"] == plain["cycles_per_run"]
    assert patched["instructions_per_run"] > plain["instructions_per_run"]
    assert patched["overhead"] > plain["overhead"] == 0


@pytest.mark.guest
def test_a_patch_gets_no_credit_for_a_leak_that_failed_without_it():
    small = {"features.ssbs": False, "core.rob_entries": 32, "core.scale_queues": True}
    experiment = api.Experiment(mitigations=["lpm"], kernel_patches=[PATCH], set=small)
    assert api.leak(experiment, ["stl"])["verdict"].to_list() == ["inconclusive"]


@pytest.mark.guest
def test_a_machine_key_blocks_what_it_stops_and_no_more(machine):
    experiment = api.Experiment(machine=machine, mitigations=[NO_BYPASS])
    stl, pht = api.leak(experiment, ["stl", "pht"]).to_dicts()
    assert (stl["verdict"], stl["control_bytes_recovered"]) == ("blocked", 16)
    assert "core.store_bypass=false" in stl["reason"]
    assert stl["mitigation_settings"] == {"core.store_bypass": False}
    assert pht["verdict"] == "leaked"


@pytest.mark.guest
def test_a_key_is_free_as_a_setting_and_has_an_overhead_as_a_mitigation():
    varied = api.Experiment(mitigations=["none"], vary={"core.store_bypass": [True, False]})
    on, off = api.bench(varied, ["katran:v4-tcp-hit"]).to_dicts()
    (judged,) = api.bench(api.Experiment(mitigations=[NO_BYPASS]), ["katran:v4-tcp-hit"]).to_dicts()
    assert on["overhead"] == off["overhead"] == 0
    assert judged["overhead"] > 0
    assert judged["overhead"] == pytest.approx(
        off["cycles_per_run"] / on["cycles_per_run"] - 1, abs=0.002
    )


@pytest.mark.guest
@pytest.mark.parametrize(("value", "note"), [(False, "changes nothing"), (True, "sets it too")])
def test_a_key_that_the_user_sets_too_is_noted(value, note):
    experiment = api.Experiment(mitigations=[NO_BYPASS], set={"core.store_bypass": value})
    (row,) = api.leak(experiment, ["stl"]).to_dicts()
    assert row["verdict"] == ("blocked" if value else "inconclusive")
    assert any(note in each for each in row["approximations"])


@pytest.mark.guest
@pytest.mark.gem5
def test_gem5_s_parameters_get_a_verdict_and_an_overhead(manifest):
    tiny_rob = manifest('[gem5_params]\n"system.cpu.numROBEntries" = 8')
    experiment = api.Experiment(engine="gem5", mitigations=[tiny_rob])
    (leak,) = api.leak(experiment, ["pht"]).to_dicts()
    assert (leak["verdict"], leak["control_bytes_recovered"]) == ("blocked", 16)
    assert leak["mitigation_gem5_params"] == ["system.cpu.numROBEntries=8"]
    assert api.bench(experiment, ["stack"])["overhead"][0] > 0.5


@pytest.mark.gem5
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[set]\ncore.issue_cycles = 5", "does not follow the key"),
        ("[set]\ncore.store_bypass = false", "cannot model"),
        ("[gem5_params]\nsystem.cpu.noSuchSwitch = true", "no parameter 'noSuchSwitch'"),
    ],
)
def test_gem5_refuses_a_change_that_it_would_not_make(manifest, body, message):
    with pytest.raises(BadInput, match=message):
        api.leak(api.Experiment(engine="gem5", mitigations=[manifest(body)]), ["pht"])


def test_a_key_that_the_engine_or_the_audit_would_pass_over_is_refused(manifest):
    with pytest.raises(BadInput, match="no effect on qemu"):
        api.bench(api.Experiment(engine="qemu", mitigations=[NO_BYPASS]), ["tiny"])
    stricter = manifest("[set]\nbarriers.ssbb_stops_speculation = true")
    with pytest.raises(BadInput, match="an audit cannot judge"):
        api.audit(api.Experiment(mitigations=[stricter]), ["pht"])


def test_settings_describe_both_sides_and_the_manifest_one(manifest):
    path = manifest('[set]\ncore.rob_entries = 64\n"L2.size-kib" = "1MiB"')
    experiment = api.Experiment(mitigations=[path], set={"core.scale_queues": True})
    (point,) = make_plan(experiment, every_mitigation=False).points
    ours, theirs = point.machine, point.undefended().machine
    assert (ours.core.rob_entries, ours.l2.size_kib) == (64, 1024)
    assert (theirs.core.rob_entries, theirs.core.scale_queues) == (320, True)
    assert ours.core.lq_entries < theirs.core.lq_entries / 4


def test_changes_of_hardware_stack_unless_they_clash(manifest):
    params = manifest('[gem5_params]\nsystem.cpu.safeLoads = true\n"system.l2.x" = "BOP()"')
    stacked = load_mitigation(f"berrify+{NO_BYPASS}+{params}")
    assert (stacked.v1, stacked.set) == ("berrify", {"core.store_bypass": False})
    assert stacked.gem5_assignments == ("system.cpu.safeLoads=True", "system.l2.x=BOP()")
    with pytest.raises(BadInput, match=r"they set core\.store_bypass to False and True"):
        load_mitigation(f"{NO_BYPASS}+{manifest('set.core.store_bypass = true', 'other')}")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[set]\nstore_bypass = false", "did you mean 'core.store_bypass'"),
        ("[set]\ncore.width = [2, 4]", "several values"),
        ("[set]\ncore.width = 0", "mine: core.width"),
        ("[set]\ncore.store_bypass = 1.5", "core.store_bypass"),
        ("[set]\ncore.clock_mhz = 1000", "compares cycles"),
        ("set = 3", "must be a table"),
        ("[gem5_params]\nsystem.cpu.trapLatency = 20", "add --engine gem5"),
    ],
)
def test_a_change_that_cannot_be_judged_is_refused(manifest, body, message):
    with pytest.raises(BadInput, match=message):
        make_plan(api.Experiment(mitigations=[manifest(body)]), every_mitigation=False)
