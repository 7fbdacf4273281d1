// SPDX-License-Identifier: GPL-2.0
/* What BeeBox learns from the verifier's registers, on each path. */
#include "maps.h"
#include "refuse.h"

/* NULL unless it has this type. */
static const struct bpf_reg_state *holding(struct bpf_verifier_env *env, u32 reg,
					   enum bpf_reg_type type)
{
	const struct bpf_verifier_state *state = env->cur_state;
	const struct bpf_reg_state *regs = state->frame[state->curframe]->regs;

	return reg < MAX_BPF_REG && regs[reg].type == type ? &regs[reg] : NULL;
}

/* A hint only: what is not copied is loaded from the real packet, between barriers. */
static void observe_packet_load(struct bpf_verifier_env *env, const struct bpf_insn *insn)
{
	const struct bpf_reg_state *index = holding(env, insn->src_reg, SCALAR_VALUE);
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
	const struct bpf_reg_state *offset = holding(env, BPF_REG_2, SCALAR_VALUE);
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

/* A call is either of an SU helper or of an ST one. */
static int observe_lookup(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	const struct bpf_map *other = env->insn_aux_data[env->insn_idx].map_ptr_state.map_ptr;

	if (!other || beebox_takes_by_proxy(other) == beebox_takes_by_proxy(map))
		return 0;
	return refuse(env, "has not ported one lookup for both a %s and a %s",
		      wrongpath_map_type_name(other), wrongpath_map_type_name(map));
}

static int observe_update(struct bpf_verifier_env *env, struct bpf_map *map)
{
	/* A template has no id. An inner map gets its pages as it goes into the outer one. */
	if (!map->id || !beebox_has_ported(map) || !beebox_fill_pool(map))
		return 0;
	return refuse_map(env, map, "must preallocate a map that a program updates, but has no room");
}

int beebox_observe(struct bpf_verifier_env *env)
{
	const struct bpf_insn *insn = &env->prog->insnsi[env->insn_idx];
	const struct bpf_reg_state *map = holding(env, BPF_REG_1, CONST_PTR_TO_MAP);

	if (!beebox_adopt(env->prog))
		return -ENOMEM;
	if (is_helper_call(insn, BPF_FUNC_xdp_adjust_head))
		return observe_adjust_head(env);
	if (map && is_helper_call(insn, BPF_FUNC_map_lookup_elem))
		return observe_lookup(env, map->map_ptr);
	if (map && is_helper_call(insn, BPF_FUNC_map_update_elem))
		return observe_update(env, map->map_ptr);
	if (BPF_CLASS(insn->code) == BPF_LDX && holding(env, insn->src_reg, CONST_PTR_TO_MAP))
		return refuse(env, "has not ported the fields of struct bpf_map");
	if (BPF_CLASS(insn->code) == BPF_LD && BPF_MODE(insn->code) != BPF_IMM)
		observe_packet_load(env, insn);
	return 0;
}
