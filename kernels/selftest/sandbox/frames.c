// SPDX-License-Identifier: GPL-2.0
/* Runs on one packet, by BPF_PROG_TEST_RUN. */
#include <linux/if_ether.h>

#include "hooks.h"

static __u8 frame[1 << 14];

static void test_run(int program, __u32 bytes, void *context, __u32 context_bytes, __u32 repeat)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.repeat = repeat;
	attr.test.data_in = POINTER(frame);
	attr.test.data_size_in = bytes;
	attr.test.data_out = POINTER(frame);
	attr.test.data_size_out = sizeof(frame);
	attr.test.ctx_in = POINTER(context);
	attr.test.ctx_size_in = context_bytes;
	attr.test.ctx_out = POINTER(context);
	attr.test.ctx_size_out = context_bytes;
	must(request(BPF_PROG_TEST_RUN, &attr), "run a program on a packet");
	note("action", attr.test.retval);
	note("length", attr.test.data_size_out);
	note_bytes("frame", frame, attr.test.data_size_out);
	note_bytes("context", context, context_bytes);
	note_output();
}

void run_on_frame(int program, __u32 bytes, __u32 metadata, __u32 repeat)
{
	struct xdp_md context = { .data = metadata, .data_end = metadata + bytes };

	randomize(frame, context.data_end);
	test_run(program, context.data_end, &context, sizeof(context), repeat);
}

void run_on_skb(int program, __u32 bytes, __u32 linear, __u32 repeat)
{
	static const __u16 protocols[] = { ETH_P_IP, ETH_P_IP, ETH_P_IPV6, ETH_P_8021Q, 0x88b5 };
	struct __sk_buff context = { .data_end = linear < bytes ? linear : 0 };
	__u16 protocol = protocols[below(COUNT(protocols))];

	/* Linux runs nothing on a packet whose head lacks a part of its IP header. */
	if (linear < ETH_HLEN + 40)
		protocol = 0x88b5;
	context.mark = random_word();
	context.priority = random_word();
	context.ingress_ifindex = random_word();
	context.tstamp = random_word();
	context.hwtstamp = random_word();
	context.wire_len = bytes + below(100);
	context.gso_segs = below(60000);
	context.gso_size = below(4) ? 0 : below(60000);
	randomize(context.cb, sizeof(context.cb));
	randomize(frame, bytes);
	frame[ETHER_TYPE] = protocol >> 8;
	frame[ETHER_TYPE + 1] = protocol;
	frame[ETH_HLEN] = protocol == ETH_P_IPV6 ? 0x60 : 0x45;
	test_run(program, bytes, &context, sizeof(context), repeat);
}
