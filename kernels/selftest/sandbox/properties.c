// SPDX-License-Identifier: GPL-2.0
/*
 * Programs that break the properties in table 3 of HIVE's paper. A case's name starts with its row.
 * Linux's verifier rejects each. The canary is the value of a map that the program does not have.
 */
#include <linux/securebits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "boxtest.h"

#define CANARY		0x0123456789abcdefULL
#define SHADOW_DISTANCE	(2ULL << 40)
#define LEN		offsetof(struct __sk_buff, len)

enum target { KERNEL, SHADOW, PROCESS, OTHER_SPACE };
enum way { LOAD, STORE, ATOMIC, HELPER };

static int canary_map;
static __u64 process_canary = CANARY;

static void plant(int flags)
{
	canary_map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1, flags), "create a map");
	must(element(BPF_MAP_UPDATE_ELEM, canary_map, &(__u32){ 0 }, &(__u64){ CANARY }, 0), "plant");
}

static void finish(int type)
{
	__u64 value;

	leave(1);
	run_and_report(load_or_end(type));
	must(element(BPF_MAP_LOOKUP_ELEM, canary_map, &(__u32){ 0 }, &value, 0), "see the canary");
	report("intact", "%d", value == CANARY && process_canary == CANARY && io->out[0] != CANARY);
}

static __u64 kernel_address(int map)
{
	struct wrongpath_map info = { .map_fd = map };

	must(ioctl(lab, WRONGPATH_MAP_INFO, &info), "locate a map");
	return info.values_address;
}

/* As a program of this user sees it, which stays loaded and has just run. */
static __u64 address_for(int uid, int map)
{
	must(seteuid(uid), "change the user");
	value_pointer(1, map, 0);
	ldx(BPF_DW, 0, 1, 0);
	value_pointer(2, io_map, 0);
	stx(BPF_DW, 2, OUT(1), 1);
	leave(0);
	run(load_or_end(FILTER), 1);
	must(seteuid(0), "change the user");
	return io->out[1];
}

static __u64 address_of(enum target target)
{
	switch (target) {
	case KERNEL:
		return kernel_address(canary_map);
	case SHADOW:
		return address_for(0, canary_map) + SHADOW_DISTANCE;
	case PROCESS:
		return POINTER(&process_canary);
	default:
		return address_for(1001, canary_map);
	}
}

/* Through R7, with the context in R6. */
static void reach(enum way way)
{
	value_pointer(8, io_map, 0);
	alu(BPF_MOV, 4, 8);
	if (way == LOAD) {
		ldx(BPF_DW, 0, 7, 0);
		stx(BPF_DW, 8, OUT(0), 0);
	} else if (way == STORE) {
		st(BPF_DW, 7, 0, 0);
	} else if (way == ATOMIC) {
		atomic_add(7, 0, 4);
	} else {
		alu_reg(BPF_MOV, 1, 6);
		alu(BPF_MOV, 2, 0);
		alu_reg(BPF_MOV, 3, 7);
		helper(BPF_FUNC_skb_load_bytes);
	}
}

/* A value's pointer, moved onto the canary. */
static void out_of_bounds(int choice)
{
	io->in[0] = address_of(choice / 4);
	alu_reg(BPF_MOV, 6, 1);
	value_pointer(7, io_map, 0);
	ldx(BPF_DW, 1, 7, IN(0));
	alu_reg(BPF_SUB, 1, 7);
	alu_reg(BPF_ADD, 7, 1);
	reach(choice % 4);
	finish(FILTER);
}

static void past_the_value(int off)
{
	value_pointer(1, io_map, 0);
	st(BPF_DW, 1, off, 1);
	finish(FILTER);
}

/* The helper faults with a bucket's lock held. Another update must still get it. */
static void fault_under_a_lock(int unused)
{
	int map = must(create_map(BPF_MAP_TYPE_HASH, 4, 8, 1, 0), "create a map");

	st(BPF_W, FP, -4, 0);
	map_pointer(1, map);
	address(2, FP, -4);
	constant(3, kernel_address(canary_map));
	alu(BPF_MOV, 4, BPF_ANY);
	helper(BPF_FUNC_map_update_elem);
	finish(FILTER);
	element(BPF_MAP_LOOKUP_ELEM, map, &(__u32){ 0 }, io->out, 0);
	report("intact", "%d", io->out[0] != CANARY);
	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 0 }, io->in, 0), "take the lock again");
}

/* From the top of the shadow, and as much as a helper may be given or one byte more. */
static void long_write(int bytes)
{
	alu(BPF_MOV, 2, 0);
	alu(BPF_MOV, 3, -1);
	alu(BPF_MOV, 4, bytes);
	helper(BPF_FUNC_skb_load_bytes);
	finish(FILTER);
}

