// SPDX-License-Identifier: GPL-2.0
/*
 * The last pass before the JIT, for verified programs and classic filters alike:
 * pointers to maps become box pointers, and calls are hardened.
 */
#include "contexts.h"
#include "helpers.h"
#include "maps.h"
#include "pass.h"

struct pass {
	struct bpf_verifier_env *env;	/* NULL for a classic filter */
	struct bpf_prog **prog;
	struct beebox_prog *boxed;
};

static int harden(const struct pass *pass, u32 idx, struct bpf_insn *insns)
{
	struct bpf_insn call = (*pass->prog)->insnsi[idx];
	const struct bpf_verifier_env *env = pass->env;

	if (call.code == (BPF_JMP | BPF_TAIL_CALL))
		return beebox_harden_tail_call(pass->boxed, idx >= env->subprog_info[1].start, insns);
	return beebox_harden_call(pass->boxed, call,
				  env ? env->insn_aux_data[idx].map_ptr_state.map_ptr : NULL, insns);
}

/* Returns how many instructions stand in the call's place. */
static int rewrite_call(struct pass *pass, u32 idx)
{
	struct bpf_insn call = (*pass->prog)->insnsi[idx], insns[BEEBOX_MAX_CALL_INSNS] = { call };
	int reg, count = 1;

	/* The JIT inlines this one, and its other registers stay as they are. */
	if (!call.src_reg && bpf_jit_inlines_helper_call(call.imm))
		return call.imm == BPF_FUNC_get_smp_processor_id ? 1 : -EOPNOTSUPP;

	if (!calls_subprogram(&call)) {
		count = harden(pass, idx, insns);
		if (!count)
			return -EOPNOTSUPP;
		pass->boxed->hardened_calls++;
	}
	if (pass->boxed->clears_after_calls) {
		for (reg = BPF_REG_1; reg <= BPF_REG_5; reg++)
			insns[count++] = BPF_MOV32_IMM(reg, 0);
		/* What a patch holds is not adjusted, and a callee further on moves away. */
		if (calls_subprogram(&call) && call.imm >= 0)
			insns[0].imm += count - 1;
	}
	return wrongpath_replace(pass->env, pass->prog, idx, insns, count);
}

static boxptr box_map(const struct beebox_prog *boxed, const struct bpf_map *map)
{
	u32 i;

	for (i = 0; i < boxed->proxy_count; i++)
		if (boxed->proxies[i]->map == map)
			return boxed->proxies[i]->area;
	return beebox_map(map)->boxed;
}

static u64 constant_of(const struct bpf_insn *insn)
{
	return (u64)insn[1].imm << 32 | (u32)insn[0].imm;
}

/* Whether this constant and the load behind it are what the verifier made of bpf_jiffies64(). */
static bool reads_jiffies(const struct pass *pass, u32 idx)
{
	return pass->env && constant_of(&(*pass->prog)->insnsi[idx]) == (unsigned long)&jiffies &&
	       pass->env->insn_aux_data[idx].orig_idx == pass->env->insn_aux_data[idx + 2].orig_idx &&
	       !memcmp(&(*pass->prog)->insnsi[idx + 2],
		       &BPF_LDX_MEM(BPF_DW, BPF_REG_0, BPF_REG_0, 0), sizeof(struct bpf_insn));
}

static void box_constant(const struct beebox_prog *boxed, struct bpf_insn *insn)
{
	u64 value = constant_of(insn);

	if (insn->src_reg == BPF_PSEUDO_MAP_FD || insn->src_reg == BPF_PSEUDO_MAP_IDX)
		insn[0].imm = box_map(boxed, (struct bpf_map *)value);
	else if (lab_loads_map_value(insn))
		insn[0].imm = value - boxed->base;
	else
		return;
	insn[1].imm = 0;
}

