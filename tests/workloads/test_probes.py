"""The SafeBPF paper's workloads: packet sockets, kprobes and buffers, end to end."""

import pytest

from variants import variant
from wrongpath import api
from wrongpath.support.errors import BadInput
from wrongpath.toolchain.build import build_bpf

pytestmark = pytest.mark.guest

WORKLOADS = ["sockfilter", "sockex1", "sockex2", "dddos", "vfs_read_lat"]
COUNTER = """#include "workload.h"
MAP(hits, BPF_MAP_TYPE_ARRAY, 1);
SEC("{}") int count(void *registers)
{{
    __u32 key = 0;
    __u64 *value = bpf_map_lookup_elem(&hits, &key);

    if (value)
        ++*value;
    return 6;
}}
"""


def bench(workloads, mitigation="none", mode="warm", runs=4, **options):
    experiment = api.Experiment(mitigations=[mitigation], **options)
    return api.bench(experiment, workloads, mode=mode, runs=runs).to_dicts()


def counter(folder, section):
    (folder / "counter.bpf.c").write_text(COUNTER.format(section))
    return build_bpf("arm64", folder / "counter.bpf.c")


def test_each_program_runs_at_its_real_hook(machine):
    rows = bench(WORKLOADS, "lpm-stl", "syscall", machine=machine)
    assert [(row["workload"], row["error"]) for row in rows] == [(w, None) for w in WORKLOADS]
    assert all(row["status"] == "ok" and row["barriers_per_run"] > 0 for row in rows)
    unread = [any("receivers" in note for note in row["approximations"]) for row in rows]
    assert unread == [name != "vfs_read_lat" for name in WORKLOADS]
    # Two breakpoints for each hit on arm64; on x86-64 the probe has become a jump.
    dddos = rows[WORKLOADS.index("dddos")]
    assert dddos["counters.exceptions"] // 4 == {"armv85": 2, "skylake": 0}[machine]


def test_the_two_probes_apart_add_up_to_both_together():
    entry, leaving = bench(["vfs_read_lat"], "lpm-stl", "cold", 2)
    (both,) = bench(["vfs_read_lat"], "lpm-stl", "syscall")
    assert [row["case"] for row in (entry, leaving)] == ["vfs_do_entry", "vfs_do_return"]
    for field in ("barriers_per_run", "barriers_v4", "verified_instructions"):
        assert entry[field] + leaving[field] == both[field] > entry[field] > 0
    assert len({site["bpf_index"] for site in both["barrier_sites"]}) == both["barriers_v4"]


@pytest.mark.parametrize(
    ("name", "old", "new", "error"),
    [
        ("sockfilter", "skb->ifindex", "2", "map flows does not end as the reference says"),
        ("dddos", "> FLOOD_PACKETS", "& 1", "map alerts does not end as the reference says"),
        ("vfs_read_lat", "++*count", "*count = 1", "map latencies does not end as the reference"),
    ],
)
def test_wrong_output_gives_no_figure(tmp_path, name, old, new, error):
    row = bench([variant(tmp_path, name, "program.bpf.c", old, new)], runs=100)[0]
    assert error in row["error"]


@pytest.mark.parametrize(("name", "runs"), [("sockfilter", 9000), ("dddos", 11000)])
def test_runs_that_would_fill_a_buffer_still_match_the_reference(name, runs):
    (row,) = bench([name], runs=runs, engine="qemu")
    assert (row["error"], row["checked_against"], row["batch_runs"]) == (None, "reference", 2048)
    assert any(f"of its {runs + 32:,} records" in note for note in row["approximations"])


@pytest.mark.parametrize("mode", ["warm", "syscall"])
def test_a_small_buffer_is_drained_at_the_real_hook_too(tmp_path, mode):
    small = variant(tmp_path, "sockfilter", "program.bpf.c", "256 << 10", "4 << 10")
    (row,) = bench([small], "lpm-stl", mode, runs=150)
    assert (row["error"], row["batch_runs"]) == (None, 32)
    assert row["overhead"] > 0


def test_a_reference_may_limit_the_runs(tmp_path):
    limited = variant(tmp_path, "dddos", "reference.py", "=maps_after", "=maps_after, max_runs=40")
    assert bench([limited], runs=8)[0]["status"] == "ok"
    with pytest.raises(BadInput, match="allows 8 runs after the warm-up"):
        bench([limited], runs=9)


def test_a_case_of_another_mode_is_refused():
    with pytest.raises(BadInput, match="no --mode syscall, whose cases are: both"):
        bench(["vfs_read_lat:vfs_do_entry"], mode="syscall")
    with pytest.raises(BadInput, match="no --mode warm"):
        bench(["vfs_read_lat:both"])


def test_a_bare_kprobe_object_runs_where_a_call_reaches_it(tmp_path):
    (row,) = bench([counter(tmp_path, "kretprobe/vfs_read")], mode="syscall")
    assert (row["error"], row["retval"]) == (None, 6)
    assert row["capabilities"] == ["CAP_PERFMON", "CAP_BPF"]
    with pytest.raises(BadInput, match="only for probes on ip_rcv and vfs_read"):
        bench([counter(tmp_path, "kprobe/vfs_write")], mode="syscall")


def test_beebox_refuses_by_name_what_it_has_not_ported():
    ring, probe = bench(["sockfilter", "dddos"], "beebox")
    assert (ring["status"], probe["status"]) == ("ok", "rejected")
    assert "BPF_PROG_TYPE_KPROBE" in probe["reason"]


@pytest.mark.gem5
def test_a_kprobe_program_runs_on_gem5():
    (row,) = bench(["vfs_read_lat:vfs_do_return"], engine="gem5")
    assert row["error"] is None
    assert row["cycles_per_run"] > 0
