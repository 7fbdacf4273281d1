// SPDX-License-Identifier: GPL-2.0
/*
 * Maps that hold the kernel's own objects stay outside the box, and only ST helpers use them.
 *
 * A program's pointer to such a map leads to an area of its box, the proxy. A helper asks
 * the kernel's table which map lies behind that address, so nothing in the box can name one.
 */
#include <linux/wrongpath_ring.h>

#include "maps.h"

/* By the native addresses of their areas. */
static struct maple_tree proxies = MTREE_INIT(proxies, MT_FLAGS_USE_RCU);
static DEFINE_MUTEX(proxies_lock);

static bool has_type(const struct bpf_map *map, u64 types)
{
	return types & BIT_ULL(map->map_type);
}

bool beebox_takes_by_proxy(const struct bpf_map *map)
{
	return has_type(map, MAP_TYPE(PROG_ARRAY) | MAP_TYPE(PERF_EVENT_ARRAY) | MAP_TYPE(RINGBUF) |
			     REDIRECT_MAPS);
}

const struct beebox_proxy *beebox_proxy_at(const void *address, u64 types)
{
	const struct beebox_proxy *proxy = mtree_load(&proxies, (unsigned long)address);

	return proxy && has_type(proxy->map, types) ? proxy : NULL;
}

static boxptr make_area(struct box *box, struct bpf_map *map)
{
	/* Programs write their records in place. As in Linux, the pages come twice. */
	if (map->map_type == BPF_MAP_TYPE_RINGBUF)
		return beebox_share(box, bpf_ringbuf_data(map), 2ULL * map->max_entries);
	if (has_type(map, LOOKUP_MAPS))
		return beebox_alloc(box, boxed_entry_count(map) * sizeof(struct boxed_entry));
	return beebox_alloc(box, PAGE_SIZE);
}

static void remove_proxy(struct work_struct *work)
{
	struct beebox_proxy *proxy = container_of(to_rcu_work(work), struct beebox_proxy, removal);

	scoped_guard(mutex, &proxies_lock)
		mtree_erase(&proxies, proxy->box->base + proxy->area);
	/* For a helper that came by the address in some other way. */
	synchronize_rcu();
	beebox_free(proxy->box, proxy->area);
	beebox_put(proxy->box);
	bpf_map_put(proxy->map);
	kfree(proxy);
}

static struct beebox_proxy *add_proxy(struct box *box, struct bpf_map *map)
{
	struct beebox_proxy *proxy __free(kfree) = kzalloc(sizeof(*proxy), GFP_KERNEL_ACCOUNT);
	boxptr area = proxy ? make_area(box, map) : 0;
	unsigned long start = box->base + area;

	if (!area)
		return NULL;
	proxy->map = map;
	proxy->box = box;
	proxy->area = area;
	refcount_set(&proxy->users, 1);
	INIT_RCU_WORK(&proxy->removal, remove_proxy);
	if (mtree_insert_range(&proxies, start, start + beebox_area_bytes(box, area) - 1, proxy,
			       GFP_KERNEL)) {
		beebox_free(box, area);
		return NULL;
	}
	beebox_hold(box);
	bpf_map_inc(map);
	return_ptr(proxy);
}

struct beebox_proxy *beebox_get_proxy(struct box *box, struct bpf_map *map)
{
	unsigned long address = box->base;
	struct beebox_proxy *proxy;

	guard(mutex)(&proxies_lock);
	mt_for_each(&proxies, proxy, address, box->base + BOX_BYTES - 1)
		if (proxy->map == map && refcount_inc_not_zero(&proxy->users))
			return proxy;
	return add_proxy(box, map);
}

/* A running program may have found it in a map of maps. */
void beebox_put_proxy(struct beebox_proxy *proxy)
{
	if (refcount_dec_and_test(&proxy->users))
		queue_rcu_work(system_unbound_wq, &proxy->removal);
}
