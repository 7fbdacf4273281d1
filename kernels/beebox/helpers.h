/* SPDX-License-Identifier: GPL-2.0 */
/* The helpers that are ported. */
#ifndef _BEEBOX_HELPERS_H
#define _BEEBOX_HELPERS_H

#include "beebox.h"

/* What a helper does with its first argument. */
enum context_use {
	NO_CONTEXT,
	/* It is an SU helper, or needs nothing that a program can change. */
	TAKES_CONTEXT,
	READS_CONTEXT,
	CHANGES_CONTEXT,
};

struct helper {
	enum bpf_func_id id;	/* unless only a rewrite calls it */
	const void *own;	/* Linux's function */
	u8 arguments;
	enum context_use context;
	u32 needs;		/* of a program that calls it */
	/* An SU helper is replaced, perhaps by another if its context is a clean pointer. */
	const void *su, *su_clean, *knocked_out;
	/* An ST helper stays, unless it has an @st. */
	const void *st;
	u8 pointers;		/* the registers that it gets as native addresses in the box */
	bool takes_program;	/* its struct beebox_prog, as the fourth argument */
};

/* helpers.c. These return NULL for a helper that is not ported. */

/* Where program types have different functions for an id, those take the same arguments. */
const struct helper *beebox_helper(u32 id);
const struct helper *beebox_helper_called(const struct bpf_insn *call);

/* calls.c */

#define BEEBOX_MAX_CALL_INSNS	32

/*
 * The instructions that replace a call of a kernel function. Returns their number, or 0.
 * @map is the verifier's note on the call, and means something only if that takes a map.
 */
int beebox_harden_call(const struct beebox_prog *boxed, struct bpf_insn call,
		       const struct bpf_map *map, struct bpf_insn *insns);
int beebox_harden_tail_call(const struct beebox_prog *boxed, bool in_subprogram,
			    struct bpf_insn *insns);

#endif /* _BEEBOX_HELPERS_H */
