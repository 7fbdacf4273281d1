// SPDX-License-Identifier: GPL-2.0
/* What SafeBPF learns from the verifier, and the programs that it refuses. */
#include <net/xdp.h>

#include "refuse.h"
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
	site->too_many |= numbers[sizeof(site->components)];
}

static bool may_point_into(const struct bpf_reg_state *pointer, const struct bpf_map *map)
{
	if (base_type(pointer->type) == PTR_TO_MAP_VALUE)
		return pointer->map_ptr == map;
	if (base_type(pointer->type) != PTR_TO_MEM)
		return false;
	if (pointer->type & MEM_RINGBUF)
		return map->map_type == BPF_MAP_TYPE_RINGBUF;
	/* A global function is verified apart from its callers. */
	return safebpf_component(map);
}

static const struct bpf_reg_state *state_of(const struct bpf_verifier_env *env, u32 reg)
{
	return &env->cur_state->frame[env->cur_state->curframe]->regs[reg];
}

static void observe_pointer(struct bpf_verifier_env *env, struct safebpf_site *site, u32 reg)
{
	const struct bpf_reg_state *pointer = state_of(env, min_t(u32, reg, BPF_REG_FP));
	u32 i;

	if (base_type(pointer->type) != PTR_TO_MAP_VALUE && !(pointer->type & MEM_RINGBUF))
		add_component(site, SAFEBPF_PRIVATE);
	for (i = 0; i < env->used_map_cnt; i++)
		if (may_point_into(pointer, env->used_maps[i]))
			add_component(site, SAFEBPF_FIRST_MAP + i);
}

static bool is_helper_call(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg;
}

