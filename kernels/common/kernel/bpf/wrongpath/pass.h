/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sandbox's pass over a program that grows as it is rewritten.
 *
 * These are macros because inline functions change the size of their callers.
 * That moves the text behind them, whose addresses index the simulated caches
 * and predictors, and so it can move the figures in results/.
 */
#ifndef _WRONGPATH_PASS_H
#define _WRONGPATH_PASS_H

#include <linux/wrongpath_verifier.h>

/**
 * lab_run_pass() - rewrite a program from its first instruction to its last
 * @env: the verifier's, or NULL for a classic filter
 * @prog: it is evaluated again after each step, since a patch may move the program
 * @step: step(state, idx) rewrites one instruction. It returns how many now
 *	stand in its place, which the pass then skips, or an error.
 * @state: the sandbox's own
 * @failure: what the verifier's log is told after an error, with a %u for the
 *	instruction's index as it was loaded. NULL for nothing.
 *
 * Return: 0, or the first error.
 */
#define lab_run_pass(env, prog, step, state, failure) ({				\
	const char *__failure = (failure);						\
	int __done, __err = 0;								\
	u32 __idx;									\
											\
	for (__idx = 0; __idx < (prog)->len; __idx += __done) {				\
		__done = step(state, __idx);						\
		if (__done < 0 && __failure && (env))					\
			bpf_log(&(env)->log, __failure,					\
				(env)->insn_aux_data[__idx].orig_idx);			\
		if (__done < 0) {							\
			__err = __done;							\
			break;								\
		}									\
	}										\
	__err;										\
})

/* Whether an access's BPF_MODE() is a plain or an atomic one, and not a probe of the verifier's. */
#define lab_is_plain_mode(mode) \
	((mode) == BPF_MEM || (mode) == BPF_MEMSX || (mode) == BPF_ATOMIC)

/* Whether a load of a 64-bit constant gives an address in a map's value. */
#define lab_loads_map_value(insn) \
	((insn)->src_reg == BPF_PSEUDO_MAP_VALUE || (insn)->src_reg == BPF_PSEUDO_MAP_IDX_VALUE)

/* Whether it gives the address of a function or of a kernel variable, which no sandbox holds. */
#define lab_loads_native_address(insn) \
	((insn)->src_reg == BPF_PSEUDO_FUNC || (insn)->src_reg == BPF_PSEUDO_BTF_ID)

#endif /* _WRONGPATH_PASS_H */
