// SPDX-License-Identifier: GPL-2.0
/* What the lab needs of an arm64 core. */
#include <linux/init.h>
#include <linux/stringify.h>

#include <asm/cacheflush.h>
#include <asm/cpufeature.h>
#include <asm/tlbflush.h>

#include "../lab.h"

#define SYS_PSTATE_SSBS sys_reg(3, 3, 4, 2, 6)

u32 lab_arch_features(void)
{
	return (cpus_have_cap(ARM64_HAS_SB) ? WRONGPATH_FEATURE_SB : 0) |
	       (cpus_have_cap(ARM64_SSBS) ? WRONGPATH_FEATURE_SSBS : 0) |
	       (cpus_have_cap(ARM64_HAS_LSE_ATOMICS) ? WRONGPATH_FEATURE_LSE : 0) |
	       (cpus_have_cap(ARM64_HAS_PAN) ? WRONGPATH_FEATURE_PAN : 0);
}

/* Linux's own parameter does the work, as if it had been on the command line. */
void __init lab_arch_set_ssbd(enum lab_ssbd where)
{
	static char options[][16] __initdata = {
		[LAB_SSBD_NOWHERE]	= "ssbd=force-off",
		[LAB_SSBD_KERNEL]	= "ssbd=kernel",
		[LAB_SSBD_EVERYWHERE]	= "ssbd=force-on",
	};

	parse_early_options(options[where]);
}

bool lab_arch_store_bypass_disabled(void)
{
	return cpus_have_cap(ARM64_SSBS) && !(read_sysreg_s(SYS_PSTATE_SSBS) & PSR_SSBS_BIT);
}

/* An m5op does not wait for older instructions, nor hold back younger ones. */
static __always_inline void m5op(enum lab_m5op op, u64 arg0, u64 arg1, u64 arg2)
{
	register u64 x0 asm("x0") = arg0;
	register u64 x1 asm("x1") = arg1;
	register u64 x2 asm("x2") = arg2;

	asm volatile("dsb nsh; isb; .inst 0xff000110 | (%c3 << 16); isb"
		     : "+r" (x0), "+r" (x1) : "r" (x2), "i" (op) : "memory");
}

void lab_arch_m5op(enum lab_m5op op, u64 arg0, u64 arg1, u64 arg2)
{
	switch (op) {
	case LAB_M5_FAIL:
		m5op(LAB_M5_FAIL, arg0, arg1, arg2);
		break;
	case LAB_M5_SWITCH_CPU:
		m5op(LAB_M5_SWITCH_CPU, arg0, arg1, arg2);
		break;
	case LAB_M5_OBSERVE:
		m5op(LAB_M5_OBSERVE, arg0, arg1, arg2);
		break;
	case LAB_M5_WORK_BEGIN:
		m5op(LAB_M5_WORK_BEGIN, arg0, arg1, arg2);
		break;
	case LAB_M5_WORK_END:
		m5op(LAB_M5_WORK_END, arg0, arg1, arg2);
		break;
	}
}

void lab_arch_flush(const void *start, size_t bytes)
{
	if (bytes)
		dcache_clean_inval_poc((unsigned long)start, (unsigned long)start + bytes);
}

void lab_arch_flush_icache_and_tlbs(void)
{
	asm volatile("ic iallu" : : : "memory");
	local_flush_tlb_all();
}
