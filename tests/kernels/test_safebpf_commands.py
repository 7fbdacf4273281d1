"""SafeBPF through the lab's commands, on the built-in engine."""

import pytest

from wrongpath.catalogue.mitigations import load_mitigation
from wrongpath.commands import registry
from wrongpath.commands.bench import parts
from wrongpath.kernel.command_line import boot_args
from wrongpath.model.experiment import Experiment
from wrongpath.support.errors import BadInput

guest = pytest.mark.guest
ADDED = ("program", "management", "context", "tagging", "checks")


def measured(mitigations, workloads, *, keys=(), machine="armv85", **options):
    experiment = Experiment(machine=machine, mitigations=mitigations, set=dict(keys))
    records = registry.run("bench", experiment, workloads, runs=32, **options)
    assert [record["error"] for record in records if record["status"] != "ok"] == []
    return records


def cost(record, part):
    return record[f"{part}_cycles_per_run"]


def verdicts(mitigations, pocs, keys=(), **options):
    experiment = Experiment(mitigations=mitigations, set=dict(keys), **options)
    return [record["verdict"] for record in registry.run("leak", experiment, pocs)]


def test_each_part_gets_what_it_adds():
    before = {"checks": 190.0, "management": 100.0, "tagging": 150.0, "check_switches": 148.0}
    assert parts.split(200.0, before) == {
        "program_cycles_per_run": 100,
        "management_cycles_per_run": 50,
        "context_cycles_per_run": 0,
        "tagging_cycles_per_run": -2,
        "check_switches_cycles_per_run": 42,
        "checks_cycles_per_run": 52,
    }


@guest
def test_the_parts_follow_the_variant():
    names = ["safebpf-sfi", "safebpf-mte", "safebpf-mte-min", "safebpf-analog", "safebpf-mte-full"]
    records = masks, tags, in_place, analogs, full = measured(names, ["sockex2"])
    for record in records:
        assert sum(cost(record, part) for part in ADDED) == pytest.approx(record["cycles_per_run"])
        assert cost(record, "program") == pytest.approx(record["baseline_cycles_per_run"], rel=0.1)
        assert cost(record, "management") > 0
    assert cost(full, "context") > cost(tags, "context") > 0 == cost(in_place, "context")
    assert cost(in_place, "tagging") > 0 == cost(tags, "tagging")
    assert cost(tags, "check_switches") > 0 == cost(masks, "check_switches")
    assert tags["counters"]["tag_checks"] > 0 == analogs["counters"]["tag_checks"]
    assert masks["confined_accesses"] == tags["confined_accesses"] > 0
    assert analogs["confined_accesses"] == 0
    assert any("check nothing" in note for note in analogs["approximations"])


@guest
def test_a_slower_check_shows_in_the_checks_alone():
    [usual] = measured(["safebpf-mte"], ["sockex2"])
    [slow] = measured(["safebpf-mte"], ["sockex2"], keys={"mte.check_latency_cycles": 16})
    assert cost(slow, "checks") > cost(usual, "checks")
    assert [cost(slow, part) for part in ADDED[:-1]] == [cost(usual, part) for part in ADDED[:-1]]


@guest
@pytest.mark.parametrize("mode", ["warm", "syscall"])
def test_the_papers_workloads_give_the_results_of_none(machine, mode):
    names = ["sockfilter", "sockex1", "sockex2", "dddos", "vfs_read_lat"]
    mitigation = {"armv85": "safebpf-mte", "skylake": "safebpf-sfi"}[machine]
    records = measured([mitigation], names, machine=machine, mode=mode, split=False)
    assert {(each["sandbox"], each["checked_against"]) for each in records} == {
        (mitigation, "reference")
    }
    assert {cost(each, "program") for each in records} == {None}


@guest
def test_a_stack_has_both_defences():
    [record] = measured(["safebpf-mte+lpm-fence"], ["array"])
    assert record["barriers_per_run"] == record["masks"] == 1
    assert record["counters"]["tag_checks"] > 0
    assert cost(record, "program") > 1.5 * record["baseline_cycles_per_run"]
    assert verdicts(["safebpf-mte+berrify"], ["pht", "pht-type"]) == ["blocked"] * 2


