// SPDX-License-Identifier: GPL-2.0
/*
 * The ST helpers that start another program.
 *
 * A tail call is no jump, since the callee may have another variant, or another box.
 * The caller returns, and the callee is entered as if the hook had run it. Only from a
 * subprogram, whose own caller goes on afterwards, does the callee run inside the helper.
 */
#include <linux/nospec.h>

#include "linux_helpers.h"
#include "maps.h"
#include "st.h"

/* Above the 32 bits that the function returns. */
#define TAKEN	BIT_ULL(32)

/* The tail calls that stem from one run of a hook. */
struct chain {
	const struct bpf_prog *next;
	enum bpf_prog_type type;
	u32 calls;
};

static DEFINE_PER_CPU(struct chain *, running_chain);

static __always_inline u32 follow(struct chain *chain, const struct bpf_prog *prog,
				  const void *context)
{
	u32 result;

	do {
		result = beebox_prog(prog)->enter(prog, context);
		prog = chain->next;
		chain->next = NULL;
	} while (prog);
	return result;
}

u32 beebox_enter_chain(const struct bpf_prog *prog, const void *context)
{
	struct chain **running = this_cpu_ptr(&running_chain), *interrupted = *running;
	struct chain chain = { .type = prog->type };
	u32 result;

	WRITE_ONCE(*running, &chain);
	result = follow(&chain, prog, context);
	WRITE_ONCE(*running, interrupted);
	return result;
}

static const struct bpf_prog *find_callee(struct chain *chain, const void *map, u32 index)
{
	const struct beebox_proxy *proxy = beebox_proxy_at(map, MAP_TYPE(PROG_ARRAY));
	const struct bpf_prog *callee;
	struct bpf_array *array;

	if (!proxy || index >= proxy->map->max_entries || chain->calls >= MAX_TAIL_CALL_CNT)
		return NULL;
	array = container_of(proxy->map, struct bpf_array, map);
	callee = READ_ONCE(array->ptrs[array_index_nospec(index, array->map.max_entries)]);
	/* The verifier has seen to the type, but the map's address may have come from the box. */
	if (!callee || callee->type != chain->type)
		return NULL;
	chain->calls++;
	return callee;
}

u64 beebox_st_tail_call(const void *context, const void *map, u32 index)
{
	struct chain *chain = this_cpu_read(running_chain);

	chain->next = find_callee(chain, map, index);
	return chain->next ? TAKEN : 0;
}

/* It keeps the context in step by itself, since the kernel's stack must hold 33 of these calls. */
u64 beebox_st_nested_tail_call(const void *context, const void *map, u32 index,
			       const struct beebox_prog *boxed)
{
	struct chain *chain = this_cpu_read(running_chain);
	const struct bpf_prog *callee = find_callee(chain, map, index);
	boxptr old_top = callee ? beebox_descend(boxed->box) : 0;
	u32 result;

	if (!old_top)
		return 0;
	if (boxed->needs & BEEBOX_IN_STEP)
		beebox_flush_run();
	result = follow(chain, callee, context);
	if (boxed->needs & BEEBOX_IN_STEP)
		beebox_refresh_run();
	this_cpu_write(*boxed->top, old_top);
	return TAKEN | result;
}

/* The clone may meet a device's programs, or a packet socket's, before this returns. */
u64 beebox_st_clone_redirect(u64 skb, u64 ifindex, u64 flags, const struct beebox_prog *boxed)
{
	boxptr old_top = beebox_descend(boxed->box);
	u64 result;

	if (!old_top)
		return -ENOMEM;
	result = bpf_clone_redirect(skb, ifindex, flags, 0, 0);
	this_cpu_write(*boxed->top, old_top);
	return result;
}
