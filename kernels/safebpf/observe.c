// SPDX-License-Identifier: GPL-2.0
/* What SafeBPF learns from the verifier, on every path through a program. */
#include <linux/unaligned.h>

#include "safebpf.h"

/* The set stays in order, so the private data comes first. */
static void add_component(struct safebpf_site *site, u8 number)
{
	u8 numbers[sizeof(site->components) + 1] = { };
	int i;

	put_unaligned_le32(site->components, numbers);
	if (memchr(numbers, number, sizeof(numbers)))
		return;
	for (i = strlen(numbers); i && numbers[i - 1] > number; i--)
		numbers[i] = numbers[i - 1];
	numbers[i] = number;
	site->components = get_unaligned_le32(numbers);
	site->needs_slot |= numbers[sizeof(site->components)];
}

static enum safebpf_result result_of(const struct bpf_map *map)
{
	if (map->map_type == BPF_MAP_TYPE_DEVMAP || map->map_type == BPF_MAP_TYPE_DEVMAP_HASH)
		return SAFEBPF_DEVICE;
	if (map->map_type == BPF_MAP_TYPE_XSKMAP)
		return SAFEBPF_SOCKET;
	return map->inner_map_meta ? SAFEBPF_MAP : SAFEBPF_VALUE;
}

static bool points_at_entry(const struct bpf_reg_state *pointer)
{
	if (base_type(pointer->type) == PTR_TO_MAP_VALUE)
		return result_of(pointer->map_ptr) == SAFEBPF_DEVICE;
	return base_type(pointer->type) == PTR_TO_XDP_SOCK;
}

/* The verifier takes every inner map for its template. */
static bool may_point_into(const struct bpf_reg_state *pointer, const struct bpf_map *map)
{
	if (base_type(pointer->type) == PTR_TO_MAP_VALUE)
		return pointer->map_ptr == map;
	if (base_type(pointer->type) != PTR_TO_MEM)
		return false;
	if (pointer->type & MEM_RINGBUF)
		return map->map_type == BPF_MAP_TYPE_RINGBUF;
	/* A global function is verified apart from its callers. */
	return safebpf_holds(map);
}

static const struct bpf_reg_state *state_of(const struct bpf_verifier_env *env, u32 reg)
{
	return &env->cur_state->frame[env->cur_state->curframe]->regs[reg];
}

static void observe_pointer(struct bpf_verifier_env *env, struct safebpf_site *site, u32 reg)
{
	const struct bpf_reg_state *pointer = state_of(env, min_t(u32, reg, BPF_REG_FP));
	u32 i;

	if (points_at_entry(pointer)) {
		safebpf_prog(env->prog)->copies_entries = true;
		add_component(site, SAFEBPF_PRIVATE);
		return;
	}
	if (base_type(pointer->type) != PTR_TO_MAP_VALUE && !(pointer->type & MEM_RINGBUF))
		add_component(site, SAFEBPF_PRIVATE);
	for (i = 0; i < env->used_map_cnt; i++) {
		const struct bpf_map *map = env->used_maps[i], *inner = map->inner_map_meta;

		if (!may_point_into(pointer, inner ?: map))
			continue;
		add_component(site, SAFEBPF_FIRST_MAP + i);
		site->needs_slot |= !!inner;
		if (!safebpf_holds(inner ?: map))
			site->outside = SAFEBPF_FIRST_MAP + i;
	}
}

static u8 *arguments_like(struct safebpf_site *site, const struct bpf_reg_state *argument)
{
	switch (base_type(argument->type)) {
	case PTR_TO_CTX:
		return &site->into_context;
	case PTR_TO_SOCK_COMMON:
		return &site->into_socket;
	case PTR_TO_PACKET:
	case PTR_TO_PACKET_META:
	case PTR_TO_PACKET_END:
		return &site->into_packet;
	default:
		return &site->elsewhere;
	}
}

static void observe_call(struct bpf_verifier_env *env, struct safebpf_site *site,
			 const struct bpf_insn *call)
{
	const struct bpf_reg_state *first = state_of(env, BPF_REG_1);
	u32 reg;

	if (safebpf_calls_helper(call) && call->imm == BPF_FUNC_map_lookup_elem &&
	    first->type == CONST_PTR_TO_MAP) {
		site->results |= BIT(result_of(first->map_ptr));
		observe_pointer(env, site, BPF_REG_2);
	}
	for (reg = BPF_REG_1; reg <= BPF_REG_5; reg++) {
		const struct bpf_reg_state *argument = state_of(env, reg);

		*arguments_like(site, argument) |= BIT(reg - BPF_REG_1);
		if (base_type(argument->type) == PTR_TO_BTF_ID)
			site->into_kernel |= BIT(reg - BPF_REG_1);
		/* A global function would take it for memory of the sandbox. */
		if (!safebpf_calls_helper(call) && base_type(argument->type) == PTR_TO_MAP_VALUE &&
		    !safebpf_holds(argument->map_ptr))
			observe_pointer(env, site, reg);
	}
}

int safebpf_observe(struct bpf_verifier_env *env)
{
	const struct bpf_insn *insn = &env->prog->insnsi[env->insn_idx];
	struct safebpf_prog *safe = safebpf_adopt(env->prog);
	struct safebpf_site *site;

	if (safe && !safe->sites)
		safe->sites = kvcalloc(env->prog->len, sizeof(*site), GFP_KERNEL_ACCOUNT);
	if (!safe || !safe->sites)
		return -ENOMEM;
	if (env->cur_state->speculative)
		return 0;

	site = &safe->sites[env->insn_idx];
	if (wrongpath_is_access(insn))
		observe_pointer(env, site,
				BPF_CLASS(insn->code) == BPF_LDX ? insn->src_reg : insn->dst_reg);
	else if (insn->code == (BPF_JMP | BPF_CALL))
		observe_call(env, site, insn);
	return 0;
}
