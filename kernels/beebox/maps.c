// SPDX-License-Identifier: GPL-2.0
/* What all maps share that are split between the kernel and a box. */
#include "beebox.h"

static const struct bpf_map_ops *const ported[__MAX_BPF_MAP_TYPE] = {
	[BPF_MAP_TYPE_ARRAY]		= &beebox_array_ops,
	[BPF_MAP_TYPE_PERCPU_ARRAY]	= &beebox_percpu_array_ops,
	[BPF_MAP_TYPE_ARRAY_OF_MAPS]	= &beebox_array_of_maps_ops,
	[BPF_MAP_TYPE_HASH]		= &beebox_hash_ops,
	[BPF_MAP_TYPE_LRU_HASH]		= &beebox_lru_ops,
};

/* Linux has checked the attributes. Any other map is its own, and no program may use it. */
const struct bpf_map_ops *beebox_map_ops(const union bpf_attr *attr)
{
	return ported[array_index_nospec(attr->map_type, ARRAY_SIZE(ported))];
}

bool beebox_has_ported(const struct bpf_map *map)
{
	return map->ops == ported[map->map_type];
}

struct bpf_map *beebox_map_alloc(union bpf_attr *attr, u64 data_bytes)
{
	/* User space maps whole pages, and must not get the header with them. */
	u32 header_bytes = attr->map_flags & BPF_F_MMAPABLE ? PAGE_SIZE : sizeof(struct boxed_map);
	struct beebox_map *map = kzalloc(sizeof(*map), GFP_KERNEL_ACCOUNT);

	if (map)
		map->box = beebox_get();
	if (map && map->box)
		map->area = beebox_alloc(map->box, header_bytes + data_bytes);
	if (!map || !map->area) {
		if (map && map->box)
			beebox_put(map->box);
		kfree(map);
		return ERR_PTR(-ENOMEM);
	}

	bpf_map_init_from_attr(&map->map, attr);
	map->boxed = map->area + header_bytes - sizeof(struct boxed_map);
	*boxed_part(&map->map) = (struct boxed_map) {
		.type		= attr->map_type,
		.key_bytes	= attr->key_size,
		.value_bytes	= attr->value_size,
		.max_entries	= attr->max_entries,
	};
	return &map->map;
}

void beebox_map_free(struct bpf_map *map)
{
	struct beebox_map *own = beebox_map(map);

	beebox_free(own->box, own->area);
	beebox_put(own->box);
	kfree(own);
}

u64 beebox_map_bytes(const struct bpf_map *map)
{
	struct beebox_map *own = beebox_map(map);

	return sizeof(*own) + beebox_area_bytes(own->box, own->area) +
	       (own->inner ? (u64)map->max_entries * sizeof(*own->inner) : 0);
}

bool beebox_locate(const struct bpf_map *map, struct wrongpath_place *place)
{
	if (!beebox_has_ported(map))
		return false;
	*place = (struct wrongpath_place) {
		.start	= boxed_part(map) + 1,
		.bytes	= (size_t)map->max_entries * boxed_part(map)->stride,
		.base	= beebox_map(map)->box->base,
	};
	return true;
}
