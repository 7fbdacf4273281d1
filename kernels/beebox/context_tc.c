// SPDX-License-Identifier: GPL-2.0
/*
 * The copy of a socket buffer that may change: that of a traffic-control program, or of a
 * socket filter that goes on after a tail call.
 *
 * Only plain values go back from the copy. Where the packet lies, and how much of it
 * goes back, is the kernel's to say.
 */
#include <net/pkt_cls.h>
#include <net/sch_generic.h>

#include "contexts.h"
#include "linux_helpers.h"

/* The packet always starts at the same place, behind room for its metadata. */
#define PACKET_AT	ALIGN(sizeof(struct boxed_skb) + U8_MAX, LAB_LINE_BYTES)

static_assert(PACKET_AT + MAX_COPIED_BYTES <= BEEBOX_MAX_CONTEXT_BYTES);
static_assert(sizeof(struct __sk_buff) <= BITS_PER_TYPE(u64) * sizeof(u32));

/* A field's bits in written_fields. */
#define WORDS(name) \
	GENMASK_ULL((offsetofend(struct __sk_buff, name) - 1) / sizeof(u32), \
		    VISIBLE(name) / sizeof(u32))

bool beebox_need_tc_field(struct beebox_prog *boxed, u32 offset, bool writes)
{
	u64 word = BIT_ULL(offset / sizeof(u32));

	if (writes)
		boxed->written_fields |= word;
	if (word & (WORDS(data) | WORDS(data_end) | WORDS(data_meta))) {
		boxed->needs |= BEEBOX_PACKET | (word & WORDS(data_meta) ? BEEBOX_METADATA : 0);
		boxed->unclean = "it accesses the packet directly";
	} else if (word & (WORDS(wire_len) | WORDS(tc_classid))) {
		boxed->needs |= BEEBOX_QDISC;
	} else if (word & (WORDS(tstamp) | WORDS(tstamp_type) | WORDS(hwtstamp))) {
		boxed->needs |= BEEBOX_TIMES | (word & WORDS(hwtstamp) ? BEEBOX_SHARED_INFO : 0);
	} else {
		return beebox_need_skb_field(boxed, offset);
	}
	return true;
}

/* The most that there will be to copy, however helpers change the packet. */
static u32 packet_room(const struct beebox_prog *boxed)
{
	return boxed->needs & BEEBOX_PACKET ? min_t(u32, boxed->packet_bytes, MAX_COPIED_BYTES) : 0;
}

static void refresh_packet(struct beebox_run *run, struct sk_buff *copy, const struct sk_buff *skb)
{
	u32 before = run->boxed->needs & BEEBOX_METADATA ? skb_metadata_len(skb) : 0;
	u32 bytes = min(packet_room(run->boxed), skb_headlen(skb));
	struct bpf_skb_data_end *ends = (struct bpf_skb_data_end *)copy->cb;
	void *data = as_field(run->context + PACKET_AT);

	run->start = skb->data - before;
	run->end = skb->data + bytes;
	run->shift = data - (void *)skb->data;
	beebox_copy_in(run, skb->data - before, skb->data + bytes);
	copy->data = data;
	ends->data_meta = data - before;
	ends->data_end = data + skb_headlen(skb);
	/* For the packet loads, the part that is not copied counts as the copy's fragments. */
	copy->len = skb->len;
	copy->data_len = skb->len - bytes;
}

void beebox_refresh_skb(struct beebox_run *run)
{
	const struct beebox_prog *boxed = run->boxed;
	struct boxed_skb *copy = unbox(boxed->base, run->context);
	const struct sk_buff *skb = run->real;

	beebox_copy_skb_fields(boxed, run->context, skb);
	if (boxed->needs & BEEBOX_QDISC) {
		qdisc_skb_cb(&copy->skb)->pkt_len = qdisc_skb_cb(skb)->pkt_len;
		qdisc_skb_cb(&copy->skb)->tc_classid = qdisc_skb_cb(skb)->tc_classid;
	}
	if (boxed->needs & BEEBOX_TIMES) {
		copy->skb.tstamp = skb->tstamp;
		copy->skb.tstamp_type = skb->tstamp_type;
		copy->skb.tc_at_ingress = skb->tc_at_ingress;
		copy->shared.hwtstamps.hwtstamp = skb_shinfo(skb)->hwtstamps.hwtstamp;
	}
	if (boxed->needs & BEEBOX_PACKET)
		refresh_packet(run, &copy->skb, skb);
}

static void flush_fields(u64 written, struct sk_buff *skb, const struct sk_buff *copy)
{
	if (written & WORDS(mark))
		skb->mark = copy->mark;
	if (written & WORDS(priority))
		skb->priority = copy->priority;
	if (written & WORDS(queue_mapping))
		skb->queue_mapping = copy->queue_mapping;
#ifdef CONFIG_NET_SCHED
	if (written & WORDS(tc_index))
		skb->tc_index = copy->tc_index;
#endif
	if (written & WORDS(tc_classid))
		qdisc_skb_cb(skb)->tc_classid = qdisc_skb_cb(copy)->tc_classid;
	if (written & WORDS(cb))
		memcpy(bpf_skb_cb(skb), bpf_skb_cb(copy), BPF_SKB_CB_LEN);
	if (written & WORDS(tstamp)) {
		skb->tstamp = copy->tstamp;
		/* The store may clear the type, but never sets it. */
		if (!copy->tstamp_type)
			skb->tstamp_type = 0;
	}
}

void beebox_flush_skb(struct beebox_run *run)
{
	const struct beebox_prog *boxed = run->boxed;

	if (boxed->written_fields)
		flush_fields(boxed->written_fields, run->real, unbox(boxed->base, run->context));
	beebox_copy_out(run, run->end);
}

u32 beebox_enter_skb_in_step(const struct bpf_prog *prog, const void *context)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	const struct sk_buff *skb = context;

	/* In Linux this is the program's prologue. */
	if (boxed->needs & BEEBOX_WRITES_PACKET && skb->cloned &&
	    bpf_skb_pull_data((unsigned long)skb, 0, 0, 0, 0))
		return TC_ACT_SHOT;
	return beebox_run_in_step(prog, skb, PACKET_AT + packet_room(boxed), beebox_refresh_skb,
				  beebox_flush_skb);
}
