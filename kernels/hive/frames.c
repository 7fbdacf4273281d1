// SPDX-License-Identifier: GPL-2.0
/* XDP's frames: a pool in the program's space, or else a copy in the run's slot. */
#include <linux/skbuff.h>

#include "hive.h"
#include "xdp_frame.h"

/* A frame ends in kernel pointers. Only a caller's last frame may have any, and those stay out. */
#define TAIL_BYTES	SKB_DATA_ALIGN(sizeof(struct skb_shared_info))

/* Enough for the lab driver's ring. */
#define POOL_BYTES	PAGE_ALIGN(WRONGPATH_RING_FRAMES * WRONGPATH_XDP_BUFFER_BYTES)

static struct hive_region *create_pool(struct hive_prog *hive)
{
	struct hive_region *pool = kzalloc(sizeof(*pool), GFP_KERNEL_ACCOUNT);

	if (!pool || hive_add_memory(hive->space, pool, POOL_BYTES, TAIL_BYTES)) {
		kfree(pool);
		return NULL;
	}
	/* Runs on other CPUs read it without a lock. */
	smp_store_release(&hive->frames, pool);
	return pool;
}

/* The pool stays mapped until the program goes, and serves one caller at a time. */
void *hive_alloc_frames(const struct bpf_prog *prog, size_t bytes)
{
	struct hive_prog *hive = hive_prog(prog);
	size_t open_bytes = bytes - TAIL_BYTES;
	const struct hive_region *pool;

	if (test_and_set_bit_lock(0, &hive->frames_taken))
		return NULL;
	pool = hive->frames ?: create_pool(hive);
	if (pool && open_bytes <= pool->bytes)
		return memset(pool->start + pool->bytes - open_bytes, 0, bytes);
	clear_bit_unlock(0, &hive->frames_taken);
	return ERR_PTR(-ENOMEM);
}

bool hive_free_frames(const struct bpf_prog *prog, void *frames)
{
	struct hive_prog *hive = hive_prog(prog);
	const struct hive_region *pool = READ_ONCE(hive->frames);

	if (!pool || (size_t)(frames - pool->start) >= pool->bytes)
		return false;
	clear_bit_unlock(0, &hive->frames_taken);
	return true;
}

/* Give @to the data of @from, at the same place in its own buffer. */
static void mirror(struct xdp_buff *to, const struct xdp_buff *from)
{
	long distance = to->data_hard_start - from->data_hard_start;
	void *start = lab_frame_start(from);

	memcpy(start + distance, start, from->data_end - start);
	to->data_meta = from->data_meta + distance;
	to->data = from->data + distance;
	to->data_end = from->data_end + distance;
}

bool hive_copy_frame_in(struct xdp_buff *copy, const struct xdp_buff *real, void *place)
{
	if (xdp_buff_has_frags((struct xdp_buff *)real) ||
	    real->data_end - real->data_hard_start > HIVE_COPY_BYTES - TAIL_BYTES)
		return false;
	*copy = *real;
	copy->data_hard_start = place;
	copy->frame_sz = min_t(u32, real->frame_sz, HIVE_COPY_BYTES);
	mirror(copy, real);
	return true;
}

void hive_copy_frame_out(struct xdp_buff *real, const struct xdp_buff *copy)
{
	mirror(real, copy);
}
