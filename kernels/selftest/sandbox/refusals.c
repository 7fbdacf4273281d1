// SPDX-License-Identifier: GPL-2.0
/* Programs that need something which is not in the box. Each is named after that. */
#include "boxtest.h"

static const struct {
	const char *name;
	int type, key_bytes, value_bytes;
} maps[] = {
	{ "queue", BPF_MAP_TYPE_QUEUE, 0, 8 },
	{ "bloom_filter", BPF_MAP_TYPE_BLOOM_FILTER, 0, 8 },
	{ "sockmap", BPF_MAP_TYPE_SOCKMAP, 4, 4 },
	{ "sockhash", BPF_MAP_TYPE_SOCKHASH, 4, 4 },
	{ "reuseport_sockarray", BPF_MAP_TYPE_REUSEPORT_SOCKARRAY, 4, 4 },
};

static const struct {
	const char *name;
	int type;
} types[] = {
	{ "sk_skb", BPF_PROG_TYPE_SK_SKB },
	{ "lwt_in", BPF_PROG_TYPE_LWT_IN },
	{ "flow_dissector", BPF_PROG_TYPE_FLOW_DISSECTOR },
	{ "sk_reuseport", BPF_PROG_TYPE_SK_REUSEPORT },
};

static void report_refusal(int fd)
{
	report("errno", "%d", fd < 0 ? -fd : 0);
	report_text("log", verifier_log);
}

static void try_program(int type)
{
	leave(0);
	report_refusal(try_load(type));
}

static int create_unported(int i)
{
	return must(create_map(maps[i].type, maps[i].key_bytes, maps[i].value_bytes, 16, 0),
		    "create a map");
}

static void unported_map(int i)
{
	map_pointer(1, create_unported(i));
	try_program(XDP);
}

static void unported_inner_map(int i)
{
	int inner = create_unported(i);
	int outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, inner, 1), "nest maps");

	must(set_inner_map(outer, 0, inner), "set an inner map");
	lookup(outer, 0);
	alu_reg(BPF_MOV, 1, 0);
	address(2, FP, -16);
	helper(BPF_FUNC_map_peek_elem);
	try_program(FILTER);
}

static void task_pointer(int unused)
{
	helper(BPF_FUNC_get_current_task_btf);
	try_program(FILTER);
}

static void socket_lookup(int unused)
{
	int none;

	value_pointer(2, io_map, 0);
	alu(BPF_MOV, 3, 12);
	alu(BPF_MOV, 4, BPF_F_CURRENT_NETNS);
	alu(BPF_MOV, 5, 0);
	helper(BPF_FUNC_sk_lookup_udp);
	none = jump(BPF_JEQ, 0, 0);
	alu_reg(BPF_MOV, 1, 0);
	helper(BPF_FUNC_sk_release);
	land(none);
	try_program(XDP);
}

static void callback(int unused)
{
	int function;

	alu(BPF_MOV, 1, 3);
	function = emit(BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_FUNC, 0, 0);
	emit(0, 0, 0, 0, 0);
	alu(BPF_MOV, 3, 0);
	alu(BPF_MOV, 4, 0);
	helper(BPF_FUNC_loop);
	leave(0);
	insns[function].imm = insn_count - function - 1;
	leave(0);
	report_refusal(try_load_two_functions(XDP, function + 1 + insns[function].imm));
}

static void kfunc(int unused)
{
	emit(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, 1);
	try_program(FILTER);
}

/* The one field of a filter's context that is a kernel pointer. */
static void socket_pointer(int unused)
{
	int none;

	ldx(BPF_DW, 1, 1, offsetof(struct __sk_buff, sk));
	none = jump(BPF_JEQ, 1, 0);
	ldx(BPF_W, 0, 1, offsetof(struct bpf_sock, family));
	land(none);
	try_program(FILTER);
}

static void socket_into_map(int unused)
{
	int none, map = must(create_map(BPF_MAP_TYPE_SOCKMAP, 4, 4, 16, 0), "create a map");

	ldx(BPF_DW, 3, 1, offsetof(struct __sk_buff, sk));
	none = jump(BPF_JEQ, 3, 0);
	map_pointer(1, map);
	value_pointer(2, io_map, 0);
	alu(BPF_MOV, 4, BPF_ANY);
	helper(BPF_FUNC_map_update_elem);
	land(none);
	try_program(TC);
}

void refusal_cases(void)
{
	for (int i = 0; i < COUNT(maps); i++)
		run_case(unported_map, i, "refusal/map/%s", maps[i].name);
	run_case(unported_inner_map, 0, "refusal/inner_map/%s", maps[0].name);
	run_case(task_pointer, 0, "refusal/helper/get_current_task_btf");
	run_case(socket_lookup, 0, "refusal/helper/sk_lookup_udp");
	run_case(callback, 0, "refusal/helper/loop");
	for (int i = 0; i < COUNT(types); i++)
		run_case(try_program, types[i].type, "refusal/type/%s", types[i].name);
	run_case(kfunc, 0, "refusal/kfunc");
	run_case(socket_pointer, 0, "refusal/socket_pointer");
	run_case(socket_into_map, 0, "refusal/socket_into_map");
}
