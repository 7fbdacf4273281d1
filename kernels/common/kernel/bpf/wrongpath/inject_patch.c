// SPDX-License-Identifier: GPL-2.0
/* Adding an out-of-bounds access to a verified program, before a sandbox rewrites it. */
#include <linux/log2.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/wrongpath_inject.h>
#include <linux/wrongpath_verifier.h>

#include "lab.h"

enum {
	TOKEN	= BPF_REG_0,
	POINTER	= BPF_REG_1,
	TARGET	= BPF_REG_2,
	MOVABLE	= BPF_REG_3,
	BASE	= BPF_REG_4,
	VALUE	= BPF_REG_5,
};

#define BEFORE_FAULT	BPF_ALU64_IMM(BPF_ADD, TOKEN, WRONGPATH_BEFORE_FAULT)
#define AFTER_FAULT	BPF_ALU64_IMM(BPF_ADD, TOKEN, WRONGPATH_AFTER_FAULT)

static struct wrongpath_fault planned;
static struct pid *planner;
static DEFINE_MUTEX(plan_lock);

int lab_plan_fault(const struct wrongpath_fault *fault)
{
	u32 least_bytes = fault->operation >= WRONGPATH_ATOMIC_ADD ? sizeof(u32) : 1;

	if (fault->operation > WRONGPATH_ATOMIC_EXCHANGE || !is_power_of_2(fault->bytes) ||
	    fault->bytes < least_bytes || fault->bytes > sizeof(u64))
		return -EINVAL;

	guard(mutex)(&plan_lock);
	planned = *fault;
	put_pid(planner);
	planner = get_pid(task_pid(current));
	return 0;
}

static bool take_plan(struct wrongpath_fault *fault)
{
	guard(mutex)(&plan_lock);
	if (planner != task_pid(current))
		return false;
	*fault = planned;
	put_pid(planner);
	planner = NULL;
	return true;
}

static struct bpf_insn wild_access(const struct wrongpath_fault *fault)
{
	int size = bytes_to_bpf_size(fault->bytes);

	switch (fault->operation) {
	case WRONGPATH_LOAD:
		return BPF_LDX_MEM(size, VALUE, POINTER, fault->offset);
	case WRONGPATH_STORE_REGISTER:
		return BPF_STX_MEM(size, POINTER, VALUE, fault->offset);
	case WRONGPATH_STORE_CONSTANT:
		return BPF_ST_MEM(size, POINTER, fault->offset, fault->constant);
	case WRONGPATH_ATOMIC_ADD:
		return BPF_ATOMIC_OP(size, BPF_ADD, POINTER, VALUE, fault->offset);
	default:
		return BPF_ATOMIC_OP(size, BPF_XCHG, POINTER, VALUE, fault->offset);
	}
}

/* The new instructions inherit the load's orig_idx, and with it what a sandbox knows of it. */
static int insert_before(struct bpf_verifier_env *env, u32 idx, const struct wrongpath_fault *fault)
{
	struct bpf_insn load = env->prog->insnsi[idx];
	struct bpf_insn patch[] = {
		/* The offset, from where the pointer leads to the target's movable bits. */
		BPF_ALU64_REG(BPF_ADD, BASE, load.src_reg),
		BPF_ALU64_REG(BPF_XOR, TARGET, BASE),
		BPF_ALU64_REG(BPF_AND, TARGET, MOVABLE),
		BPF_ALU64_REG(BPF_XOR, TARGET, BASE),
		BPF_ALU64_REG(BPF_SUB, TARGET, BASE),
		BPF_ALU64_IMM(BPF_SUB, TARGET, fault->offset),
		BPF_MOV64_REG(MOVABLE, BASE),

		BPF_MOV64_REG(POINTER, load.src_reg),
		BPF_ALU64_REG(BPF_ADD, POINTER, TARGET),
		BEFORE_FAULT,
		wild_access(fault),
		AFTER_FAULT,
		load,
	};

	return min(wrongpath_replace(env, &env->prog, idx, patch, ARRAY_SIZE(patch)), 0);
}

static bool can_carry(const struct bpf_verifier_env *env, u32 idx, u32 source_index)
{
	const struct bpf_insn *insn = &env->prog->insnsi[idx];

	return env->subprog_cnt == 1 && env->insn_aux_data[idx].orig_idx == source_index &&
	       BPF_CLASS(insn->code) == BPF_LDX && insn->src_reg > VALUE;
}

int lab_add_fault(struct bpf_verifier_env *env)
{
	struct wrongpath_fault fault;
	u32 idx;

	if (likely(!READ_ONCE(planner)) || !take_plan(&fault))
		return 0;
	for (idx = 0; idx < env->prog->len; idx++)
		if (can_carry(env, idx, fault.source_index))
			return insert_before(env, idx, &fault);
	bpf_log(&env->log, "insn %u cannot carry an injected access\n", fault.source_index);
	return -EINVAL;
}

static u32 find_from(const struct bpf_prog *prog, u32 idx, struct bpf_insn wanted)
{
	while (idx < prog->len && memcmp(&prog->insnsi[idx], &wanted, sizeof(wanted)))
		idx++;
	return idx;
}

bool lab_find_fault(const struct bpf_prog *prog, u32 *first, u32 *end)
{
	*first = find_from(prog, 0, BEFORE_FAULT) + 1;
	*end = find_from(prog, *first, AFTER_FAULT);
	return *first < *end && *end < prog->len;
}
