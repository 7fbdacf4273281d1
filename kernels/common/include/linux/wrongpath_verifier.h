/* SPDX-License-Identifier: GPL-2.0 */
/* The lab's hooks in the verifier, and what a v1 defence builds on. */
#ifndef _LINUX_WRONGPATH_VERIFIER_H
#define _LINUX_WRONGPATH_VERIFIER_H

#include <linux/bpf_verifier.h>
#include <linux/wrongpath_sandbox.h>

/**
 * struct wrongpath_v1_defence - a change to how the verifier treats Spectre v1
 * @name: the value of "v1" in a manifest
 * @list: private
 * @ends_path: before each instruction. True ends the current path there.
 * @skips_path: before a speculative path that starts at an instruction is
 *	queued. True leaves it out.
 * @recovers: after an error. True abandons the current path and goes on.
 * @spares_mask: arithmetic cannot be masked; the register is its result if
 *	that is out of range, else NULL. True accepts it without a mask.
 * @allows_new_type: an access that was verified with one type of pointer is
 *	reached with another. True accepts it, and converts it for the new type.
 *
 * Every callback is required. A defence that lets the verifier go on must make
 * up for it, as a rule by setting barrier_v1 in an instruction's aux data.
 */
struct wrongpath_v1_defence {
	const char *name;
	struct list_head list;
	bool (*ends_path)(struct bpf_verifier_env *env);
	bool (*skips_path)(struct bpf_verifier_env *env, u32 insn_idx);
	bool (*recovers)(struct bpf_verifier_env *env, int err);
	bool (*spares_mask)(struct bpf_verifier_env *env, const struct bpf_reg_state *result);
	bool (*allows_new_type)(struct bpf_verifier_env *env);
};

/* Call from a core_initcall. */
void wrongpath_register_v1(struct wrongpath_v1_defence *defence);

/*
 * Whether a v4 barrier also ends branch speculation. SSBB does not, nor does a
 * barrier that the JIT drops. A knock-out does not change the answer.
 */
bool wrongpath_v4_barrier_is_full(void);

DECLARE_STATIC_KEY_FALSE(wrongpath_v1_hooked);
extern const struct wrongpath_v1_defence *wrongpath_v1;

static inline bool wrongpath_ends_path(struct bpf_verifier_env *env)
{
	if (!static_branch_unlikely(&wrongpath_v1_hooked))
		return false;

	/* Verifying an instruction can move insn_idx, and then still fail. */
	env->step_idx = env->insn_idx;
	env->step_aux = env->insn_aux_data[env->insn_idx];
	return wrongpath_v1->ends_path(env);
}

static inline bool wrongpath_skips_path(struct bpf_verifier_env *env, u32 insn_idx)
{
	return static_branch_unlikely(&wrongpath_v1_hooked) &&
	       wrongpath_v1->skips_path(env, insn_idx);
}

static inline bool wrongpath_recovers(struct bpf_verifier_env *env, int err)
{
	/* Without cur_state, the queued paths have been thrown away. */
	return static_branch_unlikely(&wrongpath_v1_hooked) && env->cur_state &&
	       wrongpath_v1->recovers(env, err);
}

static inline bool wrongpath_is_unmasked(const struct bpf_verifier_env *env)
{
	return static_branch_unlikely(&wrongpath_v1_hooked) &&
	       env->insn_aux_data[env->insn_idx].unmasked;
}

static inline bool wrongpath_spares_mask(struct bpf_verifier_env *env,
					 const struct bpf_reg_state *result)
{
	struct bpf_insn_aux_data *aux = &env->insn_aux_data[env->insn_idx];

	if (!static_branch_unlikely(&wrongpath_v1_hooked) ||
	    !wrongpath_v1->spares_mask(env, result))
		return false;

	/* A mask that was fitted to an earlier path would corrupt this one. */
	aux->alu_state = 0;
	aux->unmasked = true;
	return true;
}

static inline bool wrongpath_allows_new_type(struct bpf_verifier_env *env)
{
	return static_branch_unlikely(&wrongpath_v1_hooked) &&
	       wrongpath_v1->allows_new_type(env);
}

int wrongpath_enforce(struct bpf_verifier_env *env);
int wrongpath_finish(struct bpf_verifier_env *env);

/* The verifier's own. */
struct bpf_prog *bpf_patch_insn_data(struct bpf_verifier_env *env, u32 off,
				     const struct bpf_insn *patch, u32 len);
int bpf_adj_moved_insn(struct bpf_insn *insn, u32 delta);

#endif /* _LINUX_WRONGPATH_VERIFIER_H */
