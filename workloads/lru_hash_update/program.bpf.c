#include "workload.h"

MAP(table, BPF_MAP_TYPE_LRU_HASH, 1024);

SEC("socket")
int lru_hash_update(struct __sk_buff *skb)
{
	__u32 key = load_word(skb, 0);
	__u32 fresh = load_word(skb, 4);
	__u64 value = fresh;

	/* This succeeds only if it finds the key. */
	return bpf_map_update_elem(&table, &key, &value, BPF_EXIST) ? 0 : fresh;
}
