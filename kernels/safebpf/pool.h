/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each CPU has a stack of sandboxes, which it reuses:
 *
 *	unused		which is the guard of the sandbox before
 *	metadata
 *	context		<- the private data, aligned to its size
 *	heap		the objects that the context points at, and the frame or packet
 *	entries		of redirect maps, if the program reads any
 *	stack
 *
 * Where the context is tagged in place, only the last two are in the sandbox.
 */
#ifndef _SAFEBPF_POOL_H
#define _SAFEBPF_POOL_H

#include "context.h"

/* A task, a soft interrupt and an interrupt, and a kprobe in each. */
#define DEPTH		6
/* Also a chain of tail calls from subprograms, and clones that pass from device to device. */
#define FULL_DEPTH	64

struct pool {
	u32 depth;
	void *small, *large;
	void *deep_small, *deep_large;	/* those past DEPTH, once a program may need them */
	struct metadata *top;		/* of the innermost run through safebpf_enter_any() */
};

DECLARE_PER_CPU(struct pool, safebpf_pools);

static inline void *data_at(void *sandboxes, u32 depth, u32 data_bytes)
{
	return sandboxes + (2 * depth + 1) * data_bytes;
}

static __always_inline struct metadata *sandbox_at(const struct pool *pool, u32 depth, u32 bytes)
{
	bool is_small = bytes == SAFEBPF_DATA_BYTES;
	void *data;

	if (likely(depth < DEPTH))
		data = data_at(is_small ? pool->small : pool->large, depth, bytes);
	else
		data = data_at(is_small ? pool->deep_small : pool->deep_large, depth - DEPTH, bytes);
	return data - sizeof(struct metadata);
}

static inline bool has_room(const struct pool *pool)
{
	/* Pairs with the release in safebpf_deepen_sandboxes(). */
	return pool->depth < DEPTH || (pool->depth < FULL_DEPTH && smp_load_acquire(&pool->deep_large));
}

/* The start of the private data that is neither tagged nor zeroed, since nothing lies there. */
static inline u32 unused_bytes(u32 data_bytes)
{
	return safebpf.context == SAFEBPF_IN_PLACE ? data_bytes - SAFEBPF_STACK_BYTES : 0;
}

#endif /* _SAFEBPF_POOL_H */
