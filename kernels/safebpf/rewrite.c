// SPDX-License-Identifier: GPL-2.0
/* The last pass before the JIT, for verified programs and classic filters alike. */
#include "pass.h"
#include "safebpf.h"

#define MAX_CALL_INSNS (6 + MAX_BPF_FUNC_REG_ARGS)

struct pass {
	struct bpf_verifier_env *env;	/* NULL for a classic filter */
	struct bpf_prog **prog;
	struct safebpf_prog *safe;
};

static struct bpf_insn *insn_at(const struct pass *pass, u32 idx)
{
	return &(*pass->prog)->insnsi[idx];
}

/* That of the loaded instruction which this one stems from. */
static struct safebpf_site site_at(const struct pass *pass, u32 idx)
{
	const struct bpf_insn *insn = insn_at(pass, idx);

	if (pass->env)
		return pass->safe->sites[pass->env->insn_aux_data[idx].orig_idx];
	/* A classic filter passes its context to every helper that takes an argument. */
	return (struct safebpf_site) {
		.takes_context = true,
		.loads_pointer = BPF_CLASS(insn->code) == BPF_LDX && insn->src_reg == BPF_REG_CTX,
	};
}

static int append(const struct pass *pass, u32 idx, struct bpf_insn order)
{
	struct bpf_insn insns[] = { *insn_at(pass, idx), order };

	return wrongpath_replace(pass->env, pass->prog, idx, insns, ARRAY_SIZE(insns));
}

static bool have_one_source(const struct pass *pass, u32 idx, u32 other)
{
	const struct bpf_insn_aux_data *aux = pass->env->insn_aux_data;

	return other < (*pass->prog)->len && aux[idx].orig_idx == aux[other].orig_idx;
}

static bool is_last_access(const struct pass *pass, u32 idx)
{
	u32 later;

	for (later = idx + 1; have_one_source(pass, idx, later); later++)
		if (wrongpath_is_access(insn_at(pass, later)))
			return false;
	return true;
}

/* Accesses share the slots in turn. */
static int mask_by_slot(const struct pass *pass, u32 idx, u8 pointer)
{
	u8 number = SAFEBPF_FIRST_SLOT + pass->safe->slot_users++ % SAFEBPF_SLOTS;
	struct bpf_insn access = *insn_at(pass, idx), insns[] = {
		SAFEBPF_ORDER(SAFEBPF_FIND, pointer, number << 16 | (u16)access.off),
		access,
		SAFEBPF_ORDER(SAFEBPF_IS_IN, 0, number),
	};

	return wrongpath_replace(pass->env, pass->prog, idx, insns, ARRAY_SIZE(insns));
}

static int rewrite_access(const struct pass *pass, u32 idx)
{
	const struct bpf_insn *insn = insn_at(pass, idx);
	struct safebpf_site site = site_at(pass, idx);
	bool is_load = BPF_CLASS(insn->code) == BPF_LDX;
	u8 pointer = is_load ? insn->src_reg : insn->dst_reg;
	u8 mode = BPF_MODE(insn->code);

	if (!lab_is_plain_mode(mode))
		return -EOPNOTSUPP;
	/* The verifier sets may_goto's counter in a store that stems from another instruction. */
	if (pointer == BPF_REG_FP)
		site = (struct safebpf_site) { };
	/* Of an inlined helper's accesses, only the load of a key goes through the program's pointer. */
	if (site.is_call && !(site.components && is_load && insn->src_reg == BPF_REG_2))
		return append(pass, idx, SAFEBPF_ORDER(SAFEBPF_IS_HELPERS, 0, 1));

	pass->safe->confined_accesses++;
	if (safebpf.checks == SAFEBPF_MASKS && site.needs_slot)
		return pass->safe->checks ? mask_by_slot(pass, idx, pointer) : 1;
	if (safebpf.checks == SAFEBPF_MASKS && site.components > SAFEBPF_PRIVATE)
		return append(pass, idx, SAFEBPF_ORDER(SAFEBPF_IS_IN, 0, site.components));
	/* In place, the context holds the kernel's pointers, which no check would stop. */
	if (pass->safe->tags_in_place && pass->safe->tag && site.loads_pointer && is_load &&
	    BPF_SIZE(insn->code) == BPF_DW && !(site.ends_in_number && is_last_access(pass, idx)))
		return append(pass, idx, SAFEBPF_ORDER(SAFEBPF_TAG, insn->dst_reg, 1));
	return 1;
}

