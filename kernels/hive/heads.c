// SPDX-License-Identifier: GPL-2.0
/*
 * Direct access to a socket buffer. Its head shares pages with the kernel's other objects, so a TC
 * program works on a copy in its slot. Linux's helpers work on the buffer itself: what one may read
 * is written back before it, and what it may change is copied again after it.
 *
 * Offsets count from skb->data, and the metadata lies below 0.
 */
#include <linux/skbuff.h>

#include "hive.h"

#define META_BYTES	256
#define MAX_HEAD_BYTES	(HIVE_HEAD_BYTES - META_BYTES - LAB_LINE_BYTES)

static_assert(sizeof_field(struct skb_shared_info, meta_len) == sizeof(u8));

static struct sk_buff *buffer_of(const struct hive_run *run)
{
	return (struct sk_buff *)run->contexts[HIVE_ONLY];
}

/* A stub adds this to the pointers in the buffer. */
static void aim(struct hive_run *run, const struct sk_buff *skb)
{
	run->frame_distance = hive_distance(run->slot) + (run->head - (void *)skb->data);
}

/* False if nothing of the range lies in the head. */
static bool clip(const struct sk_buff *skb, long *start, long *end)
{
	*start = max_t(long, *start, -skb_metadata_len(skb));
	*end = min_t(long, *end, skb_headlen(skb));
	return *start < *end;
}

static void copy_in(struct hive_run *run, const struct sk_buff *skb, long start, long end)
{
	if (clip(skb, &start, &end))
		memcpy(run->head + start, skb->data + start, end - start);
}

/* Linux gives a clone a head of its own before any program that may write. This waits for a write. */
static void write_back(struct hive_run *run, struct sk_buff *skb, long start, long end)
{
	if (!clip(skb, &start, &end))
		return;
	if (skb_cloned(skb)) {
		if (!memcmp(skb->data + start, run->head + start, end - start))
			return;
		if (skb_ensure_writable(skb, skb_headlen(skb))) {
			run->lost_writes = true;
			return;
		}
		bpf_compute_data_pointers(skb);
		aim(run, skb);
		if (!clip(skb, &start, &end))
			return;
	}
	memcpy(skb->data + start, run->head + start, end - start);
}

/* The copy lies in its cache lines as the head does. */
static bool copy_head(struct hive_run *run, const struct sk_buff *skb)
{
	run->head = NULL;
	if (skb_headlen(skb) > MAX_HEAD_BYTES)
		return false;
	run->head = run->slot->start + HIVE_COPY_OFFSET + META_BYTES +
		    (unsigned long)skb->data % LAB_LINE_BYTES;
	aim(run, skb);
	copy_in(run, skb, LONG_MIN, LONG_MAX);
	return true;
}

void hive_return_head(struct hive_run *run)
{
	write_back(run, buffer_of(run), LONG_MIN, LONG_MAX);
	run->head = NULL;
}

bool hive_fit_head(struct hive_run *run)
{
	if (hive_prog(run->prog)->copies_head)
		return copy_head(run, buffer_of(run));
	hive_return_head(run);
	return true;
}

u64 hive_read_packet(u64 skb, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped)
{
	hive_check_run();
	write_back(hive_current(), (void *)skb, LONG_MIN, LONG_MAX);
	return wrapped(skb, r2, r3, r4, r5);
}

u64 hive_load_bytes(u64 skb, u64 offset, u64 to, u64 bytes, u64 r5, hive_function_t wrapped)
{
	hive_check_run();
	write_back(hive_current(), (void *)skb, (u32)offset, (u32)offset + bytes);
	return wrapped(skb, offset, to, bytes, 0);
}

u64 hive_change_packet(u64 skb, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped)
{
	u64 result = hive_read_packet(skb, r2, r3, r4, r5, wrapped);

	if (!copy_head(hive_current(), (void *)skb))
		hive_abandon(HIVE_LONG_HEAD);
	return result;
}

/* For a helper that changes only these bytes, though it may move the head and pull more into it. */
static u64 change_in_place(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped,
			   long start, long bytes)
{
	struct hive_run *run = hive_current();
	struct sk_buff *skb = (void *)r1;
	long before = skb_headlen(skb);
	u64 result;

	hive_check_run();
	write_back(run, skb, start, start + bytes);
	result = wrapped(r1, r2, r3, r4, r5);
	if (skb_headlen(skb) > MAX_HEAD_BYTES) {
		run->head = NULL;
		hive_abandon(HIVE_LONG_HEAD);
	}
	aim(run, skb);
	copy_in(run, skb, start, start + bytes);
	copy_in(run, skb, before, LONG_MAX);
	return result;
}

u64 hive_store_bytes(u64 skb, u64 offset, u64 from, u64 bytes, u64 flags, hive_function_t wrapped)
{
	return change_in_place(skb, offset, from, bytes, flags, wrapped, (u32)offset, bytes);
}

u64 hive_replace_checksum(u64 skb, u64 offset, u64 from, u64 to, u64 flags,
			  hive_function_t wrapped)
{
	return change_in_place(skb, offset, from, to, flags, wrapped, (u32)offset, sizeof(__sum16));
}

u64 hive_pull_data(u64 skb, u64 bytes, u64 r3, u64 r4, u64 r5, hive_function_t wrapped)
{
	return change_in_place(skb, bytes, 0, 0, 0, wrapped, 0, 0);
}
