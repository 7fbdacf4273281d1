// SPDX-License-Identifier: GPL-2.0
/* Tail calls, from each type of program. */
#include "hooks.h"

#define SLOTS		6
#define RUNS		12
#define FROM_INPUT	(-1)

/* Words of the input, and of the output. */
enum { INDEX = FREE_WORD, SECRET, WHICH_TABLE };
enum { TRAIL = FREE_WORD, CALLS, STACK_SUM, KEPT, RETURNED, FIELDS, OTHER_FIELDS = FIELDS + 4 };

static int table;

static int create_table(void)
{
	return must(create_map(BPF_MAP_TYPE_PROG_ARRAY, 4, 4, SLOTS, 0), "create a table");
}

/* The table alone keeps the program. */
static void set_slot(int map, __u32 slot, int program)
{
	must(element(BPF_MAP_UPDATE_ELEM, map, &slot, &program, BPF_ANY), "fill a slot");
	close(program);
}

/* Each program adds its number to a trail, which so tells which ran, and in what order. */
static void begin(int number)
{
	keep_context();
	ldx(BPF_DW, 0, 7, OUT(TRAIL));
	alu(BPF_MUL, 0, 31);
	alu(BPF_ADD, 0, number);
	output(TRAIL, 0);
	alu(BPF_MOV, 0, 1);
	atomic_add(7, OUT(CALLS), 0);
}

static int end(int result)
{
	leave(result);
	return load(hook, UNCLEAN);
}

static void tail_call(int index)
{
	alu_reg(BPF_MOV, 1, 6);
	map_pointer(2, table);
	if (index == FROM_INPUT)
		ldx(BPF_DW, 3, 7, IN(INDEX));
	else
		alu(BPF_MOV, 3, index);
	helper(BPF_FUNC_tail_call);
}

/* R9 and the top of the stack get values from the input. */
static void fill_frame(int bytes)
{
	ldx(BPF_DW, 9, 7, IN(SECRET));
	for (int at = -bytes; at < 0; at += 8) {
		alu(BPF_MUL, 9, 2 * below(1000) + 1);
		stx(BPF_DW, FP, at, 9);
	}
}

static void output_frame(int bytes)
{
	for (int at = -bytes; at < 0; at += 8) {
		ldx(BPF_DW, 0, FP, at);
		atomic_add(7, OUT(STACK_SUM), 0);
	}
	atomic_add(7, OUT(KEPT), 9);
}

static int load_leaf(int number, int stack_bytes)
{
	begin(number);
	fill_frame(stack_bytes);
	output_frame(stack_bytes);
	return end(number % 3);
}

/* Reports the most programs that one run went through. */
static void run_often(int program)
{
	static const __u64 indexes[RUNS] = {
		0, 1, 2, 3, 4, SLOTS - 1, SLOTS, 8, 1U << 31, ~0U, 1ULL << 32 | 1, 1,
	};
	__u64 most = 0;

	for (int i = 0; i < RUNS; i++) {
		io->in[INDEX] = indexes[i];
		io->in[SECRET] = random_word();
		io->in[WHICH_TABLE] = below(2);
		io->in[DELTA] = (int)below(41) - 20;
		fire(program);
		if (last_output[CALLS] > most)
			most = last_output[CALLS];
	}
	report("calls", "%llu", most);
}

static void chain(int unused)
{
	for (int slot = 0; slot < 4; slot++) {
		begin(slot + 2);
		output_fields(slot % 2, FIELDS + 4 * slot);
		tail_call(slot + 1);
		set_slot(table, slot, end(slot % 3));
	}
	begin(1);
	tail_call(0);
	run_often(end(2));
}

/* A call that finds no program goes on, with its registers and its stack. */
static void one_call(int index)
{
	for (int slot = 1; slot < SLOTS; slot += 2)
		set_slot(table, slot, load_leaf(slot + 1, 16));
	begin(1);
	fill_frame(64);
	tail_call(index);
	output_frame(64);
	output_fields(0, FIELDS);
	run_often(end(2));
}

static void limit(int index)
{
	int program;

	begin(1);
	fill_frame(32);
	tail_call(index);
	output_frame(32);
	program = end(1);
	set_slot(table, 1, dup(program));
	run_often(program);
}

static void stack_sizes(int callers_bytes)
{
	set_slot(table, 1, load_leaf(2, 512 - callers_bytes));
	begin(1);
	fill_frame(callers_bytes);
	tail_call(FROM_INPUT);
	output_frame(callers_bytes);
	run_often(end(1));
}

