// SPDX-License-Identifier: GPL-2.0
/*
 * One pass over a program, in place of the full-path analysis. The verifier has checked its opcodes
 * and its control flow. Whether each instruction is well formed it would see only on the paths.
 */
#include <linux/btf.h>
#include <linux/random.h>

#include "hive.h"
#include "refuse.h"

/* The fields that an instruction uses. The others must be 0. */
enum { READS_DST = BIT(0), WRITES_DST = BIT(1), SRC = BIT(2), OFF = BIT(3), IMM = BIT(4) };

#define MALFORMED	(-1)

static int operand(const struct bpf_insn *insn)
{
	return BPF_SRC(insn->code) == BPF_X ? SRC : IMM;
}

static int fields_of_alu(const struct bpf_insn *insn)
{
	int bits = BPF_CLASS(insn->code) == BPF_ALU64 ? 64 : 32, fields = WRITES_DST | operand(insn);

	switch (BPF_OP(insn->code)) {
	case BPF_NEG:
		return WRITES_DST;
	case BPF_END:
		return insn->imm == 16 || insn->imm == 32 || insn->imm == 64 ? WRITES_DST | IMM :
									       MALFORMED;
	case BPF_MOV:
		/* An offset asks for a sign extension. */
		return fields & SRC && insn->off < bits &&
		       (insn->off == 8 || insn->off == 16 || insn->off == 32) ? fields | OFF : fields;
	case BPF_DIV:
	case BPF_MOD:
		if (fields & IMM && !insn->imm)
			return MALFORMED;
		return insn->off == 1 ? fields | OFF : fields;
	case BPF_LSH:
	case BPF_RSH:
	case BPF_ARSH:
		return (u32)insn->imm < bits ? fields : MALFORMED;
	default:
		return fields;
	}
}

static int fields_of_jump(const struct bpf_insn *insn)
{
	switch (BPF_OP(insn->code)) {
	case BPF_EXIT:
		return 0;
	case BPF_CALL:
		return insn->src_reg <= BPF_PSEUDO_KFUNC_CALL ? SRC | IMM : MALFORMED;
	case BPF_JCOND:
		return OFF;
	case BPF_JA:
		return BPF_CLASS(insn->code) == BPF_JMP ? OFF : IMM;
	default:
		return READS_DST | OFF | operand(insn);
	}
}

static int fields_of_atomic(const struct bpf_insn *insn)
{
	int operation = insn->imm & ~BPF_FETCH;

	if (operation != BPF_ADD && operation != BPF_AND && operation != BPF_OR &&
	    operation != BPF_XOR && insn->imm != BPF_XCHG && insn->imm != BPF_CMPXCHG)
		return MALFORMED;
	if (insn->imm & BPF_FETCH && insn->imm != BPF_CMPXCHG && insn->src_reg == BPF_REG_FP)
		return MALFORMED;
	return READS_DST | SRC | OFF | IMM;
}

static int fields_of(const struct bpf_insn *insn)
{
	switch (BPF_CLASS(insn->code)) {
	case BPF_ALU:
	case BPF_ALU64:
		return fields_of_alu(insn);
	case BPF_JMP:
	case BPF_JMP32:
		return fields_of_jump(insn);
	case BPF_LDX:
		return WRITES_DST | SRC | OFF;
	case BPF_ST:
		return READS_DST | OFF | IMM;
	case BPF_STX:
		return BPF_MODE(insn->code) == BPF_ATOMIC ? fields_of_atomic(insn) :
							    READS_DST | SRC | OFF;
	default:
		if (BPF_MODE(insn->code) == BPF_IMM)
			return WRITES_DST | SRC | IMM;
		return BPF_MODE(insn->code) == BPF_IND ? SRC | IMM : IMM;
	}
}

/* The frame pointer bounds the depth of calls, so no instruction may write it. */
static bool is_well_formed(const struct bpf_insn *insn)
{
	int fields = fields_of(insn);
	u8 last_dst = fields & WRITES_DST ? BPF_REG_9 : fields & READS_DST ? BPF_REG_FP : 0;

	return fields != MALFORMED && insn->dst_reg <= last_dst &&
	       insn->src_reg <= (fields & SRC ? BPF_REG_FP : 0) &&
	       (fields & OFF || !insn->off) && (fields & IMM || !insn->imm);
}