static bool only_reads_skb(u32 helper)
{
	switch (helper) {
	case BPF_FUNC_skb_load_bytes:
	case BPF_FUNC_skb_load_bytes_relative:
	case BPF_FUNC_perf_event_output:
	case BPF_FUNC_fib_lookup:
	case BPF_FUNC_check_mtu:
	case BPF_FUNC_get_socket_cookie:
	case BPF_FUNC_get_socket_uid:
		return true;
	default:
		return false;
	}
}

/* What keeps the sandbox and the real context alike round a helper. NULL if they stay so. */
static void *go_between(const struct pass *pass, u32 helper)
{
	if (safebpf_layout(*pass->prog) != SAFEBPF_PACKET)
		return pass->safe->context.has_frame ? safebpf_call_with_frame : NULL;
	if (!only_reads_skb(helper))
		return safebpf_call_changing_skb;
	return pass->safe->copies ? safebpf_call_reading_skb : NULL;
}

static int rewrite_helper_call(const struct pass *pass, u32 idx)
{
	struct bpf_insn call = *insn_at(pass, idx), insns[MAX_CALL_INSNS], *insn = insns;
	const struct safebpf_prog *safe = pass->safe;
	struct safebpf_site site = site_at(pass, idx);
	bool swaps = site.takes_context && (safe->copies || safe->tags_in_place);
	void *between = swaps ? go_between(pass, site.helper) : NULL;
	int i;

	if (bpf_jit_inlines_helper_call(call.imm))
		return 1;

	if (safe->switches)
		*insn++ = SAFEBPF_ORDER(SAFEBPF_CHECKS_OFF, 0, 1);
	for (i = 0; safe->copies && i < MAX_BPF_FUNC_REG_ARGS; i++)
		if (site.rebased_arguments & BIT(i))
			*insn++ = SAFEBPF_ORDER(SAFEBPF_REBASE, BPF_REG_1 + i, 1);
	if (between) {
		u64 helper = (unsigned long)__bpf_call_base + call.imm;
		struct bpf_insn address[] = { BPF_LD_IMM64(BPF_REG_1, helper) };

		*insn++ = address[0];
		*insn++ = address[1];
		call = BPF_EMIT_CALL(between);
	} else if (swaps) {
		*insn++ = SAFEBPF_ORDER(SAFEBPF_SWAP_CONTEXT, BPF_REG_1, 1);
	} else if (site.takes_record && safe->tag) {
		/* The ring is found from its record, and that pointer outlives the call. */
		*insn++ = SAFEBPF_ORDER(SAFEBPF_UNTAG, BPF_REG_1, 1);
	}
	*insn++ = call;
	if (safe->switches)
		*insn++ = SAFEBPF_ORDER(SAFEBPF_CHECKS_ON, 0, 1);
	return wrongpath_replace(pass->env, pass->prog, idx, insns, insn - insns);
}

/* Each program has its own plan for the context, so none may jump straight into another. */
static int rewrite_tail_call(const struct pass *pass, u32 idx)
{
	bool is_nested = idx >= pass->env->subprog_info[1].start;
	struct bpf_insn insns[MAX_CALL_INSNS], *insn = insns;

	if (pass->safe->switches)
		*insn++ = SAFEBPF_ORDER(SAFEBPF_CHECKS_OFF, 0, 1);
	*insn++ = is_nested ? BPF_EMIT_CALL(safebpf_nested_tail_call) :
			      BPF_EMIT_CALL(safebpf_tail_call);
	if (pass->safe->switches)
		*insn++ = SAFEBPF_ORDER(SAFEBPF_CHECKS_ON, 0, 1);
	*insn++ = BPF_JMP_IMM(BPF_JEQ, BPF_REG_0, 0, 2);
	*insn++ = BPF_MOV32_REG(BPF_REG_0, BPF_REG_0);
	*insn++ = BPF_EXIT_INSN();
	return wrongpath_replace(pass->env, pass->prog, idx, insns, insn - insns);
}

/* The callee's frame lies below the caller's. */
static int rewrite_subprogram_call(const struct pass *pass, u32 idx)
{
	const struct bpf_subprog_info *function = pass->env->subprog_info;
	struct bpf_insn insns[3];
	int depth;

	while (function[1].start <= idx)
		function++;
	depth = round_up(function->stack_depth, 8);
	if (!depth)
		return 1;

	insns[0] = BPF_ALU64_IMM(BPF_SUB, BPF_REG_FP, depth);
	insns[1] = *insn_at(pass, idx);
	insns[2] = BPF_ALU64_IMM(BPF_ADD, BPF_REG_FP, depth);
	/* What a patch holds is not adjusted. The call moves by one, and a callee further on by two. */
	insns[1].imm += insns[1].imm >= 0 ? 1 : -1;
	return wrongpath_replace(pass->env, pass->prog, idx, insns, ARRAY_SIZE(insns));
}

