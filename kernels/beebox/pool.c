// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of tries, and of hash maps that are not preallocated. The kernel's allocators
 * cannot give out box memory, so each such map has a pool, from which boxed/pool.c takes.
 *
 * An SU helper cannot add pages. The bpf() call adds them as it needs them, and a
 * map that programs may update gets them all beforehand.
 */
#include "maps.h"

/* Such maps often allow far more entries than they will ever have. */
#define MAX_POOL_BYTES	SZ_512M
/* What the updates that are under way on all CPUs may hold, beyond the map's entries. */
#define SPARE_OBJECTS	(8 * NR_CPUS)

static DEFINE_MUTEX(growth_lock);

static int extend(struct bpf_map *map, u64 bytes)
{
	struct beebox_map *own = beebox_map(map);
	struct boxed_pool *pool = unbox_in(map, own->pool_area);

	guard(mutex)(&growth_lock);
	if (!beebox_populate(own->box, own->pool_area, min_t(u64, bytes, own->pool_bytes)))
		return -ENOMEM;
	WRITE_ONCE(pool->fresh.end, own->pool_area + beebox_area_bytes(own->box, own->pool_area));
	return 0;
}

/*
 * The area holds two pools, then the units of the second, and then those of the first.
 * The second is for per-CPU values, if there are any, and takes them from the plan's room.
 */
int beebox_make_pools(struct bpf_map *map, struct map_plan *plan, u64 objects, u32 object_bytes,
		      u32 delay, u32 percpu_bytes)
{
	const u32 pointer_unit_bytes = sizeof(struct boxed_unit) + sizeof(void *);
	u32 unit_bytes = sizeof(struct boxed_unit) + ALIGN(object_bytes, 8);
	u64 units = objects + delay + SPARE_OBJECTS;
	/* An update of a per-CPU value is made in place, so it needs no spare one. */
	u64 front = 2 * sizeof(struct boxed_pool) + (percpu_bytes ? objects * pointer_unit_bytes : 0);
	struct beebox_map *own = beebox_map(map);
	struct boxed_pool *pools;

	if (front >= MAX_POOL_BYTES)
		return -ENOMEM;
	own->pool_bytes = min_t(u64, front + units * unit_bytes, MAX_POOL_BYTES);
	own->pool_margin_bytes = SPARE_OBJECTS * unit_bytes;
	own->pool_area = beebox_reserve(own->box, own->pool_bytes);
	if (!own->pool_area || extend(map, front))
		return -ENOMEM;

	plan->pools = as_field(own->pool_area);
	pools = unbox_in(map, own->pool_area);
	pools[0].unit_bytes = unit_bytes;
	pools[0].fresh.next = own->pool_area + front;
	pools[0].delay = delay;
	pools[1].unit_bytes = pointer_unit_bytes;
	pools[1].fresh.next = own->pool_area + 2 * sizeof(*pools);
	pools[1].fresh.end = own->pool_area + front;
	pools[1].percpu_bytes = percpu_bytes;
	pools[1].next_percpu = plan->percpu.next;
	plan->percpu.next += objects * percpu_bytes;
	return 0;
}

int beebox_grow_pool(struct bpf_map *map)
{
	const struct beebox_map *own = beebox_map(map);
	const struct boxed_pool *pool = unbox_in(map, own->pool_area);
	u32 used;

	if (!own->pool_area)
		return 0;
	/* A hint only: the pool never gets more than its area. */
	used = READ_ONCE(pool->fresh.next) - own->pool_area;
	return extend(map, (u64)used + own->pool_margin_bytes);
}

int beebox_fill_pool(struct bpf_map *map)
{
	return beebox_map(map)->pool_area ? extend(map, U64_MAX) : 0;
}
