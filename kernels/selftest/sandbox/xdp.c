// SPDX-License-Identifier: GPL-2.0
/* XDP programs, by BPF_PROG_TEST_RUN and on the loopback device. */
#include "hooks.h"

#define FIELD(name)	offsetof(struct xdp_md, name)
#define MAX_FRAME_BYTES	3000
#define WRAPPER_BYTES	24
#define WRAPPER_TYPE	0xb588

static void adjust_head(void)
{
	alu_reg(BPF_MOV, 1, 6);
	helper(BPF_FUNC_xdp_adjust_head);
}

static void emit_fields(void)
{
	output_lengths(0);
	ldx(BPF_W, 0, 6, FIELD(ingress_ifindex));
	stx(BPF_DW, 7, OUT(2), 0);
	ldx(BPF_W, 0, 6, FIELD(rx_queue_index));
	stx(BPF_DW, 7, OUT(3), 0);
}

static void emit_moves(void)
{
	for (int i = 0; i < 2; i++) {
		ldx(BPF_DW, 2, 7, IN(DELTA + i));
		adjust_head();
		stx(BPF_DW, 7, OUT(24 + i), 0);
		output_lengths(26 + 2 * i);
	}
}

static void emit_moves_and_writes(void)
{
	emit_header_writes();
	emit_moves();
	emit_metadata();
	emit_header_writes();
}

static void emit_moves_and_far_write(void)
{
	emit_moves();
	emit_far_write();
}

/* One call with a constant, several times over. What it uncovers is the frame's own headroom. */
static void emit_repeated_growth(void)
{
	int top, too_short;

	alu(BPF_MOV, 9, 3);
	top = insn_count;
	alu(BPF_MOV, 2, -20);
	adjust_head();
	alu(BPF_SUB, 9, 1);
	aim(jump(BPF_JNE, 9, 0), top);
	too_short = need_bytes(72);
	copy(7, OUT(0), 8, 0, 72, 0);
	/* So that a copy has something stale to show in the next run. */
	for (int at = 0; at < 72; at += 8)
		st(BPF_DW, 8, at, random_word());
	land(too_short);
}

/* Only the helpers touch the frame: its bytes are a key and a value. */
static void emit_frame_as_key(void)
{
	int map = must(create_map(BPF_MAP_TYPE_HASH, 20, 30, 256, 0), "create a map");
	int too_short = need_bytes(60), absent;

	map_pointer(1, map);
	alu_reg(BPF_MOV, 2, 8);
	address(3, 8, 30);
	alu(BPF_MOV, 4, BPF_ANY);
	helper(BPF_FUNC_map_update_elem);
	map_pointer(1, map);
	alu_reg(BPF_MOV, 2, 8);
	helper(BPF_FUNC_map_lookup_elem);
	absent = jump(BPF_JEQ, 0, 0);
	copy(7, OUT(0), 0, 0, 30, 1);
	land(absent);
	land(too_short);
}

static void emit_subprogram(void)
{
	int callee;

	alu_reg(BPF_MOV, 1, 6);
	callee = call();
	emit_header_writes();
	leave(XDP_TX);
	land(callee);
	keep_context();
	emit_moves();
	emit_far_write();
}

static const struct {
	const char *name;
	void (*emit)(void);
} bodies[] = {
	{ "fields", emit_fields },
	{ "header_writes", emit_header_writes },
	{ "far_write", emit_far_write },
	{ "metadata", emit_metadata },
	{ "moves", emit_moves },
	{ "moves_and_writes", emit_moves_and_writes },
	{ "moves_and_far_write", emit_moves_and_far_write },
	{ "repeated_growth", emit_repeated_growth },
	{ "frame_as_key", emit_frame_as_key },
	{ "subprogram", emit_subprogram },
};

