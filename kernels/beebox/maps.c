// SPDX-License-Identifier: GPL-2.0
/* What all maps share that are split between the kernel and a box. */
#include <linux/nospec.h>

#include "maps.h"
#include "su.h"

#define KIND(type, ops, lookup, update, delete)						\
	[BPF_MAP_TYPE_##type] = { &beebox_##ops##_ops, beebox_su_##lookup##_lookup_elem,	\
				  beebox_su_##update##_update_elem,			\
				  beebox_su_##delete##_delete_elem }

/* Most lookups are inline, and programs cannot change a map of maps. */
static const struct beebox_kind kinds[__MAX_BPF_MAP_TYPE] = {
	KIND(ARRAY,		array,		map,	array_map,		array_map),
	KIND(PERCPU_ARRAY,	percpu_array,	map,	array_map,		array_map),
	KIND(ARRAY_OF_MAPS,	array_of_maps,	map,	array_map,		array_map),
	KIND(HASH,		hash,		map,	htab_map,		htab_map),
	KIND(LRU_HASH,		hash,		map,	htab_lru_map,		htab_lru_map),
	KIND(HASH_OF_MAPS,	hash_of_maps,	map,	htab_map,		htab_map),
	KIND(PERCPU_HASH,	percpu_hash,	map,	htab_percpu_map,	htab_map),
	KIND(LRU_PERCPU_HASH,	percpu_hash,	htab_lru_percpu_map,
	     htab_lru_percpu_map, htab_lru_map),
	KIND(LPM_TRIE,		trie,		trie,	trie,			trie),
};

/* Linux has checked the attributes. Any other map is its own. */
const struct bpf_map_ops *beebox_map_ops(const union bpf_attr *attr)
{
	return kinds[array_index_nospec(attr->map_type, ARRAY_SIZE(kinds))].ops;
}

const struct beebox_kind *beebox_kind(const struct bpf_map *map)
{
	return &kinds[map->map_type];
}

bool beebox_has_ported(const struct bpf_map *map)
{
	return map->ops == beebox_kind(map)->ops;
}

/* Where the verifier knows the map, it has put the operation of the bpf() call. */
const void *beebox_map_helper(const struct bpf_insn *call, const struct bpf_map *map)
{
	const struct beebox_kind *kind;

	for (kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (!kind->ops)
			continue;
		if (call->imm == BPF_CALL_IMM(kind->ops->map_lookup_elem))
			return beebox_kind(map)->lookup;
		if (kind->ops->map_update_elem &&
		    call->imm == BPF_CALL_IMM(kind->ops->map_update_elem))
			return beebox_kind(map)->update;
		if (call->imm == BPF_CALL_IMM(kind->ops->map_delete_elem))
			return beebox_kind(map)->delete;
	}
	return NULL;
}

/* The kernel's part, and zeroed areas for the rest. */
struct bpf_map *beebox_map_alloc(union bpf_attr *attr, u64 bytes, u64 percpu_bytes)
{
	struct beebox_map *map = kzalloc(sizeof(*map), GFP_KERNEL_ACCOUNT);

	if (map)
		map->box = beebox_get();
	if (!map || !map->box) {
		kfree(map);
		return ERR_PTR(-ENOMEM);
	}
	bpf_map_init_from_attr(&map->map, attr);
	xa_init(&map->inner);
	map->area = bytes ? beebox_alloc(map->box, bytes) : 0;
	map->percpu_area = percpu_bytes ? beebox_alloc_percpu(map->box, percpu_bytes) : 0;
	if ((bytes && !map->area) || (percpu_bytes && !map->percpu_area)) {
		beebox_map_free(&map->map);
		return ERR_PTR(-ENOMEM);
	}
	return &map->map;
}

void beebox_map_free(struct bpf_map *map)
{
	struct beebox_map *own = beebox_map(map);

	if (own->area)
		beebox_free(own->box, own->area);
	if (own->percpu_area)
		beebox_free(own->box, own->percpu_area);
	if (own->pool_area)
		beebox_free(own->box, own->pool_area);
	beebox_put(own->box);
	kfree(own);
}

u64 beebox_map_bytes(const struct bpf_map *map)
{
	struct beebox_map *own = beebox_map(map);

	return sizeof(*own) + beebox_area_bytes(own->box, own->area) +
	       (own->percpu_area ? beebox_area_bytes(own->box, own->percpu_area) * nr_cpu_ids : 0) +
	       (own->pool_area ? beebox_area_bytes(own->box, own->pool_area) : 0);
}

bool beebox_locate(const struct bpf_map *map, struct wrongpath_place *place)
{
	if (!beebox_has_ported(map) || !beebox_map(map)->values)
		return false;
	*place = (struct wrongpath_place) {
		.start	= unbox_in(map, beebox_map(map)->values),
		.bytes	= (size_t)map->max_entries * round_up(map->value_size, 8),
		.base	= beebox_map(map)->box->base,
	};
	return true;
}
