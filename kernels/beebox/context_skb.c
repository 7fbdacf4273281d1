// SPDX-License-Identifier: GPL-2.0
/*
 * Copying the context of a socket filter or a seccomp filter into the box.
 *
 * The copy has the kernel's own layout, so Linux's conversion of context accesses
 * holds as it is. Only what a program can see is filled in.
 */
#include <linux/seccomp.h>
#include <net/sch_generic.h>

#include "contexts.h"
#include "linux_helpers.h"

static_assert(sizeof(struct boxed_skb) + MAX_COPIED_BYTES <= BEEBOX_MAX_CONTEXT_BYTES);

#define MEMBER(name)	{ offsetof(struct sk_buff, name), sizeof_field(struct sk_buff, name) }

/* The plain fields of struct __sk_buff, and where they come from. */
static const struct {
	u16 visible;
	struct beebox_field member;
} fields[] = {
	{ VISIBLE(len),			MEMBER(len) },
	{ VISIBLE(pkt_type),		{ PKT_TYPE_OFFSET, 1 } },
	{ VISIBLE(mark),		MEMBER(mark) },
	{ VISIBLE(queue_mapping),	MEMBER(queue_mapping) },
	{ VISIBLE(protocol),		MEMBER(protocol) },
	{ VISIBLE(vlan_present),	MEMBER(vlan_all) },
	{ VISIBLE(priority),		MEMBER(priority) },
	{ VISIBLE(ingress_ifindex),	MEMBER(skb_iif) },
	{ VISIBLE(hash),		MEMBER(hash) },
#ifdef CONFIG_NET_SCHED
	{ VISIBLE(tc_index),		MEMBER(tc_index) },
#endif
#ifdef CONFIG_NET_RX_BUSY_POLL
	{ VISIBLE(napi_id),		MEMBER(napi_id) },
#endif
};

static_assert(ARRAY_SIZE(fields) <= BEEBOX_MAX_FIELDS);

void beebox_need_skb_member(struct beebox_prog *boxed, u32 offset)
{
	const struct beebox_field *member;
	int i;

	if (offset == offsetof(struct sk_buff, dev))
		boxed->needs |= BEEBOX_DEVICE;
	for (i = 0; i < boxed->field_count; i++)
		if (in_range(offset, boxed->fields[i].offset, boxed->fields[i].bytes))
			return;
	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		member = &fields[i].member;
		if (in_range(offset, member->offset, member->bytes))
			boxed->fields[boxed->field_count++] = *member;
	}
}

bool beebox_need_skb_field(struct beebox_prog *boxed, u32 offset)
{
	int i;

	offset = round_down(offset, sizeof(u32));
	if (offset == VISIBLE(vlan_tci) || offset == VISIBLE(vlan_proto))
		offset = VISIBLE(vlan_present);
	for (i = 0; i < ARRAY_SIZE(fields); i++) {
		if (fields[i].visible == offset) {
			beebox_need_skb_member(boxed, fields[i].member.offset);
			return true;
		}
	}

	if (offset == VISIBLE(ifindex))
		boxed->needs |= BEEBOX_DEVICE;
	else if (offset == VISIBLE(gso_segs) || offset == VISIBLE(gso_size))
		boxed->needs |= BEEBOX_SHARED_INFO;
	else if (in_range(offset, VISIBLE(cb), BPF_SKB_CB_LEN))
		boxed->needs |= BEEBOX_CB;
	else	/* These are constants in a kernel that lacks them. */
		return offset == VISIBLE(tc_index) || offset == VISIBLE(napi_id);
	return true;
}

static __always_inline void copy_field(void *to, const void *from, struct beebox_field field)
{
	to += field.offset;
	from += field.offset;
	if (field.bytes == sizeof(u32))
		*(u32 *)to = *(const u32 *)from;
	else if (field.bytes == sizeof(u16))
		*(u16 *)to = *(const u16 *)from;
	else
		*(u8 *)to = *(const u8 *)from;
}

static __always_inline void copy_fields(const struct beebox_prog *boxed, boxptr context,
					const struct sk_buff *skb)
{
	struct boxed_skb *copy = unbox(boxed->base, context);
	int i;

	if (boxed->variant == BEEBOX_BASIC) {
#pragma GCC unroll 16
		for (i = 0; i < ARRAY_SIZE(fields); i++)
			copy_field(copy, skb, fields[i].member);
	} else {
		for (i = 0; i < boxed->field_count; i++)
			copy_field(copy, skb, boxed->fields[i]);
	}

	if (boxed->needs & BEEBOX_DEVICE) {
		const struct net_device *device = skb->dev;

		copy->skb.dev = NULL;
		if (device) {
			copy->skb.dev = as_field(context + offsetof(struct boxed_skb, device));
			copy->device.ifindex = device->ifindex;
			copy->device.type = device->type;
		}
	}
	if (boxed->needs & BEEBOX_SHARED_INFO) {
		copy->skb.head = as_field(context);
		copy->skb.end = offsetof(struct boxed_skb, shared);
		copy->shared.gso_segs = skb_shinfo(skb)->gso_segs;
		copy->shared.gso_size = skb_shinfo(skb)->gso_size;
	}
	if (boxed->needs & BEEBOX_CB)
		memcpy(bpf_skb_cb(&copy->skb), bpf_skb_cb(skb), BPF_SKB_CB_LEN);
}

