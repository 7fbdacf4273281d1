// SPDX-License-Identifier: GPL-2.0
/*
 * One call of a helper, with random arguments. The program uses its packet before and after. Memory
 * that the helper gets lies on the stack in one program, and in a map's value in another.
 */
#include <fcntl.h>
#include <net/route.h>
#include <netinet/in.h>

#include "hooks.h"

#define BUFFER_BYTES	64
#define BUFFERS		2
#define PACKET_BYTES	48
#define RUNS		16

/* Words of the input, and of the output. */
enum { ARGUMENTS = FREE_WORD, RESULT = FREE_WORD, FIELDS, CONTENTS = FREE_WORD + 16 };

struct argument {
	enum { ABSENT, IS_CONTEXT, IS_FIXED, IS_BETWEEN, IS_MASKED, IS_BUFFER, IS_PACKET, IS_GIVEN } is;
	int first, second;
};

#define CONTEXT			{ IS_CONTEXT }
#define FIXED(value)		{ IS_FIXED, value }
#define BETWEEN(low, high)	{ IS_BETWEEN, low, high }
/* The verifier knows these bounds. */
#define MASKED(mask, added)	{ IS_MASKED, mask, added }
#define ANY			MASKED(-1, 0)
#define SIZE			MASKED(BUFFER_BYTES - 1, 1)
#define BUFFER(index)		{ IS_BUFFER, index }
#define PACKET(offset)		{ IS_PACKET, offset }
/* What the case's @prepare has put into the input. */
#define GIVEN			{ IS_GIVEN }

struct helper_call {
	const char *name;
	int id, type;
	struct argument arguments[5];
	void (*prepare)(void);	/* optional: changes the random input before each run */
	bool unrepeatable;	/* only whether the result is zero counts */
};

/* The guest's loopback device forwards, and leads to 10.0.0.0/8. */
static void add_route(void)
{
	struct sockaddr_in network = { AF_INET, 0, { htonl(10 << 24) } };
	struct sockaddr_in mask = { AF_INET, 0, { htonl(0xffU << 24) } };
	struct rtentry route = { .rt_flags = RTF_UP, .rt_metric = 8, .rt_dev = "lo" };
	struct link link = udp_link();

	write_file(open("/proc/sys/net/ipv4/conf/lo/forwarding", O_WRONLY), "1");
	memcpy(&route.rt_dst, &network, sizeof(network));
	memcpy(&route.rt_genmask, &mask, sizeof(mask));
	if (ioctl(link.sender, SIOCADDRT, &route) && errno != EEXIST)
		must(-1, "add a route");
	/* This makes the device's neighbour. */
	pass_packet(link, 1, 1);
}

static void prepare_route(void)
{
	struct bpf_fib_lookup *query = (void *)&io->in[CONTENTS];
	static bool added;

	if (!added)
		add_route();
	added = true;
	query->family = below(8) ? AF_INET : AF_INET6;
	query->ifindex = below(8) ? LOOPBACK_INDEX : 9;
	query->tot_len = below(2) * 100;
	query->tos = 0;
	query->ipv4_dst = htonl((below(4) ? 10 : 11) << 24 | below(1 << 24));
}

static void prepare_mtu(void)
{
	io->in[CONTENTS] = below(2) * below(100000);
}

/* A string of some length in the caller's memory, or now and then no address at all. */
static void prepare_user_string(void)
{
	static char text[2 * BUFFER_BYTES];

	for (int i = 0; i < sizeof(text); i++)
		text[i] = 'a' + below(26);
	text[below(sizeof(text))] = '\0';
	io->in[ARGUMENTS + 2] = below(8) ? POINTER(text) : 8;
}

/* Here the kernel's memory is a map's value, which the lab driver locates. */
static void prepare_kernel_string(void)
{
	struct wrongpath_map info = { .map_fd = io_map };

	must(ioctl(lab, WRONGPATH_MAP_INFO, &info), "locate a map");
	io->in[ARGUMENTS + 2] = below(8) ? info.values_address + IN(CONTENTS + 8) : -4096;
	((char *)&io->in[CONTENTS + 8])[below(BUFFER_BYTES)] = '\0';
}

#define CALL(what, by)		.name = #what, .id = BPF_FUNC_##what, .type = (by)
#define CALL_AS(what, as, by)	.name = #what "/" as, .id = BPF_FUNC_##what, .type = (by)
#define OFFSET			BETWEEN(0, 110)
#define WORDS			MASKED(BUFFER_BYTES - 4, 0)
#define FIB_ARGUMENTS		{ CONTEXT, BUFFER(0), FIXED(sizeof(struct bpf_fib_lookup)), BETWEEN(0, 3) }
#define MTU_ARGUMENTS		{ CONTEXT, BETWEEN(0, 2), BUFFER(0), BETWEEN(-20, 70000), FIXED(0) }
#define SUM_OF_BUFFERS		{ BUFFER(0), WORDS, BUFFER(1), WORDS, ANY }
#define SUM_OF_PACKET		{ FIXED(0), FIXED(0), PACKET(14), FIXED(20), ANY }

