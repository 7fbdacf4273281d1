// SPDX-License-Identifier: GPL-2.0
/* What Linux's maps call in the rest of the kernel, and the helpers that take any map. */
#include "boxed.h"

#include <linux/btf.h>
#include <linux/unaligned.h>

#include "plan.h"
#include "statics.h"

/* Linux's four go through the map's operations, but the box must not say what code runs. */

void *map_lookup_elem(struct bpf_map *map, void *key)
{
	if (map->map_type == BPF_MAP_TYPE_LRU_HASH)
		return htab_lru_map_lookup_elem(map, key);
	if (map->map_type == BPF_MAP_TYPE_HASH)
		return htab_map_lookup_elem(map, key);
	switch (map->map_type) {
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return percpu_array_map_lookup_elem(map, key);
	case BPF_MAP_TYPE_PERCPU_HASH:
		return htab_percpu_map_lookup_elem(map, key);
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		return htab_lru_percpu_map_lookup_elem(map, key);
	case BPF_MAP_TYPE_LPM_TRIE:
		return trie_lookup_elem(map, key);
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
		return array_of_map_lookup_elem(map, key);
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		return htab_of_map_lookup_elem(map, key);
	default:
		return array_map_lookup_elem(map, key);
	}
}

void *map_lookup_percpu_elem(struct bpf_map *map, void *key, u32 cpu)
{
	if (map->map_type == BPF_MAP_TYPE_PERCPU_HASH)
		return htab_percpu_map_lookup_percpu_elem(map, key, cpu);
	if (map->map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
		return htab_lru_percpu_map_lookup_percpu_elem(map, key, cpu);
	return percpu_array_map_lookup_percpu_elem(map, key, cpu);
}

long map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags)
{
	if (map->map_type == BPF_MAP_TYPE_HASH)
		return htab_map_update_elem(map, key, value, flags);
	if (map->map_type == BPF_MAP_TYPE_LRU_HASH)
		return htab_lru_map_update_elem(map, key, value, flags);
	if (map->map_type == BPF_MAP_TYPE_PERCPU_HASH)
		return htab_percpu_map_update_elem(map, key, value, flags);
	if (map->map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
		return htab_lru_percpu_map_update_elem(map, key, value, flags);
	if (map->map_type == BPF_MAP_TYPE_LPM_TRIE)
		return trie_update_elem(map, key, value, flags);
	return array_map_update_elem(map, key, value, flags);
}

long map_delete_elem(struct bpf_map *map, void *key)
{
	if (map->map_type == BPF_MAP_TYPE_HASH || map->map_type == BPF_MAP_TYPE_PERCPU_HASH)
		return htab_map_delete_elem(map, key);
	if (map->map_type == BPF_MAP_TYPE_LRU_HASH || map->map_type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
		return htab_lru_map_delete_elem(map, key);
	if (map->map_type == BPF_MAP_TYPE_LPM_TRIE)
		return trie_delete_elem(map, key);
	return array_map_delete_elem(map, key);
}

/* Linux's zeroes whole cache lines on arm64, and is a REP STOSB on x86-64. Neither takes a base. */
void *memset(void *to, int byte, size_t bytes)
{
	u64 word = (u8)byte * 0x0101010101010101ULL;
	size_t i;

	for (i = 0; i + sizeof(word) <= bytes; i += sizeof(word))
		put_unaligned(word, (u64 *)(to + i));
	for (; i < bytes; i++)
		((u8 *)to)[i] = byte;
	return to;
}

#include "free_fields.inc"

#ifdef CONFIG_X86_64
#include "memcmp.inc"

/* The other half of Linux's is a REP MOVSB, which takes no base. */
void *memcpy(void *to, const void *from, size_t bytes)
{
	return memcpy_orig(to, from, bytes);
}

/* Linux's has one too. What overlaps is mostly XDP's metadata, which are short. */
void *memmove(void *to, const void *from, size_t bytes)
{
	size_t i;

	if (to + bytes <= from || from + bytes <= to)
		return memcpy_orig(to, from, bytes);
	for (i = 0; i < bytes; i++) {
		size_t at = to < from ? i : bytes - 1 - i;

		((u8 *)to)[at] = ((const u8 *)from)[at];
	}
	return to;
}
#endif

#ifdef CONFIG_SMP
/* Under contention. Linux's would follow the lock's word to a queue in the kernel's memory. */
void queued_spin_lock_slowpath(struct qspinlock *lock, u32 seen)
{
	while (!queued_spin_trylock(lock))
		cpu_relax();
}
#endif

#ifdef CONFIG_DEBUG_LIST
bool __list_add_valid_or_report(struct list_head *new, struct list_head *prev,
				struct list_head *next)
{
	return true;
}

bool __list_del_entry_valid_or_report(struct list_head *entry)
{
	return true;
}
#endif

/* The rest serves htab_map_alloc() and trie_alloc(). */

static void *take(struct boxed_room *room, u64 bytes, size_t alignment)
{
	unsigned long start = ALIGN(room->next, alignment);

	room->next = start + bytes;
	if (room->next > room->end)
		BUG();
	return (void *)start;
}

void *bpf_map_area_alloc(u64 bytes, int node)
{
	return take(&plan()->shared, bytes, SMP_CACHE_BYTES);
}

void __percpu *pcpu_alloc_noprof(size_t bytes, size_t alignment, bool reserved, gfp_t flags)
{
	return (void __percpu __force *)take(&plan()->percpu, bytes, alignment);
}

void bpf_map_init_from_attr(struct bpf_map *map, union bpf_attr *attr)
{
	memcpy(map, &plan()->map, sizeof(*map));
}

u32 get_random_u32(void)
{
	return plan()->seed;
}
