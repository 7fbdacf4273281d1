// SPDX-License-Identifier: GPL-2.0
/* Calling an ST helper on the real context of a program that has a copy. */
#include "contexts.h"
#include "st.h"

DEFINE_PER_CPU(struct beebox_run *, beebox_run);

void beebox_flush_run(void)
{
	struct beebox_run *run = this_cpu_read(beebox_run);

	if (run->boxed->is_xdp)
		beebox_flush_xdp(run);
	else
		beebox_flush_skb(run);
}

void beebox_refresh_run(void)
{
	struct beebox_run *run = this_cpu_read(beebox_run);

	if (run->boxed->is_xdp)
		beebox_refresh_xdp(run);
	else
		beebox_refresh_skb(run);
}

u64 beebox_st_read(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth)
{
	beebox_flush_run();
	return helper((unsigned long)this_cpu_read(beebox_context), second, third, fourth, fifth);
}

u64 beebox_st_change(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth)
{
	u64 result = beebox_st_read(helper, second, third, fourth, fifth);

	beebox_refresh_run();
	return result;
}
