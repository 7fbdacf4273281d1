// SPDX-License-Identifier: GPL-2.0
/* What stands between a program and those helpers that reach past the sandbox's copies. */
#include <net/xdp_sock.h>

#include "packet.h"
#include "pool.h"

static __always_inline u64 call(const struct metadata *meta, u64 helper, u64 r2, u64 r3, u64 r4,
				u64 r5)
{
	u64 (*function)(u64 context, u64 r2, u64 r3, u64 r4, u64 r5) = (void *)helper;

	return function((unsigned long)meta->context, r2, r3, r4, r5);
}

/* No helper changes more of XDP's context than the frame. */
u64 safebpf_call_with_frame(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5)
{
	const struct pool *pool = this_cpu_ptr(&safebpf_pools);
	struct metadata *meta = sandbox_at(pool, pool->depth - 1, SAFEBPF_LARGE_DATA_BYTES);
	bool copies = meta->safe->copies;
	u64 result;

	if (copies)
		copy_frame_out(meta);
	else
		untag_frame(meta);
	result = call(meta, helper, r2, r3, r4, r5);
	if (copies)
		copy_frame_in(meta, meta->context, meta->objects[0].copy);
	else
		tag_frame(meta, meta->context);
	return result;
}

/* Only for a context that is copied. */
u64 safebpf_call_reading_skb(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5)
{
	const struct metadata *meta = this_cpu_read(safebpf_pools.top);

	lend_context(meta);
	return call(meta, helper, r2, r3, r4, r5);
}

u64 safebpf_call_changing_skb(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5)
{
	struct metadata *meta = this_cpu_read(safebpf_pools.top);
	u64 result;

	lend_context(meta);
	result = call(meta, helper, r2, r3, r4, r5);
	retake_context(meta);
	return result;
}

/* No program may write an entry, so equal ones share a copy. NULL if there is no room. */
static void *copy_entry(u64 entry)
{
	struct metadata *meta = this_cpu_read(safebpf_pools.top);
	u64 *entries = meta->heap_end;
	u32 i;

	for (i = 0; i < meta->entry_count; i++)
		if (entries[i] == entry)
			return &entries[i];
	if (i == SAFEBPF_ENTRIES) {
		meta->is_aborted = true;
		return NULL;
	}
	entries[meta->entry_count++] = entry;
	return &entries[i];
}

void *safebpf_copy_device(const struct bpf_devmap_val *entry)
{
	BUILD_BUG_ON(sizeof(*entry) != sizeof(u64));
	return entry ? copy_entry(get_unaligned((const u64 *)entry)) : NULL;
}

/* A program sees only this field, which it loads from its place in the kernel's layout. */
void *safebpf_copy_socket(const struct xdp_sock *socket)
{
	void *copy = socket ? copy_entry(socket->queue_id) : NULL;

	BUILD_BUG_ON(IS_ENABLED(CONFIG_CPU_BIG_ENDIAN));
	return copy ? copy - offsetof(struct xdp_sock, queue_id) : NULL;
}
