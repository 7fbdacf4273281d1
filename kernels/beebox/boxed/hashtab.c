// SPDX-License-Identifier: GPL-2.0
/* Linux's hash maps. */
#include "boxed.h"
#include <linux/percpu_counter.h>
#include "../../../../bpf_lru_list.h"

/* No native pointer may lie in the box. lru.c knows the callback. */
#define bpf_lru_init(lru, percpu, hash_offset, callback, map) \
	bpf_lru_init(lru, percpu, hash_offset, (typeof(&(callback)))NULL, map)

/* Before 6.12.122 a large map gets such a counter. hash_alloc() sees that none counts with it. */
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

u64 hash_element_bytes(u32 key_bytes, u32 value_bytes)
{
	return sizeof(struct htab_elem) + round_up(key_bytes, 8) + round_up(value_bytes, 8);
}

/* At least what htab_map_alloc() will ask for, in three parts, beside the elements' own bytes. */
u64 hash_table_bytes(u32 max_entries)
{
	u64 entries = max_entries, buckets = 1;

	entries = roundup(entries, num_possible_cpus());
	while (buckets < entries)
		buckets *= 2;
	return sizeof(struct bpf_htab) + buckets * sizeof(struct bucket) + 3 * SMP_CACHE_BYTES;
}

/* The count of a large map would be summed up by the kernel's code, so all have a plain one. */
struct bpf_map *hash_alloc(union bpf_attr *attr)
{
	struct bpf_map *map = htab_map_alloc(attr);

	if (!IS_ERR(map))
		container_of(map, struct bpf_htab, map)->use_percpu_counter = false;
	return map;
}

int hash_take_out(struct bpf_map *map, void *key, void *value)
{
	struct bpf_htab *htab = container_of(map, struct bpf_htab, map);

	return __htab_map_lookup_and_delete_elem(map, key, value, htab_is_lru(htab),
						 htab_is_percpu(htab), 0);
}
