// SPDX-License-Identifier: GPL-2.0
/* What becomes of a call of a helper. */
#include "helpers.h"
#include "maps.h"
#include "st.h"
#include "su.h"

static const void *su_for(const struct beebox_prog *boxed, const struct helper *helper)
{
	/* From a copy, a packet load has nothing to knock out: its offset ends in the poison. */
	if (helper->su_clean && beebox_copies(boxed))
		return helper->su;
	if (helper->knocked_out && wrongpath_is_knocked_out())
		return helper->knocked_out;
	return helper->su_clean ?: helper->su;
}

static struct bpf_insn *load_constant(struct bpf_insn *next, int reg, unsigned long value)
{
	const struct bpf_insn load[] = { BPF_LD_IMM64(reg, value) };

	return memcpy(next, load, sizeof(load)) + sizeof(load);
}

/* What keeps the real context and its copy in step around the helper, if anything must. */
static const void *step_for(const struct beebox_prog *boxed, const struct helper *helper)
{
	bool writes = boxed->written_fields || boxed->needs & BEEBOX_WRITES_PACKET;

	if (!(boxed->needs & BEEBOX_IN_STEP))
		return NULL;
	if (helper->context == CHANGES_CONTEXT)
		return beebox_st_change;
	return helper->context == READS_CONTEXT && writes ? beebox_st_read : NULL;
}

/*
 * Behind the first barrier the arguments are those that the verifier checked. Pointers
 * are confined even so, since they may have passed through the box.
 * The second keeps whatever the helper did on a wrong path from the program.
 */
static int call_trusted(const struct beebox_prog *boxed, const struct helper *helper,
			struct bpf_insn *insns)
{
	const void *function = helper->st ?: helper->own, *step = step_for(boxed, helper);
	struct bpf_insn *next = insns;
	int reg;

	*next++ = LAB_V1_BARRIER();
	if (step) {
		next = load_constant(next, BPF_REG_1, (unsigned long)function);
	} else if (helper->context && beebox_copies(boxed)) {
		next = load_constant(next, BPF_REG_1, (unsigned long)&beebox_context);
		*next++ = BPF_MOV64_PERCPU_REG(BPF_REG_1, BPF_REG_1);
		*next++ = BPF_RAW_INSN(BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0,
				       BEEBOX_CLEAN);
	}
	if (helper->pointers)
		next = load_constant(next, BPF_REG_0, boxed->base);
	for (reg = BPF_REG_1; reg <= BPF_REG_5; reg++) {
		if (!(helper->pointers & BIT(reg)))
			continue;
		*next++ = BPF_ZEXT_REG(reg);
		*next++ = BPF_ALU64_REG(BPF_ADD, reg, BPF_REG_0);
	}
	if (helper->takes_program)
		next = load_constant(next, BPF_REG_4, (unsigned long)boxed);
	*next++ = BPF_EMIT_CALL((step ?: function));
	*next++ = LAB_V1_BARRIER();
	return next - insns;
}

int beebox_harden_call(const struct beebox_prog *boxed, struct bpf_insn call,
		       const struct bpf_map *map, struct bpf_insn *insns)
{
	const struct helper *helper;
	const void *su;

	if (call.imm == BPF_CALL_IMM(bpf_map_lookup_elem) && beebox_takes_by_proxy(map))
		call = BPF_EMIT_CALL(beebox_st_lookup);
	helper = beebox_helper_called(&call);
	su = helper ? su_for(boxed, helper) : beebox_map_helper(&call, map);
	if (!su)
		return helper ? call_trusted(boxed, helper, insns) : 0;
	insns[0] = BPF_EMIT_CALL(su);
	return 1;
}

int beebox_harden_tail_call(const struct beebox_prog *boxed, bool in_subprogram,
			    struct bpf_insn *insns)
{
	struct bpf_insn call = in_subprogram ? BPF_EMIT_CALL(beebox_st_nested_tail_call) :
					       BPF_EMIT_CALL(beebox_st_tail_call);
	int count = call_trusted(boxed, beebox_helper_called(&call), insns);

	insns[count++] = BPF_JMP_IMM(BPF_JEQ, BPF_REG_0, 0, 2);
	insns[count++] = BPF_ZEXT_REG(BPF_REG_0);
	insns[count++] = BPF_EXIT_INSN();
	return count;
}