@guest
def test_masks_stop_a_bounds_bypass(machine):
    assert verdicts(["safebpf-sfi"], ["pht"], machine=machine) == ["blocked"]
    assert verdicts(["safebpf-sfi"], ["pht"], machine=machine, knock_out=True) == ["leaked"]


@guest
def test_tags_stop_only_a_pointer_that_keeps_its_tag_on_a_core_that_holds_the_data_back():
    pocs, held_back = ["pht", "pht-narrow"], {"mte.mismatch_blocks_forwarding": True}
    assert verdicts(["safebpf-mte"], pocs) == ["leaked", "leaked"]
    assert verdicts(["safebpf-mte"], pocs, held_back) == ["leaked", "blocked"]
    assert verdicts(["safebpf-mte"], ["pht-narrow"], held_back, knock_out=True) == ["leaked"]


def test_tags_need_mte():
    experiment = Experiment(mitigations=["safebpf-mte"], set={"features.mte": False})
    with pytest.raises(BadInput, match=r"needs MTE, but features\.mte is false"):
        registry.prepare("bench", experiment, ["tiny"])


def test_a_users_manifest_takes_on_what_is_true_of_its_sandbox(tmp_path):
    text = 'format = 1\nname = "mine"\ndescription = ""\nisas = ["arm64"]\nknock_out = "all"\n'
    (tmp_path / "mine.toml").write_text(text + 'sandbox = "safebpf-mte"\nv4 = "barrier"\n')
    mine, own = load_mitigation(tmp_path / "mine.toml"), load_mitigation("safebpf-mte")
    assert (mine.features, mine.parts, mine.caveat) == (("mte",), own.parts, own.caveat)
    assert "barrier=ssbb" in boot_args(mine, "arm64", barrier="ssbb")

    (tmp_path / "mine.toml").write_text(text + 'sandbox = "beebox"\nparts = ["checks"]\n')
    with pytest.raises(BadInput, match="parts follows from the sandbox"):
        load_mitigation(tmp_path / "mine.toml")


def own_workload(folder, kind, source):
    (folder / "own.bpf.c").write_text(f'#include "workload.h"\n{source}')
    (folder / "workload.toml").write_text(
        f'format = 1\nname = "own"\ndescription = "A test"\nkind = "{kind}"\nsource = "own.bpf.c"\n'
        'capabilities = ["CAP_BPF", "CAP_PERFMON"]\n'
    )
    experiment = Experiment(mitigations=["safebpf-sfi", "safebpf-mte", "safebpf-mte-min"])
    return registry.run("bench", experiment, [folder], runs=4, split=False)


@guest
@pytest.mark.parametrize("kind", ["HASH", "PERCPU_HASH"])
def test_a_global_function_gets_a_maps_values(tmp_path, kind):
    source = f"""
        MAP(counts, BPF_MAP_TYPE_{kind}, 4);
        __noinline int count(__u64 *value) {{ if (value) ++*value; return 1; }}
        SEC("socket") int run(void *skb) {{
            __u32 key = 1;
            __u64 zero = 0;
            bpf_map_update_elem(&counts, &key, &zero, BPF_NOEXIST);
            return count(bpf_map_lookup_elem(&counts, &key));
        }}"""
    for record in own_workload(tmp_path, "socket", source):
        assert (record["status"], record["error"]) == ("ok", None)


@guest
def test_a_helper_never_reads_the_copy_of_a_socket_buffer(tmp_path):
    source = """
        SEC("socket") int run(char *skb) {
            __u64 word;
            return bpf_probe_read_kernel(&word, sizeof(word), skb + 8);
        }"""
    *copying, in_place = own_workload(tmp_path, "socket", source)
    assert all("cannot give bpf_probe_read" in each["reason"] for each in copying)
    assert in_place["status"] == "ok", in_place["error"]


@guest
def test_a_classic_filters_packet_loads_count_under_its_context():
    few, many = measured(["safebpf-sfi"], ["bpf1", "bpf3"])
    assert cost(many, "context") > cost(few, "context")
    assert cost(many, "management") == pytest.approx(cost(few, "management"), abs=15)
