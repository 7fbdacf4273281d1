// SPDX-License-Identifier: GPL-2.0
/* Socket filters that use their context, by BPF_PROG_TEST_RUN and on sockets. */
#include <time.h>

#include "hooks.h"

#define FIELD(name)	{ #name, offsetof(struct __sk_buff, name) }
#define CB		((int)offsetof(struct __sk_buff, cb))
#define CB_BYTES	20
#define UDP_HEADER	8

static const struct {
	const char *name;
	int offset;
} fields[] = {
	FIELD(len), FIELD(pkt_type), FIELD(mark), FIELD(queue_mapping), FIELD(protocol),
	FIELD(vlan_present), FIELD(vlan_tci), FIELD(vlan_proto), FIELD(priority),
	FIELD(ingress_ifindex), FIELD(ifindex), FIELD(tc_index), FIELD(cb[0]), FIELD(cb[1]),
	FIELD(cb[2]), FIELD(cb[3]), FIELD(cb[4]), FIELD(hash), FIELD(napi_id), FIELD(gso_segs),
	FIELD(gso_size),
};

/* Around the ends of the packets below and of their heads, and not on IP's random fields. */
static const int offsets[] = {
	0, 1, 7, 8, 35, 36, 37, 38, 39, 40, 46, 47, 48, 49, 50, 104, 105, 106, 107, 108, 304, 307,
	308, 4095, 19999, 20004, 20007, 20008, 65535, 69996, 69999, 70000, 0x7ffffffd, 0x7fffffff,
	-1, -4, SKF_NET_OFF, SKF_NET_OFF + 6, SKF_NET_OFF + 16, SKF_NET_OFF + 58,
	SKF_NET_OFF + 127, SKF_NET_OFF + 200, SKF_NET_OFF - 1, SKF_LL_OFF, SKF_LL_OFF + 12,
	SKF_LL_OFF + 42, SKF_LL_OFF + 73, SKF_LL_OFF + 300, SKF_LL_OFF - 1, -0x7fffffff - 1,
};

static struct link udp, local;

static void open_links(void)
{
	udp = udp_link();
	local = local_link();
}

static void test_run(int program)
{
	struct __sk_buff context = {
		.mark = random_word(),
		.priority = random_word(),
		.ingress_ifindex = random_word(),
		.gso_segs = below(60000),
		.gso_size = below(60000),
	};
	union bpf_attr attr;
	__u8 frame[64];

	randomize(context.cb, sizeof(context.cb));
	randomize(frame, sizeof(frame));
	frame[12] = 0x88;
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.data_in = POINTER(frame);
	attr.test.data_size_in = sizeof(frame);
	attr.test.ctx_in = POINTER(&context);
	attr.test.ctx_size_in = sizeof(context);
	attr.test.ctx_out = POINTER(&context);
	attr.test.ctx_size_out = sizeof(context);
	must(request(BPF_PROG_TEST_RUN, &attr), "run a filter");
	note("result", attr.test.retval);
	note_bytes("context", &context, sizeof(context));
	note_output();
}

static void on_every_packet(int program, bool large)
{
	test_run(program);
	attach(udp.receiver, SO_ATTACH_BPF, program);
	attach(local.receiver, SO_ATTACH_BPF, program);
	pass_packet(udp, 100, 100);
	note_output();
	pass_packet(udp, 300, 31);
	note_output();
	pass_packet(local, 1, 1);
	note_output();
	if (!large)
		return;
	pass_packet(udp, 20000, 20000);
	note_output();
	pass_packet(local, 70000, 70000);
	note_output();
}

static void read_field(int index, int word)
{
	for (int bytes = 4; bytes; bytes /= 2) {
		ldx(size_code(bytes), 0, 6, fields[index].offset + below(4 / bytes) * bytes);
		/* A connected socket's hash is random. */
		if (fields[index].offset == offsetof(struct __sk_buff, hash))
			alu(BPF_AND, 0, 0);
		stx(BPF_DW, 7, OUT(word++), 0);
	}
	emit(BPF_LDX | MEMSX | BPF_W, 0, 6, fields[index].offset, 0);
	if (fields[index].offset == offsetof(struct __sk_buff, hash)) {
		int zero = jump(BPF_JEQ, 0, 0);

		alu(BPF_MOV, 0, 1);
		land(zero);
	}
	stx(BPF_DW, 7, OUT(word), 0);
}

