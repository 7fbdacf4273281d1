/* SPDX-License-Identifier: GPL-2.0 */
/* The linear part of a socket buffer's packet, which a run gets as it would an XDP frame. */
#ifndef _SAFEBPF_PACKET_H
#define _SAFEBPF_PACKET_H

#include "context.h"

/* So a copy that has room for the one has room for the others. */
static_assert(offsetof(struct sk_buff, cb) < offsetof(struct sk_buff, data));

/* What Linux does first in a program that writes the packet. False if there is no memory. */
static inline bool unclone(struct sk_buff *skb)
{
	int err;

	if (!skb->cloned)
		return true;
	err = skb_ensure_writable(skb, skb_headlen(skb));
	bpf_compute_data_pointers(skb);
	return !err;
}

/* After take_context(). */
static inline void take_packet(struct metadata *meta)
{
	const struct sk_buff *skb = meta->context;
	struct sk_buff *copy = meta->objects[0].copy;
	struct xdp_buff real, moved;

	if (!meta->safe->context.has_packet)
		return;
	real.data = skb->data;
	real.data_end = skb->data + skb_headlen(skb);
	real.data_meta = skb->data - skb_metadata_len(skb);
	if (meta->safe->tags_in_place)
		tag_frame(meta, &real);
	if (!meta->safe->copies)
		return;
	copy_frame_in(meta, &real, &moved);
	copy->data = moved.data;
	((struct bpf_skb_data_end *)copy->cb)->data_end = moved.data_end;
	((struct bpf_skb_data_end *)copy->cb)->data_meta = moved.data_meta;
}

/* Before return_context(). */
static inline void return_packet(const struct metadata *meta)
{
	const struct safebpf_fields *context = &meta->safe->context;
	const u8 *copy = meta->objects[0].copy;
	u8 *real = meta->context;

	if (meta->safe->tags_in_place && context->has_packet)
		untag_frame(meta);
	if (!meta->safe->copies)
		return;
	if (context->has_packet)
		copy_frame_out(meta);
	if (context->clears_tstamp_type)
		real[SKB_BF_MONO_TC_OFFSET] &= copy[SKB_BF_MONO_TC_OFFSET] | ~SKB_TSTAMP_TYPE_MASK;
}

/* While a program waits for a helper or a callee, the real context is as the program left it. */
static inline void lend_context(const struct metadata *meta)
{
	return_packet(meta);
	return_context(meta);
}

/* Every object's copy comes to lie where it lay, so the program's pointers stay good. */
static inline void retake_context(struct metadata *meta)
{
	meta->heap = data_of(meta);
	take_context(meta);
	take_packet(meta);
}

#endif /* _SAFEBPF_PACKET_H */
