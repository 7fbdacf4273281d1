// SPDX-License-Identifier: GPL-2.0
/* What BeeBox learns from the verifier, and the programs that it refuses. */
#include "beebox.h"
#include "refuse.h"

static const struct bpf_reg_state *scalar(struct bpf_verifier_env *env, u32 reg)
{
	const struct bpf_verifier_state *state = env->cur_state;
	const struct bpf_reg_state *regs = state->frame[state->curframe]->regs;

	return reg < MAX_BPF_REG && regs[reg].type == SCALAR_VALUE ? &regs[reg] : NULL;
}

/* A hint only: what is not copied is loaded from the real packet, between barriers. */
static void observe_packet_load(struct bpf_verifier_env *env, const struct bpf_insn *insn)
{
	const struct bpf_reg_state *index = scalar(env, insn->src_reg);
	struct beebox_prog *boxed = beebox_prog(env->prog);
	s64 end = (s64)insn->imm + bpf_size_to_bytes(BPF_SIZE(insn->code));

	if (BPF_MODE(insn->code) == BPF_IND && index)
		end += index->u32_max_value;
	boxed->packet_bytes = clamp_t(s64, end, boxed->packet_bytes, U32_MAX);
	boxed->needs |= BEEBOX_PACKET;
}

/* Once the packet's start has moved on, the verifier's offsets no longer bound what is read. */
static int observe_adjust_head(struct bpf_verifier_env *env)
{
	const struct bpf_reg_state *offset = scalar(env, BPF_REG_2);
	struct beebox_prog *boxed = beebox_prog(env->prog);

	if (!offset)
		return 0;
	/* A hint only: the helper fetches what more it needs. */
	boxed->headroom_bytes = clamp_t(s64, -(s64)offset->s32_min_value, boxed->headroom_bytes,
					U16_MAX);
	if (offset->s32_max_value > 0)
		boxed->packet_bytes = U32_MAX;
	/* Or a path with another offset might be pruned. */
	return boxed->packet_bytes == U32_MAX ? 0 : mark_chain_precision(env, BPF_REG_2);
}

static bool is_helper_call(const struct bpf_insn *insn, enum bpf_func_id id)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm == id;
}

int beebox_observe(struct bpf_verifier_env *env)
{
	const struct bpf_insn *insn = &env->prog->insnsi[env->insn_idx];

	if (!beebox_adopt(env->prog))
		return -ENOMEM;
	if (is_helper_call(insn, BPF_FUNC_xdp_adjust_head))
		return observe_adjust_head(env);
	if (BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) != BPF_IMM)
		observe_packet_load(env, insn);
	return 0;
}

static int check_map(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	const struct bpf_map *inner = map->inner_map_meta ?: map;

	if (!beebox_has_ported(map) || !beebox_has_ported(inner))
		return refuse_map(env, map, "has not ported %s",
				  wrongpath_map_type_name(beebox_has_ported(map) ? inner : map));
	if (lab_has_special_fields(inner))
		return refuse_map(env, map, "has not ported locks, timers or kernel pointers");
	if (lab_allocates_late(inner))
		return refuse_map(env, map, "has not ported hash maps with BPF_F_NO_PREALLOC");
	if (beebox_map(map)->box != beebox_prog(env->prog)->box)
		return refuse(env, "keeps map '%s' in another user's box", map->name);
	return 0;
}

static int check_call(struct bpf_verifier_env *env, const struct bpf_insn *insn)
{
	bool takes_context;
	u32 arguments;

	if (insn->src_reg == BPF_PSEUDO_KFUNC_CALL)
		return refuse(env, "has ported no kfunc");
	if (!insn->src_reg && !beebox_helper_signature(insn->imm, &arguments, &takes_context))
		return refuse(env, "has not ported the helper %s", func_id_name(insn->imm));
	return 0;
}

static int check_context_access(struct bpf_verifier_env *env, const struct bpf_insn *insn)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);

	if (env->prog->type == BPF_PROG_TYPE_XDP)
		return beebox_need_xdp_field(boxed, insn->off) ? 0 :
		       refuse(env, "has not ported the field at offset %d of struct xdp_md",
			      insn->off);
	return beebox_need_skb_field(boxed, insn->off) ? 0 :
	       refuse(env, "has not ported the field at offset %d of struct __sk_buff", insn->off);
}

