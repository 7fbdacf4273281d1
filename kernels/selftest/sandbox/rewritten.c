// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers that HIVE rewrites or wraps. What a case under "proper/" notes must be as in
 * Linux, whose verifier rejects those under "improper/".
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "unverified.h"

#define DYNPTR		(-32)
#define CLOCK_ID	1	/* CLOCK_MONOTONIC */
#define TICKS		3

static const int special_types[] = { BPF_MAP_TYPE_ARRAY, BPF_MAP_TYPE_HASH };

static struct special read_special(int map, __u32 key)
{
	struct special value;

	must(element(BPF_MAP_LOOKUP_ELEM, map, &key, &value, BPF_F_LOCK), "read under the lock");
	return value;
}

/* Of the value in R7. */
static void call_on(int id, int field)
{
	address(1, 7, field);
	helper(id);
}

static void add_to_count(int amount)
{
	ldx(BPF_DW, 1, 7, SPECIAL(count));
	alu(BPF_ADD, 1, amount);
	stx(BPF_DW, 7, SPECIAL(count), 1);
}

static void find_value(int map)
{
	lookup(map, 1);
	alu_reg(BPF_MOV, 7, 0);
}

static void locked_count(int type)
{
	int map = create_special(special_types[type]);
	struct special value = { .count = 1000 };

	find_value(map);
	call_on(BPF_FUNC_spin_lock, SPECIAL(lock));
	add_to_count(3);
	call_on(BPF_FUNC_spin_unlock, SPECIAL(lock));
	leave(XDP_PASS);
	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 1 }, &value, BPF_F_LOCK), "write");
	note("result", run(load(XDP, UNUSED), 10));
	report("count", "%llu", read_special(map, 1).count);
}

/* Keeps the helper's result in the output, which R8 points at. */
static void keep(int word)
{
	stx(BPF_DW, 8, OUT(word), 0);
}

static void start_timer(int ns)
{
	alu(BPF_MOV, 2, ns);
	alu(BPF_MOV, 3, 0);
	call_on(BPF_FUNC_timer_start, SPECIAL(timer));
}

static void init_timer(int map, int field)
{
	map_pointer(2, map);
	alu(BPF_MOV, 3, CLOCK_ID);
	call_on(BPF_FUNC_timer_init, field);
}

/* Returns the instruction that must learn where the callback is. */
static int set_callback(void)
{
	int pointer = emit(BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_FUNC, 0, 0);

	emit(0, 0, 0, 0, 0);
	call_on(BPF_FUNC_timer_set_callback, SPECIAL(timer));
	return pointer;
}

static int begin_callback(int pointer)
{
	insns[pointer].imm = insn_count - pointer - 1;
	return insn_count;
}

/* The callback notes its key, counts through a lookup in the map that it is given, and restarts. */
static int load_ticking(int map, bool scribbles, bool faults)
{
	int pointer, callback = 0, last, missing;

	value_pointer(8, io_map, 0);
	find_value(map);
	start_timer(1);
	keep(0);
	init_timer(map, SPECIAL(timer));
	keep(1);
	init_timer(map, SPECIAL(timer));
	keep(2);
	if (scribbles)
		for (int at = 0; at < SPECIAL(count); at += 8)
			st(BPF_DW, 7, at, -1);
	pointer = set_callback();
	keep(3);
	start_timer(1000000000);
	call_on(BPF_FUNC_timer_cancel, SPECIAL(timer));
	keep(4);
	set_callback();
	start_timer(1000);
	leave(XDP_PASS);

	for (int i = pointer; i < insn_count; i++)
		if (insns[i].src_reg == BPF_PSEUDO_FUNC)
			callback = begin_callback(i);
	alu_reg(BPF_MOV, 7, 3);
	value_pointer(8, io_map, 0);
	ldx(BPF_W, 0, 2, 0);
	keep(5);
	if (faults)
		ldx(BPF_DW, 0, 0, 0);
	helper(BPF_FUNC_map_lookup_elem);
	missing = jump(BPF_JEQ, 0, 0);
	add_to_count(1);
	ldx(BPF_DW, 1, 0, SPECIAL(count));
	last = jump(BPF_JGE, 1, TICKS);
	start_timer(1000);
	land(missing);
	land(last);
	leave(0);
	return load_with_callback(callback);
}

