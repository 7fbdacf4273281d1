"""XDP, classic and seccomp workloads, and the checks on what a program did, end to end."""

import pytest

from variants import variant
from wrongpath import api
from wrongpath.commands.bench.programs.job import BENCH_MODES
from wrongpath.toolchain.build import build_bpf

pytestmark = pytest.mark.guest

STAMP = """#include "workload.h"
MAP(stamps, BPF_MAP_TYPE_HASH, 1);
SEC("xdp") int stamp(struct xdp_md *context)
{
    __u8 *first = (void *)(long)context->data;
    __u64 now = bpf_ktime_get_ns();
    __u32 key = 0;

    if (first + 1 > (__u8 *)(long)context->data_end)
        return XDP_DROP;
    ++*first;
    bpf_map_update_elem(&stamps, &key, &now, BPF_ANY);
    return XDP_TX;
}
"""
REFERENCE = """from wrongpath.guest import Case
def frames(*firsts): return tuple(bytes([first]) + bytes(63) for first in firsts)
def make_case(generator):
    return Case(frames(1, 2, 3), 3, output=frames({output}), maps_after=lambda runs: {after})
"""
ZERO_STAMP = "{'stamps': {bytes(4): bytes(8)}}"


def bench(workloads, mitigations, mode="warm", runs=None, **options):
    experiment = api.Experiment(mitigations=mitigations, **options)
    return api.bench(experiment, workloads, mode=mode, runs=runs).to_dicts()


def stamp(folder, output="2, 3, 4", after=ZERO_STAMP, times="time_fields = { stamps = [0] }"):
    (folder / "stamp.bpf.c").write_text(STAMP)
    (folder / "reference.py").write_text(REFERENCE.format(output=output, after=after))
    (folder / "workload.toml").write_text(
        'format = 1\nname = "stamp"\ndescription = ""\nkind = "xdp"\nsource = "stamp.bpf.c"\n'
        f'reference = "reference.py"\ncapabilities = ["CAP_BPF", "CAP_NET_ADMIN"]\n{times}'
    )
    return folder


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({}, None),
        ({"output": "3, 4, 2"}, "under none, the output frames are not those of the reference"),
        ({"after": "{'stamps': {}}"}, "under none, map stamps does not end as the reference says"),
        ({"after": "{}", "times": ""}, "not the same as under none: the contents of map stamps"),
    ],
)
def test_frames_and_maps_are_checked_without_their_times(tmp_path, change, error):
    (row,) = bench([stamp(tmp_path, **change)], ["lpm-stl"], runs=40)
    assert row["error"] == error


def test_a_bare_xdp_object_that_reads_the_clock_may_vary(tmp_path):
    (row,) = bench([build_bpf("arm64", stamp(tmp_path) / "stamp.bpf.c")], ["lpm-stl"])
    assert (row["status"], row["retval"]) == ("ok", 3)
    assert row["capabilities"] == ["CAP_NET_ADMIN", "CAP_BPF"]
    assert row["approximations"][0].endswith("the contents of map stamps")


def test_linuxs_own_defences_reject_what_the_barriers_alone_accept(machine):
    rows = bench(["conditional_pointer", "katran:v4-tcp-hit"], ["lpm", "lpm-stl"], machine=machine)
    assert [row["status"] for row in rows] == ["rejected", "ok"] * 2
    assert "different maps, paths or scalars" in rows[0]["reason"]
    assert rows[2]["case"] == "v4-tcp-hit"
    assert rows[3]["barriers_per_run"] > 0


def test_only_impossible_paths_take_the_jump_chain_to_the_verifiers_limit():
    free, defended = bench(["jump_chain"], ["none", "lpm"], engine="qemu")
    assert free["verified_instructions"] < 1000
    assert defended["reason"] == "BPF program is too large. Processed 1000001 insn"


@pytest.mark.parametrize("name", ["bpf6", "seccomp"])
def test_filters_run_at_their_real_hooks(machine, name):
    warm, cold, syscall = (
        bench([name], ["none"], mode, 4, machine=machine)[0] for mode in BENCH_MODES
    )
    assert warm["error"] is cold["error"] is syscall["error"] is None
    assert warm["path_digest"] == cold["path_digest"] == syscall["path_digest"]
    assert cold["cycles_per_run"] > 3 * warm["cycles_per_run"]
    assert syscall["instructions_per_run"] > warm["instructions_per_run"] + 100
    assert warm["capabilities"] == []
    assert syscall["capabilities"] == (["CAP_NET_ADMIN", "CAP_NET_RAW"] if name == "bpf6" else [])


def test_a_send_costs_the_same_however_many_came_before():
    few, many = (bench(["bpf1"], ["none"], "syscall", runs)[0] for runs in (32, 400))
    assert few["instructions_per_run"] == pytest.approx(many["instructions_per_run"], rel=0.01)


def test_filters_that_say_no_are_measured_too(tmp_path):
    dropping = variant(tmp_path, "bpf1", "filter.txt", "udp", "tcp")
    denying = variant(tmp_path, "seccomp", "policy.toml", "[1, 1]", "[1, 0]")
    rows = bench([dropping, denying], ["none"], "syscall")
    assert [(row["error"], row["retval"]) for row in rows] == [(None, 0), (None, 0x50001)]


def test_a_seccomp_filter_that_linux_skips_gives_no_figure(tmp_path):
    skipped = variant(tmp_path, "seccomp", "policy.toml", 'call = "fcntl"', 'call = "getpid"')
    (row,) = bench([skipped], ["none"], "syscall")
    assert "did not run once for each call" in row["error"]
