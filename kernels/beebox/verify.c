// SPDX-License-Identifier: GPL-2.0
/* The programs that BeeBox refuses, and what it makes of the others before Linux rewrites them. */
#include "contexts.h"
#include "helpers.h"
#include "maps.h"
#include "refuse.h"

static bool is_tc(const struct bpf_prog *prog)
{
	return prog->type == BPF_PROG_TYPE_SCHED_CLS || prog->type == BPF_PROG_TYPE_SCHED_ACT;
}

static int add_proxy(struct bpf_verifier_env *env, struct bpf_map *map)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);
	struct beebox_proxy *proxy;

	if (!boxed->proxies)
		boxed->proxies = kcalloc(env->used_map_cnt, sizeof(proxy), GFP_KERNEL_ACCOUNT);
	proxy = boxed->proxies ? beebox_get_proxy(boxed->box, map) : NULL;
	if (!proxy)
		return refuse_map(env, map, "has no room in the box for this %s",
				  wrongpath_map_type_name(map));
	boxed->proxies[boxed->proxy_count++] = proxy;
	return 0;
}

static int check_map(struct bpf_verifier_env *env, struct bpf_map *map)
{
	const struct bpf_map *inner = map->inner_map_meta ?: map;

	if (!beebox_has_ported(inner) && !beebox_takes_by_proxy(inner))
		return refuse_map(env, map, "has not ported %s", wrongpath_map_type_name(inner));
	if (lab_has_special_fields(inner))
		return refuse_map(env, map, "has not ported locks, timers or kernel pointers");
	if (!beebox_has_ported(map))
		return add_proxy(env, map);
	if (beebox_map(map)->box != beebox_prog(env->prog)->box)
		return refuse(env, "keeps map '%s' in another user's box", map->name);
	return 0;
}

/* Whether the verifier must leave the call as it is, and not put the map's own code there. */
static bool stays_generic(const struct bpf_insn *call, const struct bpf_insn_aux_data *aux)
{
	if (call->imm == BPF_FUNC_map_lookup_elem)
		return beebox_takes_by_proxy(aux->map_ptr_state.map_ptr);
	return call->imm == BPF_FUNC_tail_call || call->imm == BPF_FUNC_redirect_map ||
	       call->imm == BPF_FUNC_map_lookup_percpu_elem;
}

static int check_call(struct bpf_verifier_env *env, u32 idx)
{
	struct bpf_insn_aux_data *aux = &env->insn_aux_data[idx];
	const struct bpf_insn *insn = &env->prog->insnsi[idx];
	const struct helper *helper = beebox_helper(insn->imm);
	struct beebox_prog *boxed = beebox_prog(env->prog);

	if (calls_subprogram(insn))
		return 0;
	if (insn->src_reg == BPF_PSEUDO_KFUNC_CALL)
		return refuse(env, "has ported no kfunc");
	if (!helper)
		return refuse(env, "has not ported the helper %s", func_id_name(insn->imm));

	boxed->needs |= helper->needs;
	if (insn->imm == BPF_FUNC_tail_call && idx >= env->subprog_info[1].start)
		boxed->needs |= BEEBOX_NESTS;
	if (stays_generic(insn, aux)) {
		aux->map_ptr_state.poison = true;
		aux->map_ptr_state.unpriv = false;
	}
	return 0;
}