static void observe_call(struct bpf_verifier_env *env, struct safebpf_site *site,
			 const struct bpf_insn *call)
{
	u32 reg;

	if (is_helper_call(call) && call->imm == BPF_FUNC_map_lookup_elem)
		observe_pointer(env, site, BPF_REG_2);
	for (reg = BPF_REG_1; reg <= BPF_REG_5; reg++) {
		const struct bpf_reg_state *argument = state_of(env, reg);

		switch (base_type(argument->type)) {
		case PTR_TO_MAP_VALUE:
			/* A global function would take it for memory of the sandbox. */
			if (!is_helper_call(call) && !safebpf_component(argument->map_ptr))
				observe_pointer(env, site, reg);
			break;
		case PTR_TO_CTX:
		case PTR_TO_SOCK_COMMON:
		case PTR_TO_PACKET:
		case PTR_TO_PACKET_META:
		case PTR_TO_PACKET_END:
			site->copied_arguments |= BIT(reg - BPF_REG_1);
			break;
		}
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

static int check_map(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	/* Which program or map comes out of these is known only when the program runs. */
	if (map->inner_map_meta || map->map_type == BPF_MAP_TYPE_PROG_ARRAY ||
	    map->map_type == BPF_MAP_TYPE_ARENA)
		return refuse_map(env, map, "does not cover %s", wrongpath_map_type_name(map));
	if (lab_has_special_fields(map))
		return refuse_map(env, map, "does not cover locks, timers or kernel pointers");
	return 0;
}

static int check_components(struct bpf_verifier_env *env, u32 idx)
{
	const struct safebpf_prog *safe = safebpf_prog(env->prog);
	const struct safebpf_site *site = &safe->sites[idx];
	u32 numbers;

	if (site->too_many && safebpf.checks == SAFEBPF_MASKS)
		return refuse(env, "cannot mask instruction %u, which may reach over %zu components",
			      idx, sizeof(site->components));
	for (numbers = site->components; numbers; numbers >>= BITS_PER_BYTE) {
		const struct bpf_map *map;

		if ((u8)numbers == SAFEBPF_PRIVATE || safe->components[(u8)numbers])
			continue;
		map = env->used_maps[(u8)numbers - SAFEBPF_FIRST_MAP];
		return refuse_map(env, map, "does not cover the values of %s%s",
				  wrongpath_map_type_name(map), lab_allocation_note(map));
	}
	return 0;
}

/* Scalars, maps, the sandbox's memory, and the context where it can be swapped. */
static bool is_covered_argument(enum bpf_arg_type type, bool is_first)
{
	switch (base_type(type)) {
	case ARG_DONTCARE:
	case ARG_ANYTHING:
	case ARG_CONST_SIZE:
	case ARG_CONST_SIZE_OR_ZERO:
	case ARG_CONST_ALLOC_SIZE_OR_ZERO:
	case ARG_CONST_MAP_PTR:
	case ARG_PTR_TO_MAP_KEY:
	case ARG_PTR_TO_MAP_VALUE:
	case ARG_PTR_TO_MEM:
	case ARG_PTR_TO_CONST_STR:
		return true;
	case ARG_PTR_TO_CTX:
	case ARG_PTR_TO_RINGBUF_MEM:
		return is_first;
	default:
		return false;
	}
}

static int check_helper(struct bpf_verifier_env *env, u32 id, struct safebpf_site *site)
{
	const struct bpf_func_proto *helper = env->ops->get_func_proto(id, env->prog);
	bool covered;
	int i;

	site->is_call = true;
	site->takes_context = base_type(helper->arg1_type) == ARG_PTR_TO_CTX;
	site->takes_record = base_type(helper->arg1_type) == ARG_PTR_TO_RINGBUF_MEM;
	site->returns_pointer = base_type(helper->ret_type) == RET_PTR_TO_MAP_VALUE ||
				helper->ret_type == RET_PTR_TO_RINGBUF_MEM_OR_NULL;

	covered = site->returns_pointer || helper->ret_type == RET_INTEGER ||
		  helper->ret_type == RET_VOID;
	for (i = 0; i < ARRAY_SIZE(helper->arg_type); i++) {
		covered &= is_covered_argument(helper->arg_type[i], !i);
		/* It would read the copy, which has only the fields that the program loads. */
		if (helper->arg_type[i] == ARG_ANYTHING && site->copied_arguments & BIT(i) &&
		    safebpf.context != SAFEBPF_IN_PLACE)
			return refuse(env, "cannot give %s the address of a copied context",
				      func_id_name(id));
	}
	return covered ? 0 : refuse(env, "does not cover the helper %s", func_id_name(id));
}

static int check_access(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	switch (base_type(env->insn_aux_data[idx].ptr_type)) {
	case PTR_TO_CTX:
	case PTR_TO_SOCK_COMMON:
		site->loads_pointer = safebpf_need_access(env, idx);
		return 0;
	case NOT_INIT:	/* Linux notes no type for an atomic operation */
	case PTR_TO_STACK:
	case PTR_TO_MAP_VALUE:
	case PTR_TO_MEM:
	case PTR_TO_PACKET:
	case PTR_TO_PACKET_META:
		return 0;
	default:
		return refuse(env, "does not cover pointers to the kernel's objects (instruction %u)",
			      idx);
	}
}

static int check_instruction(struct bpf_verifier_env *env, u32 idx)
{
	struct safebpf_site *site = &safebpf_prog(env->prog)->sites[idx];
	const struct bpf_insn *insn = &env->prog->insnsi[idx];

	if (!env->insn_aux_data[idx].seen)
		return 0;
	if (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_KFUNC_CALL)
		return refuse(env, "covers no kfunc");
	if (is_helper_call(insn))
		return check_helper(env, insn->imm, site) ?: check_components(env, idx);
	if (insn->code == (BPF_JMP | BPF_CALL))
		return check_components(env, idx);
	if (wrongpath_is_access(insn))
		return check_access(env, idx, site) ?: check_components(env, idx);
	/* A load from the packet becomes a call. */
	if (BPF_CLASS(insn->code) == BPF_LD &&
	    (BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND))
		*site = (struct safebpf_site) { .is_call = true, .takes_context = true };
	return 0;
}

static void plan_frame(struct bpf_verifier_env *env, struct safebpf_fields *context)
{
	struct safebpf_object *xdp = &context->objects[0];

	/* All three pointers to the frame are set, whichever it reads. */
	xdp->end = max_t(u16, xdp->end, ALIGN(offsetofend(struct xdp_buff, data_meta), TAG_GRANULE));
	context->writes_frame = env->seen_direct_write || safebpf.context == SAFEBPF_FULL;
	context->frame_bytes = safebpf.context == SAFEBPF_FULL ? U32_MAX :
			       env->prog->aux->max_pkt_offset + 1;
}

int safebpf_verified(struct bpf_verifier_env *env)
{
	struct safebpf_prog *safe = safebpf_prog(env->prog);
	struct bpf_prog *prog = env->prog;
	int err = 0;
	u32 i;

	if (prog->type != BPF_PROG_TYPE_SOCKET_FILTER && prog->type != BPF_PROG_TYPE_KPROBE &&
	    prog->type != BPF_PROG_TYPE_XDP)
		return refuse(env, "does not cover %s", wrongpath_prog_type_name(prog));
	if (prog->sleepable || lab_has_fragments_or_device(prog))
		return refuse(env, "does not cover programs that sleep, have fragments or a device");
	if (env->used_btf_cnt)
		return refuse(env, "does not cover the addresses of kernel variables");

	lab_for_each_map(env, i, err) {
		safe->components[SAFEBPF_FIRST_MAP + i] = safebpf_component(env->used_maps[i]);
		err = check_map(env, env->used_maps[i]);
	}
	for (i = 0; i < prog->len && !err; i++)
		err = check_instruction(env, i);
	if (err)
		return err;

	if (safebpf.context == SAFEBPF_FULL)
		safebpf_need_all(prog, env->ops);
	if (safe->context.has_frame)
		plan_frame(env, &safe->context);
	if (safe->context.too_many)
		return refuse(env, "takes at most %d fields of a context", SAFEBPF_MAX_FIELDS);
	return 0;
}
