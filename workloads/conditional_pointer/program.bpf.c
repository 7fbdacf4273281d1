#include "workload.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8[64]);
} headers SEC(".maps");

/* One addition moves the pointer by 20 on one path and by 40 on the other: no one mask fits it. */
SEC("socket")
int conditional_pointer(struct __sk_buff *skb)
{
	__u64 version = load_half(skb, 0) >> 12;
	__u64 offset = version == 6 ? 40 : 20;
	__u32 key = 0;
	__u8 *header = bpf_map_lookup_elem(&headers, &key);

	if (!header)
		return 0;
	keep(offset);
	return *(__u32 *)(header + offset);
}