static const struct helper_call calls[] = {
	{ CALL(get_numa_node_id, FILTER) },
	{ CALL(jiffies64, FILTER), .unrepeatable = true },
	{ CALL(ktime_get_coarse_ns, FILTER), .unrepeatable = true },

	{ CALL(xdp_adjust_tail, XDP), { CONTEXT, BETWEEN(-70, 200) } },
	{ CALL(xdp_adjust_meta, XDP), { CONTEXT, MASKED(60, -40) } },
	{ CALL(xdp_get_buff_len, XDP), { CONTEXT } },
	{ CALL(xdp_load_bytes, XDP), { CONTEXT, OFFSET, BUFFER(0), SIZE } },
	{ CALL(xdp_store_bytes, XDP), { CONTEXT, OFFSET, BUFFER(0), SIZE } },
	{ CALL(csum_diff, XDP), SUM_OF_BUFFERS },
	{ CALL_AS(csum_diff, "packet", XDP), SUM_OF_PACKET },
	{ CALL(fib_lookup, XDP), FIB_ARGUMENTS, prepare_route },
	{ CALL(check_mtu, XDP), MTU_ARGUMENTS, prepare_mtu },
	{ CALL(redirect, XDP), { BETWEEN(0, 2), BETWEEN(0, 1) } },

	{ CALL(skb_load_bytes, TC), { CONTEXT, OFFSET, BUFFER(0), SIZE } },
	{ CALL(skb_load_bytes_relative, TC), { CONTEXT, OFFSET, BUFFER(0), SIZE, BETWEEN(0, 1) } },
	{ CALL(skb_store_bytes, TC), { CONTEXT, OFFSET, BUFFER(0), SIZE, BETWEEN(0, 4) } },
	{ CALL(skb_pull_data, TC), { CONTEXT, BETWEEN(0, 320) } },
	{ CALL(skb_change_tail, TC), { CONTEXT, BETWEEN(10, 1800), FIXED(0) } },
	{ CALL(skb_change_head, TC), { CONTEXT, BETWEEN(0, 200), FIXED(0) } },
	{ CALL(skb_adjust_room, TC), { CONTEXT, BETWEEN(-30, 100), BETWEEN(0, 1), FIXED(0) } },
	{ CALL_AS(skb_change_proto, "to_ipv4", TC), { CONTEXT, FIXED(0x0008), FIXED(0) } },
	{ CALL_AS(skb_change_proto, "to_ipv6", TC), { CONTEXT, FIXED(0xdd86), FIXED(0) } },
	{ CALL(skb_change_type, TC), { CONTEXT, BETWEEN(0, 5) } },
	{ CALL(skb_vlan_push, TC), { CONTEXT, FIXED(0x0081), MASKED(0xfff, 0) } },
	{ CALL(skb_vlan_pop, TC), { CONTEXT } },
	{ CALL(l3_csum_replace, TC), { CONTEXT, MASKED(62, 0), ANY, ANY, MASKED(2, 2) } },
	{ CALL(l4_csum_replace, TC), { CONTEXT, MASKED(62, 0), ANY, ANY, MASKED(0x32, 2) } },
	{ CALL(csum_diff, TC), SUM_OF_BUFFERS },
	{ CALL_AS(csum_diff, "packet", TC), SUM_OF_PACKET },
	{ CALL(csum_update, TC), { CONTEXT, ANY } },
	{ CALL(csum_level, TC), { CONTEXT, BETWEEN(0, 4) } },
	{ CALL(set_hash, TC), { CONTEXT, ANY } },
	{ CALL(get_hash_recalc, TC), { CONTEXT }, .unrepeatable = true },
	{ CALL(fib_lookup, TC), FIB_ARGUMENTS, prepare_route },
	{ CALL(check_mtu, TC), MTU_ARGUMENTS, prepare_mtu },
	{ CALL(redirect, TC), { BETWEEN(0, 2), BETWEEN(0, 2) } },
	{ CALL(redirect_peer, TC), { BETWEEN(0, 2), BETWEEN(0, 1) } },
	{ CALL(redirect_neigh, TC), { BETWEEN(0, 2), FIXED(0), FIXED(0), BETWEEN(0, 1) } },
	{ CALL(clone_redirect, TC), { CONTEXT, BETWEEN(1, 2), BETWEEN(0, 1) } },

	{ CALL(get_current_comm, RAW_TRACEPOINT), { BUFFER(0), SIZE } },
	{ CALL(get_current_task, RAW_TRACEPOINT), .unrepeatable = true },
	{ CALL(get_current_cgroup_id, RAW_TRACEPOINT) },
	{ CALL(probe_read_user, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN }, prepare_user_string },
	{ CALL(probe_read_user_str, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN }, prepare_user_string },
	{ CALL(probe_read, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN }, prepare_user_string },
	{ CALL(probe_read_str, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN }, prepare_user_string },
	{ CALL(probe_read_kernel, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN }, prepare_kernel_string },
	{ CALL(probe_read_kernel_str, RAW_TRACEPOINT), { BUFFER(0), SIZE, GIVEN },
	  prepare_kernel_string },
	{ CALL_AS(probe_read_kernel, "own_memory", RAW_TRACEPOINT), { BUFFER(0), SIZE, BUFFER(1) } },
};