void beebox_copy_skb_fields(const struct beebox_prog *boxed, boxptr context,
			    const struct sk_buff *skb)
{
	copy_fields(boxed, context, skb);
}

static u32 copied_bytes(const struct beebox_prog *boxed, const struct sk_buff *skb)
{
	if (!(boxed->needs & BEEBOX_PACKET))
		return 0;
	return min3(boxed->packet_bytes, skb->len, MAX_COPIED_BYTES);
}

/* The part that is not copied counts as the copy's fragments. */
static void copy_packet(const struct beebox_prog *boxed, boxptr context, const struct sk_buff *skb,
			u32 bytes)
{
	struct boxed_skb *copy = unbox(boxed->base, context);

	if (bytes <= skb_headlen(skb))
		memcpy(copy + 1, skb->data, bytes);
	else if (skb_copy_bits(skb, 0, copy + 1, bytes))
		bytes = 0;
	copy->skb.data = as_field(context + sizeof(*copy));
	copy->skb.len = skb->len;
	copy->skb.data_len = skb->len - bytes;
}

/* What a packet load of the running program finds in the real packet. */
int beebox_copy_packet_bytes(int offset, void *to, int bytes)
{
	u64 skb = (unsigned long)this_cpu_read(beebox_context);
	struct beebox_run *run = this_cpu_read(beebox_run);
	__be32 in_order;
	long value;

	/* A socket filter's run may be that of a caller, whose copy is stale by now. */
	if (run && (unsigned long)run->real == skb && run->boxed->needs & BEEBOX_WRITES_PACKET)
		beebox_flush_skb(run);
	if (bytes == 1)
		value = bpf_skb_load_helper_8_no_cache(skb, offset, 0, 0, 0);
	else if (bytes == 2)
		value = bpf_skb_load_helper_16_no_cache(skb, offset, 0, 0, 0);
	else
		value = bpf_skb_load_helper_32_no_cache(skb, offset, 0, 0, 0);
	if (value < 0)
		return value;
	in_order = cpu_to_be32(value);
	memcpy(to, (u8 *)(&in_order + 1) - bytes, bytes);
	return 0;
}

static u32 run_on_copy(const struct bpf_prog *prog, const struct sk_buff *skb)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	const void **real = this_cpu_ptr(&beebox_context), *interrupted = *real;
	boxptr *top = this_cpu_ptr(boxed->top), old_top = *top;
	u32 result, bytes = copied_bytes(boxed, skb);
	boxptr context = beebox_push(top, sizeof(struct boxed_skb) + bytes);

	copy_fields(boxed, context, skb);
	if (boxed->needs & BEEBOX_PACKET)
		copy_packet(boxed, context, skb, bytes);
	*real = skb;
	result = prog->bpf_func(as_field(context), NULL);
	/* Linux sets that for a tail call too. */
	if (prog->cb_access && boxed->needs & BEEBOX_CB)
		memcpy(bpf_skb_cb(skb), bpf_skb_cb(unbox(boxed->base, context)), BPF_SKB_CB_LEN);
	*real = interrupted;
	barrier();
	WRITE_ONCE(*top, old_top);
	return result;
}

u32 beebox_enter_skb(const struct bpf_prog *prog, const void *skb)
{
	/* Linux's tests pass no packet to a filter that reads none. */
	return likely(skb) ? run_on_copy(prog, skb) : prog->bpf_func(NULL, NULL);
}

const void *beebox_packet_address(const struct bpf_prog *prog, const struct sk_buff *skb)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	boxptr top = this_cpu_read(*boxed->top);
	struct boxed_skb *copy;

	if (!beebox_copies(boxed))
		return skb->data;
	copy = unbox(boxed->base, beebox_push(&top, sizeof(*copy) + copied_bytes(boxed, skb)));
	return copy + 1;
}

u32 beebox_enter_seccomp(const struct bpf_prog *prog, const void *call)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	boxptr *top = this_cpu_ptr(boxed->top), old_top = *top;
	boxptr context = beebox_push(top, sizeof(struct seccomp_data));
	u32 result;

	memcpy(unbox(boxed->base, context), call, sizeof(struct seccomp_data));
	result = prog->bpf_func(as_field(context), NULL);
	WRITE_ONCE(*top, old_top);
	return result;
}