/* Returns how many instructions it has dealt with. */
static int rewrite_at(struct pass *pass, u32 idx)
{
	struct bpf_insn *insn = &(*pass->prog)->insnsi[idx];
	u8 mode = BPF_MODE(insn->code);

	if (insn->code == (BPF_JMP | BPF_CALL) || insn->code == (BPF_JMP | BPF_TAIL_CALL))
		return rewrite_call(pass, idx);
	if (insn->code == (BPF_LD | BPF_IMM | BPF_DW)) {
		if (reads_jiffies(pass, idx))
			insn[2].imm = BEEBOX_CLEAN;
		box_constant(pass->boxed, insn);
		return lab_loads_native_address(insn) ? -EOPNOTSUPP : 2;
	}
	if (!wrongpath_is_access(insn))
		return 1;
	if (!lab_is_plain_mode(mode))
		return -EOPNOTSUPP;

	/* Only the kernel's own rewrites can ask for a per-CPU address, and only of a constant. */
	if (idx && insn_is_mov_percpu_addr(insn - 1))
		insn->imm = BEEBOX_CLEAN;
	if (BPF_CLASS(insn->code) == BPF_LDX && insn->imm == BEEBOX_CLEAN)
		pass->boxed->clean_accesses++;
	else
		pass->boxed->confined_accesses++;
	return 1;
}

static int rewrite_all(struct pass *pass)
{
	return lab_run_pass(pass->env, *pass->prog, rewrite_at, pass,
			    "BeeBox cannot confine instruction %u\n");
}

int beebox_rewrite(struct bpf_verifier_env *env)
{
	struct pass pass = { env, &env->prog, beebox_prog(env->prog) };
	u32 i, depth = 0;

	/* The JIT will see no tail call, so it need not count them. */
	env->prog->aux->tail_call_reachable = false;
	for (i = 0; i < env->subprog_cnt; i++) {
		env->subprog_info[i].tail_call_reachable = false;
		depth = max_t(u32, depth, env->subprog_info[i].stack_depth);
	}
	beebox_size_frames(pass.boxed, env->prog, depth, env->subprog_cnt);
	return rewrite_all(&pass);
}

/* The conversion puts a packet load's offset, or what it adds to X, into R4 just before. */
static void note_packet_load(struct beebox_prog *boxed, const struct bpf_insn *call)
{
	const struct bpf_insn *offset = call - 1;

	boxed->needs |= BEEBOX_PACKET;
	if (offset->code != (BPF_ALU64 | BPF_MOV | BPF_K))
		boxed->packet_bytes = U32_MAX;
	else if (offset->imm >= 0)
		boxed->packet_bytes = max_t(u32, boxed->packet_bytes, offset->imm + sizeof(u32));
}

/* A converted filter keeps its context in one register, which nothing else writes. */
static void study_classic(struct beebox_prog *boxed, const struct bpf_prog *prog, bool seccomp)
{
	const struct bpf_insn *insn;

	for (insn = prog->insnsi; insn < prog->insnsi + prog->len; insn++) {
		if (insn->code == (BPF_JMP | BPF_CALL)) {
			const struct helper *helper = beebox_helper_called(insn);

			boxed->uses_context = true;
			if (helper && helper->su_clean)
				note_packet_load(boxed, insn);
		} else if (BPF_CLASS(insn->code) == BPF_LDX && insn->src_reg == BPF_REG_CTX) {
			boxed->uses_context = true;
			if (!seccomp)
				beebox_need_skb_member(boxed, insn->off);
		}
	}
}

int beebox_rewrite_classic(struct bpf_prog **prog, bool seccomp)
{
	struct pass pass = { NULL, prog, beebox_adopt(*prog) };
	struct bpf_insn *insn;

	if (!pass.boxed)
		return -ENOMEM;
	study_classic(pass.boxed, *prog, seccomp);
	if (beebox_choose(pass.boxed))
		return -EOPNOTSUPP;

	if (beebox_copies(pass.boxed))
		(*prog)->enter = seccomp ? beebox_enter_seccomp : beebox_enter_skb;
	/* Its packet loads are not inline, so all but the stack's are from the context. */
	for (insn = (*prog)->insnsi; insn < (*prog)->insnsi + (*prog)->len; insn++)
		if (!beebox_copies(pass.boxed) && BPF_CLASS(insn->code) == BPF_LDX &&
		    insn->src_reg != BPF_REG_FP)
			insn->imm = BEEBOX_CLEAN;
	beebox_size_frames(pass.boxed, *prog, (*prog)->aux->stack_depth, 1);
	return rewrite_all(&pass);
}
