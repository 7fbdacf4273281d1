// SPDX-License-Identifier: GPL-2.0
/* The programs that SafeBPF refuses, and what it plans for the others. */
#include <net/xdp.h>

#include "refuse.h"
#include "safebpf.h"

/* The verifier's mark on a call whose key is not always the same. */
#define KEY_VARIES	BIT_ULL(63)

static int check_type(struct bpf_verifier_env *env)
{
	const struct bpf_prog *prog = env->prog;

	switch (prog->type) {
	case BPF_PROG_TYPE_SOCKET_FILTER:
	case BPF_PROG_TYPE_SCHED_CLS:
	case BPF_PROG_TYPE_SCHED_ACT:
	case BPF_PROG_TYPE_XDP:
	case BPF_PROG_TYPE_KPROBE:
	case BPF_PROG_TYPE_TRACEPOINT:
	case BPF_PROG_TYPE_PERF_EVENT:
		break;
	case BPF_PROG_TYPE_TRACING:
		/* A trampoline would call the program's code without a sandbox. */
		if (prog->expected_attach_type != BPF_TRACE_RAW_TP)
			return refuse(env, "does not cover %s, except on a tracepoint",
				      wrongpath_prog_type_name(prog));
		fallthrough;
	case BPF_PROG_TYPE_RAW_TRACEPOINT:
		/* Linux lets these run within each other. */
		safebpf_prog(prog)->nests = true;
		break;
	default:
		return refuse(env, "does not cover %s", wrongpath_prog_type_name(prog));
	}
	if (prog->sleepable || lab_has_fragments_or_device(prog))
		return refuse(env, "does not cover programs that sleep, have fragments or a device");
	if (env->used_btf_cnt)
		return refuse(env, "does not cover the addresses of kernel variables");
	return 0;
}

static int check_map(struct bpf_verifier_env *env, u32 idx)
{
	struct safebpf_prog *safe = safebpf_prog(env->prog);
	const struct bpf_map *map = env->used_maps[idx];

	safe->components[SAFEBPF_FIRST_MAP + idx] = safebpf_component(map);
	safe->outer_ids[SAFEBPF_FIRST_MAP + idx] = map->inner_map_meta ? map->id : 0;
	safe->map_count++;
	if (map->map_type == BPF_MAP_TYPE_ARENA)
		return refuse_map(env, map, "does not cover %s", wrongpath_map_type_name(map));
	if (lab_has_special_fields(map->inner_map_meta ?: map))
		return refuse_map(env, map, "does not cover locks, timers or kernel pointers");
	return 0;
}

