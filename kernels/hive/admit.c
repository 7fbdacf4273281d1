// SPDX-License-Identifier: GPL-2.0
/*
 * One pass over a program, in place of the full-path analysis. The verifier has checked its opcodes
 * and its control flow.
 */
#include <linux/btf.h>
#include <linux/perf_event.h>
#include <linux/random.h>

#include "hive.h"
#include "refuse.h"

/* These may run with interrupts off. */
static bool is_tracing(const struct bpf_prog *prog)
{
	/* A trampoline would call the other programs of this type without entering their space. */
	if (prog->type == BPF_PROG_TYPE_TRACING)
		return prog->expected_attach_type == BPF_TRACE_RAW_TP;
	return prog->type == BPF_PROG_TYPE_KPROBE || prog->type == BPF_PROG_TYPE_TRACEPOINT ||
	       prog->type == BPF_PROG_TYPE_RAW_TRACEPOINT || prog->type == BPF_PROG_TYPE_PERF_EVENT;
}

static int check_type(struct bpf_verifier_env *env)
{
	const struct bpf_prog *prog = env->prog;
	const char *name = wrongpath_prog_type_name(prog);

	if (prog->type != BPF_PROG_TYPE_SOCKET_FILTER && prog->type != BPF_PROG_TYPE_XDP &&
	    prog->type != BPF_PROG_TYPE_SYSCALL && !hive_is_tc(prog->type) && !is_tracing(prog))
		return refuse(env, "does not cover programs of type %s%s", name,
			      prog->type == BPF_PROG_TYPE_TRACING ? ", except tp_btf" : "");
	if (prog->sleepable != (prog->type == BPF_PROG_TYPE_SYSCALL))
		return refuse(env, "does not cover a sleepable %s", name);
	if (lab_has_fragments_or_device(prog))
		return refuse(env, "does not cover %s with fragments, or bound to a device", name);
	if (env->exception_callback_subprog)
		return refuse(env, "does not cover exceptions");
	return 0;
}

static int check_fields(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	const char *name = wrongpath_map_type_name(map);
	const struct btf_field *field;

	for (field = map->record->fields; field < map->record->fields + map->record->cnt; field++)
		if (field->type != BPF_SPIN_LOCK && field->type != BPF_TIMER && !hive_kptr_type(field))
			return refuse(env, "does not cover %s with lists, trees, work queues, or kptrs other than references to tasks and cgroups",
				      name);
	if (!hive_values(map)->twin)
		return refuse(env, "does not cover %s with kptrs", name);
	/* The callback gets the key on its stack. */
	if (btf_record_has_field(map->record, BPF_TIMER) && map->key_size > MAX_BPF_STACK)
		return refuse(env, "does not cover %s with timers and keys over 512 bytes", name);
	return 0;
}

/* @map may be the template of inner maps. */
static int check_map_type(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	const char *name = wrongpath_map_type_name(map);

	switch (map->map_type) {
	/* A space holds the values of these. */
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
		if (map->map_flags & BPF_F_WRONLY_PROG)
			return refuse(env, "does not cover %s with BPF_F_WRONLY_PROG", name);
		return 0;
	/* An inner map leaves a space after a grace period, which does not wait for a sleeper. */
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		if (env->prog->sleepable)
			return refuse(env, "does not cover %s in a sleepable program", name);
		if (lab_has_special_fields(map->inner_map_meta))
			return refuse(env, "does not cover %s whose inner maps have locks, timers or kptrs",
				      name);
		return check_map_type(env, map->inner_map_meta);
	/* Only helpers reach into these. */
	case BPF_MAP_TYPE_RINGBUF:
	case BPF_MAP_TYPE_PERF_EVENT_ARRAY:
	case BPF_MAP_TYPE_CGROUP_ARRAY:
	case BPF_MAP_TYPE_STACK_TRACE:
	case BPF_MAP_TYPE_PROG_ARRAY:
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
	case BPF_MAP_TYPE_CPUMAP:
	case BPF_MAP_TYPE_XSKMAP:
		return 0;
	default:
		return refuse(env, "does not cover %s", name);
	}
}

