/* Maps of maps: one that the object fills itself, and two that are left to its loader. */
#include "workload.h"

struct table {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, __u64);
} own SEC(".maps"), spare SEC(".maps");

MAP(array, BPF_MAP_TYPE_ARRAY, 1);

#define OUTER(kind, key_type)			\
	struct {				\
		__uint(type, kind);		\
		__uint(max_entries, 3);		\
		__type(key, key_type);		\
		__array(values, struct table);	\
	}

OUTER(BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32) filled SEC(".maps") = { .values = { [1] = &own } };
OUTER(BPF_MAP_TYPE_ARRAY_OF_MAPS, __u32) by_index SEC(".maps");
OUTER(BPF_MAP_TYPE_HASH_OF_MAPS, __be16) by_port SEC(".maps");

/* Counts in the inner map, and gives what its entry 1 holds. */
static __always_inline int visit(void *outer, const void *slot)
{
	void *inner = bpf_map_lookup_elem(outer, slot);
	__u64 *value, one = 1;
	__u32 key = 0;

	if (!inner)
		return 0;
	if ((value = bpf_map_lookup_elem(inner, &key)))
		++*value;
	else
		bpf_map_update_elem(inner, &key, &one, BPF_ANY);
	key = 1;
	value = bpf_map_lookup_elem(inner, &key);
	return value ? *value : 0;
}

SEC("tc") int nested(struct __sk_buff *skb)
{
	__u32 first = 0, second = 1;
	__be16 port = __builtin_bswap16(80);

	return visit(&filled, &second) + visit(&by_index, &first) + visit(&by_index, &second) +
	       visit(&by_port, &port);
}
