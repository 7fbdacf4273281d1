#include "workload.h"

enum { ENTRIES = 64 };

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64[ENTRIES]);
} words SEC(".maps");

MAP(table, BPF_MAP_TYPE_HASH, ENTRIES);

/* In both loops, what a round finds picks the next round's entry. */
static __always_inline int loads(struct __sk_buff *skb, int rounds)
{
	__u64 value = load_word(skb, 0);
	__u64 *entries = bpf_map_lookup_elem(&words, &(__u32){ 0 });

	if (!entries)
		return 0;
#pragma nounroll
	for (int round = 0; round < rounds; round++)
		value += entries[(value >> 8) % ENTRIES];
	return value;
}

static __always_inline int lookups(struct __sk_buff *skb, int rounds)
{
	__u64 value = load_word(skb, 0);

#pragma nounroll
	for (int round = 0; round < rounds; round++) {
		__u64 *entry = bpf_map_lookup_elem(&table, &(__u32){ (value >> 8) % ENTRIES });

		if (!entry)
			return 0;
		value += *entry;
	}
	return value;
}

#define PROGRAM(loop, rounds) \
	SEC("socket") int loop##_##rounds(struct __sk_buff *skb) { return loop(skb, rounds); }

PROGRAM(loads, 16)
PROGRAM(loads, 64)
PROGRAM(loads, 256)
PROGRAM(loads, 1024)
PROGRAM(lookups, 4)
PROGRAM(lookups, 16)
PROGRAM(lookups, 64)
PROGRAM(lookups, 256)
