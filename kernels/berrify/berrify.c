// SPDX-License-Identifier: GPL-2.0
/*
 * Berrify: fence or verify. Sections 6 and 7 of the paper.
 *
 * The verifier explores mispredicted paths as in stock Linux. Where it cannot
 * show one to be safe, the path gets a barrier and the program is accepted. To
 * a speculative path a barrier is an exit, so nothing behind it needs verifying.
 *
 * Pruning stays sound for two reasons. A state from a speculative path, whose
 * continuation a barrier may have cut short, never prunes an architectural one.
 * And a barrier is never taken back, so a speculative state that is pruned
 * would have stopped at the same barriers as the state that it matched.
 */
#include <linux/init.h>
#include <linux/wrongpath_verifier.h>

/*
 * Speculative paths are followed until half of a complexity limit is spent,
 * which leaves the other half to the architectural ones. The paper says only
 * that it cuts them short on approaching the limits.
 */
#define INSN_BUDGET	(BPF_COMPLEXITY_LIMIT_INSNS / 2)
#define BRANCH_BUDGET	(BPF_COMPLEXITY_LIMIT_JMP_SEQ / 2)

static void fence(struct bpf_verifier_env *env, u32 insn_idx, const char *reason)
{
	env->insn_aux_data[insn_idx].barrier_v1 = true;
	bpf_log(&env->log, "berrify: barrier before insn %u: %s\n", insn_idx, reason);
}

/* Whether a speculative path need not go on to this instruction. */
static bool stops_before(struct bpf_verifier_env *env, u32 insn_idx)
{
	if (env->insn_aux_data[insn_idx].barrier_v1)
		return true;
	if (env->insn_processed < INSN_BUDGET && env->stack_size < BRANCH_BUDGET)
		return false;
	fence(env, insn_idx, "near the complexity limit");
	return true;
}

/*
 * The mark alone is no promise of a barrier. The verifier also sets it on helper
 * calls and atomics that write the stack, and on spills that it removes later.
 */
static bool has_v4_barrier(const struct bpf_verifier_env *env, u32 insn_idx)
{
	const struct bpf_insn_aux_data *aux = &env->insn_aux_data[insn_idx];
	u8 code = env->prog->insnsi[insn_idx].code;

	return (BPF_CLASS(code) == BPF_ST || BPF_CLASS(code) == BPF_STX) &&
	       BPF_MODE(code) == BPF_MEM && aux->sanitize_stack_spill && !aux->fastcall_pattern;
}

static bool berrify_ends_path(struct bpf_verifier_env *env)
{
	u32 previous = env->prev_insn_idx;

	if (!env->cur_state->speculative)
		return false;

	/* A v4 barrier follows its store, so it is the previous instruction's mark. */
	if (has_v4_barrier(env, previous) && wrongpath_v4_barrier_is_full())
		return true;

	/* This path was queued to simulate a mask that has since been given up. */
	if (env->insn_aux_data[previous].unmasked)
		return true;

	return stops_before(env, env->insn_idx);
}

static bool berrify_recovers(struct bpf_verifier_env *env, int err)
{
	if (!env->cur_state->speculative)
		return false;

	/* Any other error is about the verifier, not about the path. */
	if (err != -EACCES && err != -EINVAL && err != -EPERM && err != -EOPNOTSUPP)
		return false;

	/* The instruction never runs in this state, which must not shape its rewrite. */
	env->insn_aux_data[env->step_idx] = env->step_aux;
	fence(env, env->step_idx, "unsafe on a speculative path");
	return true;
}

/* Behind a barrier, the bounds that earlier branches gave the offset do hold. */
static bool berrify_spares_mask(struct bpf_verifier_env *env, const struct bpf_reg_state *result)
{
	/* On a speculative path, the error leads to a barrier and the mask stays. */
	if (env->cur_state->speculative)
		return false;

	/* Stores at a variable stack offset get no v4 barrier. The paper rejects them too. */
	if (result && result->type == PTR_TO_STACK && !tnum_is_const(result->var_off))
		return false;

	fence(env, env->insn_idx, "the arithmetic cannot be masked");
	return true;
}

/* A speculative path came first, with a pointer that the program never has here. */
static bool berrify_allows_new_type(struct bpf_verifier_env *env)
{
	struct bpf_insn_aux_data *aux = &env->insn_aux_data[env->insn_idx];

	if (env->cur_state->speculative || env->step_aux.seen)
		return false;

	/* The verifier does not convert a store to the context if it is marked as a spill. */
	if (env->step_aux.sanitize_stack_spill)
		aux->sanitize_stack_spill = false;
	fence(env, env->insn_idx, "another type of pointer on a speculative path");
	return true;
}

static struct wrongpath_v1_defence berrify = {
	.name		 = "berrify",
	.ends_path	 = berrify_ends_path,
	.skips_path	 = stops_before,
	.recovers	 = berrify_recovers,
	.spares_mask	 = berrify_spares_mask,
	.allows_new_type = berrify_allows_new_type,
};

static int __init berrify_init(void)
{
	wrongpath_register_v1(&berrify);
	return 0;
}
core_initcall(berrify_init);
