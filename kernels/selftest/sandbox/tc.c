// SPDX-License-Identifier: GPL-2.0
/* TC programs, by BPF_PROG_TEST_RUN and on the loopback device. helpers.c has their helpers. */
#include <linux/pkt_cls.h>

#include "hooks.h"

#define FIELD(f)	.name = #f, .offset = SKB(f), .bytes = sizeof(((struct __sk_buff *)0)->f)
#define RUNS		30

static const struct field {
	const char *name;
	int offset, bytes;
	bool writable;
} fields[] = {
	{ FIELD(len) }, { FIELD(pkt_type) }, { FIELD(mark), true }, { FIELD(queue_mapping), true },
	{ FIELD(protocol) }, { FIELD(vlan_present) }, { FIELD(vlan_tci) }, { FIELD(vlan_proto) },
	{ FIELD(priority), true }, { FIELD(ingress_ifindex) }, { FIELD(ifindex) },
	{ FIELD(tc_index), true }, { FIELD(cb[0]), true }, { FIELD(cb[4]), true }, { FIELD(hash) },
	{ FIELD(tc_classid), true }, { FIELD(napi_id) }, { FIELD(tstamp), true },
	{ FIELD(wire_len) }, { FIELD(gso_segs) }, { FIELD(gso_size) }, { FIELD(tstamp_type) },
	{ FIELD(hwtstamp) },
};

static int load_with_action(enum context context)
{
	ldx(BPF_DW, 0, 7, IN(ACTION));
	leave_with_r0();
	return load(TC, context);
}

/* One field, or all of them: read, then written if it may be, and read again. */
static void context_fields(int index)
{
	bool writes = false;
	int program;

	keep_context();
	for (int i = 0; i < COUNT(fields); i++) {
		int size = size_code(fields[i].bytes);

		if (index >= 0 && index != i)
			continue;
		ldx(size, 0, 6, fields[i].offset);
		output(2 * i, 0);
		if (!fields[i].writable)
			continue;
		writes = true;
		ldx(BPF_DW, 1, 7, IN(FREE_WORD + i));
		stx(size, 6, fields[i].offset, 1);
		ldx(size, 0, 6, fields[i].offset);
		output(2 * i + 1, 0);
	}
	program = load_with_action(writes ? UNCLEAN : CLEAN);
	for (int i = 0; i < 6; i++) {
		/* Linux ignores a queue's number that is too large. */
		for (int word = 0; word < COUNT(fields); word++)
			io->in[FREE_WORD + word] = i % 2 ? random_word() : below(1000);
		fire(program);
	}
}

static void emit_lengths(void)
{
	output_lengths(0);
	emit_metadata();
}

static void emit_header_reads(void)
{
	int too_short = need_bytes(PAYLOAD);

	copy(7, OUT(0), 8, 0, PAYLOAD, 0);
	land(too_short);
}

static void emit_legacy_loads(void)
{
	emit_header_writes();
	emit(BPF_LD | BPF_ABS | BPF_W, 0, 0, 0, 10);
	output(0, 0);
	ldx(BPF_DW, 8, 7, IN(PLACE));
	emit(BPF_LD | BPF_IND | BPF_H, 0, 8, 0, 0);
	output(1, 0);
}

/* A helper that changes nothing must see what the program has just written. */
static void emit_write_then_load(void)
{
	emit_far_write();
	alu_reg(BPF_MOV, 1, 6);
	ldx(BPF_DW, 2, 7, IN(PLACE));
	address(3, 7, OUT(0));
	alu(BPF_MOV, 4, 2);
	helper(BPF_FUNC_skb_load_bytes);
	output(1, 0);
}

/* The pointer outlives a helper, in a register and on the stack. */
static void emit_kept_pointer(void)
{
	int too_short = need_bytes(PAYLOAD);

	stx(BPF_DW, FP, -8, 8);
	st(BPF_W, 8, 20, random_word());
	alu_reg(BPF_MOV, 1, 6);
	alu(BPF_MOV, 2, 18);
	address(3, 7, OUT(0));
	alu(BPF_MOV, 4, 8);
	helper(BPF_FUNC_skb_load_bytes);
	st(BPF_W, 8, 24, random_word());
	ldx(BPF_DW, 1, FP, -8);
	copy(7, OUT(2), 1, 16, 16, 0);
	land(too_short);
}

static void emit_subprogram(void)
{
	int callee;

	emit_header_reads();
	alu_reg(BPF_MOV, 1, 6);
	callee = call();
	emit_header_writes();
	leave(TC_ACT_OK);
	land(callee);
	keep_context();
	alu(BPF_MOV, 2, 0);
	helper(BPF_FUNC_skb_pull_data);
	emit_far_write();
}

