// SPDX-License-Identifier: GPL-2.0
/* How far SafeBPF's components reach: for a program's own accesses, and for injected ones. */
#include <sys/mman.h>

#include <linux/wrongpath_inject.h>

#include "hooks.h"

#define INNER_MAPS	12
#define PAGE		4096
#define MARK		0x5afe5afe

static __u64 value_of(int map, __u32 key)
{
	__u64 value;

	must(element(BPF_MAP_LOOKUP_ELEM, map, &key, &value, 0), "read a value");
	return value;
}

/* R0 = the first value of the inner map whose slot is at FP - 8. */
static void look_up_inner(int outer)
{
	st(BPF_W, FP, -4, 0);
	map_pointer(0, outer);
	for (int key = -8; key < 0; key += 4) {
		int found;

		alu_reg(BPF_MOV, 1, 0);
		address(2, FP, key);
		helper(BPF_FUNC_map_lookup_elem);
		found = jump(BPF_JNE, 0, 0);
		leave(0);
		land(found);
	}
}

/* A loop adds each map's value to the one before. The maps differ in size. */
static void held_values(int unused)
{
	int inner[INNER_MAPS], outer = 0, loop, first, program;

	for (int i = 0; i < INNER_MAPS; i++) {
		inner[i] = must(create_map(BPF_MAP_TYPE_HASH, 4, 8, 1 << i, 0), "create a map");
		must(element(BPF_MAP_UPDATE_ELEM, inner[i], &(__u32){ 0 }, &(__u64){ i }, 0), "fill");
		if (!i)
			outer = create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, inner[0], INNER_MAPS);
		must(set_inner_map(outer, i, inner[i]), "set an inner map");
	}
	alu(BPF_MOV, 6, 0);
	loop = insn_count;
	stx(BPF_W, FP, -8, 6);
	look_up_inner(outer);
	first = jump(BPF_JEQ, 6, 0);
	ldx(BPF_DW, 1, 0, 0);
	atomic_add(8, 0, 1);
	land(first);
	alu_reg(BPF_MOV, 8, 0);
	alu(BPF_ADD, 6, 1);
	aim(jump(BPF_JLT, 6, INNER_MAPS), loop);
	leave(1);
	program = load(FILTER, UNUSED);
	report("result", "%u", run(program, 1));
	for (int i = 0; i < INNER_MAPS; i++)
		report("value", "%llu", value_of(inner[i], 0));
}

/* With masks, most of this array's component is padding. */
static void large_array(int unused)
{
	const __u32 entries = (17 << 20) / 8 + 1, keys[] = { 0, entries / 2, entries - 1 };
	int map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, entries, BPF_F_MMAPABLE), "create");
	__u64 *values = mmap(NULL, 8 * entries, PROT_READ, MAP_SHARED, map, 0);

	must(values == MAP_FAILED ? -errno : 0, "map an array");
	for (int i = 0; i < COUNT(keys); i++) {
		lookup(map, keys[i]);
		st(BPF_DW, 0, 0, i + 1);
	}
	leave(1);
	run(load(FILTER, UNUSED), 1);
	for (int i = 0; i < COUNT(keys); i++)
		report("value", "[%llu, %llu]", values[keys[i]], value_of(map, keys[i]));
}

/* The entries differ in their programs. */
static void device_entries(int count)
{
	const union bpf_attr on_egress = { .prog_type = XDP, .expected_attach_type = BPF_XDP_DEVMAP };
	int map = must(create_map(BPF_MAP_TYPE_DEVMAP, 4, 8, count, 0), "create a map");

	for (__u32 key = 0; key < count; key++) {
		struct bpf_devmap_val entry = { .ifindex = LOOPBACK_INDEX };

		leave(XDP_PASS);
		entry.bpf_prog.fd = must(try_load_as(&on_egress), "load a device's program");
		must(element(BPF_MAP_UPDATE_ELEM, map, &key, &entry, 0), "fill a slot");
	}
	alu(BPF_MOV, 6, 0);
	for (int key = 0; key < count; key++) {
		lookup(map, key);
		ldx(BPF_W, 1, 0, 0);
		alu_reg(BPF_ADD, 6, 1);
	}
	alu_reg(BPF_MOV, 0, 6);
	leave_with_r0();
	report("result", "%u", run(load(XDP, UNUSED), 1));
}

/* The next program stores MARK through R6, with the @movable bits of that taken from @target. */
static void emit_stray_store(__u64 target, __u64 movable)
{
	struct wrongpath_fault fault = { .operation = WRONGPATH_STORE_CONSTANT, .bytes = 4,
					 .constant = MARK };

	alu_reg(BPF_MOV, 6, 0);
	constant(2, target);
	constant(3, movable);
	alu(BPF_MOV, 4, 0);
	fault.source_index = insn_count;
	ldx(BPF_W, 1, 6, 0);
	must(ioctl(lab, WRONGPATH_PLAN_FAULT, &fault), "plan a fault");
}

static int create_array(void)
{
	return must(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, 0), "create an array");
}

static int wrap(int inner)
{
	int outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, inner, 2), "nest maps");

	must(set_inner_map(outer, 0, inner), "set an inner map");
	return outer;
}

/* The target is an inner map of another program, which has just used it, and maybe of this one. */
static void stray_into_inner_map(int is_shared)
{
	struct wrongpath_map target = { .map_fd = create_array() };
	int outer = wrap(create_array()), neighbour;

	must(ioctl(lab, WRONGPATH_MAP_INFO, &target), "locate an array");
	if (is_shared)
		must(set_inner_map(outer, 1, target.map_fd), "set an inner map");
	st(BPF_W, FP, -8, 0);
	look_up_inner(wrap(target.map_fd));
	st(BPF_DW, 0, 0, 1);
	leave(1);
	neighbour = load(FILTER, UNUSED);

	st(BPF_W, FP, -8, 0);
	look_up_inner(outer);
	emit_stray_store(target.values_address, ~0ULL);
	leave(1);
	run(neighbour, 1);
	report("result", "%u", run(load(FILTER, UNUSED), 1));
	report("target", "%llu", value_of(target.map_fd, 0));
}

/* Linux would find the ring by the second word of the header. Only for a sandbox. */
static void stray_into_header(int unused)
{
	int ring = must(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, PAGE, 0), "create a ring"), full;
	__u32 *pages = mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, ring, PAGE);

	must(pages == MAP_FAILED ? -errno : 0, "map a ring");
	map_pointer(1, ring);
	alu(BPF_MOV, 2, 8);
	alu(BPF_MOV, 3, 0);
	helper(BPF_FUNC_ringbuf_reserve);
	full = jump(BPF_JEQ, 0, 0);
	emit_stray_store(4, PAGE - 1);
	alu_reg(BPF_MOV, 1, 6);
	alu(BPF_MOV, 2, 0);
	helper(BPF_FUNC_ringbuf_submit);
	land(full);
	leave(1);
	run(load(FILTER, UNUSED), 1);
	report("header", "[%u, %u]", pages[PAGE / 4], pages[PAGE / 4 + 1]);
}

void reach_cases(void)
{
	run_case(held_values, 0, "reach/held_values");
	run_case(large_array, 0, "reach/large_array");
	run_case(device_entries, 32, "reach/devices/32");
	run_case(device_entries, 33, "reach/devices/33");
	run_case(stray_into_inner_map, true, "reach/own_inner_map");
	run_case(stray_into_inner_map, false, "reach/foreign_inner_map");
	run_case(stray_into_header, 0, "reach/ring_header");
}
