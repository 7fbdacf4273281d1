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

/* The steps return how many instructions now stand for the one at @idx, or an error. */
static int wrap_call(struct bpf_verifier_env *env, u32 idx, struct bpf_insn call, u32 arguments)
{
	struct bpf_insn patch[MAX_BPF_FUNC_REG_ARGS + 5], *next = patch;
	/* Of the contexts, only XDP's leads to memory in the space. */
	bool is_aliased = arguments &&
			  (arguments != HIVE_IS_CONTEXT || env->prog->type == BPF_PROG_TYPE_XDP);
	u32 kinds = arguments, reg;

	for (reg = BPF_REG_1; kinds; reg++, kinds >>= HIVE_ARGUMENT_BITS)
		if (kinds % BIT(HIVE_ARGUMENT_BITS) == HIVE_IS_SIZE)
			*next++ = HIVE_ORDER(HIVE_SIZE, reg, 0, 0);
	*next++ = HIVE_ORDER(HIVE_ARGUMENTS, 0, 0, arguments);
	next += add_fence(env, next, is_aliased);
	*next++ = call;
	next += add_fence(env, next, is_aliased);
	*next++ = HIVE_ORDER(HIVE_CLEAR, 0, 0, 0);
	return wrongpath_replace(env, &env->prog, idx, patch, next - patch);
}

static int call_helper(struct bpf_verifier_env *env, u32 idx, u32 id)
{
	struct hive_helper helper = { hive_unrelocated };

	if (id != HIVE_UNRELOCATED)
		hive_find_helper(id, env->ops->get_func_proto(id, env->prog), &helper);
	return wrap_call(env, idx, BPF_EMIT_CALL(helper.function), helper.arguments);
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
	/* What is left are the calls that the verifier makes of loads from a packet. */
	if (hive_is_call(&insn, 0))
		return wrap_call(env, idx, insn, HIVE_IS_CONTEXT);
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

	/* Not lab_run_pass(): GCC then orders these blocks otherwise, which moves results/. */
	for (idx = 0; idx < env->prog->len; idx += done) {
		done = rewrite_at(env, idx);
		if (done < 0)
			return done;
	}
	env->prog->enter = env->prog->sleepable ? hive_enter_sleeper : hive_enter;
	if (env->prog->type == BPF_PROG_TYPE_XDP) {
		env->prog->enter = hive_enter_xdp;
		/* At its entry and its exit. */
		hive_prog(env->prog)->alias_barriers += 2 * hive_fences_aliases();
	}
	return hive_add_stubs(env);
}
