"""What is BeeBox's own about its maps: their pools, and the uses of them that it refuses."""

import pytest

from sandbox_guest import MACHINES, both_isas
from wrongpath import api

pytestmark = pytest.mark.guest

HEAD = """
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define MAP(name, kind, key_type, entries, flags) \\
	struct { \\
		__uint(type, BPF_MAP_TYPE_##kind); \\
		__uint(map_flags, flags); \\
		__uint(max_entries, entries); \\
		__type(key, key_type); \\
		__type(value, __u32); \\
	} name SEC(".maps")

struct prefix { __u32 bits, address; };

char LICENSE[] SEC("license") = "GPL";
"""

# It frees several times as many nodes as a trie holds back.
CHURN = """
MAP(routes, LPM_TRIE, struct prefix, 16, BPF_F_NO_PREALLOC);
MAP(array, PERCPU_ARRAY, __u32, 4, 0);
MAP(hash, PERCPU_HASH, __u32, 4, 0);
MAP(lru, LRU_PERCPU_HASH, __u32, 400, 0);

__u32 steps, sum, failures;

static __always_inline void add_up(void *map, __u32 key)
{
	__u32 *found = bpf_map_lookup_percpu_elem(map, &key, key / 3);

	sum = sum * 31 + (found ? *found : 1);
	bpf_map_update_elem(map, &key, &steps, BPF_ANY);
}

SEC("xdp") int churn(struct xdp_md *context)
{
	for (int i = 0; i < 40; i++) {
		__u32 mixed = ++steps * 2654435761u;
		struct prefix prefix = { 8, mixed >> 28 };
		__u32 *found = bpf_map_lookup_elem(&routes, &prefix);

		sum = sum * 31 + (found ? *found : 1);
		if (mixed >> 20 & 3)
			failures += bpf_map_update_elem(&routes, &prefix, &steps, BPF_ANY) != 0;
		else
			bpf_map_delete_elem(&routes, &prefix);
	}
	add_up(&array, sum % 4);
	add_up(&hash, sum % 4);
	add_up(&lru, sum % 4);
	return failures ? XDP_DROP : XDP_PASS;
}
"""

USES = """
MAP(huge, LPM_TRIE, struct prefix, 100000000, BPF_F_NO_PREALLOC);
MAP(devices, DEVMAP, __u32, 4, 0);
MAP(array, ARRAY, __u32, 4, 0);

struct bpf_map { __u32 max_entries; } __attribute__((preserve_access_index));

SEC("xdp") int reads_huge(struct xdp_md *context)
{
	return !bpf_map_lookup_elem(&huge, &(struct prefix){ 32, 1 });
}

SEC("xdp") int updates_huge(struct xdp_md *context)
{
	return !bpf_map_update_elem(&huge, &(struct prefix){ 32, 1 }, &(__u32){ 1 }, BPF_ANY);
}

SEC("xdp") int either_map(struct xdp_md *context)
{
	void *volatile map = context->rx_queue_index ? (void *)&devices : &array;

	return !bpf_map_lookup_elem(map, &(__u32){ 1 });
}

SEC("xdp") int reads_structure(struct xdp_md *context)
{
	return ((struct bpf_map *)&devices)->max_entries & 1;
}
"""


def write(folder, text):
    (folder / "maps.bpf.c").write_text(HEAD + text)
    return [str(folder / "maps.bpf.c")]


@both_isas
def test_pools_are_used_again_and_each_cpus_value_is_found(tmp_path, isa):
    """`bench` fails a program whose path or maps are not as under `none`."""
    experiment = api.Experiment(machine=MACHINES[isa], mitigations=["beebox"], engine="qemu")
    (row,) = api.bench(experiment, write(tmp_path, CHURN), runs=100).to_dicts()
    assert (row["status"], row["error"], row["retval"]) == ("ok", None, 2)
    assert not [note for note in row["approximations"] if "under none" in note]


def test_a_pool_takes_its_memory_only_for_updates_and_odd_uses_are_refused(tmp_path):
    experiment = api.Experiment(
        mitigations=["none", "beebox"], engine="qemu", set={"memory.size_mib": 256}
    )
    rows = api.verify(experiment, write(tmp_path, USES)).to_dicts()
    reasons = {row["program"]: row["reason"] for row in rows if not row["accepted"]}
    assert [row["accepted"] for row in rows if row["mitigation"] == "none"] == [True] * 4
    assert reasons.keys() == {"updates_huge", "either_map", "reads_structure"}
    assert "has no room (map 'huge')" in reasons["updates_huge"]
    assert "one lookup for both" in reasons["either_map"]
    assert "fields of struct bpf_map" in reasons["reads_structure"]