static const struct helper_call *chosen;

static bool takes(int what)
{
	for (int i = 0; i < COUNT(chosen->arguments); i++)
		if (chosen->arguments[i].is == what)
			return true;
	return false;
}

static void emit_argument(int index, int base, int offset)
{
	const struct argument *argument = &chosen->arguments[index];
	int reg = index + 1;

	if (argument->is == IS_CONTEXT)
		alu_reg(BPF_MOV, reg, 6);
	else if (argument->is == IS_FIXED)
		alu(BPF_MOV, reg, argument->first);
	else if (argument->is == IS_BUFFER)
		address(reg, base, offset + argument->first * BUFFER_BYTES);
	else if (argument->is == IS_PACKET)
		address(reg, 8, argument->first);
	else if (argument->is != ABSENT)
		ldx(BPF_DW, reg, 7, IN(ARGUMENTS + index));
	if (argument->is == IS_MASKED) {
		alu(BPF_AND, reg, argument->first);
		alu(BPF_ADD, reg, argument->second);
	}
}

static void emit_call(bool on_stack)
{
	int base = on_stack ? FP : 7, offset = on_stack ? -BUFFERS * BUFFER_BYTES : OUT(CONTENTS);
	int bytes = takes(IS_BUFFER) ? BUFFERS * BUFFER_BYTES : 0;
	int too_short = takes(IS_PACKET) ? need_bytes(PACKET_BYTES) : 0;

	copy(base, offset, 7, IN(CONTENTS), bytes, 0);
	for (int i = 0; i < COUNT(chosen->arguments); i++)
		emit_argument(i, base, offset);
	helper(chosen->id);
	if (chosen->unrepeatable) {
		int zero = jump(BPF_JEQ, 0, 0);

		alu(BPF_MOV, 0, 1);
		land(zero);
	}
	output(RESULT, 0);
	if (on_stack)
		copy(7, OUT(CONTENTS), FP, offset, bytes, 0);
	if (too_short)
		land(too_short);
}

/* The fields that some helper changes. */
static void output_changed_fields(void)
{
	output_fields(0, FIELDS);
	if (hook == XDP)
		emit_metadata();
	if (hook != TC)
		return;
	output_lengths(FIELDS + 4);
	ldx(BPF_W, 0, 6, SKB(pkt_type));
	output(FIELDS + 6, 0);
	ldx(BPF_W, 0, 6, SKB(hash));
	if (!chosen->unrepeatable)
		output(FIELDS + 7, 0);
}

static int load_call(bool on_stack)
{
	keep_context();
	if (hook == XDP || hook == TC) {
		int too_short = need_bytes(PACKET_BYTES);

		st(BPF_W, 8, 4, random_word());
		st(BPF_W, 8, 26, random_word());
		land(too_short);
	}
	emit_call(on_stack);
	output_changed_fields();
	emit_packet_use();
	leave(1);
	return load(hook, CLEAN);
}

static void random_calls(int index)
{
	int programs[2], varied = 0;

	chosen = &calls[index];
	programs[0] = load_call(true);
	programs[1] = takes(IS_BUFFER) ? load_call(false) : programs[0];
	for (int run = 0; run < RUNS; run++) {
		__u64 earlier = last_output[RESULT];

		randomize(&io->in[FREE_WORD], IN(COUNT(io->in) - FREE_WORD));
		for (int i = 0; i < COUNT(chosen->arguments); i++) {
			const struct argument *argument = &chosen->arguments[i];

			if (argument->is == IS_BETWEEN)
				io->in[ARGUMENTS + i] = argument->first +
					(long)below(argument->second - argument->first + 1);
		}
		if (chosen->prepare)
			chosen->prepare();
		fire(programs[run % 2]);
		note("returned", last_output[RESULT]);
		varied += run && last_output[RESULT] != earlier;
	}
	report("varied", "%d", varied);
}

void helper_cases(void)
{
	for (int i = 0; i < COUNT(calls); i++)
		run_hooked_case(random_calls, i, calls[i].type, "helper", calls[i].name);
}