/* One field, or all of them. */
static void context_fields(int index)
{
	open_links();
	keep_context();
	for (int i = 0; i < COUNT(fields); i++)
		if (index < 0 || index == i)
			read_field(i, 4 * i);
	leave(-1);
	on_every_packet(load(FILTER, CLEAN), false);
}

static void control_block(int bytes)
{
	int size = size_code(bytes);

	open_links();
	keep_context();
	for (int i = 0; i < 3; i++) {
		int offset = CB + below(CB_BYTES / bytes) * bytes;

		constant(1, random_word());
		if (i)
			stx(size, 6, offset, 1);
		else
			st(size, 6, offset, random_word());
	}
	/* With one size, it is only written. */
	if (bytes != 2)
		copy(7, OUT(0), 6, CB, CB_BYTES, 0);
	leave(-1);
	on_every_packet(load(FILTER, UNCLEAN), false);
}

enum { MOVED, PASSED, SPILLED, KEPT_OVER_CALL };

static void travelling_context(int how)
{
	open_links();
	if (how == MOVED) {
		alu_reg(BPF_MOV, 9, 1);
		alu(BPF_MOV, 6, 5);
		lookup(io_map, 0);
		alu_reg(BPF_MOV, 1, 9);
	} else if (how == SPILLED) {
		stx(BPF_DW, FP, -16, 1);
		lookup(io_map, 0);
		ldx(BPF_DW, 1, FP, -16);
	} else {
		int callee;

		if (how == KEPT_OVER_CALL)
			alu_reg(BPF_MOV, 6, 1);
		callee = call();
		leave_with_r0();
		land(callee);
	}
	keep_context();
	alu(BPF_MOV, 2, UDP_HEADER);
	address(3, 7, OUT(0));
	alu(BPF_MOV, 4, 20);
	helper(BPF_FUNC_skb_load_bytes);
	ldx(BPF_W, 0, 6, offsetof(struct __sk_buff, len));
	alu(BPF_SUB, 0, 3);
	leave_with_r0();
	on_every_packet(load(FILTER, how < SPILLED ? CLEAN : UNCLEAN), false);
}

/* A load that fails ends the program, so the output shows how far it came. */
static void load_packet(int mode, int size, int offset)
{
	st(BPF_DW, 7, OUT(0), 1);
	emit(BPF_LD | mode | size, 0, mode == BPF_IND ? 8 : 0, 0, offset);
	stx(BPF_DW, 7, OUT(1), 0);
	leave(UDP_HEADER + 16);
}

static bool reaches_far(int offset)
{
	return offset > 1000 && offset <= 70000;
}

static void absolute_loads(int bytes)
{
	open_links();
	for (size_t i = 0; i < COUNT(offsets); i++) {
		int program;

		keep_context();
		load_packet(BPF_ABS, size_code(bytes), offsets[i]);
		program = load(FILTER, CLEAN);
		note("offset", offsets[i]);
		on_every_packet(program, reaches_far(offsets[i]));
		close(program);
	}
}

static void at_every_offset(int program, int bias, bool from_zero)
{
	for (size_t i = 0; i < COUNT(offsets); i++) {
		if (offsets[i] < 0 && from_zero)
			continue;
		io->in[0] = (__u32)offsets[i] - bias;
		note("offset", offsets[i]);
		on_every_packet(program, reaches_far(offsets[i]));
	}
}

static void indirect_loads(int bytes)
{
	int bias = bytes == 1 ? 0 : bytes == 2 ? 14 : -3;

	open_links();
	keep_context();
	ldx(BPF_DW, 8, 7, IN(0));
	load_packet(BPF_IND, size_code(bytes), bias);
	at_every_offset(load(FILTER, CLEAN), bias, false);
}

/* From the data if @header is negative, and else from that header. */
static void load_bytes(int header)
{
	const int length = 11;

	open_links();
	keep_context();
	for (int to_stack = 0; to_stack < 2; to_stack++) {
		alu_reg(BPF_MOV, 1, 6);
		ldx(BPF_DW, 2, 7, IN(0));
		if (header >= 0)
			alu(BPF_ADD, 2, 26);
		address(3, to_stack ? FP : 7, to_stack ? -16 : OUT(2));
		alu(BPF_MOV, 4, length);
		alu(BPF_MOV, 5, header);
		helper(header < 0 ? BPF_FUNC_skb_load_bytes : BPF_FUNC_skb_load_bytes_relative);
		stx(BPF_DW, 7, OUT(to_stack), 0);
	}
	copy(7, OUT(4), FP, -16, length, 0);
	leave(UDP_HEADER + 16);
	at_every_offset(load(FILTER, CLEAN), 0, header >= 0);
}

