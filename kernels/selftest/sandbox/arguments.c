// SPDX-License-Identifier: GPL-2.0
/* Hostile arguments: inner maps, tail calls, redirect maps, packets, sizes and formats. */
#include "unverified.h"

/* Where HIVE's table of maps has the first inner map. */
#define FIRST_INNER	65
#define MARK		0x1234

static void finish(int type)
{
	leave(1);
	run_and_report(load_or_end(type));
}

static int create_array(int flags)
{
	return must(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, flags), "create a map");
}

static __u64 first_word(int map)
{
	__u64 word = 0;

	must(element(BPF_MAP_LOOKUP_ELEM, map, &(__u32){ 0 }, &word, 0), "read a map");
	return word;
}

static int wrap(int inner, int slots)
{
	int outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, inner, slots), "nest maps");

	must(set_inner_map(outer, 0, inner), "set an inner map");
	return outer;
}

/* On the map in R0, with the key 0. */
static void operate(int id)
{
	alu_reg(BPF_MOV, 1, 0);
	st(BPF_W, FP, -4, 0);
	st(BPF_DW, FP, -16, MARK);
	address(2, FP, -4);
	address(3, FP, -16);
	alu(BPF_MOV, 4, 0);
	helper(id);
}

static void unfound_inner_map(int unused)
{
	lookup(wrap(create_array(0), 1), 0);
	alu(BPF_MOV, 0, FIRST_INNER + 1);
	operate(BPF_FUNC_map_lookup_elem);
	finish(XDP);
}

enum kept { DESCRIPTOR, VALUE };

/* The first run keeps something of the inner map, which is gone from the outer one by the second. */
static void kept_from_inner_map(int kept)
{
	int inner = create_array(0), outer = wrap(inner, 1), program, second;

	keep_context();
	ldx(BPF_DW, 0, 7, OUT(0));
	second = jump(BPF_JNE, 0, 0);
	lookup(outer, 0);
	if (kept == VALUE)
		operate(BPF_FUNC_map_lookup_elem);
	output(0, 0);
	leave(1);
	land(second);
	if (kept == VALUE)
		st(BPF_DW, 0, 0, MARK);
	else
		operate(BPF_FUNC_map_update_elem);
	leave(1);
	program = load_or_end(XDP);

	report("sound", "%u", run(program, 1));
	must(element(BPF_MAP_DELETE_ELEM, outer, &(__u32){ 0 }, NULL, 0), "take a map out");
	wait_for_frees();
	run_and_report(program);
	report("intact", "%d", !first_word(inner));
}

static void too_many_inner_maps(int count)
{
	int outer = must(create_outer_map(BPF_MAP_TYPE_HASH_OF_MAPS, create_array(0), count), "nest");
	union bpf_attr attr;
	__u32 keys[count], maps[count];

	for (int i = 0; i < count; i++) {
		keys[i] = i;
		maps[i] = create_array(0);
		lookup(outer, i);
	}
	/* One by one, each would wait for a grace period. */
	memset(&attr, 0, sizeof(attr));
	attr.batch.map_fd = outer;
	attr.batch.keys = POINTER(keys);
	attr.batch.values = POINTER(maps);
	attr.batch.count = count;
	must(request(BPF_MAP_UPDATE_BATCH, &attr), "set inner maps");
	finish(XDP);
}

static void update_outer_map(int unused)
{
	map_pointer(0, wrap(create_array(0), 1));
	operate(BPF_FUNC_map_update_elem);
	finish(XDP);
}

static void write_read_only_inner_map(int by_helper)
{
	int inner = create_array(BPF_F_RDONLY_PROG);

	lookup(wrap(inner, 1), 0);
	operate(by_helper ? BPF_FUNC_map_update_elem : BPF_FUNC_map_lookup_elem);
	st(BPF_DW, 0, 0, MARK);
	finish(XDP);
	report("intact", "%d", !first_word(inner));
}

/* Of the program that has just been written, which it returns in @program. */
static int table_with(int type, int *program)
{
	int table = must(create_map(BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 1, 0), "create a table");

	leave(1);
	*program = load_or_end(type);
	must(element(BPF_MAP_UPDATE_ELEM, table, &(__u32){ 0 }, program, BPF_ANY), "fill a slot");
	return table;
}

/* With the context in R1. */
static void call_through(int table)
{
	map_pointer(2, table);
	alu(BPF_MOV, 3, 0);
	helper(BPF_FUNC_tail_call);
}

enum bad_call { PLAIN_ARRAY, NO_CONTEXT, OTHER_SPACE, WITH_RECORD };

static void bad_tail_call(int how)
{
	int table, callee;

	must(seteuid(how == OTHER_SPACE), "change the user");
	table = table_with(FILTER, &callee);
	must(seteuid(0), "change the user");
	keep_context();
	if (how == WITH_RECORD) {
		map_pointer(1, must(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, 4096, 0), "create a ring"));
		alu(BPF_MOV, 2, 8);
		alu(BPF_MOV, 3, 0);
		helper(BPF_FUNC_ringbuf_reserve);
	}
	alu_reg(BPF_MOV, 1, how == NO_CONTEXT ? FP : 6);
	call_through(how == PLAIN_ARRAY ? io_map : table);
	finish(FILTER);
}