static void wait_for_ticks(int map, int program)
{
	note("result", run(program, 1));
	for (int i = 0; i < 100 && read_special(map, 1).count < TICKS; i++)
		usleep(2000);
	report("count", "%llu", read_special(map, 1).count);
	report_fate(program);
	run_another();
	note_output();
}

static void ticking(int type)
{
	int map = create_special(special_types[type]);

	wait_for_ticks(map, load_ticking(map, false, false));
}

/* Afterwards the kernel frees the timer, as it replaces the value, and then the map. */
static void scribbled_fields(int type)
{
	int map = create_special(special_types[type]), program = load_ticking(map, true, false);
	struct special value = {};
	__u64 bytes;

	wait_for_ticks(map, program);
	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 1 }, &value, BPF_ANY), "replace a value");
	close(map);
	close(program);
	for (int i = 0; i < 3; i++)
		must(ioctl(lab, WRONGPATH_MEMORY, &bytes), "wait for deferred frees");
}

static void faulting_callback(int unused)
{
	int map = create_special(BPF_MAP_TYPE_ARRAY);

	wait_for_ticks(map, load_ticking(map, false, true));
}

enum misuse { WRONG_PLACE, WRONG_MAP, NO_FUNCTION, NOT_HELD, UPDATE_LOCKED };

static void misuse_field(int misuse)
{
	int map = create_special(BPF_MAP_TYPE_HASH);

	find_value(map);
	if (misuse == WRONG_PLACE || misuse == WRONG_MAP) {
		init_timer(misuse == WRONG_MAP ? io_map : map,
			   SPECIAL(timer) + 8 * (misuse == WRONG_PLACE));
	} else if (misuse == NO_FUNCTION) {
		alu(BPF_MOV, 2, 1);
		call_on(BPF_FUNC_timer_set_callback, SPECIAL(timer));
	} else if (misuse == NOT_HELD) {
		call_on(BPF_FUNC_spin_unlock, SPECIAL(lock));
	} else {
		call_on(BPF_FUNC_spin_lock, SPECIAL(lock));
		map_pointer(1, map);
		address(2, FP, -4);
		alu_reg(BPF_MOV, 3, 7);
		alu(BPF_MOV, 4, BPF_F_LOCK);
		helper(BPF_FUNC_map_update_elem);
	}
	leave(XDP_PASS);
	run_and_report(load_or_end(XDP));
	read_special(map, 1);
}

static void dynptr_call(int id, int r1, int r2, int r3, int r4)
{
	const int values[] = { r1, r2, r3, r4, 0 };

	/* A negative one is a place on the stack. */
	for (int i = 0; i < COUNT(values); i++) {
		if (values[i] < 0)
			address(i + 1, FP, values[i]);
		else
			alu(BPF_MOV, i + 1, values[i]);
	}
	helper(id);
}

enum dynptr { INTACT, GROWN, MADE_UP };

/* Over the first 32 bytes of the input. */
static void use_dynptr(int state)
{
	int none;

	value_pointer(8, io_map, 0);
	alu_reg(BPF_MOV, 1, 8);
	alu(BPF_MOV, 2, 32);
	alu(BPF_MOV, 3, 0);
	address(4, FP, state == MADE_UP ? 2 * DYNPTR : DYNPTR);
	helper(BPF_FUNC_dynptr_from_mem);
	if (state == GROWN)
		st(BPF_W, FP, DYNPTR + 8, 4096);
	if (state == MADE_UP)
		copy(FP, DYNPTR, FP, 2 * DYNPTR, 16, 1);

	st(BPF_DW, FP, -8, 0);
	dynptr_call(BPF_FUNC_dynptr_read, -8, 8, DYNPTR, 3);
	keep(0);
	dynptr_call(BPF_FUNC_dynptr_read, -8, 8, DYNPTR, 25);
	keep(1);
	dynptr_call(BPF_FUNC_dynptr_write, DYNPTR, 24, -8, 8);
	keep(2);
	dynptr_call(BPF_FUNC_dynptr_data, DYNPTR, 24, 8, 0);
	none = jump(BPF_JEQ, 0, 0);
	ldx(BPF_DW, 0, 0, 0);
	keep(3);
	land(none);
	leave(1);

	randomize(io->in, 32);
	run_and_report(load_or_end(FILTER));
	report("moved", "%d", !memcmp(&io->out[3], (char *)io->in + 3, 8));
	note_output();
}

