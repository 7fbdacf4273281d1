// SPDX-License-Identifier: GPL-2.0
/* Parts of programs that use their context and their packet. */
#include "hooks.h"

#define POINTER_FIELD(name) (hook == XDP ? (int)offsetof(struct xdp_md, name) : SKB(name))

void keep_context(void)
{
	alu_reg(BPF_MOV, 6, 1);
	value_pointer(7, io_map, 0);
}

void output(int word, int reg)
{
	stx(BPF_DW, 7, OUT(word), reg);
}

int need_bytes(int bytes)
{
	ldx(BPF_W, 8, 6, POINTER_FIELD(data));
	ldx(BPF_W, 2, 6, POINTER_FIELD(data_end));
	address(1, 8, bytes);
	return jump_reg(BPF_JGT, 1, 2);
}

void output_lengths(int word)
{
	ldx(BPF_W, 1, 6, POINTER_FIELD(data_meta));
	ldx(BPF_W, 2, 6, POINTER_FIELD(data));
	ldx(BPF_W, 3, 6, POINTER_FIELD(data_end));
	alu_reg(BPF_SUB, 3, 2);
	alu_reg(BPF_SUB, 2, 1);
	output(word, 2);
	output(word + 1, 3);
}

void emit_header_writes(void)
{
	int too_short = need_bytes(32);

	copy(7, OUT(8), 8, 0, 32, 0);
	for (int bytes = 1; bytes <= 8; bytes *= 2) {
		st(size_code(bytes), 8, below(33 - bytes), random_word());
		ldx(size_code(bytes), 0, 8, below(33 - bytes));
		stx(size_code(bytes), 8, below(33 - bytes), 0);
	}
	land(too_short);
}

void emit_far_write(void)
{
	int too_short;

	ldx(BPF_W, 8, 6, POINTER_FIELD(data));
	ldx(BPF_W, 2, 6, POINTER_FIELD(data_end));
	ldx(BPF_DW, 1, 7, IN(PLACE));
	alu(BPF_AND, 1, 4095);
	alu_reg(BPF_ADD, 8, 1);
	address(1, 8, 2);
	too_short = jump_reg(BPF_JGT, 1, 2);
	ldx(BPF_H, 0, 8, 0);
	output(16, 0);
	alu(BPF_XOR, 0, -1);
	stx(BPF_H, 8, 0, 0);
	land(too_short);
}

void emit_metadata(void)
{
	int none;

	ldx(BPF_W, 8, 6, POINTER_FIELD(data_meta));
	ldx(BPF_W, 2, 6, POINTER_FIELD(data));
	address(1, 8, 8);
	none = jump_reg(BPF_JGT, 1, 2);
	copy(7, OUT(20), 8, 0, 8, 0);
	st(BPF_W, 8, 4, random_word());
	land(none);
}

static void output_field(int size, int offset, int word)
{
	ldx(size, 0, 6, offset);
	output(word, 0);
}

void output_fields(int set, int word)
{
	static const int of_skb[2][4] = {
		{ SKB(len), SKB(protocol), SKB(vlan_present), SKB(vlan_tci) },
		{ SKB(mark), SKB(cb[3]), SKB(ifindex), SKB(gso_size) },
	};

	switch (hook) {
	case XDP:
		if (set)
			output_field(BPF_W, offsetof(struct xdp_md, ingress_ifindex), word);
		else
			output_lengths(word);
		break;
	case KPROBE:
		output_field(BPF_DW, argument_offset(2 + set), word);
		break;
	case TRACEPOINT:
		/* The call's count, or its position. */
		output_field(BPF_DW, 32 + 8 * set, word);
		break;
	case RAW_TRACEPOINT:
		output_field(BPF_DW, 8 * 11 * set, word);
		break;
	default:
		for (int i = 0; i < COUNT(of_skb[set]); i++)
			output_field(BPF_W, of_skb[set][i], word + i);
	}
}

void emit_packet_use(void)
{
	if (hook == FILTER) {
		alu_reg(BPF_MOV, 1, 6);
		ldx(BPF_DW, 2, 7, IN(PLACE));
		address(3, 7, OUT(16));
		alu(BPF_MOV, 4, 2);
		helper(BPF_FUNC_skb_load_bytes);
	} else if (!is_tracing(hook)) {
		emit_header_writes();
		emit_far_write();
	}
}
