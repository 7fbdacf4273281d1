// SPDX-License-Identifier: GPL-2.0
/*
 * Arrays and hash maps of maps. A slot in the box holds the inner map's box pointer.
 * The kernel keeps the inner maps, and takes that pointer only as their name.
 */
#include "../../../map_in_map.h"
#include "maps.h"

struct inner {
	struct bpf_map *map;
	struct beebox_proxy *proxy;
	boxptr boxed;
	u32 slots;
};

/* Keeps the two in step. */
static DEFINE_SPINLOCK(slots_lock);

static struct bpf_map *alloc_outer(union bpf_attr *attr)
{
	struct bpf_map *template = bpf_map_meta_alloc(attr->inner_map_fd), *map;

	if (IS_ERR(template))
		return template;
	map = attr->map_type == BPF_MAP_TYPE_ARRAY_OF_MAPS ? beebox_array_alloc(attr) :
							     beebox_hash_alloc(attr);
	if (IS_ERR(map))
		bpf_map_meta_free(template);
	else
		map->inner_map_meta = template;
	return map;
}

/* With @in_use, a running program may still have it. */
static void free_inner(struct bpf_map *outer, struct inner *inner, bool in_use)
{
	if (inner->proxy)
		beebox_put_proxy(inner->proxy);
	bpf_map_fd_put_ptr(outer, inner->map, in_use);
	kfree(inner);
}

static void free_outer(struct bpf_map *map)
{
	struct inner *inner;
	unsigned long page;

	xa_for_each(&beebox_map(map)->inner, page, inner)
		free_inner(map, inner, false);
	xa_destroy(&beebox_map(map)->inner);
	bpf_map_meta_free(map->inner_map_meta);
	beebox_map_free(map);
}

static int bring_into_box(struct box *box, struct inner *inner)
{
	if (!beebox_has_ported(inner->map)) {
		inner->proxy = beebox_get_proxy(box, inner->map);
		if (!inner->proxy)
			return -ENOMEM;
		inner->boxed = inner->proxy->area;
		return 0;
	}
	inner->boxed = beebox_map(inner->map)->boxed;
	/* Any program that has the outer map may update it. */
	return beebox_map(inner->map)->box == box ? beebox_fill_pool(inner->map) : -EPERM;
}

static struct inner *alloc_inner(struct bpf_map *outer, u32 fd)
{
	struct bpf_map *map = bpf_map_fd_get_ptr(outer, NULL, fd);
	struct inner *inner;
	int err;

	if (IS_ERR(map))
		return ERR_CAST(map);
	inner = kzalloc(sizeof(*inner), GFP_KERNEL_ACCOUNT);
	if (!inner) {
		bpf_map_put(map);
		return ERR_PTR(-ENOMEM);
	}
	inner->map = map;
	err = bring_into_box(beebox_map(outer)->box, inner);
	if (!err)
		return inner;
	free_inner(outer, inner, false);
	return ERR_PTR(err);
}

/* These three need the lock. No two maps share a page, so that serves as the index. */

static struct inner *inner_at(struct bpf_map *outer, void *key)
{
	u64 *slot = outer->ops->map_lookup_elem(outer, key);

	return slot ? xa_load(&beebox_map(outer)->inner, PFN_DOWN((boxptr)*slot)) : NULL;
}

/* Takes @inner over, and returns it or the one that the map had before. NULL without memory. */
static struct inner *hold(struct bpf_map *outer, struct inner *inner)
{
	struct inner *known = xa_cmpxchg(&beebox_map(outer)->inner, PFN_DOWN(inner->boxed), NULL,
					 inner, GFP_ATOMIC);

	if (known)
		free_inner(outer, inner, false);
	if (xa_is_err(known))
		return NULL;
	inner = known ?: inner;
	inner->slots++;
	return inner;
}

static void let_go(struct bpf_map *outer, struct inner *inner)
{
	if (!inner || --inner->slots)
		return;
	xa_erase(&beebox_map(outer)->inner, PFN_DOWN(inner->boxed));
	free_inner(outer, inner, true);
}

static int copy_id(struct bpf_map *map, void *key, void *id)
{
	struct inner *inner;

	guard(spinlock)(&slots_lock);
	inner = inner_at(map, key);
	if (!inner)
		return -ENOENT;
	*(u32 *)id = inner->map->id;
	return 0;
}

static int write_slot(struct bpf_map *map, void *key, u64 boxed, u64 flags)
{
	if (map->map_type == BPF_MAP_TYPE_HASH_OF_MAPS)
		return beebox_operate(map, beebox_kind(map)->update, key, &boxed, NULL,
				      sizeof(boxed), flags);
	WRITE_ONCE(*(u64 *)beebox_array_lookup(map, key), boxed);
	return 0;
}

static int set_inner(struct bpf_map *map, void *key, void *fd, u64 flags)
{
	int err = beebox_grow_pool(map);
	struct inner *inner, *old;

	inner = err ? ERR_PTR(err) : alloc_inner(map, *(u32 *)fd);
	if (IS_ERR(inner))
		return PTR_ERR(inner);

	guard(spinlock)(&slots_lock);
	inner = hold(map, inner);
	if (!inner)
		return -ENOMEM;
	old = inner_at(map, key);
	err = write_slot(map, key, inner->boxed, flags);
	let_go(map, err ? inner : old);
	return err;
}

static int set_in_array(struct bpf_map *map, void *key, void *fd, u64 flags)
{
	if (flags != BPF_ANY)
		return -EINVAL;
	return *(u32 *)key < map->max_entries ? set_inner(map, key, fd, flags) : -E2BIG;
}

static long delete_inner(struct bpf_map *map, void *key)
{
	struct inner *old;
	int err;

	guard(spinlock)(&slots_lock);
	old = inner_at(map, key);
	if (!old)
		return -ENOENT;
	err = map->map_type == BPF_MAP_TYPE_HASH_OF_MAPS ? beebox_delete(map, key) :
							   write_slot(map, key, 0, BPF_ANY);
	if (!err)
		let_go(map, old);
	return err;
}

static long delete_from_array(struct bpf_map *map, void *key)
{
	return *(u32 *)key < map->max_entries ? delete_inner(map, key) : -E2BIG;
}

#define OUTER_OPS						\
	.map_alloc		= alloc_outer,			\
	.map_free		= free_outer,			\
	.map_mem_usage		= beebox_map_bytes,		\
	.map_check_btf		= map_check_no_btf,		\
	.map_copy_value		= copy_id,			\
	.map_lookup_batch	= generic_map_lookup_batch,	\
	.map_update_batch	= generic_map_update_batch

const struct bpf_map_ops beebox_array_of_maps_ops = {
	OUTER_OPS,
	.map_get_next_key	= beebox_array_next_key,
	.map_lookup_elem	= beebox_array_lookup,
	.map_update_value	= set_in_array,
	.map_delete_elem	= delete_from_array,
	.map_gen_lookup		= beebox_array_gen_lookup,
};

const struct bpf_map_ops beebox_hash_of_maps_ops = {
	OUTER_OPS,
	.map_get_next_key	= beebox_hash_next_key,
	.map_lookup_elem	= beebox_hash_lookup,
	.map_update_value	= set_inner,
	.map_delete_elem	= delete_inner,
	.map_gen_lookup		= beebox_hash_gen_lookup,
	.map_delete_batch	= generic_map_delete_batch,
};