/* bpf_skb_load_bytes_relative() reads only the head, so it tells where that ends. */
static void head_of_packet(int unused)
{
	open_links();
	keep_context();
	alu(BPF_MOV, 2, 100);
	address(3, FP, -8);
	alu(BPF_MOV, 4, 1);
	alu(BPF_MOV, 5, BPF_HDR_START_NET);
	helper(BPF_FUNC_skb_load_bytes_relative);
	stx(BPF_DW, 7, OUT(0), 0);
	leave(-1);
	attach(udp.receiver, SO_ATTACH_BPF, load(FILTER, CLEAN));
	pass_packet(udp, 300, 300);
	report("linear", "%lld", io->out[0]);
	pass_packet(udp, 300, 31);
	report("paged", "%lld", io->out[0]);
}

static __u64 now(clockid_t clock)
{
	struct timespec time;

	must(clock_gettime(clock, &time), "read a clock");
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void other_helpers(int unused)
{
	static const int ids[] = {
		BPF_FUNC_get_socket_cookie, BPF_FUNC_get_socket_uid, BPF_FUNC_ktime_get_ns,
		BPF_FUNC_ktime_get_boot_ns, BPF_FUNC_get_prandom_u32, BPF_FUNC_get_prandom_u32,
		BPF_FUNC_get_smp_processor_id,
	};
	socklen_t bytes = sizeof(__u64);
	__u64 cookie, before, after;

	open_links();
	keep_context();
	for (int i = 0; i < COUNT(ids); i++) {
		alu_reg(BPF_MOV, 1, 6);
		helper(ids[i]);
		stx(BPF_DW, 7, OUT(i), 0);
	}
	leave(-1);
	attach(udp.receiver, SO_ATTACH_BPF, load(FILTER, CLEAN));
	must(fchown(udp.receiver, 4321, -1), "give a socket away");
	before = now(CLOCK_MONOTONIC);
	pass_packet(udp, 10, 10);
	after = now(CLOCK_BOOTTIME);
	must(getsockopt(udp.receiver, SOL_SOCKET, SO_COOKIE, &cookie, &bytes), "read a cookie");
	note("cookie", io->out[0] == cookie);
	note("uid", io->out[1]);
	note("cpu", io->out[6]);
	note("times", before <= io->out[2] && io->out[2] <= io->out[3] && io->out[3] <= after);
	note("random", io->out[4] != io->out[5] && !(io->out[4] >> 32));
}

/* Another hook: the program picks one of two sockets. */
static void reuseport(int unused)
{
	open_links();
	udp_link();
	keep_context();
	emit(BPF_LD | BPF_ABS | BPF_B, 0, 0, 0, 2);
	alu(BPF_AND, 0, 1);
	leave_with_r0();
	attach(udp.receiver, SO_ATTACH_REUSEPORT_EBPF, load(FILTER, CLEAN));
	for (int i = 0; i < 16; i++)
		pass_packet(udp, 20, 20);
}

void filter_cases(void)
{
	for (int i = -1; i < (int)COUNT(fields); i++)
		run_case(context_fields, i, "context/%s", i < 0 ? "all" : fields[i].name);
	for (int bytes = 1; bytes <= 8; bytes *= 2)
		run_case(control_block, bytes, "control_block/%d", bytes);
	run_case(travelling_context, MOVED, "context/moved");
	run_case(travelling_context, SPILLED, "context/spilled");
	run_case(travelling_context, PASSED, "context/passed");
	run_case(travelling_context, KEPT_OVER_CALL, "context/kept_over_call");
	for (int bytes = 1; bytes <= 4; bytes *= 2) {
		run_case(absolute_loads, bytes, "ld_abs/%d", bytes);
		run_case(indirect_loads, bytes, "ld_ind/%d", bytes);
	}
	run_case(load_bytes, -1, "load_bytes/data");
	run_case(load_bytes, BPF_HDR_START_MAC, "load_bytes/mac");
	run_case(load_bytes, BPF_HDR_START_NET, "load_bytes/net");
	run_case(head_of_packet, 0, "head_of_packet");
	run_case(other_helpers, 0, "other_helpers");
	run_case(reuseport, 0, "reuseport");
}
