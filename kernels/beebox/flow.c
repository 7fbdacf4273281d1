// SPDX-License-Identifier: GPL-2.0
/*
 * Which registers may hold a native pointer, or something else of the kernel's.
 *
 * The verifier follows only the paths that can run. This follows every edge,
 * since any branch may be mispredicted.
 */
#include "helpers.h"

#define ARGUMENTS	GENMASK(BPF_REG_5, BPF_REG_1)
#define CALLEE_SAVED	GENMASK(BPF_REG_9, BPF_REG_6)

/* Sets of registers, before an instruction. */
struct state {
	u16 is_context;		/* on every path */
	u16 may_be_context;
	u16 left_over;		/* perhaps as the kernel or a helper left it */
	bool reached, queued;
};

struct flow {
	struct bpf_verifier_env *env;
	struct beebox_prog *boxed;
	struct state *states;
	u32 *queue, queued;
};

static void reach(struct flow *flow, u32 idx, struct state state)
{
	struct state *known = &flow->states[idx];

	/* Dead code is removed, or becomes a loop that speculation cannot leave. */
	if (!flow->env->insn_aux_data[idx].seen)
		return;
	if (known->reached) {
		state.is_context &= known->is_context;
		state.may_be_context |= known->may_be_context;
		state.left_over |= known->left_over;
		if (state.is_context == known->is_context && state.left_over == known->left_over &&
		    state.may_be_context == known->may_be_context)
			return;
	}
	if (!known->queued)
		flow->queue[flow->queued++] = idx;
	*known = state;
	known->reached = true;
	known->queued = true;
}

static void overwrite(struct state *state, u16 regs)
{
	state->is_context &= ~regs;
	state->may_be_context &= ~regs;
	state->left_over &= ~regs;
}

static void spoil(struct flow *flow, const char *why)
{
	flow->boxed->uses_context = true;
	flow->boxed->unclean = why;
}

static void use_as_data(struct flow *flow, const struct state *state, u16 regs)
{
	if (regs & state->may_be_context)
		spoil(flow, "it stores the pointer, or computes with it");
	if (regs & state->left_over) {
		flow->boxed->clears_on_entry = true;
		flow->boxed->clears_after_calls = true;
	}
}

static void use_as_context(struct flow *flow, const struct state *state, int reg)
{
	flow->boxed->uses_context = true;
	if (!(state->is_context & BIT(reg)))
		spoil(flow, "a register holds the pointer on some paths only, or reloads it");
	use_as_data(flow, &(struct state) { .left_over = state->left_over }, BIT(reg));
}

static void return_from_call(struct state *state)
{
	overwrite(state, BIT(BPF_REG_0) | ARGUMENTS);
	state->left_over |= ARGUMENTS;
}

static void follow_arithmetic(struct flow *flow, const struct bpf_insn *insn, struct state *state)
{
	bool has_source = BPF_SRC(insn->code) == BPF_X && BPF_OP(insn->code) != BPF_END;
	u16 to = BIT(insn->dst_reg), from = has_source ? BIT(insn->src_reg) : 0;
	struct state before = *state;

	overwrite(state, to);
	if (insn->code != (BPF_ALU64 | BPF_MOV | BPF_X) || insn->off) {
		use_as_data(flow, &before, BPF_OP(insn->code) == BPF_MOV ? from : from | to);
		return;
	}
	state->is_context |= before.is_context & from ? to : 0;
	state->may_be_context |= before.may_be_context & from ? to : 0;
	state->left_over |= before.left_over & from ? to : 0;
}

static void follow_access(struct flow *flow, u32 idx, struct state *state)
{
	const struct bpf_insn *insn = &flow->env->prog->insnsi[idx];
	bool in_context = flow->env->insn_aux_data[idx].ptr_type == PTR_TO_CTX;

	if (BPF_CLASS(insn->code) == BPF_LDX) {
		if (in_context)
			use_as_context(flow, state, insn->src_reg);
		else
			use_as_data(flow, state, BIT(insn->src_reg));
		overwrite(state, BIT(insn->dst_reg));
		return;
	}

	use_as_data(flow, state, BIT(insn->dst_reg));
	if (BPF_CLASS(insn->code) == BPF_STX)
		use_as_data(flow, state, BIT(insn->src_reg));
	if (BPF_MODE(insn->code) == BPF_ATOMIC && insn->imm == BPF_CMPXCHG)
		use_as_data(flow, state, BIT(BPF_REG_0));
	if (in_context)
		spoil(flow, "it writes to it");
}

