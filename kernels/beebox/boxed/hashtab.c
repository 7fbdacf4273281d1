// SPDX-License-Identifier: GPL-2.0
/* Linux's hash maps. */
#include "boxed.h"
#include <linux/percpu_counter.h>
#include "../../../../bpf_lru_list.h"

/* No native pointer may lie in the box. lru.c knows the callback. */
#define bpf_lru_init(lru, percpu, hash_offset, callback, map) \
	bpf_lru_init(lru, percpu, hash_offset, (typeof(&(callback)))NULL, map)

/* Before 6.12.122 a large map gets such a counter. A preallocated one never counts with it. */
#undef num_online_cpus
#undef percpu_counter_init
#define num_online_cpus()		num_possible_cpus()
#define percpu_counter_init(...)	0
#define percpu_counter_destroy(...)	do { } while (0)

#ifdef CONFIG_ARM64
struct bpf_htab;

/* These are calls in Linux's own build, and here GCC would inline them. */
static noinline struct htab_elem *prealloc_lru_pop(struct bpf_htab *htab, void *key, u32 hash);
static noinline void htab_lru_push_free(struct bpf_htab *htab, struct htab_elem *elem);
#endif

#include "../../../../hashtab.c"

/* So that it is compiled as the callback that it is. */
const del_from_htab_func lru_callback = htab_lru_map_delete_node;

/* At least what htab_map_alloc() will ask for, in three parts, beside its per-CPU data. */
u64 hash_bytes(u32 max_entries, u32 key_bytes, u32 value_bytes)
{
	u64 element = sizeof(struct htab_elem) + round_up(key_bytes, 8) + round_up(value_bytes, 8);
	u64 entries = max_entries, buckets = 1;

	entries = roundup(entries, num_possible_cpus());
	while (buckets < entries)
		buckets *= 2;
	return sizeof(struct bpf_htab) + buckets * sizeof(struct bucket) +
	       (entries + num_possible_cpus()) * element + 3 * SMP_CACHE_BYTES;
}
