/* SPDX-License-Identifier: GPL-2.0 */
/* How the bpf() call has Linux's own code build a hash map or a trie in the box. */
#ifndef _BEEBOX_MAP_PLAN_H
#define _BEEBOX_MAP_PLAN_H

#include <linux/bpf.h>

/* Room for a map's counters, its spare element, and its free list or LRU lists. */
#define MAP_PERCPU_BYTES	SZ_1K
/* From the plan's place to the stack of a walk through a trie. Two keys lie between. */
#define TRIE_WALK_AT		SZ_1K

/* Part of an area, from which the allocators take. */
struct boxed_room {
	unsigned long next, end;
};

struct boxed_unit {
	struct boxed_unit *next;
	u64 object[];
};

/* What stands for the kernel's allocators in a map that is not preallocated. */
struct boxed_pool {
	raw_spinlock_t lock;
	u32 unit_bytes;
	struct boxed_room fresh;
	/* The units that were given back. @delay of them stay in the queue. */
	struct boxed_unit *first, *last;
	u32 waiting, delay;
	/* If set, each object is a pointer to so many bytes of per-CPU data. */
	u32 percpu_bytes;
	unsigned long next_percpu;
};

/* What that code would ask of the kernel. It lies behind the locals. */
struct map_plan {
	struct boxed_room shared, percpu;
	struct boxed_pool *pools;	/* of elements, and then of per-CPU values */
	u32 seed;
	struct bpf_map map;
	union bpf_attr attr;
};

#endif /* _BEEBOX_MAP_PLAN_H */