static void reserve(int ring, int bytes)
{
	int found;

	map_pointer(1, ring);
	alu(BPF_MOV, 2, bytes);
	alu(BPF_MOV, 3, 0);
	helper(BPF_FUNC_ringbuf_reserve);
	found = jump(BPF_JNE, 0, 0);
	leave(0);
	land(found);
}

enum record { FORGOTTEN, TWICE, HEADER, TOO_MANY, TOO_LARGE };

/* Whatever the program does, the ring must have no record left busy, and no header changed. */
static void misuse_record(int misuse)
{
	int ring = must(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, 1 << 16, 0), "create a ring");
	const __u64 *producer = mmap(NULL, 4096 + (1 << 16), PROT_READ, MAP_SHARED, ring, 4096);
	int bytes = misuse == TOO_LARGE ? 16392 : 8, sound = 1;

	must(producer == MAP_FAILED ? -1 : 0, "map a ring");
	for (int i = 0; i < (misuse == TOO_MANY ? 9 : 1); i++)
		reserve(ring, bytes);
	alu_reg(BPF_MOV, 7, 0);
	if (misuse == HEADER)
		st(BPF_DW, 7, -8, -1);
	for (int i = 0; i < (misuse == TWICE ? 2 : misuse == HEADER); i++) {
		alu(BPF_MOV, 2, 0);
		call_on(BPF_FUNC_ringbuf_submit, 0);
	}
	leave(1);
	run_and_report(load_or_end(FILTER));
	for (__u64 at = 0; at < *producer; at += 8 + bytes)
		sound &= (*(__u32 *)((char *)producer + 4096 + at) & ~BPF_RINGBUF_DISCARD_BIT) == bytes;
	report("sound", "%d", sound && *producer);
}

enum reading { ONCE, INTO_THE_STACK, FOR_EVER };

/* The file is this program's own. */
static void read_file(int reading)
{
	int file = must(open("/proc/self/exe", O_RDONLY), "open a file"), program, top = insn_count;
	union bpf_attr attr;

	alu(BPF_MOV, 1, file);
	value_pointer(2, io_map, OUT(0));
	if (reading == INTO_THE_STACK)
		address(2, FP, -8);
	alu(BPF_MOV, 3, 3);
	alu(BPF_MOV, 4, 1);
	helper(WRONGPATH_PREAD_HELPER);
	if (reading == FOR_EVER)
		aim(jump(BPF_JEQ, 0, 3), top);
	leave_with_r0();

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SYSCALL;
	attr.prog_flags = BPF_F_SLEEPABLE;
	program = try_load_as(&attr);
	describe(program, program < 0 ? -program : 0, "syscall", UNUSED);
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	must(request(BPF_PROG_TEST_RUN, &attr), "run a program");
	report("result", "%u", attr.test.retval);
	report_text("read", (char *)io->out);
	report_fate(program);
	run_another();
}

void rewritten_cases(void)
{
	static const char *const types[] = { "array", "hash" };
	static const char *const misuses[] = {
		"wrong_place", "wrong_map", "no_function", "not_held", "update_locked",
	};
	static const char *const records[] = {
		"forgotten", "twice", "header", "too_many", "too_large",
	};

	for (int i = 0; i < COUNT(types); i++) {
		run_case(locked_count, i, "proper/lock/%s", types[i]);
		run_case(ticking, i, "proper/timer/%s", types[i]);
		run_case(scribbled_fields, i, "improper/scribbled/%s", types[i]);
	}
	run_case(faulting_callback, 0, "improper/callback");
	for (int i = 0; i < COUNT(misuses); i++)
		run_case(misuse_field, i, "improper/field/%s", misuses[i]);
	run_case(use_dynptr, INTACT, "proper/dynptr");
	run_case(use_dynptr, GROWN, "improper/dynptr/grown");
	run_case(use_dynptr, MADE_UP, "improper/dynptr/made_up");
	for (int i = 0; i < COUNT(records); i++)
		run_case(misuse_record, i, "improper/record/%s", records[i]);
	read_kernel_types();
	kptr_cases();
	argument_cases();
	sampling_cases();
	run_case(read_file, ONCE, "proper/pread");
	run_case(read_file, INTO_THE_STACK, "uncovered/pread");
	limit_time(SHORT_MS);
	run_case(read_file, FOR_EVER, "improper/pread");
	limit_time(LONG_MS);
}
