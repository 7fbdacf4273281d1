// SPDX-License-Identifier: GPL-2.0
/* Longest-prefix tries, as the bpf() call sees them. */
#include "maps.h"
#include "su.h"

/*
 * Linux uses a node again after a grace period, since a lookup may still be in it.
 * An SU helper cannot wait for one, so here a node waits until so many others are freed.
 */
#define REUSE_DELAY	1024

static int build(struct bpf_map *map, const union bpf_attr *attr)
{
	u32 node_bytes = beebox_compute(map, beebox_sys_trie_node_bytes, attr->key_size,
					attr->value_size);
	struct map_plan *plan;

	plan = beebox_plan(map, attr, beebox_compute(map, beebox_sys_trie_root_bytes, 0, 0));
	if (!plan)
		return -ENOMEM;
	/* Each entry may need a node at which the way to it forks. */
	return beebox_make_pools(map, plan, 2ULL * attr->max_entries, node_bytes, REUSE_DELAY, 0) ?:
	       beebox_build(map, beebox_sys_trie_alloc_with_pool);
}

static struct bpf_map *alloc_trie(union bpf_attr *attr)
{
	/* Linux checks a trie's attributes only as it makes one. */
	struct bpf_map *map = trie_map_ops.map_alloc(attr);
	size_t walk = (size_t)attr->key_size * BITS_PER_BYTE * sizeof(void *);
	int err;

	if (IS_ERR(map))
		return map;
	trie_map_ops.map_free(map);

	map = beebox_map_alloc(attr, 0, ARGUMENTS_AT + TRIE_WALK_AT +
				       max3(walk, (size_t)attr->value_size, sizeof(struct map_plan)));
	err = IS_ERR(map) ? 0 : build(map, attr);
	if (!err)
		return map;
	beebox_map_free(map);
	return ERR_PTR(err);
}

static void *lookup(struct bpf_map *map, void *key)
{
	return beebox_find(map, beebox_su_trie_lookup_elem, key);
}

static int next_key(struct bpf_map *map, void *key, void *next)
{
	return beebox_operate(map, beebox_sys_trie_get_next_key, key, NULL, next, map->key_size, 0);
}

/* Linux's own check reads only the types. */
static int check_btf(const struct bpf_map *map, const struct btf *btf,
		     const struct btf_type *key, const struct btf_type *value)
{
	return trie_map_ops.map_check_btf(map, btf, key, value);
}

const struct bpf_map_ops beebox_trie_ops = {
	.map_alloc		= alloc_trie,
	.map_free		= beebox_map_free,
	.map_mem_usage		= beebox_map_bytes,
	.map_meta_equal		= bpf_map_meta_equal,
	.map_check_btf		= check_btf,
	.map_get_next_key	= next_key,
	.map_lookup_elem	= lookup,
	.map_update_elem	= beebox_update,
	.map_update_value	= beebox_grow_and_update,
	.map_delete_elem	= beebox_delete,
	.map_lookup_batch	= generic_map_lookup_batch,
	.map_update_batch	= generic_map_update_batch,
	.map_delete_batch	= generic_map_delete_batch,
};
