// SPDX-License-Identifier: GPL-2.0
/* Calling an ST helper on the real context of a program that has a copy. */
#include "contexts.h"
#include "st.h"

DEFINE_PER_CPU(struct beebox_run *, beebox_run);

static __always_inline struct beebox_run *flushed_run(void)
{
	struct beebox_run *run = this_cpu_read(beebox_run);

	if (run->boxed->is_xdp)
		beebox_flush_xdp(run);
	else
		beebox_flush_skb(run);
	return run;
}

u64 beebox_st_read(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth)
{
	return helper((unsigned long)flushed_run()->real, second, third, fourth, fifth);
}

/* Tail calls from subprograms nest this, so it keeps to one frame of the kernel's stack. */
u64 beebox_st_change(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth)
{
	struct beebox_run *run = flushed_run();
	u64 result = helper((unsigned long)run->real, second, third, fourth, fifth);

	if (run->boxed->is_xdp)
		beebox_refresh_xdp(run);
	else
		beebox_refresh_skb(run);
	return result;
}
