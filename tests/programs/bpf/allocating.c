/* Maps that allocate their entries and one that does not, each used by one program. */
#include "workload.h"

#define TABLE(kind, flags)				\
	struct {					\
		__uint(type, kind);			\
		__uint(map_flags, flags);		\
		__uint(max_entries, 4);			\
		__type(key, __u64);			\
		__type(value, __u64);			\
	}

TABLE(BPF_MAP_TYPE_HASH, 0) dense SEC(".maps");
TABLE(BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC) sparse SEC(".maps");
TABLE(BPF_MAP_TYPE_LPM_TRIE, BPF_F_NO_PREALLOC) routes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, typeof(sparse));
} outer SEC(".maps");

static __always_inline int holds(void *map)
{
	__u64 key = 0;

	return !!bpf_map_lookup_elem(map, &key);
}

SEC("socket") int plain(struct __sk_buff *skb)
{
	return holds(&dense);
}

SEC("socket") int direct(struct __sk_buff *skb)
{
	return holds(&sparse) + holds(&routes);
}

SEC("socket") int nested(struct __sk_buff *skb)
{
	return holds(&outer);
}
