// SPDX-License-Identifier: GPL-2.0
/* The memory of the sandboxes. */
#include "pool.h"

static_assert(offsetof(struct metadata, context) - sizeof(struct metadata) ==
	      SAFEBPF_CONTEXT_OFFSET);
static_assert(offsetof(struct metadata, slots) - sizeof(struct metadata) ==
	      SAFEBPF_SLOT_OFFSET(SAFEBPF_FIRST_SLOT));
static_assert(SAFEBPF_STACK_BYTES % TAG_GRANULE == 0);
static_assert(sizeof(struct metadata) + SAFEBPF_GUARD_BYTES <= SAFEBPF_DATA_BYTES);

DEFINE_PER_CPU(struct pool, safebpf_pools);

static void *alloc_sandboxes(u32 count, u32 data_bytes)
{
	void *sandboxes = alloc_pages_exact(2 * count * data_bytes + SAFEBPF_GUARD_BYTES,
					    GFP_KERNEL | __GFP_ZERO | __GFP_NOWARN);
	u32 depth, unused = unused_bytes(data_bytes);

	for (depth = 0; sandboxes && safebpf.checks == SAFEBPF_TAGS && depth < count; depth++)
		tags_set_range(data_at(sandboxes, depth, data_bytes) + unused, data_bytes - unused,
			       SANDBOX_TAG);
	return sandboxes;
}

int safebpf_set_up_sandboxes(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct pool *pool = per_cpu_ptr(&safebpf_pools, cpu);

		pool->small = alloc_sandboxes(DEPTH, SAFEBPF_DATA_BYTES);
		pool->large = alloc_sandboxes(DEPTH, SAFEBPF_LARGE_DATA_BYTES);
		if (!pool->small || !pool->large)
			return -ENOMEM;
	}
	return 0;
}

int safebpf_deepen_sandboxes(void)
{
	static DEFINE_MUTEX(lock);
	int cpu;

	guard(mutex)(&lock);
	for_each_possible_cpu(cpu) {
		struct pool *pool = per_cpu_ptr(&safebpf_pools, cpu);

		if (!pool->deep_small)
			pool->deep_small = alloc_sandboxes(FULL_DEPTH - DEPTH, SAFEBPF_DATA_BYTES);
		if (pool->deep_small && !pool->deep_large)
			/* A run that sees these may use either size. */
			smp_store_release(&pool->deep_large,
					  alloc_sandboxes(FULL_DEPTH - DEPTH, SAFEBPF_LARGE_DATA_BYTES));
		if (!pool->deep_large)
			return -ENOMEM;
	}
	return 0;
}