static int check_components(struct bpf_verifier_env *env, const struct safebpf_site *site)
{
	const struct bpf_map *map;

	if (!site->outside)
		return 0;
	map = env->used_maps[site->outside - SAFEBPF_FIRST_MAP];
	return refuse_map(env, map, "does not cover the values of %s",
			  wrongpath_map_type_name(map->inner_map_meta ?: map));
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

/* The helper would read the copy, which has only the fields that the program loads. */
static bool can_pass_plainly(const struct bpf_prog *prog, struct safebpf_site *site, u8 argument)
{
	if (safebpf.context == SAFEBPF_IN_PLACE)
		return true;
	if ((site->into_packet | site->into_socket) & argument)
		return false;
	if (!(site->into_context & argument))
		return true;
	/* A program never writes these contexts, so the real one is up to date. */
	site->rebased_arguments |= argument;
	return !(site->elsewhere & argument) &&
	       (safebpf_layout(prog) == SAFEBPF_PLAIN || safebpf_layout(prog) == SAFEBPF_SAMPLE);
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

	/* The task is a mere address, since loads through it are refused. */
	covered = site->returns_pointer || helper->ret_type == RET_INTEGER ||
		  helper->ret_type == RET_VOID || id == BPF_FUNC_get_current_task_btf;
	for (i = 0; i < ARRAY_SIZE(helper->arg_type); i++) {
		covered &= is_covered_argument(helper->arg_type[i], !i);
		if (helper->arg_type[i] == ARG_ANYTHING && !can_pass_plainly(env->prog, site, BIT(i)))
			return refuse(env, "cannot give %s the address of a copied context",
				      func_id_name(id));
		/* The value of a map of sockets is the socket, and the program has only its copy. */
		if (base_type(helper->arg_type[i]) == ARG_PTR_TO_MAP_VALUE &&
		    site->into_socket & BIT(i))
			return refuse(env, "does not cover putting a socket into a map");
	}
	return covered ? 0 : refuse(env, "does not cover the helper %s", func_id_name(id));
}

static int check_lookup(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	/* Entries that the program only compares with NULL are left where they are. */
	if (!safebpf_prog(env->prog)->copies_entries &&
	    site->results & (BIT(SAFEBPF_DEVICE) | BIT(SAFEBPF_SOCKET)))
		site->results = (site->results & BIT(SAFEBPF_MAP)) | BIT(SAFEBPF_VALUE);
	if (hweight8(site->results) > 1)
		return refuse(env, "cannot tell what kind of entry instruction %u looks up", idx);
	/* A map goes only to helpers, and stays the kernel's. */
	site->returns_pointer = site->results != BIT(SAFEBPF_MAP);
	return 0;
}

static void plan_tail_call(struct bpf_verifier_env *env, u32 idx)
{
	struct safebpf_prog *safe = safebpf_prog(env->prog);

	safe->calls_tail = true;
	safe->nests |= idx >= env->subprog_info[1].start;
	/* Or Linux would keep a direct jump up to date, which the JIT will never emit. */
	if (safe->manages)
		env->insn_aux_data[idx].map_key_state |= KEY_VARIES;
}

static int check_helper_call(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	u32 id = env->prog->insnsi[idx].imm;
	int err = check_helper(env, id, site);

	site->helper = id;
	if (id == BPF_FUNC_tail_call)
		plan_tail_call(env, idx);
	/* The clone meets the programs of its next device at once. */
	safebpf_prog(env->prog)->nests |= id == BPF_FUNC_clone_redirect;
	if (!err && id == BPF_FUNC_map_lookup_elem)
		err = check_lookup(env, idx, site);
	return err;
}

/* The verifier checks a global function apart from its callers, and so sees only memory there. */
static int check_function_call(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	const struct bpf_func_info_aux *linkages = env->prog->aux->func_info_aux;
	const struct bpf_subprog_info *callee = env->subprog_info;
	int i;

	while (callee->start != idx + env->prog->insnsi[idx].imm + 1)
		callee++;
	if (!linkages || linkages[callee - env->subprog_info].linkage != BTF_FUNC_GLOBAL)
		return 0;
	for (i = 0; i < callee->arg_cnt; i++) {
		if (base_type(callee->args[i].arg_type) != ARG_PTR_TO_MEM)
			continue;
		if (site->into_context & BIT(i))
			return refuse(env, "cannot give a function the context as memory (instruction %u)",
				      idx);
		if (site->into_kernel & BIT(i))
			return refuse(env, "cannot give a function a kernel object as memory (instruction %u)",
				      idx);
		if (site->into_packet & BIT(i))
			safebpf_prog(env->prog)->context.writes_frame = true;
	}
	return 0;
}

static int check_access(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	switch (base_type(env->insn_aux_data[idx].ptr_type)) {
	case PTR_TO_CTX:
	case PTR_TO_SOCK_COMMON:
		safebpf_need_access(env, idx, site);
		return 0;
	case NOT_INIT:	/* Linux notes no type for an atomic operation */
	case PTR_TO_STACK:
	case PTR_TO_MAP_VALUE:
	case PTR_TO_MEM:
	case PTR_TO_PACKET:
	case PTR_TO_PACKET_META:
	case PTR_TO_XDP_SOCK:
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
	if (safebpf_calls_helper(insn))
		return check_helper_call(env, idx, site) ?: check_components(env, site);
	if (insn->code == (BPF_JMP | BPF_CALL))
		return check_function_call(env, idx, site) ?: check_components(env, site);
	if (wrongpath_is_access(insn))
		return check_access(env, idx, site) ?: check_components(env, site);
	/* A load from the packet becomes a call of a helper like this one. */
	if (BPF_CLASS(insn->code) == BPF_LD &&
	    (BPF_MODE(insn->code) == BPF_ABS || BPF_MODE(insn->code) == BPF_IND))
		*site = (struct safebpf_site) {
			.is_call	= true,
			.helper		= BPF_FUNC_skb_load_bytes,
			.takes_context	= true,
		};
	return 0;
}

static void plan_frame(struct bpf_verifier_env *env, struct safebpf_fields *context)
{
	bool is_full = safebpf.context == SAFEBPF_FULL;
	struct safebpf_object *whole = &context->objects[0];
	/* All three pointers to the frame are set, whichever it reads. */
	u16 end = context->has_frame ? offsetofend(struct xdp_buff, data_meta) :
				       offsetofend(struct sk_buff, data);

	whole->end = max_t(u16, whole->end, ALIGN(end, TAG_GRANULE));
	/* A packet may be shared with clones, unless Linux knows that the program writes it. */
	context->writes_frame |= env->seen_direct_write || (is_full && context->has_frame);
	context->frame_bytes = is_full ? U32_MAX : env->prog->aux->max_pkt_offset + 1;
}

static int plan_context(struct bpf_verifier_env *env, struct safebpf_prog *safe)
{
	struct safebpf_fields *context = &safe->context;
	u32 i, bytes = 0, room = safe->data_bytes - SAFEBPF_STACK_BYTES;

	if (safebpf.context == SAFEBPF_FULL)
		safebpf_need_all(env->prog, env->ops);
	if (context->has_frame || context->has_packet)
		plan_frame(env, context);
	/* A clone must get its own packet before that is copied or tagged, and not after. */
	if (context->has_packet && (safe->copies || safe->tags_in_place)) {
		safe->unclones = env->seen_direct_write;
		env->seen_direct_write = false;
	}

	if (context->too_many)
		return refuse(env, "takes at most %d fields of a context", SAFEBPF_MAX_FIELDS);
	for (i = 0; i < context->object_count; i++)
		bytes += context->objects[i].end - context->objects[i].start;
	room -= safe->copies_entries ? SAFEBPF_ENTRIES_BYTES : 0;
	if (bytes > room && safebpf.context != SAFEBPF_IN_PLACE)
		return refuse(env, "has room for only the first %u bytes of a context", room);
	return 0;
}

int safebpf_verified(struct bpf_verifier_env *env)
{
	struct safebpf_prog *safe = safebpf_prog(env->prog);
	int err = check_type(env);
	u32 i;

	lab_for_each_map(env, i, err)
		err = check_map(env, i);
	for (i = 0; i < env->prog->len && !err; i++)
		err = check_instruction(env, i);
	if (!err)
		err = plan_context(env, safe);
	return !err && safe->nests && safe->manages ? safebpf_deepen_sandboxes() : err;
}
