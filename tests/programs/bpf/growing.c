/* Adds an entry in every run, to a hash map that allocates its elements as it goes. */
#include "workload.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u64);
} grown SEC(".maps");

__u32 runs;

SEC("socket") int grow(struct __sk_buff *skb)
{
	__u32 key = runs++;
	__u64 value = key;

	return bpf_map_update_elem(&grown, &key, &value, BPF_NOEXIST) == 0;
}
