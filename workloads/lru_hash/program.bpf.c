#include "workload.h"

MAP(table, BPF_MAP_TYPE_LRU_HASH, 1024);

SEC("socket")
int lru_hash(struct __sk_buff *skb)
{
	__u32 key = load_word(skb, 0);
	__u64 *value = bpf_map_lookup_elem(&table, &key);

	return value ? *value : 0;
}
