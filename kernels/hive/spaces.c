// SPDX-License-Identifier: GPL-2.0
/* BPF spaces: who shares one, and which regions it has. */
#include <linux/cred.h>

#include "hive.h"

static LIST_HEAD(spaces);
/* For that list, and for every space's tables. */
static DEFINE_MUTEX(spaces_lock);

static u32 slot_count(void)
{
	return nr_cpu_ids * HIVE_DEPTH;
}

static void destroy(struct hive_space *space)
{
	u32 i;

	for (i = 0; i < slot_count() && space->slots[i].start; i++) {
		hive_unmap_region(&space->tables, &space->slots[i]);
		hive_free_region(&space->slots[i]);
	}
	hive_close_tables(&space->tables);
	xa_destroy(&space->uses);
	kfree(space);
}

size_t hive_slot_bytes(enum bpf_prog_type type)
{
	return HIVE_COPY_OFFSET + HIVE_TARGETS * sizeof(u64) +
	       (type == BPF_PROG_TYPE_XDP ? HIVE_COPY_BYTES : hive_is_tc(type) ? HIVE_HEAD_BYTES : 0);
}

static struct hive_space *create(enum bpf_prog_type type)
{
	size_t bytes = hive_slot_bytes(type);
	struct hive_space *space;
	u32 i;

	space = kzalloc(struct_size(space, slots, slot_count()), GFP_KERNEL_ACCOUNT);
	if (!space || hive_open_tables(&space->tables)) {
		kfree(space);
		return NULL;
	}
	xa_init(&space->uses);
	for (i = 0; i < slot_count(); i++) {
		if (hive_alloc_region(&space->slots[i], bytes, 0) ||
		    hive_map_region(&space->tables, &space->slots[i])) {
			destroy(space);
			return NULL;
		}
	}
	space->type = type;
	space->user = current_euid();
	space->capabilities = current_cap();
	space->holders = 1;
	list_add(&space->list, &spaces);
	return space;
}

struct hive_space *hive_get_space(enum bpf_prog_type type)
{
	struct hive_space *space;

	guard(mutex)(&spaces_lock);
	list_for_each_entry(space, &spaces, list) {
		if (space->type == type && uid_eq(space->user, current_euid()) &&
		    cap_isidentical(space->capabilities, current_cap())) {
			space->holders++;
			return space;
		}
	}
	return create(type);
}

void hive_put_space(struct hive_space *space)
{
	guard(mutex)(&spaces_lock);
	if (--space->holders)
		return;
	list_del(&space->list);
	destroy(space);
}

static unsigned long uses_of(struct hive_space *space, const struct hive_region *region)
{
	return xa_to_value(xa_load(&space->uses, region->offset));
}

/* This allocates only for a region's first use. */
static int set_uses(struct hive_space *space, const struct hive_region *region, unsigned long uses)
{
	return xa_err(xa_store(&space->uses, region->offset, uses ? xa_mk_value(uses) : NULL,
			       GFP_KERNEL_ACCOUNT));
}

int hive_attach(struct hive_space *space, const struct hive_region *region)
{
	unsigned long uses;
	int err;

	guard(mutex)(&spaces_lock);
	uses = uses_of(space, region);
	err = set_uses(space, region, uses + 1);
	if (err || uses)
		return err;
	err = hive_map_region(&space->tables, region);
	if (err)
		set_uses(space, region, 0);
	return err;
}

void hive_detach(struct hive_space *space, const struct hive_region *region)
{
	unsigned long uses;

	guard(mutex)(&spaces_lock);
	uses = uses_of(space, region) - 1;
	set_uses(space, region, uses);
	if (!uses)
		hive_unmap_region(&space->tables, region);
}

int hive_add_memory(struct hive_space *space, struct hive_region *region, size_t bytes,
		    size_t hidden_bytes)
{
	int err = hive_alloc_region(region, bytes, hidden_bytes);

	if (err)
		return err;
	err = hive_attach(space, region);
	if (err) {
		hive_free_region(region);
		region->start = NULL;
	}
	return err;
}

void hive_remove_memory(struct hive_space *space, const struct hive_region *region)
{
	if (!region->start)
		return;
	hive_detach(space, region);
	hive_free_region(region);
}