static int check_instructions(struct bpf_verifier_env *env)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);
	u32 idx, adjustments = 0;
	int err = 0;

	for (idx = 0; idx < env->prog->len && !err; idx++) {
		const struct bpf_insn_aux_data *aux = &env->insn_aux_data[idx];
		const struct bpf_insn *insn = &env->prog->insnsi[idx];

		if (!aux->seen)
			continue;
		adjustments += is_helper_call(insn, BPF_FUNC_xdp_adjust_head);
		if (insn->code == (BPF_JMP | BPF_CALL))
			err = check_call(env, insn);
		else if (wrongpath_is_access(insn) && aux->ptr_type == PTR_TO_CTX)
			err = check_context_access(env, insn);
		else if (wrongpath_is_access(insn) && base_type(aux->ptr_type) == PTR_TO_BTF_ID)
			err = refuse(env, "has not ported pointers to the kernel's structures");
	}

	boxed->headroom_bytes = min_t(u64, (u64)boxed->headroom_bytes * adjustments, U16_MAX);
	if (adjustments || env->seen_direct_write)
		boxed->needs |= BEEBOX_WRITES_PACKET;
	if (env->prog->type == BPF_PROG_TYPE_XDP)
		boxed->packet_bytes = max(boxed->packet_bytes, env->prog->aux->max_pkt_offset + 1);
	return err;
}

/* Linux's own conversion, but marked clean, and with no native pointer left in a register. */
static u32 convert_clean_access(enum bpf_access_type type, const struct bpf_insn *access,
				struct bpf_insn *insns, struct bpf_prog *prog, u32 *target_size)
{
	u32 count = sk_filter_verifier_ops.convert_ctx_access(type, access, insns, prog,
							      target_size);
	struct bpf_insn *insn;

	if (access->off == offsetof(struct __sk_buff, ifindex)) {
		insn = insns;
		*insn++ = BPF_LDX_MEM(BPF_DW, BPF_REG_AX, access->src_reg,
				      offsetof(struct sk_buff, dev));
		*insn++ = BPF_MOV32_IMM(access->dst_reg, 0);
		*insn++ = BPF_JMP_IMM(BPF_JEQ, BPF_REG_AX, 0, 1);
		*insn++ = BPF_LDX_MEM(BPF_W, access->dst_reg, BPF_REG_AX,
				      offsetof(struct net_device, ifindex));
		count = insn - insns;
	}
	for (insn = insns; insn < insns + count; insn++)
		if (BPF_CLASS(insn->code) == BPF_LDX)
			insn->imm = BEEBOX_CLEAN;
	return count;
}

static struct bpf_verifier_ops clean_ops __ro_after_init;

static int __init set_up_clean_ops(void)
{
	clean_ops = sk_filter_verifier_ops;
	clean_ops.convert_ctx_access = convert_clean_access;
	return 0;
}
core_initcall(set_up_clean_ops);

int beebox_verified(struct bpf_verifier_env *env)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);
	struct bpf_prog *prog = env->prog;
	bool is_xdp = prog->type == BPF_PROG_TYPE_XDP;
	const char *refusal;
	int err = 0;
	u32 i;

	if (!is_xdp && prog->type != BPF_PROG_TYPE_SOCKET_FILTER)
		return refuse(env, "has not ported %s", wrongpath_prog_type_name(prog));
	if (lab_has_fragments_or_device(prog))
		return refuse(env, "has not ported XDP with fragments, or bound to a device");
	if (env->used_btf_cnt)
		return refuse(env, "has not ported the addresses of kernel variables");
	lab_for_each_map(env, i, err)
		err = check_map(env, env->used_maps[i]);
	err = err ?: check_instructions(env);
	err = err ?: beebox_follow_registers(env);
	if (err)
		return err;

	refusal = beebox_choose(boxed, is_xdp);
	if (refusal)
		return refuse(env, "%s%s", refusal, boxed->unclean && !is_xdp &&
			      boxed->variant == BEEBOX_CP ? boxed->unclean : "");
	if (beebox_copies(boxed))
		prog->enter = is_xdp ? beebox_enter_xdp : beebox_enter_skb;
	else if (!is_xdp)
		env->ops = &clean_ops;
	return 0;
}
