// SPDX-License-Identifier: GPL-2.0
/* The lab's two passes over a verified program, and those over a classic filter. */
#include <linux/slab.h>
#include <linux/wrongpath_inject.h>
#include <linux/wrongpath_verifier.h>

#include "lab.h"

static bool needs_pointer_mask(const struct bpf_insn *insn, const struct bpf_insn_aux_data *aux)
{
	if (insn->code != (BPF_ALU64 | BPF_ADD | BPF_X) &&
	    insn->code != (BPF_ALU64 | BPF_SUB | BPF_X))
		return false;
	return aux->alu_state && aux->alu_state != BPF_ALU_NON_POINTER;
}

int lab_insert_before(struct bpf_verifier_env *env, u32 idx, struct bpf_insn insn)
{
	struct bpf_insn patch[] = { insn, env->prog->insnsi[idx] };
	struct bpf_prog *prog;
	int err;

	err = bpf_adj_moved_insn(&patch[1], 1);
	if (err) {
		bpf_log(&env->log, "insn %u jumps too far to take another before it\n", idx);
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
	int idx, err = 0;

	if (!record)
		return -ENOMEM;
	if (wrongpath_is_sandboxed() && !wrongpath_skips_analysis())
		err = wrongpath_sandbox->passes.verified(env);
	if (err)
		return err;

	record->jit = lab_get_jit();
	if (record->jit.counting)
		err = lab_mark_blocks(env);
	if (err)
		return err;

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
		if (aux->barrier_v1)
			err = lab_insert_before(env, idx, LAB_V1_BARRIER());
		if (err)
			return err;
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
 * The settings go into the barriers themselves, so that every pass of the JIT,
 * over every subprogram, sees the same ones.
 */
static void set_up_barriers(struct bpf_prog *prog)
{
	const struct wrongpath_jit *jit = &prog->aux->wrongpath->jit;
	struct bpf_insn *insn;

	for (insn = prog->insnsi; insn < prog->insnsi + prog->len; insn++) {
		if (!lab_is_barrier(insn))
			continue;
		insn->off = jit->padding_cycles;
		if (jit->counting)
			insn->imm |= LAB_BARRIER_COUNTED;
	}
}

/* After the verifier's last rewrite. */
int wrongpath_finish(struct bpf_verifier_env *env)
{
	struct wrongpath_record *record = env->prog->aux->wrongpath;
	int err = lab_add_fault(env);
	u32 idx;

	if (!err && wrongpath_is_sandboxed())
		err = wrongpath_sandbox->passes.rewrite(env);
	if (err)
		return err;
	record->source_index = kvcalloc(env->prog->len, sizeof(u32), GFP_KERNEL);
	if (!record->source_index)
		return -ENOMEM;
	record->source_count = env->prog->len;

	for (idx = 0; idx < env->prog->len; idx++) {
		record->source_index[idx] = env->insn_aux_data[idx].orig_idx;
		record->index_masks += is_index_mask(env->prog->insnsi, record->source_index, idx);
	}
	set_up_barriers(env->prog);
	return lab_set_up_blocks(env->prog);
}

int wrongpath_begin_classic(struct bpf_prog *prog, bool *traced)
{
	struct wrongpath_record *record = lab_record(prog);

	if (!record)
		return -ENOMEM;
	record->jit = lab_get_jit();
	*traced = record->jit.counting;
	return 0;
}

int wrongpath_finish_classic(struct bpf_prog **prog, bool seccomp)
{
	int err = wrongpath_is_sandboxed() ?
		  wrongpath_sandbox->passes.rewrite_classic(prog, seccomp) : 0;

	if (!err)
		set_up_barriers(*prog);
	return err ?: lab_set_up_blocks(*prog);
}
