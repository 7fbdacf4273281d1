// SPDX-License-Identifier: GPL-2.0
/*
 * Masks for an access whose component is known only when it runs, such as an inner map's.
 *
 * The access takes its masks from a slot in the sandbox's metadata. If its address is not in
 * the slot's component, it first has that component found among the program's. A slot is kept
 * from run to run, and only ever holds a component of the program that runs.
 */
#include <linux/maple_tree.h>

#include "../../../map_in_map.h"
#include "context.h"

/* The components of all maps that have been inner maps, by their addresses. */
static struct maple_tree by_address = MTREE_INIT(by_address, MT_FLAGS_USE_RCU);
/* How many of them have been freed. */
static atomic64_t epoch;

static int remember(struct safebpf_component *component, const struct bpf_map *outer)
{
	unsigned long start = (unsigned long)component->start;
	int err = xa_err(xa_store(&component->outer_ids, outer->id, component, GFP_KERNEL_ACCOUNT));

	if (!err)
		err = mtree_insert_range(&by_address, start, start + component->bytes - 1, component,
					 GFP_KERNEL_ACCOUNT);
	return err == -EEXIST ? 0 : err;
}

/* A program may still hold a value of a map that has been taken out, so that is not noted. */
void *safebpf_get_inner_map(struct bpf_map *outer, struct file *file, int fd)
{
	struct bpf_map *inner = bpf_map_fd_get_ptr(outer, file, fd);
	struct safebpf_component *component = IS_ERR(inner) ? NULL : safebpf_component(inner);
	int err = component ? remember(component, outer) : 0;

	if (!err)
		return inner;
	bpf_map_put(inner);
	return ERR_PTR(err);
}

void safebpf_forget_inner_map(struct safebpf_component *component)
{
	if (xa_empty(&component->outer_ids))
		return;
	mtree_erase(&by_address, (unsigned long)component->start);
	/* A run that starts after this resets its slots, and the earlier ones are waited for. */
	atomic64_inc_return(&epoch);
	synchronize_rcu();
	xa_destroy(&component->outer_ids);
}

static struct safebpf_slot private_slot(const struct metadata *meta)
{
	return (struct safebpf_slot) { meta->safe->data_bytes - 1, (unsigned long)data_of(meta) };
}

void safebpf_check_slots(struct metadata *meta)
{
	u64 now = atomic64_read_acquire(&epoch);
	int i;

	if (meta->slots_serial == meta->safe->serial && meta->slots_epoch == now)
		return;
	meta->slots_serial = meta->safe->serial;
	meta->slots_epoch = now;
	for (i = 0; i < SAFEBPF_SLOTS; i++)
		meta->slots[i] = private_slot(meta);
}

static const struct safebpf_component *find_map(const struct safebpf_prog *safe,
						unsigned long address)
{
	u32 number, end = SAFEBPF_FIRST_MAP + safe->map_count;
	struct safebpf_component *inner;

	for (number = SAFEBPF_FIRST_MAP; number < end; number++) {
		const struct safebpf_component *own = safe->components[number];

		if (own && address - (unsigned long)own->start < own->bytes)
			return own;
	}
	inner = mtree_load(&by_address, address);
	for (number = SAFEBPF_FIRST_MAP; inner && number < end; number++)
		if (safe->outer_ids[number] && xa_load(&inner->outer_ids, safe->outer_ids[number]))
			return inner;
	return NULL;
}

void safebpf_find(struct safebpf_slot *slot, unsigned long address, void *data)
{
	const struct metadata *meta = data - sizeof(*meta);
	const struct safebpf_component *map;

	if (address - (unsigned long)data < meta->safe->data_bytes) {
		*slot = private_slot(meta);
		return;
	}
	map = find_map(meta->safe, address);
	if (map)
		*slot = (struct safebpf_slot) { map->bytes - 1, (unsigned long)map->start };
}
