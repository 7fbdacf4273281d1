/* SPDX-License-Identifier: GPL-2.0 */
/* The copies of contexts in a box. Each has the kernel's own layout, and its packet follows it. */
#ifndef _BEEBOX_CONTEXTS_H
#define _BEEBOX_CONTEXTS_H

#include <net/xdp.h>

#include "beebox.h"

/* Take @bytes of this CPU's stack, until the caller puts @top back. */
static __always_inline boxptr beebox_push(boxptr *top, u32 bytes)
{
	boxptr start = *top - ALIGN(bytes, LAB_LINE_BYTES);

	/* The room between is for the locals of the program's helpers. */
	WRITE_ONCE(*top, start - SU_LOCALS_BYTES);
	barrier();
	return start;
}

/* run.c */

/* A run during which helpers work on the real context, so that it must keep up with its copy. */
struct beebox_run {
	const struct beebox_prog *boxed;
	void *real;
	boxptr context;
	/* The part of the real packet that has a copy, and what leads from there to box pointers. */
	void *start, *end;
	long shift;
};

/* A refresh brings the copy up to date, and a flush the real context. */
typedef void run_step(struct beebox_run *run);

DECLARE_PER_CPU(struct beebox_run *, beebox_run);

static __always_inline void beebox_copy_in(const struct beebox_run *run, void *start, void *end)
{
	memcpy(start + run->shift + run->boxed->base, start, end - start);
}

static __always_inline void beebox_copy_out(const struct beebox_run *run, void *end)
{
	if (run->boxed->needs & BEEBOX_WRITES_PACKET && run->start < end)
		memcpy(run->start, run->start + run->shift + run->boxed->base, end - run->start);
}

/* Inline, so that no branch or pointer can make one kind of context pass for the other. */
static __always_inline u32 beebox_run_in_step(const struct bpf_prog *prog, const void *real,
					      u32 bytes, run_step refresh, run_step flush)
{
	struct beebox_run run = { .boxed = beebox_prog(prog), .real = (void *)real };
	struct beebox_run **running = this_cpu_ptr(&beebox_run), *interrupted = *running;
	const void **context = this_cpu_ptr(&beebox_context), *interrupted_context = *context;
	boxptr *top = this_cpu_ptr(run.boxed->top), old_top = *top;
	u32 result;

	run.context = beebox_push(top, bytes);
	refresh(&run);
	WRITE_ONCE(*running, &run);
	WRITE_ONCE(*context, real);
	result = prog->bpf_func(as_field(run.context), NULL);
	WRITE_ONCE(*context, interrupted_context);
	WRITE_ONCE(*running, interrupted);
	flush(&run);
	barrier();
	WRITE_ONCE(*top, old_top);
	return result;
}

/* context_skb.c, context_tc.c */

/* What lies further on is loaded from the real packet. No direct access reaches it. */
#define MAX_COPIED_BYTES SZ_64K

struct boxed_skb {
	struct sk_buff skb;
	struct net_device device;
	struct skb_shared_info shared;
};

#define VISIBLE(name)	offsetof(struct __sk_buff, name)

/* These return false for a field that cannot be in the box. */
bool beebox_need_skb_field(struct beebox_prog *boxed, u32 visible_offset);
bool beebox_need_tc_field(struct beebox_prog *boxed, u32 visible_offset, bool writes);
void beebox_need_skb_member(struct beebox_prog *boxed, u32 offset);
void beebox_copy_skb_fields(const struct beebox_prog *boxed, boxptr context,
			    const struct sk_buff *skb);
int beebox_copy_packet_bytes(int offset, void *to, int bytes);
const void *beebox_packet_address(const struct bpf_prog *prog, const struct sk_buff *skb);

run_step beebox_refresh_skb, beebox_flush_skb;
program_entry beebox_enter_skb, beebox_enter_skb_in_step, beebox_enter_seccomp;

/* context_xdp.c */

struct boxed_xdp {
	struct xdp_buff xdp;
	boxptr copied_from;	/* the headroom before this is not in the box yet */
	struct xdp_rxq_info queue;
	struct net_device device;
};

bool beebox_need_xdp_field(struct beebox_prog *boxed, u32 visible_offset);
long beebox_adjust_past_copy(unsigned long base, boxptr context, int offset);
void *beebox_alloc_frames(const struct bpf_prog *prog, size_t bytes);
bool beebox_free_frames(const struct bpf_prog *prog, void *frames);

run_step beebox_refresh_xdp, beebox_flush_xdp;
program_entry beebox_enter_xdp, beebox_enter_xdp_in_step;

#endif /* _BEEBOX_CONTEXTS_H */
