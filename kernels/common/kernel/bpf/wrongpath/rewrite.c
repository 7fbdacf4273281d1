// SPDX-License-Identifier: GPL-2.0
/* The lab's two passes over a verified program. */
#include <linux/slab.h>
#include <linux/wrongpath_verifier.h>

#include "lab.h"

static bool needs_pointer_mask(const struct bpf_insn *insn, const struct bpf_insn_aux_data *aux)
{
	if (insn->code != (BPF_ALU64 | BPF_ADD | BPF_X) &&
	    insn->code != (BPF_ALU64 | BPF_SUB | BPF_X))
		return false;
	return aux->alu_state && aux->alu_state != BPF_ALU_NON_POINTER;
}

/* Jumps to the instruction land on its barrier. */
static int insert_v1_barrier(struct bpf_verifier_env *env, u32 idx)
{
	struct bpf_insn patch[] = { BPF_ST_NOSPEC(), env->prog->insnsi[idx] };
	struct bpf_prog *prog;
	int err;

	patch[0].imm = LAB_BARRIER_V1;
	err = bpf_adj_moved_insn(&patch[1], 1);
	if (err) {
		bpf_log(&env->log, "insn %u jumps too far to take a barrier\n", idx);
		return err;
	}

	prog = bpf_patch_insn_data(env, idx, patch, ARRAY_SIZE(patch));
	if (!prog)
		return -ENOMEM;
	env->prog = prog;
	return 0;
}

/* Act on what verification marked, before the verifier's own rewrites. */
int wrongpath_enforce(struct bpf_verifier_env *env)
{
	struct wrongpath_record *record = lab_record(env->prog);
	int idx, err;

	if (!record)
		return -ENOMEM;

	for (idx = env->prog->len - 1; idx >= 0; idx--) {
		struct bpf_insn_aux_data *aux = &env->insn_aux_data[idx];

		/* Dead code is removed, or becomes a loop that speculation cannot leave. */
		if (!aux->seen)
			continue;

		if (needs_pointer_mask(&env->prog->insnsi[idx], aux)) {
			if (static_branch_unlikely(&wrongpath_knock_out))
				aux->alu_state = 0;
			else
				record->pointer_masks++;
		}
		if (aux->barrier_v1) {
			err = insert_v1_barrier(env, idx);
			if (err)
				return err;
		}
	}
	return 0;
}

/* A bounds check and an AND that stem from one instruction: an inlined lookup or a tail call. */
static bool is_index_mask(const struct bpf_insn *insns, const u32 *source_index, u32 idx)
{
	return idx && source_index[idx - 1] == source_index[idx] &&
	       insns[idx - 1].code == (BPF_JMP | BPF_JGE | BPF_K) &&
	       insns[idx].code == (BPF_ALU | BPF_AND | BPF_K) && insns[idx].imm != -1;
}

/*
 * After the last rewrite. The settings go into the barriers themselves, so that
 * every pass of the JIT, over every subprogram, sees the same ones.
 */
int wrongpath_finish(struct bpf_verifier_env *env)
{
	struct wrongpath_record *record = env->prog->aux->wrongpath;
	struct bpf_insn *insns = env->prog->insnsi;
	u32 idx;

	record->source_index = kvcalloc(env->prog->len, sizeof(u32), GFP_KERNEL);
	if (!record->source_index)
		return -ENOMEM;
	record->source_count = env->prog->len;
	record->jit = lab_get_jit();

	for (idx = 0; idx < env->prog->len; idx++) {
		record->source_index[idx] = env->insn_aux_data[idx].orig_idx;
		record->index_masks += is_index_mask(insns, record->source_index, idx);
		if (!lab_is_barrier(&insns[idx]))
			continue;
		insns[idx].off = record->jit.padding_cycles;
		if (record->jit.counting)
			insns[idx].imm |= LAB_BARRIER_COUNTED;
	}
	return 0;
}
