/* SPDX-License-Identifier: GPL-2.0 */
/* What a mitigation can choose from on arm64. */
#ifndef _WRONGPATH_ARCH_H
#define _WRONGPATH_ARCH_H

#define LAB_SSBD_NAME		"SSBS"
#define LAB_SSBD_FEATURE	WRONGPATH_FEATURE_SSBS
/* Linux protects BPF programs with SSBS. */
#define LAB_SSBD_STOCK		LAB_SSBD_KERNEL

enum lab_lowering {
	LAB_DROPPED,
	LAB_SB,
	LAB_DSB_ISB,
	LAB_SSBB,
};

#define LAB_LOWERING_NAMES { \
	[LAB_DROPPED] = "none", [LAB_SB] = "sb", [LAB_DSB_ISB] = "dsb-isb", [LAB_SSBB] = "ssbb" \
}

static inline bool lab_stops_speculation(enum lab_lowering lowering)
{
	return lowering == LAB_SB || lowering == LAB_DSB_ISB;
}

/* Every core has this one. */
#define LAB_BASE_BARRIER	LAB_DSB_ISB

/* The default against v1, on a core with the feature. */
#define LAB_OPTIONAL_BARRIER	LAB_SB
#define LAB_OPTIONAL_NAME	"SB"
#define LAB_OPTIONAL_FEATURE	WRONGPATH_FEATURE_SB

/* The default against v4. It stops store bypass only. */
#define LAB_WEAK_BARRIER	LAB_SSBB
#define LAB_WEAK_NAME		"SSBB"

/* An m5op does not wait for older instructions, nor hold back younger ones. */
static __always_inline void lab_arch_m5op(const int op, u64 arg0, u64 arg1, u64 arg2)
{
	register u64 x0 asm("x0") = arg0;
	register u64 x1 asm("x1") = arg1;
	register u64 x2 asm("x2") = arg2;

	asm volatile("dsb nsh; isb; .inst 0xff000110 | (%c3 << 16); isb"
		     : "+r" (x0), "+r" (x1) : "r" (x2), "i" (op) : "memory");
}

#endif /* _WRONGPATH_ARCH_H */