static void follow_helper(struct flow *flow, const struct helper *helper, struct state *state)
{
	u16 arguments = (BIT(helper->arguments + 1) - 1) & ARGUMENTS;
	/* Where a lookup is inline, nothing clears the other registers. */
	u16 kept = helper->id == BPF_FUNC_map_lookup_elem ? state->may_be_context & ARGUMENTS : 0;

	/* It is inline, and the verifier may count on its other registers. */
	if (!helper->own) {
		overwrite(state, BIT(BPF_REG_0));
		return;
	}
	if (helper->context)
		use_as_context(flow, state, BPF_REG_1);
	use_as_data(flow, state, helper->context ? arguments & ~BIT(BPF_REG_1) : arguments);
	return_from_call(state);
	state->may_be_context |= kept;
}

static void follow_call(struct flow *flow, u32 idx, struct state *state)
{
	const struct bpf_insn *insn = &flow->env->prog->insnsi[idx];

	if (!calls_subprogram(insn)) {
		follow_helper(flow, beebox_helper(insn->imm), state);
		return;
	}
	/* The callee saves these in the box. */
	use_as_data(flow, state, CALLEE_SAVED);
	reach(flow, idx + 1 + insn->imm, *state);
	return_from_call(state);
}

static void follow(struct flow *flow, u32 idx)
{
	const struct bpf_insn *insn = &flow->env->prog->insnsi[idx];
	u8 class = BPF_CLASS(insn->code), op = BPF_OP(insn->code);
	struct state state = flow->states[idx];
	u32 next = idx + 1;

	if (class == BPF_ALU || class == BPF_ALU64) {
		follow_arithmetic(flow, insn, &state);
	} else if (wrongpath_is_access(insn)) {
		follow_access(flow, idx, &state);
	} else if (insn->code == (BPF_LD | BPF_IMM | BPF_DW)) {
		overwrite(&state, BIT(insn->dst_reg));
		next++;
	} else if (class == BPF_LD) {
		use_as_context(flow, &state, BPF_REG_6);
		use_as_data(flow, &state, BPF_MODE(insn->code) == BPF_IND ? BIT(insn->src_reg) : 0);
		return_from_call(&state);
	} else if (op == BPF_CALL) {
		follow_call(flow, idx, &state);
	} else if (op == BPF_EXIT) {
		use_as_data(flow, &state, BIT(BPF_REG_0));
		return;
	} else if (op == BPF_JA) {
		next += class == BPF_JMP ? insn->off : insn->imm;
	} else {
		if (op != BPF_JCOND)
			use_as_data(flow, &state, BIT(insn->dst_reg) |
				    (BPF_SRC(insn->code) == BPF_X ? BIT(insn->src_reg) : 0));
		reach(flow, next + insn->off, state);
	}
	reach(flow, next, state);
}

/* Sets the program's uses_context, unclean, clears_on_entry and clears_after_calls. */
int beebox_follow_registers(struct bpf_verifier_env *env)
{
	struct state *states __free(kvfree) = kvcalloc(env->prog->len, sizeof(*states), GFP_KERNEL);
	u32 *queue __free(kvfree) = kvcalloc(env->prog->len, sizeof(*queue), GFP_KERNEL);
	struct flow flow = { env, beebox_prog(env->prog), states, queue };

	if (!states || !queue)
		return -ENOMEM;

	/* A subprogram saves its caller's registers in the box, whatever they hold. */
	flow.boxed->clears_on_entry = env->subprog_cnt > 1;
	reach(&flow, 0, (struct state) {
		.is_context	= BIT(BPF_REG_1),
		.may_be_context	= BIT(BPF_REG_1),
		.left_over	= flow.boxed->clears_on_entry ? 0 :
				  GENMASK(BPF_REG_9, BPF_REG_0) & ~BIT(BPF_REG_1),
	});
	while (flow.queued) {
		u32 idx = queue[--flow.queued];

		states[idx].queued = false;
		follow(&flow, idx);
		cond_resched();
	}
	return 0;
}
