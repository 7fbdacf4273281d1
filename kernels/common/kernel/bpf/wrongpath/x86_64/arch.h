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

#define LAB_BARRIER_NAMES [LAB_LFENCE] = "lfence"

static inline bool lab_stops_speculation(enum lab_lowering lowering)
{
	return lowering == LAB_LFENCE;
}

static inline enum lab_lowering lab_default_barrier(u32 features, bool v1)
{
	return LAB_LFENCE;
}

static inline const char *lab_barrier_refusal(u32 features, enum lab_lowering choice, bool v1)
{
	return NULL;
}

#endif /* _WRONGPATH_ARCH_H */
