"""Under BeeBox a program and its helpers do all that they do under `none`, and more."""

import pytest

from sandbox_guest import MACHINES, both_isas
from wrongpath import api
from wrongpath.commands.registry import STORE
from wrongpath.support.paths import data_root

pytestmark = pytest.mark.guest

SOCKET_FILTERS = [
    *("packet", "array", "percpu_array", "hash", "lru_hash", "lru_hash_update"),
    *("sockex1", "sockex2", "bpf1", "bpf6", "seccomp"),
]
KATRAN = ["katran:v4-tcp-hit", "katran:v6-udp-expired"]

# Its sources are three times as many as the map's entries.
CHURN = """
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, TYPE);
	__uint(map_flags, FLAGS);
	__uint(max_entries, 24);
	__type(key, __u32);
	__type(value, __u64);
} sources SEC(".maps");

__u32 frames;

SEC("xdp") int count(struct xdp_md *context)
{
	__u32 mixed = ++frames * 2654435761u;
	__u32 source = ((mixed ^ mixed >> 15) * 2246822519u >> 20) % 72;
	__u64 first = frames, *seen = bpf_map_lookup_elem(&sources, &source);

	if (!seen)
		bpf_map_update_elem(&sources, &source, &first, BPF_ANY);
	else if (++*seen % 5 == 0)
		bpf_map_delete_elem(&sources, &source);
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "GPL";
"""
MAPS = {
    "lru": ("BPF_MAP_TYPE_LRU_HASH", "0"),
    "split_lru": ("BPF_MAP_TYPE_LRU_HASH", "BPF_F_NO_COMMON_LRU"),
    "hash": ("BPF_MAP_TYPE_HASH", "0"),
}


def bench(isa, workloads, mitigation, runs):
    """Each record of the mitigation, with that of `none`."""
    experiment = api.Experiment(machine=MACHINES[isa], mitigations=["none", mitigation])
    rows = api.bench(experiment, workloads, runs=runs).to_dicts()
    assert [(row["status"], row["error"]) for row in rows] == [("ok", None)] * 2 * len(workloads)
    assert [row["mitigation"] for row in rows[:2]] == ["none", mitigation]
    return list(zip(rows[1::2], rows[::2], strict=True))


def cheaper(pairs):
    return [
        boxed["workload"]
        for boxed, plain in pairs
        if boxed["instructions_per_run"] <= plain["instructions_per_run"] or boxed["overhead"] <= 0
    ]


@both_isas
def test_no_workload_gets_cheaper(isa):
    """In the variant that copies nothing, so that no copy makes up for a helper."""
    pairs = bench(isa, SOCKET_FILTERS + KATRAN, "beebox", 200)
    assert {boxed["sandbox"] for boxed, _ in pairs} == {"beebox-cp", "beebox-rb"}
    assert cheaper(pairs) == []


@both_isas
def test_nor_do_loads_from_a_copy_of_the_packet(isa):
    assert cheaper(bench(isa, ["packet"], "beebox-rc", 200)) == []


@both_isas
def test_a_full_map_keeps_the_entries_that_linux_keeps(tmp_path, isa):
    """`bench` fails a program whose path or maps are not as under `none`."""
    paths = [tmp_path / f"{name}.bpf.c" for name in MAPS]
    for path, (kind, flags) in zip(paths, MAPS.values(), strict=True):
        path.write_text(f"#define TYPE {kind}\n#define FLAGS {flags}\n{CHURN}")
    pairs = bench(isa, list(map(str, paths)), "beebox", 1000)
    for boxed, plain in pairs:
        assert boxed["path_digest"] == plain["path_digest"]
        assert not [note for note in boxed["approximations"] if "under none" in note]
    # Each policy keeps other entries, so the program's path shows which were evicted.
    assert len({boxed["path_digest"] for boxed, _ in pairs}) == len(MAPS)
    assert cheaper(pairs) == []


def test_no_stored_overhead_is_below_zero_by_more_than_its_margin():
    records = [
        each
        for each in STORE.load([data_root() / "results"])
        if each["mitigation"].startswith("beebox") and each.get("overhead") is not None
    ]
    assert {each["mode"] for each in records} == {"warm", "syscall", "server"}
    assert {each["isa"] for each in records} == {"arm64", "x86_64"}
    below = [each for each in records if each["overhead"] < -(each["overhead_margin"] or 0)]
    assert [(each["workload"], each["mitigation"], each["machine"]) for each in below] == []