/* These may run with interrupts off. */
static bool is_tracing(const struct bpf_prog *prog)
{
	return prog->type == BPF_PROG_TYPE_KPROBE || prog->type == BPF_PROG_TYPE_TRACEPOINT ||
	       prog->type == BPF_PROG_TYPE_RAW_TRACEPOINT;
}

static int check_type(struct bpf_verifier_env *env)
{
	const struct bpf_prog *prog = env->prog;
	const char *name = wrongpath_prog_type_name(prog);

	if (prog->type != BPF_PROG_TYPE_SOCKET_FILTER && prog->type != BPF_PROG_TYPE_XDP &&
	    prog->type != BPF_PROG_TYPE_SYSCALL && !is_tracing(prog))
		return refuse(env, "does not cover programs of type %s", name);
	if (prog->sleepable != (prog->type == BPF_PROG_TYPE_SYSCALL))
		return refuse(env, "does not cover a sleepable %s", name);
	if (lab_has_fragments_or_device(prog))
		return refuse(env, "does not cover %s with fragments, or bound to a device", name);
	if (env->exception_callback_subprog)
		return refuse(env, "does not cover exceptions");
	return 0;
}

static int check_map(struct bpf_verifier_env *env, const struct bpf_map *map)
{
	const char *name = wrongpath_map_type_name(map);

	/* Only helpers reach into these. */
	if (map->map_type == BPF_MAP_TYPE_RINGBUF || map->map_type == BPF_MAP_TYPE_CGROUP_ARRAY ||
	    map->map_type == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return 0;
	if (!hive_values(map))
		return refuse(env, "does not cover %s%s", name, lab_allocation_note(map));
	if (map->map_flags & BPF_F_WRONLY_PROG)
		return refuse(env, "does not cover %s with BPF_F_WRONLY_PROG", name);
	/* The callback gets the key on its stack. */
	if (btf_record_has_field(map->record, BPF_TIMER) && map->key_size > MAX_BPF_STACK)
		return refuse(env, "does not cover %s with timers and keys over 512 bytes", name);
	if (btf_record_has_field(map->record, ~(BPF_SPIN_LOCK | BPF_TIMER)))
		return refuse(env, "does not cover %s with kptrs, lists, trees or work queues", name);
	return 0;
}

static int admit_helper(struct bpf_verifier_env *env, struct bpf_insn *insn)
{
	struct hive_prog *hive = hive_prog(env->prog);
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
	if (!hive_find_helper(insn->imm, proto, &helper))
		return refuse(env, "does not cover the helper %s", name);

	if (insn->imm == BPF_FUNC_get_prandom_u32)
		bpf_user_rnd_init_once();
	if (insn->imm == BPF_FUNC_perf_event_output)
		hive->perf_output = proto;
	/* A lock turns interrupts off. */
	hive->polls |= insn->imm == BPF_FUNC_spin_lock;
	/* The verifier would inline it, or bind it to a map that only the analysis knows. */
	*insn = HIVE_ORDER(HIVE_HELPER, 0, 0, insn->imm);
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
		return refuse(env, "does not cover kfuncs");
	if (!is_well_formed(insn)) {
		bpf_log(&env->log, "insn %u is malformed, or writes the frame pointer\n", idx);
		return -EINVAL;
	}

	if (hive_is_call(insn, BPF_PSEUDO_CALL))
		return idx + 1 + insn->imm ? 0 : refuse(env, "does not cover a call of main");
	if (hive_is_call(insn, 0))
		return admit_helper(env, insn);
	if (insn->code == (BPF_LD | BPF_IMM | BPF_DW))
		return admit_constant(env, idx);
	if (BPF_CLASS(insn->code) == BPF_LD && env->prog->type != BPF_PROG_TYPE_SOCKET_FILTER) {
		bpf_log(&env->log, "insn %u loads from a packet, which this type lacks\n", idx);
		return -EINVAL;
	}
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
