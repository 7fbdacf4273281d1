// SPDX-License-Identifier: GPL-2.0
/*
 * Hash maps and LRU hash maps, as the kernel sees them. Behind the header lie
 * the buckets, the pools, the spares and the elements, all allocated at once.
 */
#include <linux/random.h>

#include "beebox.h"
#include "steps.h"
#include "su.h"

static_assert(offsetof(struct boxed_pool, age) == offsetof(struct boxed_element, age));
static_assert(offsetof(struct boxed_bucket, first) == offsetof(struct boxed_element, next));

static u32 value_offset(u32 key_bytes)
{
	return sizeof(struct boxed_element) + round_up(key_bytes, 8);
}

static struct side kernel_side(struct bpf_map *map, struct boxed_locals *locals)
{
	return (struct side) { .base = beebox_map(map)->box->base, .locals = locals };
}

/* Deals the elements out: the first ones to the pools in turn, and the rest as spares. */
static void fill_pools(struct bpf_map *map, boxptr element, u32 pools, u32 spares)
{
	const struct boxed_map *boxed = boxed_part(map);
	struct side side = kernel_side(map, NULL);
	boxptr pool;
	u32 i;

	for (i = 0; i < pools; i++) {
		pool = boxed->pools + i * sizeof(struct boxed_pool);
		AT(pool, pool)->age = (struct boxed_age) { pool, pool };
	}
	for (i = 0; i < map->max_entries + spares; i++, element += boxed->stride) {
		pool = boxed->pools + i % pools * sizeof(struct boxed_pool);
		AT(element, element)->pool = pool;
		if (i < map->max_entries) {
			AT(element, element)->age.newer = AT(pool, pool)->free;
			AT(pool, pool)->free = element;
		} else {
			WORD(boxed->spares + (i - map->max_entries) * sizeof(boxptr)) = element;
		}
	}
}

static struct bpf_map *alloc_hash(union bpf_attr *attr)
{
	u32 pools = attr->map_flags & BPF_F_NO_COMMON_LRU ? nr_cpu_ids : 1;
	u32 spares = attr->map_type == BPF_MAP_TYPE_HASH ? nr_cpu_ids : 0;
	u32 stride = value_offset(attr->key_size) + round_up(attr->value_size, 8);
	u64 entries = roundup((u64)attr->max_entries, pools), buckets = roundup_pow_of_two(entries);
	u64 pools_at = ALIGN(buckets * sizeof(struct boxed_bucket), sizeof(struct boxed_pool));
	u64 spares_at = pools_at + pools * sizeof(struct boxed_pool);
	u64 elements_at = ALIGN(spares_at + spares * sizeof(boxptr), LAB_LINE_BYTES);
	struct bpf_map *map = beebox_map_alloc(attr, elements_at + (entries + spares) * stride);
	struct boxed_map *boxed;
	boxptr data, bucket;
	struct side side;

	if (IS_ERR(map))
		return map;
	side = kernel_side(map, NULL);
	data = beebox_map(map)->boxed + sizeof(*boxed);
	map->max_entries = entries;

	boxed = boxed_part(map);
	boxed->max_entries = entries;
	boxed->index_mask = buckets - 1;
	boxed->stride = stride;
	boxed->cpu_stride = pools > 1 ? sizeof(struct boxed_pool) : 0;
	boxed->seed = attr->map_flags & BPF_F_ZERO_SEED ? 0 : get_random_u32();
	boxed->value_offset = value_offset(attr->key_size);
	boxed->pools = data + pools_at;
	boxed->spares = data + spares_at;

	for (bucket = data; buckets--; bucket += sizeof(struct boxed_bucket))
		AT(bucket, bucket)->first = chain_end(bucket);
	fill_pools(map, data + elements_at, pools, spares);
	return map;
}

static boxptr find_element(struct bpf_map *map, void *key)
{
	return hash_lookup(kernel_side(map, NULL), beebox_map(map)->boxed, key);
}