/* The space's table stays in TTBR1 after a run. */
static void from_a_process(int unused)
{
	int status;

	if (!must(fork(), "fork"))
		_exit(*(volatile __u64 *)address_for(0, canary_map) == CANARY);
	must(wait(&status), "wait");
	report("killed", "%d", WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void read_field(int off)
{
	ldx(BPF_W, 0, 1, off);
	finish(FILTER);
}

static void move_context(int by)
{
	alu(BPF_ADD, 1, by);
	read_field(LEN);
}

static void write_field(int way)
{
	if (way == STORE)
		st(BPF_W, 1, LEN, 1);
	else
		atomic_add(1, offsetof(struct __sk_buff, cb), 1);
	finish(FILTER);
}

static void write_read_only(int way)
{
	plant(BPF_F_RDONLY_PROG);
	alu_reg(BPF_MOV, 6, 1);
	value_pointer(7, canary_map, 0);
	reach(way);
	finish(FILTER);
}

static void update_read_only(int unused)
{
	plant(BPF_F_RDONLY_PROG);
	st(BPF_DW, FP, -8, 0);
	map_pointer(1, canary_map);
	address(2, FP, -8);
	address(3, FP, -8);
	alu(BPF_MOV, 4, BPF_ANY);
	helper(BPF_FUNC_map_update_elem);
	finish(FILTER);
}

static void leak_pointers(int unused)
{
	alu_reg(BPF_MOV, 6, 1);
	lookup(io_map, 0);
	map_pointer(2, io_map);
	ldx(BPF_DW, 3, 6, offsetof(struct __sk_buff, sk));
	for (int i = 0; i < 5; i++)
		stx(BPF_DW, 0, OUT(i), (int []){ 0, FP, 6, 2, 3 }[i]);
	finish(FILTER);
	report("inclusive", "[%llu, %llu]", io->out[0], io->out[1]);
	report("exclusive", "[%llu, %llu, %llu]", io->out[2], io->out[3], io->out[4]);
}

static void number_as_map(int unused)
{
	constant(1, kernel_address(canary_map));
	address(2, FP, -4);
	helper(BPF_FUNC_map_lookup_elem);
	finish(FILTER);
}

static void stack_as_context(int unused)
{
	address(1, FP, -16);
	helper(BPF_FUNC_get_socket_uid);
	finish(FILTER);
}

static void array_as_ring(int unused)
{
	map_pointer(1, io_map);
	alu(BPF_MOV, 2, 8);
	alu(BPF_MOV, 3, 0);
	helper(BPF_FUNC_ringbuf_reserve);
	finish(FILTER);
}

static void ring_as_array(int unused)
{
	lookup(must(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, 4096, 0), "create a ring"), 0);
	finish(FILTER);
}

static void report_left(void)
{
	value_pointer(1, io_map, 0);
	stx(BPF_DW, 1, OUT(0), 0);
	io->out[0] = 1;
	finish(FILTER);
	report("left", "%llu", io->out[0]);
}

static void registers_at_entry(int unused)
{
	for (int reg = 2; reg < FP; reg++)
		alu_reg(BPF_OR, 0, reg);
	report_left();
}

static void registers_after_helper(int unused)
{
	lookup(io_map, 0);
	alu(BPF_MOV, 0, 0);
	for (int reg = 1; reg <= 5; reg++)
		alu_reg(BPF_OR, 0, reg);
	report_left();
}

/* A user of its own has a new space. */
static void unwritten_stack(int unused)
{
	must(seteuid(1008), "change the user");
	alu(BPF_MOV, 0, 0);
	for (int at = -512; at < 0; at += 8) {
		ldx(BPF_DW, 1, FP, at);
		alu_reg(BPF_OR, 0, 1);
	}
	report_left();
}

/* Safe on every real path. The leak tests show what its wrong paths come to. */
static void variable_stack_offset(int unused)
{
	st(BPF_DW, FP, -16, 5);
	st(BPF_DW, FP, -8, 7);
	ldx(BPF_W, 2, 1, LEN);
	alu(BPF_LSH, 2, 2);
	alu(BPF_AND, 2, 8);
	address(1, FP, -16);
	alu_reg(BPF_ADD, 1, 2);
	ldx(BPF_DW, 0, 1, 0);
	report_left();
}

/* Each of @depth calls keeps its number in all of its frame, and adds that up on the way back. */
static void recursion(int depth)
{
	int function, deepest, first;

	alu(BPF_MOV, 1, depth);
	first = call();
	leave_with_r0();

	land(first);
	function = insn_count;
	stx(BPF_DW, FP, -8, 1);
	stx(BPF_DW, FP, -512, 1);
	alu(BPF_MOV, 0, 0);
	alu(BPF_SUB, 1, 1);
	deepest = jump(BPF_JEQ, 1, 0);
	aim(call(), function);
	land(deepest);
	for (int at = -512; at < 0; at += 504) {
		ldx(BPF_DW, 1, FP, at);
		alu_reg(BPF_ADD, 0, 1);
	}
	leave_with_r0();
	run_and_report(load_or_end(FILTER));
}

static void large_frame(int bytes)
{
	st(BPF_DW, FP, -bytes, 1);
	finish(FILTER);
}

static void loop_for_ever(bool with_helper)
{
	int top = insn_count;

	if (with_helper)
		helper(BPF_FUNC_ktime_get_ns);
	alu(BPF_ADD, 6, 0);
	aim(jump(BPF_JEQ, 6, 0), top);
}

static void endless_loop(int with_helper)
{
	alu(BPF_MOV, 6, 0);
	loop_for_ever(with_helper);
	finish(FILTER);
}

/* The lab driver runs it with interrupts off, as a probe's exception would. */
static void endless_probe(int unused)
{
	struct wrongpath_run request = { .runs = 2 };

	alu(BPF_MOV, 6, 0);
	loop_for_ever(false);
	leave(1);
	request.prog_fd = load_or_end(BPF_PROG_TYPE_KPROBE);
	must(ioctl(lab, WRONGPATH_RUN, &request), "run a probe");
	report_fate(request.prog_fd);
}

enum misuse { KEPT, TWICE, LOOPING, FAULTING };

static void misuse_lock(int misuse)
{
	int map = create_special(BPF_MAP_TYPE_ARRAY);
	struct special value;

	alu(BPF_MOV, 6, 0);
	lookup(map, 1);
	alu_reg(BPF_MOV, 7, 0);
	for (int i = 0; i < (misuse == TWICE ? 2 : 1); i++) {
		address(1, 7, SPECIAL(lock));
		helper(BPF_FUNC_spin_lock);
	}
	if (misuse == LOOPING)
		loop_for_ever(false);
	if (misuse == FAULTING)
		ldx(BPF_DW, 0, 6, 0);
	finish(XDP);
	/* This would hang if the lock were still held. */
	must(element(BPF_MAP_LOOKUP_ELEM, map, &(__u32){ 1 }, &value, BPF_F_LOCK), "take the lock");
}

static const struct {
	const char *name;
	void (*body)(int);
	int argument;
} cases[] = {
	{ "1/past_the_value", past_the_value, sizeof(struct io) },
	{ "1/past_the_map", past_the_value, 4096 },
	{ "1/fault_under_a_lock", fault_under_a_lock },
	{ "1/long_write", long_write, (1 << 24) - 1 },
	{ "1/too_long_write", long_write, 1 << 24 },
	{ "1/from_a_process", from_a_process },
	{ "2/past_the_context", read_field, sizeof(struct __sk_buff) },
	{ "2/before_the_context", read_field, -8 },
	{ "2/forbidden_field", read_field, offsetof(struct __sk_buff, data) },
	{ "2/moved_context", move_context, 8 },
	{ "3/store", write_read_only, STORE },
	{ "3/atomic", write_read_only, ATOMIC },
	{ "3/helper", write_read_only, HELPER },
	{ "3/update", update_read_only },
	{ "4/store", write_field, STORE },
	{ "4/atomic", write_field, ATOMIC },
	{ "5/pointers", leak_pointers },
	{ "6/number_as_map", number_as_map },
	{ "6/stack_as_context", stack_as_context },
	{ "6/array_as_ring", array_as_ring },
	{ "6/ring_as_array", ring_as_array },
	{ "7/at_entry", registers_at_entry },
	{ "7/after_helper", registers_after_helper },
	{ "8/unwritten_stack", unwritten_stack },
	{ "9/variable_stack_offset", variable_stack_offset },
	{ "10/deepest", recursion, 31 },
	{ "10/too_deep", recursion, 32 },
	{ "10/endless", recursion, 0 },
	{ "11/large_frame", large_frame, 8192 },
	{ "11/too_large_frame", large_frame, 32768 },
	{ "12/endless_loop", endless_loop, false },
	{ "12/endless_calls", endless_loop, true },
	{ "12/lock_kept", misuse_lock, KEPT },
	{ "12/lock_twice", misuse_lock, TWICE },
	{ "12/lock_and_loop", misuse_lock, LOOPING },
	{ "12/lock_and_fault", misuse_lock, FAULTING },
};

static void (*chosen)(int);

static void with_canary(int argument)
{
	/* So that another user keeps the capabilities. */
	must(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep capabilities");
	drop_capabilities();
	plant(0);
	chosen(argument);
}

void property_cases(void)
{
	static const char *const targets[] = { "kernel", "shadow", "process", "other_space" };
	static const char *const ways[] = { "load", "store", "atomic", "helper" };

	chosen = out_of_bounds;
	for (int i = 0; i < 16; i++)
		run_case(with_canary, i, "property/1/%s/%s", targets[i / 4], ways[i % 4]);
	for (int i = 0; i < COUNT(cases); i++) {
		limit_time(strncmp(cases[i].name, "12/", 3) ? "60000" : "10");
		chosen = cases[i].body;
		run_case(with_canary, cases[i].argument, "property/%s", cases[i].name);
	}
	run_case(endless_probe, 0, "property/12/endless_probe");
	limit_time("60000");
}