static int check_map(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	return check_map_type(env, map) ?: lab_has_special_fields(map) ? check_fields(env, map) : 0;
}

/* What the verifier does for a program that calls this helper, and what HIVE does. */
static int prepare_for(struct bpf_prog *prog, u32 id, const struct bpf_func_proto *proto)
{
	int err = 0;

	switch (id) {
	case BPF_FUNC_get_prandom_u32:
		bpf_user_rnd_init_once();
		break;
	case BPF_FUNC_perf_event_output:
		hive_prog(prog)->perf_output = proto;
		break;
	case BPF_FUNC_spin_lock:
		/* A lock turns interrupts off. */
		hive_prog(prog)->polls = true;
		break;
	case BPF_FUNC_tail_call:
		prog->cb_access = true;
		hive_prog(prog)->stack_bytes = HIVE_TALL_STACK_BYTES;
		break;
	case BPF_FUNC_get_stack:
	case BPF_FUNC_get_stackid:
		prog->call_get_stack = true;
		if (!prog->has_callchain_buf)
			err = get_callchain_buffers(sysctl_perf_event_max_stack);
		prog->has_callchain_buf = !err;
		break;
	}
	return err;
}

/* Linux asks as much of a program that reads a kernel object by its BTF. */
static void allow_counted_fields(struct bpf_verifier_env *env)
{
	hive_prog(env->prog)->reads_counted = env->allow_ptr_leaks && env->prog->gpl_compatible;
}

static int admit_helper(struct bpf_verifier_env *env, struct bpf_insn *insn)
{
	const struct bpf_func_proto *proto = NULL;
	const char *name = func_id_name(insn->imm);
	struct hive_helper helper;

	/* The analysis would have found out whether it is dead code. */
	if (insn->imm == HIVE_UNRELOCATED) {
		*insn = HIVE_ORDER(HIVE_HELPER, 0, 0, insn->imm);
		return 0;
	}
	if ((u32)insn->imm < __BPF_FUNC_MAX_ID)
		proto = env->ops->get_func_proto(insn->imm, env->prog);
	if (!proto || !proto->func || (proto->allowed && !proto->allowed(env->prog)) ||
	    (proto->gpl_only && !env->prog->gpl_compatible)) {
		bpf_log(&env->log, "%s#%d is not for this program's type, licence or capabilities\n",
			name, insn->imm);
		return -EINVAL;
	}
	if (!hive_find_helper(env->prog, insn->imm, &helper))
		return refuse(env, "does not cover the helper %s", name);

	if (insn->imm == BPF_FUNC_kptr_xchg)
		allow_counted_fields(env);
	/* The verifier would inline it, or bind it to a map that only the analysis knows. */
	*insn = HIVE_ORDER(HIVE_HELPER, 0, 0, insn->imm);
	return prepare_for(env->prog, insn->imm, proto);
}

static int admit_kfunc(struct bpf_verifier_env *env, struct bpf_insn *insn)
{
	const struct btf *btf = bpf_get_btf_vmlinux();
	const char *name;
	u32 id;

	/* The verifier has found any other in the kernel's BTF. */
	if (insn->off || !insn->imm)
		return refuse(env, "does not cover kfuncs of modules, or that the kernel lacks");
	name = btf_name_by_offset(btf, btf_type_by_id(btf, insn->imm)->name_off);
	id = hive_kfunc_id(name);
	if (!id)
		return refuse(env, "does not cover the kfunc %s", name);
	if (!btf_kfunc_id_set_contains(btf, insn->imm, env->prog)) {
		bpf_log(&env->log, "%s is not for this program's type\n", name);
		return -EACCES;
	}
	allow_counted_fields(env);
	*insn = HIVE_ORDER(HIVE_HELPER, 0, 0, id);
	return 0;
}

/* Of the function that starts at @idx. */
static u32 function_number(const struct bpf_verifier_env *env, u32 idx)
{
	u32 number = 0;

	while (env->subprog_info[number].start != idx)
		number++;
	return number;
}