static int rewrite_constant(const struct pass *pass, struct bpf_insn *insn)
{
	if (lab_loads_map_value(insn))
		insn[1].imm &= ~upper_32_bits(pass->safe->tag);
	return lab_loads_native_address(insn) ? -EOPNOTSUPP : 2;
}

/* Each step returns how many instructions it has dealt with. */
static int rewrite_at(const struct pass *pass, u32 idx)
{
	struct bpf_insn *insn = insn_at(pass, idx);

	if (insn->code == (BPF_JMP | BPF_CALL))
		return insn->src_reg == BPF_PSEUDO_CALL ? rewrite_subprogram_call(pass, idx) :
							  rewrite_helper_call(pass, idx);
	if (insn->code == (BPF_JMP | BPF_TAIL_CALL))
		return rewrite_tail_call(pass, idx);
	if (insn->code == (BPF_LD | BPF_IMM | BPF_DW))
		return rewrite_constant(pass, insn);
	return wrongpath_is_access(insn) && !safebpf_is_order(insn) ? rewrite_access(pass, idx) : 1;
}

/*
 * A map's pointers come from Linux, without the tag, and some lead to entries that must be
 * copied. A lookup may be inlined, and branch.
 */
static int convert_result_at(const struct pass *pass, u32 idx)
{
	struct bpf_insn insns[4] = { *insn_at(pass, idx) }, *next = insns + 1;
	struct safebpf_site site = site_at(pass, idx);
	u32 earlier;
	int done;

	if (!site.returns_pointer || have_one_source(pass, idx, idx + 1))
		return 1;
	if (site.results & (BIT(SAFEBPF_DEVICE) | BIT(SAFEBPF_SOCKET))) {
		*next++ = BPF_MOV64_REG(BPF_REG_1, BPF_REG_0);
		*next++ = site.results & BIT(SAFEBPF_DEVICE) ? BPF_EMIT_CALL(safebpf_copy_device) :
							       BPF_EMIT_CALL(safebpf_copy_socket);
	}
	if (pass->safe->tag)
		*next++ = SAFEBPF_ORDER(SAFEBPF_TAG, BPF_REG_0, 1);
	done = wrongpath_replace(pass->env, pass->prog, idx, insns, next - insns);
	for (earlier = idx - 1; done > 1 && have_one_source(pass, idx, earlier); earlier--) {
		struct bpf_insn *insn = insn_at(pass, earlier);

		if ((lab_is_conditional_jump(insn) || insn->code == (BPF_JMP | BPF_JA)) &&
		    earlier + insn->off + 1 == idx + done)
			insn->off -= done - 1;
	}
	return done;
}

static int for_all(const struct pass *pass, int (*step)(const struct pass *pass, u32 idx))
{
	return lab_run_pass(pass->env, *pass->prog, step, pass,
			    "SafeBPF cannot rewrite instruction %u\n");
}

static int rewrite_all(const struct pass *pass)
{
	int err = 0;

	if (pass->env && (pass->safe->tag || (pass->safe->manages && pass->safe->copies_entries)))
		err = for_all(pass, convert_result_at);
	if (!err && pass->safe->manages)
		err = for_all(pass, rewrite_at);
	if (!err)
		safebpf_finish(*pass->prog);
	return err;
}

int safebpf_rewrite(struct bpf_verifier_env *env)
{
	struct pass pass = { env, &env->prog, safebpf_prog(env->prog) };
	u32 i;

	/* The JIT would keep a count of tail calls in each frame. */
	if (pass.safe->manages) {
		env->prog->aux->tail_call_reachable = false;
		for (i = 0; i < env->subprog_cnt; i++)
			env->subprog_info[i].tail_call_reachable = false;
	}
	return rewrite_all(&pass);
}

int safebpf_rewrite_classic(struct bpf_prog **prog, bool seccomp)
{
	struct pass pass = { NULL, prog, safebpf_adopt(*prog) };

	if (!pass.safe)
		return -ENOMEM;
	safebpf_need_classic(*prog, seccomp);
	return pass.safe->context.too_many ? -EOPNOTSUPP : rewrite_all(&pass);
}
