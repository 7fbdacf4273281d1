// SPDX-License-Identifier: GPL-2.0
/* Whether an instruction is well formed, which the verifier would see only on the paths. */
#include "hive.h"

/* The fields that an instruction uses. The others must be 0. */
enum { READS_DST = BIT(0), WRITES_DST = BIT(1), SRC = BIT(2), OFF = BIT(3), IMM = BIT(4) };

#define MALFORMED	(-1)

static int operand(const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? SRC : IMM;
}

static int fields_of_alu(const struct bpf_insn *insn)
{
	int bits = BPF_CLASS(insn->code) == BPF_ALU64 ? 64 : 32, fields = WRITES_DST | operand(insn);

	switch (BPF_OP(insn->code)) {
	case BPF_NEG:
		return WRITES_DST;
	case BPF_END:
		return insn->imm == 16 || insn->imm == 32 || insn->imm == 64 ? WRITES_DST | IMM :
									       MALFORMED;
	case BPF_MOV:
		/* An offset asks for a sign extension. */
		return fields & SRC && insn->off < bits &&
		       (insn->off == 8 || insn->off == 16 || insn->off == 32) ? fields | OFF : fields;
	case BPF_DIV:
	case BPF_MOD:
		if (fields & IMM && !insn->imm)
			return MALFORMED;
		return insn->off == 1 ? fields | OFF : fields;
	case BPF_LSH:
	case BPF_RSH:
	case BPF_ARSH:
		return (u32)insn->imm < bits ? fields : MALFORMED;
	default:
		return fields;
	}
}

static int fields_of_jump(const struct bpf_insn *insn)
{
	switch (BPF_OP(insn->code)) {
	case BPF_EXIT:
		return 0;
	case BPF_CALL:
		return insn->src_reg <= BPF_PSEUDO_KFUNC_CALL ? SRC | IMM : MALFORMED;
	case BPF_JCOND:
		return OFF;
	case BPF_JA:
		return BPF_CLASS(insn->code) == BPF_JMP ? OFF : IMM;
	default:
		return READS_DST | OFF | operand(insn);
	}
}

static int fields_of_atomic(const struct bpf_insn *insn)
{
	int operation = insn->imm & ~BPF_FETCH;

	if (operation != BPF_ADD && operation != BPF_AND && operation != BPF_OR &&
	    operation != BPF_XOR && insn->imm != BPF_XCHG && insn->imm != BPF_CMPXCHG)
		return MALFORMED;
	if (insn->imm & BPF_FETCH && insn->imm != BPF_CMPXCHG && insn->src_reg == BPF_REG_FP)
		return MALFORMED;
	return READS_DST | SRC | OFF | IMM;
}

static int fields_of(const struct bpf_insn *insn)
{
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return fields_of_alu(insn);
	case BPF_JMP:
	case BPF_JMP32:
		return fields_of_jump(insn);
	case BPF_LDX:
		return WRITES_DST | SRC | OFF;
	case BPF_ST:
		return READS_DST | OFF | IMM;
	case BPF_STX:
		return BPF_MODE(insn->code) == BPF_ATOMIC ? fields_of_atomic(insn) :
							    READS_DST | SRC | OFF;
	default:
		if (BPF_MODE(insn->code) == BPF_IMM)
			return WRITES_DST | SRC | IMM;
		return BPF_MODE(insn->code) == BPF_IND ? SRC | IMM : IMM;
	}
}

/* The frame pointer bounds the depth of calls, so no instruction may write it. */
bool hive_is_well_formed(const struct bpf_insn *insn)
{
	int fields = fields_of(insn);
	u8 last_dst = fields & WRITES_DST ? BPF_REG_9 : fields & READS_DST ? BPF_REG_FP : 0;

	return fields != MALFORMED && insn->dst_reg <= last_dst &&
	       insn->src_reg <= (fields & SRC ? BPF_REG_FP : 0) &&
	       (fields & OFF || !insn->off) && (fields & IMM || !insn->imm);
}