static void emit_socket(void)
{
	int none;

	ldx(BPF_DW, 1, 6, SKB(sk));
	none = jump(BPF_JEQ, 1, 0);
	ldx(BPF_W, 0, 1, offsetof(struct bpf_sock, family));
	output(0, 0);
	ldx(BPF_W, 0, 1, offsetof(struct bpf_sock, dst_ip4));
	output(1, 0);
	land(none);
}

static const struct {
	const char *name;
	void (*emit)(void);
} bodies[] = {
	{ "lengths", emit_lengths },
	{ "header_reads", emit_header_reads },
	{ "header_writes", emit_header_writes },
	{ "far_write", emit_far_write },
	{ "legacy_loads", emit_legacy_loads },
	{ "write_then_load", emit_write_then_load },
	{ "kept_pointer", emit_kept_pointer },
	{ "subprogram", emit_subprogram },
	{ "socket", emit_socket },
};

static void test_runs(int index)
{
	int program;

	keep_context();
	bodies[index].emit();
	program = load_with_action(UNCLEAN);
	for (int i = 0; i < RUNS; i++) {
		io->in[ACTION] = (int)below(4) - 1;
		fire(program);
	}
	run_on_skb(program, 200, 200, 3);
}

/* The program pulls all of a packet into its head, and writes near the end. */
static void long_packet(int bytes)
{
	int program, too_short;

	keep_context();
	ldx(BPF_W, 2, 6, SKB(len));
	helper(BPF_FUNC_skb_pull_data);
	output(0, 0);
	output_lengths(1);
	too_short = need_bytes(bytes);
	copy(8, bytes - 8, 8, bytes - 24, 8, 0);
	land(too_short);
	program = load_with_action(UNCLEAN);
	run_on_skb(program, bytes, 100, 1);
	run_on_skb(program, bytes - 1, bytes - 1, 1);
}

/* TCP keeps a clone of what it sends, so Linux must copy that before a program writes to it. */
static void cloned_packet(int unused)
{
	int listener = bound_socket(SOCK_STREAM, 4200), too_short, arrived = 0;
	struct linger reset = { .l_onoff = 1 };
	struct link link;

	must(listen(listener, 1), "listen");
	link.sender = connect_to(bound_socket(SOCK_STREAM, 0), 4200);
	link.receiver = must(accept(listener, NULL, NULL), "accept");
	must(setsockopt(link.sender, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)), "set an option");
	keep_context();
	too_short = need_bytes(PAYLOAD);
	/* The source's hardware address, which nothing checks. */
	st(BPF_W, 8, 8, random_word());
	land(too_short);
	attach_to_loopback(load_with_action(UNCLEAN), TCX_EGRESS);
	keep_context();
	emit_header_reads();
	attach_to_loopback(load_with_action(CLEAN), TCX_INGRESS);
	for (int i = 0; i < 4; i++) {
		arrived += pass_packet(link, 100, 100) == 100;
		note("address", io->out[1]);
	}
	report("arrived", "%d", arrived);
}

static void on_loopback(int attach_type)
{
	static const int sizes[][2] = { { 2, 2 }, { 100, 100 }, { 300, 31 }, { 1400, 1400 } };
	struct link link = udp_link();
	int arrived = 0;

	keep_context();
	output_fields(0, 0);
	output_fields(1, 4);
	output_lengths(8);
	emit_far_write();
	attach_to_loopback(load_with_action(CLEAN), attach_type);
	for (int i = 0; i < 2 * COUNT(sizes); i++) {
		const int *size = sizes[i / 2];

		io->in[PLACE] = PAYLOAD + below(size[1] - 1);
		io->in[ACTION] = i % 2 ? TC_ACT_SHOT : TC_ACT_OK;
		arrived += pass_packet(link, size[0], size[1]) == size[0];
		/* The control block holds what the layers above left there. */
		io->out[5] = 0;
		note_output();
	}
	report("arrived", "%d", arrived);
}

void tc_cases(void)
{
	hook = TC;
	for (int i = -1; i < (int)COUNT(fields); i++)
		run_case(context_fields, i, "tc/context/%s", i < 0 ? "all" : fields[i].name);
	for (int i = 0; i < COUNT(bodies); i++)
		run_case(test_runs, i, "tc/%s", bodies[i].name);
	run_case(long_packet, 2500, "tc/long_packet");
	run_case(long_packet, 9000, "tc/jumbo_packet");
	run_case(on_loopback, TCX_INGRESS, "tc/ingress");
	run_case(on_loopback, TCX_EGRESS, "tc/egress");
	run_case(cloned_packet, 0, "tc/cloned");
	hook = XDP;
}