static void describe(struct bpf_insn *insn, enum hive_type type, u32 index)
{
	insn[0] = HIVE_ORDER(HIVE_DESCRIBE, insn->dst_reg, type, index);
	insn[1] = HIVE_ORDER(HIVE_NOTHING, 0, 0, 0);
}

/* No kernel address may reach a register. */
static int admit_constant(struct bpf_verifier_env *env, u32 idx)
{
	u32 map_index = env->insn_aux_data[idx].map_index;
	struct bpf_insn *insn = &env->prog->insnsi[idx];
	u64 address = (u64)insn[1].imm << 32 | (u32)insn[0].imm;

	switch (insn->src_reg) {
	case 0:
		return 0;
	case BPF_PSEUDO_MAP_FD:
	case BPF_PSEUDO_MAP_IDX:
		describe(insn, HIVE_MAP, map_index + 1);
		return 0;
	case BPF_PSEUDO_FUNC:
		describe(insn, HIVE_FUNCTION, function_number(env, idx + 1 + insn->imm));
		return 0;
	case BPF_PSEUDO_MAP_VALUE:
	case BPF_PSEUDO_MAP_IDX_VALUE:
		address += hive_prog(env->prog)->maps[map_index].distance;
		insn[0].src_reg = 0;
		insn[0].imm = address;
		insn[1].imm = address >> 32;
		return 0;
	default:
		return refuse(env, "does not cover the addresses of kernel variables");
	}
}

static int admit_insn(struct bpf_verifier_env *env, u32 idx)
{
	struct bpf_insn *insn = &env->prog->insnsi[idx];

	if (hive_is_call(insn, BPF_PSEUDO_KFUNC_CALL))
		return admit_kfunc(env, insn);
	if (!hive_is_well_formed(insn)) {
		bpf_log(&env->log, "insn %u is malformed, or writes the frame pointer\n", idx);
		return -EINVAL;
	}

	if (hive_is_call(insn, BPF_PSEUDO_CALL))
		return idx + 1 + insn->imm ? 0 : refuse(env, "does not cover a call of main");
	if (hive_is_call(insn, 0))
		return admit_helper(env, insn);
	if (insn->code == (BPF_LD | BPF_IMM | BPF_DW))
		return admit_constant(env, idx);
	if (BPF_CLASS(insn->code) == BPF_LD && !env->ops->gen_ld_abs) {
		bpf_log(&env->log, "insn %u loads from a packet, which this type lacks\n", idx);
		return -EINVAL;
	}
	if (hive_may_load_kernel_pointer(hive_prog(env->prog), insn))
		return refuse(env, "does not cover tp_btf's typed pointers, and insn %u may load one",
			      idx);
	hive_prog(env->prog)->confined_accesses += wrongpath_is_access(insn);
	return 0;
}

int hive_admit(struct bpf_verifier_env *env)
{
	struct bpf_prog *prog = env->prog;
	int err = check_type(env);
	u32 idx, next;

	lab_for_each_map(env, idx, err)
		err = check_map(env, env->used_maps[idx]);
	err = err ?: hive_adopt(env);
	if (err)
		return err;
	hive_prog(prog)->polls = is_tracing(prog);

	for (idx = 0; idx < prog->len && !err; idx = next) {
		next = idx + 1 + (prog->insnsi[idx].code == (BPF_LD | BPF_IMM | BPF_DW));
		err = admit_insn(env, idx);
	}
	/* For the verifier's later passes no code is dead, no upper half unread, no frame short. */
	for (idx = 0; idx < prog->len; idx++) {
		env->insn_aux_data[idx].seen = 1;
		env->insn_aux_data[idx].zext_dst = prog->insnsi[idx].code !=
						   (BPF_STX | BPF_ATOMIC | BPF_DW);
	}
	for (idx = 0; idx < env->subprog_cnt; idx++)
		env->subprog_info[idx].stack_depth = MAX_BPF_STACK;
	env->insn_processed = prog->len;
	return err;
}