static int check_context_access(struct bpf_verifier_env *env, const struct bpf_insn *insn)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);

	if (boxed->is_xdp)
		return beebox_need_xdp_field(boxed, insn->off) ? 0 :
		       refuse(env, "has not ported the field at offset %d of struct xdp_md",
			      insn->off);
	return beebox_need_tc_field(boxed, insn->off, BPF_CLASS(insn->code) != BPF_LDX) ? 0 :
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
			err = check_call(env, idx);
		else if (wrongpath_is_access(insn) && aux->ptr_type == PTR_TO_CTX)
			err = check_context_access(env, insn);
		else if (wrongpath_is_access(insn) && base_type(aux->ptr_type) == PTR_TO_BTF_ID)
			err = refuse(env, "has not ported pointers to the kernel's structures");
	}

	boxed->headroom_bytes = min_t(u64, (u64)boxed->headroom_bytes * adjustments, U16_MAX);
	if (env->seen_direct_write)
		boxed->needs |= BEEBOX_WRITES_PACKET;
	if (boxed->needs & BEEBOX_ANY_BYTE)
		boxed->packet_bytes = U32_MAX;
	if (boxed->is_xdp || is_tc(env->prog))
		boxed->packet_bytes = max(boxed->packet_bytes, env->prog->aux->max_pkt_offset + 1);
	return err;
}

/* Linux's own conversion, but marked clean, and with no native pointer left in a register. */
static u32 convert_clean_access(enum bpf_access_type type, const struct bpf_insn *access,
				struct bpf_insn *insns, struct bpf_prog *prog, u32 *target_size)
{
	u32 count = beebox_prog(prog)->linux_ops->convert_ctx_access(type, access, insns, prog,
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

/* Linux's would ask the copy whether the packet is a clone. The entry asks the real one. */
static int no_prologue(struct bpf_insn *insns, bool direct_write, const struct bpf_prog *prog)
{
	return 0;
}

static u32 enter_directly(const struct bpf_prog *prog, const void *context)
{
	return prog->bpf_func(context, NULL);
}

static program_entry *choose_entry(struct beebox_prog *boxed, const struct bpf_prog *prog)
{
	bool in_step = is_tc(prog) || boxed->needs & (boxed->is_xdp ? BEEBOX_IN_STEP : BEEBOX_NESTS);

	boxed->needs &= ~BEEBOX_IN_STEP;
	if (!beebox_copies(boxed))
		return enter_directly;
	if (!in_step)
		return boxed->is_xdp ? beebox_enter_xdp : beebox_enter_skb;
	boxed->needs |= BEEBOX_IN_STEP;
	return boxed->is_xdp ? beebox_enter_xdp_in_step : beebox_enter_skb_in_step;
}

static void set_up_context(struct bpf_verifier_env *env)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);
	struct bpf_prog *prog = env->prog;

	if (boxed->variant == BEEBOX_BASIC && is_tc(prog))
		boxed->needs |= BEEBOX_METADATA | BEEBOX_QDISC | BEEBOX_TIMES;
	boxed->enter = choose_entry(boxed, prog);
	if (boxed->needs & BEEBOX_TAIL_CALLS)
		prog->enter = beebox_enter_chain;
	else if (beebox_copies(boxed))
		prog->enter = boxed->enter;

	boxed->linux_ops = env->ops;
	boxed->ops = *env->ops;
	boxed->ops.gen_prologue = no_prologue;
	if (!beebox_copies(boxed))
		boxed->ops.convert_ctx_access = convert_clean_access;
	env->ops = &boxed->ops;
}

int beebox_verified(struct bpf_verifier_env *env)
{
	struct beebox_prog *boxed = beebox_prog(env->prog);
	struct bpf_prog *prog = env->prog;
	const char *refusal;
	int err = 0;
	u32 i;

	boxed->is_xdp = prog->type == BPF_PROG_TYPE_XDP;
	if (!boxed->is_xdp && !is_tc(prog) && prog->type != BPF_PROG_TYPE_SOCKET_FILTER)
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

	refusal = beebox_choose(boxed);
	if (refusal)
		return refuse(env, "%s%s", refusal, boxed->unclean && !boxed->is_xdp &&
			      boxed->variant == BEEBOX_CP ? boxed->unclean : "");
	if (boxed->needs & BEEBOX_NESTS && !beebox_add_deep_stacks(boxed->box))
		return -ENOMEM;
	set_up_context(env);
	return 0;
}
