/* SPDX-License-Identifier: GPL-2.0 */
/* What a mitigation can choose from on x86-64. */
#ifndef _WRONGPATH_ARCH_H
#define _WRONGPATH_ARCH_H

#define LAB_SSBD_NAME		"SSBD"
#define LAB_SSBD_FEATURE	WRONGPATH_FEATURE_SSBD
/* Linux protects BPF programs with LFENCE, even where the core has SSBD. */
#define LAB_SSBD_STOCK		LAB_SSBD_NOWHERE

enum lab_lowering {
	LAB_DROPPED,
	LAB_LFENCE,
};

#define LAB_LOWERING_NAMES { \
	[LAB_DROPPED] = "none", [LAB_LFENCE] = "lfence" \
}

static inline bool lab_stops_speculation(enum lab_lowering lowering)
{
	return lowering == LAB_LFENCE;
}

/* Every core has this one. */
#define LAB_BASE_BARRIER	LAB_LFENCE

/* No barrier depends on a feature. */
#define LAB_OPTIONAL_BARRIER	LAB_DROPPED
#define LAB_OPTIONAL_NAME	""
#define LAB_OPTIONAL_FEATURE	0

/* None stops store bypass only. */
#define LAB_WEAK_BARRIER	LAB_DROPPED
#define LAB_WEAK_NAME		""

/* An m5op does not wait for older instructions, nor hold back younger ones. */
static __always_inline void lab_arch_m5op(const int op, u64 arg0, u64 arg1, u64 arg2)
{
	asm volatile("mfence; lfence; .byte 0x0f, 0x04; .word %c3; lfence"
		     : : "D" (arg0), "S" (arg1), "d" (arg2), "i" (op) : "rax", "memory");
}

#endif /* _WRONGPATH_ARCH_H */
