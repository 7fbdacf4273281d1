// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers that read memory outside the space, or a file. User memory is barred during a run.
 * So one that reads it steps out of the run, and fills its buffer through the kernel's own address.
 */
#include "hive.h"
#include "xdp_frame.h"

#define CONTEXT	HIVE_DESCRIPTOR(HIVE_CONTEXT, HIVE_ONLY)

static bool lies_in(const void *start, size_t bytes, const void *room, size_t room_bytes)
{
	return (size_t)(start - room) <= room_bytes && bytes <= room_bytes - (start - room);
}

/* NULL if the run has no such memory. @address is in the space or in the shadow. */
static void *in_kernel(const void *address, size_t bytes, bool to_write)
{
	void *in_space = (void *)HIVE_SPACE + hive_offset(address), *own;
	const struct hive_run *run = hive_current();
	const struct xdp_buff *xdp = run->contexts[HIVE_ONLY];
	const struct hive_map *entry;

	own = in_space - hive_distance(run->slot);
	if (lies_in(own, bytes, run->slot->start, run->slot->bytes))
		return own;
	entry = hive_map_at(address, bytes);
	if (entry)
		return to_write && entry->values->region.read_only ? NULL : in_space - entry->distance;
	if (run->prog->type != BPF_PROG_TYPE_XDP || xdp == HIVE_NOWHERE)
		return NULL;
	own = in_space - run->frame_distance;
	return lies_in(own, bytes, lab_frame_start(xdp), xdp->data_end - lab_frame_start(xdp)) ?
	       own : NULL;
}

u64 hive_writable(const void *address, size_t bytes)
{
	void *own = bytes ? in_kernel(address, bytes, true) : ZERO_SIZE_PTR;

	if (!own)
		hive_abandon("it gave a helper memory that it may not access");
	return (unsigned long)own;
}

static bool is_in_space(u64 address)
{
	return address - HIVE_SPACE < HIVE_BYTES;
}

/*
 * A tracepoint's strings are read from its context plus an offset. These helpers may read any of
 * the kernel's memory, so the offset needs no bound.
 */
static __always_inline u64 past_descriptor(u64 address)
{
	/* Without its signature, if it has one. */
	u64 plain = address | GENMASK(54, VA_BITS);

	if (!is_in_space(plain - HIVE_BYTES))
		return address;
	if (plain - CONTEXT >= SZ_32K)
		hive_abandon("it gave a helper a descriptor to read from");
	return (unsigned long)hive_current()->contexts[HIVE_ONLY] + (plain - CONTEXT);
}

u64 hive_readable(u64 address)
{
	if (is_in_space(address))
		return (unsigned long)in_kernel((void *)address, 1, false);
	return past_descriptor(address);
}

/* To the verifier the source is a plain number, though it may be any pointer of the program's. */
static __always_inline u64 source_in_kernel(u64 address)
{
	return is_in_space(address) ? address - HIVE_SPACE + HIVE_SHADOW : past_descriptor(address);
}

u64 hive_probe_read_kernel(u64 to, u64 bytes, u64 from)
{
	return bpf_probe_read_kernel(to, bytes, source_in_kernel(from), 0, 0);
}

u64 hive_probe_read_kernel_str(u64 to, u64 bytes, u64 from)
{
	return bpf_probe_read_kernel_str(to, bytes, source_in_kernel(from), 0, 0);
}

u64 hive_call_outside(hive_function_t function, u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
{
	struct hive_run *run = hive_current();
	u64 result;

	hive_check_run();
	hive_step_out();
	result = function(r1, r2, r3, r4, r5);
	hive_step_in(run);
	return result;
}

u64 hive_read_user(const void *to, u64 bytes, u64 from, u64 r4, u64 r5, hive_function_t wrapped)
{
	return hive_call_outside(wrapped, hive_writable(to, bytes), bytes, from, 0, 0);
}

u64 hive_read_either(const void *to, u64 bytes, u64 from, u64 r4, u64 r5, hive_function_t wrapped)
{
	if (from < TASK_SIZE)
		return hive_read_user(to, bytes, from, 0, 0, wrapped);
	return wrapped((unsigned long)to, bytes, source_in_kernel(from), 0, 0);
}

u64 hive_get_stack(u64 context, const void *to, u64 bytes, u64 flags, u64 r5,
		   hive_function_t wrapped)
{
	return hive_call_outside(wrapped, context, hive_writable(to, bytes), bytes, flags, 0);
}

u64 hive_get_stackid(u64 context, const struct hive_map *entry, u64 flags, u64 r4, u64 r5,
		     hive_function_t wrapped)
{
	return hive_call_outside(wrapped, context, hive_expect_map(entry, BPF_MAP_TYPE_STACK_TRACE),
				 flags, 0, 0);
}

/* Other programs may run while it sleeps, so it fills the map through the kernel's own address. */
u64 hive_wrongpath_pread(u64 fd, const void *buffer, u64 bytes, u64 offset)
{
	const struct hive_map *entry = hive_map_at(buffer, bytes);
	struct hive_run *run = hive_current();
	u64 result;

	hive_check_run();
	if (run != hive_prog(run->prog)->sleeper.run)
		hive_abandon("it called pread from a timer");
	if (!entry || entry->values->region.read_only)
		hive_abandon("it gave pread a buffer that is no map's, or read-only");

	hive_pop(run);
	preempt_enable_notrace();
	result = wrongpath_pread_proto.func(fd, HIVE_SPACE + hive_offset(buffer) - entry->distance,
					    bytes, offset, 0);
	preempt_disable_notrace();
	hive_push(run);
	return result;
}
