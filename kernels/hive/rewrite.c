// SPDX-License-Identifier: GPL-2.0
/* The pass after the verifier's own: calls of helpers, polls, and then the stubs. */
#include "hive.h"

static u32 add_fence(struct bpf_verifier_env *env, struct bpf_insn *at, bool is_aliased)
{
	if (!is_aliased || !hive_fences_aliases())
		return 0;
	*at = HIVE_ORDER(HIVE_FENCE, 0, 0, 0);
	hive_prog(env->prog)->alias_barriers++;
	return 1;
}

#define MAX_CALL_INSNS	(MAX_BPF_FUNC_REG_ARGS + 6)

/* Returns the end of what it has written. */
static struct bpf_insn *add_call(struct bpf_verifier_env *env, struct bpf_insn *next,
				 struct hive_helper helper)
{
	/* Of the contexts, only that of a shared packet leads to memory in the space. */
	bool is_aliased = helper.arguments &&
			  (helper.arguments != HIVE_IS_CONTEXT || hive_shares_packet(env->prog));
	u32 kinds = helper.arguments, reg;

	for (reg = BPF_REG_1; kinds; reg++, kinds >>= HIVE_ARGUMENT_BITS)
		if (kinds % BIT(HIVE_ARGUMENT_BITS) == HIVE_IS_SIZE)
			*next++ = HIVE_ORDER(HIVE_SIZE, reg, 0, 0);
	*next++ = HIVE_ORDER(HIVE_ARGUMENTS, 0, 0, helper.arguments);
	if (helper.wrapped)
		*next++ = HIVE_ORDER(HIVE_WRAP, 0, 0, BPF_CALL_IMM(helper.wrapped));
	next += add_fence(env, next, is_aliased);
	*next++ = BPF_EMIT_CALL(helper.function);
	next += add_fence(env, next, is_aliased);
	*next++ = HIVE_ORDER(HIVE_CLEAR, 0, 0, 0);
	return next;
}

/*
 * If there is a program to call, the main function returns, and the run goes on with that program.
 * A subprogram lends it its frame, and returns its result.
 */
static struct bpf_insn *add_tail_call_exit(struct bpf_verifier_env *env, struct bpf_insn *next,
					   u32 idx)
{
	struct bpf_insn *skip = next++;

	if (idx >= env->subprog_info[1].start) {
		*next++ = BPF_MOV64_REG(BPF_REG_1, BPF_REG_FP);
		*next++ = BPF_EMIT_CALL(hive_continue_in_callee);
		next += add_fence(env, next, hive_shares_packet(env->prog));
	}
	*next++ = BPF_EXIT_INSN();
	*skip = BPF_JMP_IMM(BPF_JEQ, BPF_REG_0, 0, next - skip - 1);
	return next;
}

/* The steps return how many instructions now stand for the one at @idx, or an error. */
static int call_helper(struct bpf_verifier_env *env, u32 idx, u32 id)
{
	struct bpf_insn patch[MAX_CALL_INSNS + 5], *end;
	struct hive_helper helper;

	hive_find_helper(env->prog, id, &helper);
	end = add_call(env, patch, helper);
	if (id == BPF_FUNC_tail_call)
		end = add_tail_call_exit(env, end, idx);
	return wrongpath_replace(env, &env->prog, idx, patch, end - patch);
}

/* The verifier has made a call of a load from the packet. */
static int load_from_packet(struct bpf_verifier_env *env, u32 idx, struct bpf_insn call)
{
	struct hive_helper helper = { (void *)__bpf_call_base + call.imm, NULL, HIVE_IS_CONTEXT };
	struct bpf_insn patch[MAX_CALL_INSNS], *end;

	if (hive_prog(env->prog)->copies_head) {
		helper.wrapped = helper.function;
		helper.function = hive_read_packet;
	}
	end = add_call(env, patch, helper);
	return wrongpath_replace(env, &env->prog, idx, patch, end - patch);
}

static int wrap_atomic(struct bpf_verifier_env *env, u32 idx)
{
	struct bpf_insn patch[3] = { [1] = env->prog->insnsi[idx] };

	if (!add_fence(env, &patch[0], true) || !add_fence(env, &patch[2], true))
		return 1;
	return wrongpath_replace(env, &env->prog, idx, patch, ARRAY_SIZE(patch));
}

/* Every long run passes one of these often. */
static bool may_repeat(const struct bpf_insn *insn)
{
	if (insn->code == (BPF_JMP32 | BPF_JA))
		return insn->imm < 0;
	if (lab_is_conditional_jump(insn) || insn->code == (BPF_JMP | BPF_JA))
		return insn->off < 0;
	return hive_is_call(insn, BPF_PSEUDO_CALL);
}

static int rewrite_at(struct bpf_verifier_env *env, u32 idx)
{
	struct bpf_insn insn = env->prog->insnsi[idx];

	if (hive_is_order(&insn, HIVE_HELPER))
		return call_helper(env, idx, insn.imm);
	if (hive_is_call(&insn, 0))
		return load_from_packet(env, idx, insn);
	if (BPF_CLASS(insn.code) == BPF_STX && BPF_MODE(insn.code) == BPF_ATOMIC)
		return wrap_atomic(env, idx);
	if (hive_prog(env->prog)->polls && may_repeat(&insn))
		return lab_insert_before(env, idx, HIVE_ORDER(HIVE_POLL, 0, 0, 0)) ?: 2;
	return 1;
}

int hive_rewrite(struct bpf_verifier_env *env)
{
	int done;
	u32 idx;

	hive_survey_fields(env->prog);
	/* Not lab_run_pass(): GCC then orders these blocks otherwise, which moves results/. */
	for (idx = 0; idx < env->prog->len; idx += done) {
		done = rewrite_at(env, idx);
		if (done < 0)
			return done;
	}
	env->prog->enter = env->prog->sleepable ? hive_enter_sleeper : hive_enter;
	if (env->prog->type == BPF_PROG_TYPE_XDP)
		env->prog->enter = hive_enter_xdp;
	if (hive_is_tc(env->prog->type))
		env->prog->enter = hive_enter_tc;
	/* At its entry and its exit. */
	if (hive_shares_packet(env->prog))
		hive_prog(env->prog)->alias_barriers += 2 * hive_fences_aliases();
	return hive_add_stubs(env);
}
