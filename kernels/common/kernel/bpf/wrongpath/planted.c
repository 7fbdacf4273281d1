// SPDX-License-Identifier: GPL-2.0
/* WRONGPATH_PLANTED_HELPER. */
#include <linux/wrongpath_sandbox.h>

#include "planted.h"

static_assert(BPF_FUNC_wrongpath_planted == WRONGPATH_PLANTED_HELPER);

BPF_CALL_4(wrongpath_planted, const u8 *, byte, u64, stale, u64, choice, u64, slow)
{
	u64 slots[2] __uninitialized;

	return *(const u8 *)planted_reload(slots, (unsigned long)byte, stale, choice, slow);
}

const struct bpf_func_proto wrongpath_planted_proto = {
	.func		= wrongpath_planted,
	.ret_type	= RET_INTEGER,
	.arg1_type	= ARG_PTR_TO_FIXED_SIZE_MEM | MEM_RDONLY,
	.arg1_size	= sizeof(u8),
	.arg2_type	= ARG_ANYTHING,
	.arg3_type	= ARG_ANYTHING,
	.arg4_type	= ARG_ANYTHING,
};
