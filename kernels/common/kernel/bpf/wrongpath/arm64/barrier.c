// SPDX-License-Identifier: GPL-2.0
/*
 * Lowering BPF's barriers to arm64.
 *
 * Padding stands in for a fence latency that the simulator lacks. To add its
 * cycles and no others, a chain of one-cycle instructions has to start after
 * older work has drained, and end before younger work starts. A second barrier
 * behind the chain would do that, but would add a cost of its own. So:
 *
 * - With DSB and ISB, the chain goes between the two.
 * - After a single instruction, the chain's result, zero, is added to every BPF
 *   register. Only younger work that reads none of them can overlap the chain.
 */
#include <asm/insn.h>

#include "../lab.h"

#define INSN_SB		0xd50330ff
#define INSN_SSBB	0xd503309f
#define INSN_DSB_NSH	0xd503379f
#define INSN_ISB	0xd5033fdf

struct emitter {
	__le32 *image;	/* NULL while the JIT only measures */
	int count;
};

static void emit(struct emitter *out, u32 insn)
{
	if (out->image)
		out->image[out->count] = cpu_to_le32(insn);
	out->count++;
}

static void emit_move(struct emitter *out, u8 reg, u16 value, int shift,
		      enum aarch64_insn_movewide_type type)
{
	emit(out, aarch64_insn_gen_movewide(reg, value, shift, AARCH64_INSN_VARIANT_64BIT, type));
}

static void emit_add(struct emitter *out, u8 reg, u8 addend)
{
	emit(out, aarch64_insn_gen_add_sub_shifted_reg(reg, reg, addend, 0,
						       AARCH64_INSN_VARIANT_64BIT,
						       AARCH64_INSN_ADSB_ADD));
}

static void emit_access(struct emitter *out, u8 reg, u8 base, enum aarch64_insn_ldst_type type)
{
	emit(out, aarch64_insn_gen_load_store_imm(reg, base, 0, AARCH64_INSN_SIZE_64, type));
}

static void emit_increment(struct emitter *out, __u64 *counter, u8 base, u8 value)
{
	u64 address = (unsigned long)counter;
	int shift;

	for (shift = 0; shift < 64; shift += 16)
		emit_move(out, base, address >> shift, shift,
			  shift ? AARCH64_INSN_MOVEWIDE_KEEP : AARCH64_INSN_MOVEWIDE_ZERO);
	emit_access(out, value, base, AARCH64_INSN_LDST_LOAD_IMM_OFFSET);
	emit(out, aarch64_insn_gen_add_sub_imm(value, value, 1, AARCH64_INSN_VARIANT_64BIT,
					       AARCH64_INSN_ADSB_ADD));
	emit_access(out, value, base, AARCH64_INSN_LDST_STORE_IMM_OFFSET);
}

/* Leaves zero in @reg, @cycles later. */
static void emit_chain(struct emitter *out, u8 reg, int cycles)
{
	if (!cycles)
		return;
	emit_move(out, reg, 0, 0, AARCH64_INSN_MOVEWIDE_ZERO);
	while (--cycles)
		emit_add(out, reg, reg);
}

static void emit_tied_chain(struct emitter *out, const int *bpf_regs, u8 tmp, int cycles)
{
	int reg;

	if (cycles < 2) {
		emit_chain(out, tmp, cycles);
		return;
	}

	/* The ties are the last cycle. The frame pointer is the likeliest to be needed next. */
	emit_chain(out, tmp, cycles - 1);
	emit_add(out, bpf_regs[BPF_REG_FP], tmp);
	for (reg = BPF_REG_0; reg < BPF_REG_FP; reg++)
		emit_add(out, bpf_regs[reg], tmp);
}

/* Returns the number of instructions. */
int wrongpath_arm64_emit_barrier(const struct bpf_insn *insn, const int *bpf_regs,
				 u8 tmp, u8 tmp2, __le32 *image)
{
	bool v1 = insn->imm & LAB_BARRIER_V1;
	struct emitter out = { .image = image };
	int padding_cycles = insn->off;

	switch (lab_lowering(v1)) {
	case LAB_DROPPED:
		return 0;
	case LAB_SB:
		emit(&out, INSN_SB);
		emit_tied_chain(&out, bpf_regs, tmp, padding_cycles);
		break;
	case LAB_SSBB:
		emit(&out, INSN_SSBB);
		emit_tied_chain(&out, bpf_regs, tmp, padding_cycles);
		break;
	case LAB_DSB_ISB:
		emit(&out, INSN_DSB_NSH);
		emit_chain(&out, tmp, padding_cycles);
		emit(&out, INSN_ISB);
		break;
	}

	if (insn->imm & LAB_BARRIER_COUNTED)
		emit_increment(&out, v1 ? &lab_counts.v1 : &lab_counts.v4, tmp, tmp2);
	return out.count;
}