/* The target returns to the main function, whose frame must be as it was. */
static int load_with_subprogram(int index)
{
	int callee, second;

	begin(1);
	fill_frame(96);
	alu_reg(BPF_MOV, 1, 6);
	callee = call();
	output(RETURNED, 0);
	output_frame(96);
	output_fields(0, FIELDS);
	emit_packet_use();
	leave(1);
	second = insn_count;
	land(callee);
	begin(2);
	fill_frame(48);
	tail_call(index);
	output_frame(48);
	leave(7);
	return load_two_functions(hook, second, UNCLEAN);
}

static void from_subprogram(int index)
{
	set_slot(table, 1, load_leaf(4, 512));
	begin(5);
	output_fields(1, OTHER_FIELDS);
	emit_packet_use();
	tail_call(1);
	set_slot(table, 2, end(0));
	run_often(load_with_subprogram(index));
}

/* Every round leaves a main function's frame behind. */
static void limit_in_subprogram(int unused)
{
	int program = load_with_subprogram(1);

	set_slot(table, 1, dup(program));
	run_often(program);
}

/* The caller does nothing with its context but hand it on. */
static int load_dispatcher(int index)
{
	begin(1);
	tail_call(index);
	return end(1);
}

static void other_fields(int callers_set)
{
	begin(2);
	output_fields(1, OTHER_FIELDS);
	set_slot(table, 1, end(2));
	begin(1);
	if (callers_set >= 0)
		output_fields(callers_set, FIELDS);
	tail_call(1);
	run_often(end(1));
}

static void written_fields(int unused)
{
	begin(2);
	output_fields(1, OTHER_FIELDS);
	st(BPF_W, 6, SKB(cb[1]), random_word());
	set_slot(table, 1, end(2));
	begin(1);
	ldx(BPF_DW, 0, 7, IN(SECRET));
	stx(BPF_W, 6, SKB(cb[3]), 0);
	stx(BPF_W, 6, hook == TC ? SKB(mark) : SKB(cb[0]), 0);
	tail_call(FROM_INPUT);
	run_often(end(1));
}

/* The load is from before the packet's data, so it must go to the real packet. */
static void field_before_packet_load(int unused)
{
	begin(2);
	st(BPF_W, 6, SKB(cb[3]), random_word());
	emit(BPF_LD | BPF_ABS | BPF_B, 0, 0, 0, SKF_LL_OFF);
	output(RETURNED, 0);
	ldx(BPF_W, 0, 6, SKB(cb[3]));
	output(KEPT, 0);
	set_slot(table, 1, end(2));
	begin(1);
	st(BPF_W, 6, SKB(cb[3]), random_word());
	tail_call(1);
	run_often(end(1));
}

enum { UNTOUCHED, HEADER_WRITTEN, RESIZED };

static void more_packet(int before)
{
	begin(2);
	output_fields(0, FIELDS);
	emit_packet_use();
	for (int slot = 0, target = end(2); slot < SLOTS; slot++)
		set_slot(table, slot, dup(target));
	begin(1);
	if (before != UNTOUCHED) {
		int too_short = need_bytes(ETHER_TYPE);

		st(BPF_W, 8, 4, random_word());
		land(too_short);
	}
	if (before == RESIZED) {
		alu_reg(BPF_MOV, 1, 6);
		ldx(BPF_DW, 2, 7, IN(DELTA));
		if (hook == TC)
			alu(BPF_AND, 2, 31);
		alu(BPF_MOV, 3, 0);
		helper(hook == TC ? BPF_FUNC_skb_change_head : BPF_FUNC_xdp_adjust_head);
	}
	tail_call(FROM_INPUT);
	run_often(end(1));
}

static void emit_own_map(int kind)
{
	int map = create_kind(&map_kinds[kind], 8, 4);

	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 1 }, &io->in[SECRET], BPF_ANY), "fill");
	lookup(map, 1);
	ldx(BPF_DW, 1, 7, IN(SECRET));
	atomic_add(0, 0, 1);
	copy(7, OUT(RETURNED), 0, 0, 8, 1);
}

/* Each new target needs something that none did when the caller was loaded, or last ran. */
static void replaced(int index)
{
	int program = load_dispatcher(index);

	for (int round = 0; round < 7; round++) {
		if (round == 4) {
			note("delete", element(BPF_MAP_DELETE_ELEM, table, &(__u32){ 1 }, NULL, 0));
		} else if (round) {
			begin(round + 1);
			fill_frame(round * 80);
			if (round >= 2)
				output_fields(round % 2, FIELDS);
			if (round >= 3)
				emit_packet_use();
			output_frame(round * 80);
			if (round >= 5)
				emit_own_map(round - 3);
			set_slot(table, 1, end(round % 3));
		}
		if (round == 5)
			wait_for_frees();
		for (int i = 0; i < 3; i++) {
			io->in[INDEX] = 1;
			io->in[SECRET] = random_word();
			fire(program);
		}
	}
}