static void test_runs(int index)
{
	static const int deltas[] = {
		0, 0, 1, -1, 20, -20, 50, 51, -184, -208, -216, -217, -256, 1400, 5000, -5000,
		0x7fffffff, -0x7fffffff - 1,
	};
	static const int lengths[] = { 14, 31, 64, 64, 200, 1514, MAX_FRAME_BYTES };
	int program;

	keep_context();
	bodies[index].emit();
	ldx(BPF_DW, 0, 7, IN(ACTION));
	leave_with_r0();
	program = load(XDP, CLEAN);
	for (int i = 0; i < 100; i++) {
		__u32 bytes = lengths[below(COUNT(lengths))];

		io->in[DELTA] = deltas[below(COUNT(deltas))];
		io->in[SECOND_DELTA] = below(2) ? deltas[below(COUNT(deltas))] : 0;
		io->in[PLACE] = below(2) ? below(bytes) : bytes - below(4);
		io->in[ACTION] = XDP_DROP + below(3);
		note("delta", io->in[DELTA]);
		note("second delta", io->in[SECOND_DELTA]);
		run_on_frame(program, bytes, below(2) * 8 * below(5), 1 + !below(4));
	}
}

/*
 * A frame comes by twice. First it gets a wrapper and is sent out again. Then it loses that, and
 * goes on with a change in its payload.
 */
static void emit_round_trip(void)
{
	int too_short[3], wrapped;

	keep_context();
	too_short[0] = need_bytes(PAYLOAD);
	ldx(BPF_H, 0, 8, ETHER_TYPE);
	wrapped = jump(BPF_JEQ, 0, WRAPPER_TYPE);
	alu(BPF_MOV, 2, -WRAPPER_BYTES);
	adjust_head();
	too_short[1] = need_bytes(WRAPPER_BYTES);
	for (int at = 0; at < WRAPPER_BYTES; at += 8)
		st(BPF_DW, 8, at, 0);
	st(BPF_H, 8, ETHER_TYPE, WRAPPER_TYPE);
	output_lengths(4);
	leave(XDP_TX);

	land(wrapped);
	alu(BPF_MOV, 2, WRAPPER_BYTES);
	adjust_head();
	emit_fields();
	emit_far_write();
	too_short[2] = need_bytes(PAYLOAD + 1);
	st(BPF_B, 8, PAYLOAD, 0x5a);
	ldx(BPF_DW, 0, 7, IN(ACTION));
	leave_with_r0();
	for (int i = 0; i < COUNT(too_short); i++)
		land(too_short[i]);
	leave(XDP_DROP);
}

static void on_loopback(int unused)
{
	static const int sizes[][2] = {
		{ 1, 1 }, { 100, 100 }, { 300, 31 }, { 1400, 1400 }, { 3000, 3000 },
		{ 5000, 100 }, { 20000, 20000 }, { 65000, 65000 },
	};
	struct link link = udp_link();
	int arrived = 0;

	emit_round_trip();
	attach_to_loopback(load(XDP, CLEAN), BPF_XDP);
	for (int i = 0; i < 2 * COUNT(sizes); i++) {
		const int *size = sizes[i / 2];

		io->in[PLACE] = PAYLOAD + below(size[0] < 4000 ? size[0] : 4000);
		io->in[ACTION] = i % 2 ? XDP_DROP : XDP_PASS;
		arrived += pass_packet(link, size[0], size[1]) == size[0];
		note_output();
	}
	report("arrived", "%d", arrived);
}

static void without_context(int unused)
{
	int program;

	value_pointer(7, io_map, 0);
	ldx(BPF_DW, 0, 7, IN(ACTION));
	leave_with_r0();
	program = load(XDP, UNUSED);
	io->in[ACTION] = XDP_TX;
	run_on_frame(program, 64, 8, 1);
}

void xdp_cases(void)
{
	for (int i = 0; i < COUNT(bodies); i++)
		run_case(test_runs, i, "xdp/%s", bodies[i].name);
	run_case(on_loopback, 0, "xdp/loopback");
	run_case(without_context, 0, "xdp/without_context");
}
