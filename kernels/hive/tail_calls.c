// SPDX-License-Identifier: GPL-2.0
/*
 * Tail calls. Each program has its own table of maps, and a fault must find the program whose code
 * it is in. So the caller returns, and the same run starts the callee as it started the caller.
 */
#include <linux/nospec.h>

#include "hive.h"

/* A callee of a subprogram adds to the kernel's stack, of which this much stays for helpers. */
#define SPARE_STACK_BYTES	(6 * SZ_1K)

static void check_callee(const struct hive_prog *caller, struct hive_prog *callee)
{
	u32 limit = READ_ONCE(caller->reach.limit);

	if (callee->space != caller->space)
		hive_abandon("it made a tail call to a program of another space");
	if (READ_ONCE(callee->unloaded))
		hive_abandon("it made a tail call to a program that is unloaded");
	/* The callee is attached to no tracepoint, so nobody else tells it its context's size. */
	if (limit < READ_ONCE(callee->reach.limit) && !hive_narrow_reach(callee, 0, limit))
		hive_abandon("it made a tail call to a program that reads a larger context");
}

u64 hive_tail_call(u64 context, const struct hive_map *entry, u32 index)
{
	struct hive_run *run = hive_current();
	const struct bpf_prog *callee;
	u32 count;

	/* Any other entry has no programs on a wrong path either. */
	if (!entry->programs)
		hive_abandon(HIVE_WRONG_MAP);
	if (run->fault || run->lock || run->unfinished) {
		hive_check_run();
		hive_abandon("it made a tail call with a record reserved or a reference held");
	}
	count = entry->map->max_entries;
	if (index >= count || run->tail_calls == MAX_TAIL_CALL_CNT)
		return false;
	callee = READ_ONCE(entry->programs[array_index_nospec(index, count)]);
	if (!callee)
		return false;
	check_callee(hive_prog(run->prog), hive_prog(callee));
	run->tail_calls++;
	run->next = callee;
	run->has_next = true;
	return true;
}

static void fit_head(struct hive_run *run)
{
	if (hive_prog(run->prog)->copies_head != !!run->head && !hive_fit_head(run))
		hive_condemn(run, HIVE_LONG_HEAD, U32_MAX);
}

/* A callee that fails takes the caller with it, for the same cause, so that its user gets to know. */
static __always_inline u64 follow(struct hive_run *run, u64 frame)
{
	const struct bpf_prog *caller = run->prog;
	unsigned long entry_sp = run->entry_sp;
	u64 result = 0;

	while (run->has_next && !run->fault) {
		run->has_next = false;
		run->prog = run->next;
		fit_head(run);
		if (!run->fault)
			result = hive_start(run, frame);
	}
	run->has_next = false;
	if (unlikely(run->fault || run->lock || run->unfinished)) {
		hive_unload_if_failed(run);
		run->fault_at = U32_MAX;
	}
	run->prog = caller;
	run->entry_sp = entry_sp;
	return result;
}

u64 hive_follow_tail_calls(struct hive_run *run, u64 frame)
{
	return follow(run, frame);
}

u64 hive_continue_in_callee(u64 frame)
{
	struct hive_run *run = hive_current();
	u64 result;

	if (current_stack_pointer % THREAD_SIZE < SPARE_STACK_BYTES)
		hive_abandon(HIVE_TOO_DEEP);
	result = follow(run, frame);
	fit_head(run);
	hive_check_run();
	return result;
}