/* One call gets either of two tables, and a target calls through the other. */
static void two_tables(int unused)
{
	int other = create_table(), first;

	set_slot(table, 1, load_leaf(2, 8));
	begin(3);
	tail_call(1);
	set_slot(other, 1, end(0));
	set_slot(other, 2, load_leaf(4, 8));
	begin(1);
	map_pointer(2, table);
	ldx(BPF_DW, 0, 7, IN(WHICH_TABLE));
	first = jump(BPF_JEQ, 0, 0);
	map_pointer(2, other);
	land(first);
	ldx(BPF_DW, 3, 7, IN(INDEX));
	alu_reg(BPF_MOV, 1, 6);
	helper(BPF_FUNC_tail_call);
	run_often(end(1));
}

static void table_rules(int unused)
{
	int own = load_dispatcher(0), foreign;
	__u32 slot = 0, id = 0;

	leave(0);
	foreign = load(hook == XDP ? FILTER : XDP, UNUSED);
	note("another type", element(BPF_MAP_UPDATE_ELEM, table, &slot, &foreign, BPF_ANY));
	note("a map", element(BPF_MAP_UPDATE_ELEM, table, &slot, &io_map, BPF_ANY));
	note("empty", element(BPF_MAP_LOOKUP_ELEM, table, &slot, &id, 0));
	note("delete", element(BPF_MAP_DELETE_ELEM, table, &slot, NULL, 0));
	note("own type", element(BPF_MAP_UPDATE_ELEM, table, &slot, &own, BPF_ANY));
	note("filled", element(BPF_MAP_LOOKUP_ELEM, table, &slot, &id, 0));
	note("has an id", id != 0);
	note("past the end", element(BPF_MAP_UPDATE_ELEM, table, &(__u32){ SLOTS }, &own, BPF_ANY));
}

#define ONLY(type)	(1 << (type))
#define NETWORK		(ONLY(FILTER) | ONLY(XDP) | ONLY(TC))
#define EVERY_TYPE	(~0)

/* Taking a probe away is slow, so of the tracing types only raw tracepoints get most cases. */
static const struct {
	const char *name;
	void (*body)(int argument);
	int argument, types;
} cases[] = {
	{ "chain", chain, 0, EVERY_TYPE },
	{ "variable_index", one_call, FROM_INPUT, EVERY_TYPE },
	{ "constant_index", one_call, 3 },
	{ "empty_slot", one_call, 2 },
	{ "out_of_range", one_call, SLOTS },
	{ "limit", limit, 1 },
	{ "limit_with_variable_index", limit, FROM_INPUT },
	{ "more_stack", stack_sizes, 8 },
	{ "less_stack", stack_sizes, 504 },
	{ "from_subprogram", from_subprogram, 2 },
	{ "from_subprogram_with_variable_index", from_subprogram, FROM_INPUT },
	{ "limit_in_subprogram", limit_in_subprogram },
	{ "fields_only_in_target", other_fields, -1, EVERY_TYPE },
	{ "other_fields", other_fields, 0 },
	{ "written_fields", written_fields, 0, ONLY(FILTER) | ONLY(TC) },
	{ "field_before_packet_load", field_before_packet_load, 0, ONLY(FILTER) | ONLY(TC) },
	{ "packet_only_in_target", more_packet, UNTOUCHED, NETWORK },
	{ "more_packet", more_packet, HEADER_WRITTEN, ONLY(XDP) | ONLY(TC) },
	{ "resized_packet", more_packet, RESIZED, ONLY(XDP) | ONLY(TC) },
	{ "replaced", replaced, 1, EVERY_TYPE },
	{ "replaced_with_variable_index", replaced, FROM_INPUT, NETWORK },
	{ "two_tables", two_tables },
	{ "table_rules", table_rules, 0, NETWORK },
};

static void with_table(int index)
{
	table = create_table();
	cases[index].body(cases[index].argument);
}

void tail_call_cases(void)
{
	for (int type = 0; type < HOOK_TYPES; type++)
		for (int i = 0; i < COUNT(cases); i++)
			if ((cases[i].types ?: NETWORK | ONLY(RAW_TRACEPOINT)) & ONLY(hook_types[type]))
				run_hooked_case(with_table, i, hook_types[type], "tail_call",
						cases[i].name);
}
