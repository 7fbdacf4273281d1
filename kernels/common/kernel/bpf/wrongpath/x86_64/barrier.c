// SPDX-License-Identifier: GPL-2.0
/*
 * Lowering BPF's barriers to x86-64.
 *
 * Padding stands in for a fence latency that the simulator lacks. It is a chain
 * of one-cycle instructions, which the LFENCE holds back until older work has
 * drained. A second LFENCE behind it would add a cost of its own, so instead the
 * chain's result, zero, is added to every BPF register. Only younger work that
 * reads none of them can overlap the chain.
 *
 * The JIT keeps nothing in R11 or in the flags from one BPF instruction to the next.
 */
#include <linux/unaligned.h>

#include "../lab.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* The JIT's registers for the frame pointer, the likeliest to be needed next, and R0 to R9. */
static const u8 bpf_regs[] = { RBP, RAX, RDI, RSI, RDX, RCX, R8, RBX, R13, R14, R15 };

struct emitter {
	u8 *image;	/* NULL while the JIT only measures */
	int count;
};

static void emit(struct emitter *out, const u8 *bytes, int count)
{
	if (out->image)
		memcpy(out->image + out->count, bytes, count);
	out->count += count;
}

/* add reg, r11 */
static void emit_add(struct emitter *out, u8 reg)
{
	const u8 add[] = { 0x4c | reg >> 3, 0x01, 0xd8 | (reg & 7) };

	emit(out, add, sizeof(add));
}

/* inc qword [counter]. The kernel lies in the top 2 GiB, which 32 signed bits reach. */
static void emit_increment(struct emitter *out, __u64 *counter)
{
	u8 inc[8] = { 0x48, 0xff, 0x04, 0x25 };

	put_unaligned_le32((unsigned long)counter, &inc[4]);
	emit(out, inc, sizeof(inc));
}

static void emit_tied_chain(struct emitter *out, int cycles)
{
	static const u8 zero_r11[] = { 0x41, 0xbb, 0, 0, 0, 0 };
	int i;

	if (!cycles)
		return;
	emit(out, zero_r11, sizeof(zero_r11));
	if (cycles == 1)
		return;

	/* The ties are the last cycle. */
	for (i = 2; i < cycles; i++)
		emit_add(out, R11);
	for (i = 0; i < ARRAY_SIZE(bpf_regs); i++)
		emit_add(out, bpf_regs[i]);
}

/* Returns the number of bytes, which is 0 for any other instruction. */
int wrongpath_x86_64_emit_barrier(const struct bpf_insn *insn, u8 *image)
{
	static const u8 lfence[] = { 0x0f, 0xae, 0xe8 };
	bool v1 = insn->imm & LAB_BARRIER_V1;
	struct emitter out = { .image = image };

	if (!lab_is_barrier(insn) || lab_lowering(v1) == LAB_DROPPED)
		return 0;

	emit(&out, lfence, sizeof(lfence));
	emit_tied_chain(&out, insn->off);
	if (insn->imm & LAB_BARRIER_COUNTED)
		emit_increment(&out, v1 ? &lab_counts.v1 : &lab_counts.v4);
	return out.count;
}