static void faulting_callee(int from_subprogram)
{
	int table, callee, second = 0;

	ldx(BPF_DW, 0, 0, 0);
	table = table_with(XDP, &callee);
	if (from_subprogram) {
		int subprogram = call();

		leave(1);
		land(subprogram);
		second = insn_count;
	}
	call_through(table);
	leave(1);
	run_and_report(second ? load_two_functions(XDP, second, CLEAN) : load_or_end(XDP));
	report_fate(callee);
}

/* The caller's context has one argument, and the callee reads the sixth. */
static void larger_context(int unused)
{
	int table, callee;
	union bpf_attr attr;

	ldx(BPF_DW, 0, 1, 40);
	table = table_with(RAW_TRACEPOINT, &callee);
	call_through(table);
	leave(1);
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = load_or_end(RAW_TRACEPOINT);
	attr.test.ctx_in = POINTER(io->in);
	attr.test.ctx_size_in = 8;
	must(request(BPF_PROG_TEST_RUN, &attr), "run a program on an argument");
	report("result", "%u", attr.test.retval);
	report_fate(attr.test.prog_fd);
	run_another();
}

static void redirect_to_array(int unused)
{
	map_pointer(1, io_map);
	helper(BPF_FUNC_redirect_map);
	finish(XDP);
}

static void write_device(int unused)
{
	int map = must(create_map(BPF_MAP_TYPE_DEVMAP, 4, 4, 1, 0), "create a map");

	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 0 }, &(__u32){ LOOPBACK_INDEX }, 0), "fill");
	lookup(map, 0);
	for (int at = -64; at <= 0; at += 8)
		st(BPF_DW, 0, at, -1);
	finish(XDP);
	report("intact", "%d", first_word(map) == LOOPBACK_INDEX);
}

/* In Linux the buffer's skb_shared_info lies within the first KiB, and is full of pointers. */
static void write_past_packet(int bytes)
{
	int top;

	ldx(BPF_W, 2, 1, SKB(data_end));
	alu(BPF_MOV, 3, bytes);
	top = insn_count;
	st(BPF_DW, 2, 0, -1);
	alu(BPF_ADD, 2, 8);
	alu(BPF_SUB, 3, 8);
	aim(jump(BPF_JNE, 3, 0), top);
	finish(TC);
}

static void redirect_under_lock(int unused)
{
	keep_context();
	lookup(create_special(BPF_MAP_TYPE_ARRAY), 0);
	address(1, 0, SPECIAL(lock));
	helper(BPF_FUNC_spin_lock);
	alu_reg(BPF_MOV, 1, 6);
	alu(BPF_MOV, 2, LOOPBACK_INDEX);
	helper(BPF_FUNC_clone_redirect);
	finish(TC);
}

enum buffer { TOO_SMALL, READ_ONLY, IN_KERNEL };

/* The source is a word of this process. */
static void read_user_into(int buffer)
{
	static const __u64 word = MARK;
	int map = create_array(buffer == READ_ONLY ? BPF_F_RDONLY_PROG : 0);
	struct wrongpath_map info = { .map_fd = map };

	must(ioctl(lab, WRONGPATH_MAP_INFO, &info), "locate a map");
	if (buffer == IN_KERNEL)
		constant(1, info.values_address);
	else
		value_pointer(1, map, 0);
	alu(BPF_MOV, 2, buffer == TOO_SMALL ? 4097 : 8);
	constant(3, POINTER(&word));
	helper(BPF_FUNC_probe_read_user);
	finish(FILTER);
	report("intact", "%d", !first_word(map));
}

/* The input has no byte that would end it. */
static void print_endless_format(int unused)
{
	memset(io, 'x', sizeof(*io));
	value_pointer(1, io_map, 0);
	alu(BPF_MOV, 2, sizeof(*io) + 1);
	helper(BPF_FUNC_trace_printk);
	finish(FILTER);
}

void argument_cases(void)
{
	static const char *const calls[] = { "plain_array", "no_context", "other_space", "with_record" };
	static const char *const buffers[] = { "too_small", "read_only", "in_kernel" };

	run_case(unfound_inner_map, 0, "improper/inner/unfound");
	run_case(kept_from_inner_map, DESCRIPTOR, "improper/inner/kept_descriptor");
	run_case(kept_from_inner_map, VALUE, "improper/inner/kept_value");
	run_case(update_outer_map, 0, "improper/inner/outer_updated");
	run_case(write_read_only_inner_map, false, "improper/inner/store");
	run_case(write_read_only_inner_map, true, "improper/inner/update");
	run_case(too_many_inner_maps, 63, "proper/most_inner_maps");
	run_case(too_many_inner_maps, 64, "limit/inner_maps");

	for (int i = 0; i < COUNT(calls); i++)
		run_case(bad_tail_call, i, "%s/tail_call/%s", i == OTHER_SPACE ? "limit" : "improper",
			 calls[i]);
	run_case(faulting_callee, false, "improper/tail_call/fault");
	run_case(faulting_callee, true, "improper/tail_call/fault_below_subprogram");
	run_case(larger_context, 0, "limit/tail_call/larger_context");

	run_case(redirect_to_array, 0, "improper/redirect/plain_array");
	run_case(write_device, 0, "improper/redirect/store");
	run_case(redirect_under_lock, 0, "improper/redirect/under_lock");
	run_case(write_past_packet, 1 << 10, "improper/packet/past_the_end");
	run_case(write_past_packet, 1 << 17, "improper/packet/past_the_copy");
	for (int i = 0; i < COUNT(buffers); i++)
		run_case(read_user_into, i, "improper/buffer/%s", buffers[i]);
	run_case(print_endless_format, 0, "improper/format");
}
