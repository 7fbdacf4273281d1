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

#define LAB_BARRIER_NAMES [LAB_SB] = "sb", [LAB_DSB_ISB] = "dsb-isb", [LAB_SSBB] = "ssbb"

static inline bool lab_stops_speculation(enum lab_lowering lowering)
{
	return lowering == LAB_SB || lowering == LAB_DSB_ISB;
}

static inline enum lab_lowering lab_default_barrier(u32 features, bool v1)
{
	if (!v1)
		return LAB_SSBB;
	return features & WRONGPATH_FEATURE_SB ? LAB_SB : LAB_DSB_ISB;
}

static inline const char *lab_barrier_refusal(u32 features, enum lab_lowering choice, bool v1)
{
	if (choice == LAB_SB && !(features & WRONGPATH_FEATURE_SB))
		return "the core has no SB";
	if (choice == LAB_SSBB && v1)
		return "SSBB is no barrier against Spectre v1";
	return NULL;
}

#endif /* _WRONGPATH_ARCH_H */