/* As in Linux, this does not keep an LRU map's entry alive. */
static void *lookup(struct bpf_map *map, void *key)
{
	boxptr element = find_element(map, key);

	return element ? unbox(beebox_map(map)->box->base, element + value_offset(map->key_size)) :
			 NULL;
}

static struct boxed_locals locals_for(struct bpf_map *map, void *key, void *value, u32 flags)
{
	return (struct boxed_locals) {
		.map = beebox_map(map)->boxed,
		.key = (unsigned long)key,
		.value = (unsigned long)value,
		.flags = flags,
	};
}

static long update_hash(struct bpf_map *map, void *key, void *value, u64 flags)
{
	struct boxed_locals locals = locals_for(map, key, value, flags);

	return flags > BPF_EXIST ? -EINVAL : hash_update(kernel_side(map, &locals));
}

static long update_lru(struct bpf_map *map, void *key, void *value, u64 flags)
{
	struct boxed_locals locals = locals_for(map, key, value, flags);

	return flags > BPF_EXIST ? -EINVAL : lru_update(kernel_side(map, &locals));
}

static int take_out(struct bpf_map *map, void *key, void *value, u64 flags)
{
	struct boxed_locals locals = locals_for(map, key, NULL, 0);
	bool is_lru = map->map_type == BPF_MAP_TYPE_LRU_HASH;

	return flags ? -EINVAL : hash_delete(kernel_side(map, &locals), is_lru, value);
}

static long delete(struct bpf_map *map, void *key)
{
	return take_out(map, key, NULL, 0);
}

/* Without the key in the map, this starts again from the first. */
static int next_key(struct bpf_map *map, void *key, void *next)
{
	boxptr boxed = beebox_map(map)->boxed, element = key ? find_element(map, key) : 0;
	struct side side = kernel_side(map, NULL);
	u32 mask = boxed_part(map)->index_mask;
	u64 bucket = element ? (AT(element, element)->hash & mask) + 1 : 0;

	element = element ? READ_ONCE(WORD(element)) : chain_end(0);
	for (; is_chain_end(element) && bucket <= mask; bucket++)
		element = READ_ONCE(WORD(bucket_of(side, boxed, bucket)));
	if (is_chain_end(element))
		return -ENOENT;
	memcpy(next, AT(element, element)->key, map->key_size);
	return 0;
}

static int gen_lookup(struct bpf_map *map, struct bpf_insn *insns)
{
	const int referenced = offsetof(struct boxed_element, referenced);
	bool is_lru = map->map_type == BPF_MAP_TYPE_LRU_HASH;
	struct bpf_insn *next = insns;

	*next++ = BPF_EMIT_CALL(beebox_su_find);
	*next++ = BPF_JMP_IMM(BPF_JEQ, BPF_REG_0, 0, is_lru ? 4 : 1);
	if (is_lru) {
		*next++ = BPF_LDX_MEM(BPF_W, BPF_REG_1, BPF_REG_0, referenced);
		*next++ = BPF_JMP_IMM(BPF_JNE, BPF_REG_1, 0, 1);
		*next++ = BPF_ST_MEM(BPF_W, BPF_REG_0, referenced, 1);
	}
	*next++ = BPF_ALU64_IMM(BPF_ADD, BPF_REG_0, value_offset(map->key_size));
	return next - insns;
}

#define HASH_OPS							\
	.map_alloc			= alloc_hash,			\
	.map_free			= beebox_map_free,		\
	.map_mem_usage			= beebox_map_bytes,		\
	.map_meta_equal			= bpf_map_meta_equal,		\
	.map_get_next_key		= next_key,			\
	.map_lookup_elem		= lookup,			\
	.map_delete_elem		= delete,			\
	.map_lookup_and_delete_elem	= take_out,			\
	.map_gen_lookup			= gen_lookup,			\
	.map_lookup_batch		= generic_map_lookup_batch,	\
	.map_update_batch		= generic_map_update_batch,	\
	.map_delete_batch		= generic_map_delete_batch

const struct bpf_map_ops beebox_hash_ops = { HASH_OPS, .map_update_elem = update_hash };
const struct bpf_map_ops beebox_lru_ops = { HASH_OPS, .map_update_elem = update_lru };
