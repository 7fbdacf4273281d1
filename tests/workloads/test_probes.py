"""The SafeBPF paper's workloads: packet sockets, kprobes and buffers, end to end."""

import pytest

from variants import variant
from wrongpath import api
from wrongpath.catalogue.workloads import load_workload
from wrongpath.commands.bench.programs.job import check_bench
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
        ("sockfilter", "256 << 10", "4 << 10", "buffer flows is full"),
        ("dddos", "> FLOOD_PACKETS", "& 1", "map alerts does not end as the reference says"),
        ("vfs_read_lat", "++*count", "*count = 1", "map latencies does not end as the reference"),
    ],
)
def test_wrong_or_lost_output_gives_no_figure(tmp_path, name, old, new, error):
    row = bench([variant(tmp_path, name, "program.bpf.c", old, new)], runs=100)[0]
    assert error in row["error"]


@pytest.mark.parametrize(("name", "most"), [("sockfilter", 8158), ("dddos", 10889)])
def test_runs_that_would_fill_a_buffer_are_refused(name, most):
    check_bench(load_workload(name), 1, "warm", most)
    with pytest.raises(BadInput, match=f"would fill a buffer .* room for {most:,}"):
        bench([name], runs=most + 1)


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
    assert ring["status"] == probe["status"] == "rejected"
    assert "BPF_MAP_TYPE_RINGBUF" in ring["reason"]
    assert "BPF_PROG_TYPE_KPROBE" in probe["reason"]


@pytest.mark.gem5
def test_a_kprobe_program_runs_on_gem5():
    (row,) = bench(["vfs_read_lat:vfs_do_return"], engine="gem5")
    assert row["error"] is None
    assert row["cycles_per_run"] > 0
