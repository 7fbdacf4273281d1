// SPDX-License-Identifier: GPL-2.0
/* The allocator of tries, and of hash maps that are not preallocated. */
#include "boxed.h"

#include <linux/bpf_mem_alloc.h>

#include "plan.h"

void *pool_take(struct boxed_pool *pool)
{
	struct boxed_unit *unit = NULL;
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	if (pool->waiting > pool->delay) {
		unit = pool->first;
		pool->first = unit->next;
		pool->waiting--;
	} else if (pool->fresh.next + pool->unit_bytes <= READ_ONCE(pool->fresh.end)) {
		unit = (struct boxed_unit *)pool->fresh.next;
		pool->fresh.next += pool->unit_bytes;
		if (pool->percpu_bytes) {
			unit->object[0] = pool->next_percpu;
			pool->next_percpu += pool->percpu_bytes;
		}
	}
	raw_spin_unlock_irqrestore(&pool->lock, flags);
	return unit ? unit->object : NULL;
}

/* The object stays as it is, for a lookup that is still in it. */
void pool_give(struct boxed_pool *pool, void *object)
{
	struct boxed_unit *unit = object - offsetof(struct boxed_unit, object);
	unsigned long flags;

	if (!object)
		return;
	raw_spin_lock_irqsave(&pool->lock, flags);
	if (pool->delay && pool->waiting) {
		pool->last->next = unit;
	} else {
		unit->next = pool->first;
		pool->first = unit;
	}
	pool->last = unit;
	pool->waiting++;
	raw_spin_unlock_irqrestore(&pool->lock, flags);
}

int bpf_mem_alloc_init(struct bpf_mem_alloc *allocator, int bytes, bool percpu)
{
	allocator->cache = (void __percpu __force *)&plan()->pools[percpu];
	return 0;
}

void *bpf_mem_cache_alloc(struct bpf_mem_alloc *allocator)
{
	return pool_take((void __force *)allocator->cache);
}

void bpf_mem_cache_free(struct bpf_mem_alloc *allocator, void *object)
{
	pool_give((void __force *)allocator->cache, object);
}
