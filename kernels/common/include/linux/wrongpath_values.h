/* SPDX-License-Identifier: GPL-2.0 */
/* How Linux's per-CPU hash maps and tries lay their values out in a sandbox's memory. */
#ifndef _LINUX_WRONGPATH_VALUES_H
#define _LINUX_WRONGPATH_VALUES_H

#include <linux/unaligned.h>
#include <linux/wrongpath_sandbox.h>

/* Whether this is what the verifier knows of a map's inner maps. It is only a struct bpf_map. */
static inline bool wrongpath_is_template(const struct bpf_map *map)
{
	return !map->id;
}

/*
 * Returns @count zeroed elements outside the sandbox, or NULL. Each ends in a per-CPU
 * pointer to its values, which are inside.
 */
void *wrongpath_alloc_percpu_elements(const struct bpf_map *map, u32 count, u32 element_bytes);
void wrongpath_free_percpu_elements(const struct bpf_map *map, void *elements);

/* A program may still hold a value that is replaced or deleted, so this many keep their slots. */
#define WRONGPATH_RETIRED_SLOTS	31

/*
 * Room in the sandbox for every value of a map that allocates its nodes one by one. In place
 * of its value, a node has a ticket: the offset of its slot, which need not be aligned.
 */
struct wrongpath_slots {
	void *values;
	u32 stride, count, next, oldest;
	u32 retired[WRONGPATH_RETIRED_SLOTS];	/* a slot's number plus 1, or 0 */
	unsigned long taken[];
};

#define WRONGPATH_TICKET_BYTES	sizeof(u32)

/* NULL if there is no memory. */
struct wrongpath_slots *wrongpath_alloc_slots(const struct bpf_map *map);
void wrongpath_free_slots(const struct bpf_map *map, struct wrongpath_slots *slots);

/* The map's lock covers these two. It may hold one ticket more than its max_entries. */
void wrongpath_take_slot(struct wrongpath_slots *slots, void *ticket);
void wrongpath_return_slot(struct wrongpath_slots *slots, const void *ticket);

static inline void *wrongpath_slot(const struct wrongpath_slots *slots, const void *ticket)
{
	return slots->values + get_unaligned((const u32 *)ticket);
}

#endif /* _LINUX_WRONGPATH_VALUES_H */
