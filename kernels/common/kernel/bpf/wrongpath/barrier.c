// SPDX-License-Identifier: GPL-2.0
/* The settings for barriers that can change after boot. */
#include <linux/spinlock.h>

#include "lab.h"

/* Counting copies add to it without a lock, so it is exact on one CPU only. */
struct wrongpath_counts lab_counts;

static struct wrongpath_jit settings;
static DEFINE_SPINLOCK(settings_lock);

int lab_set_jit(const struct wrongpath_jit *jit)
{
	if (jit->padding_cycles > WRONGPATH_MAX_PADDING_CYCLES)
		return -E2BIG;
	if (jit->counting > 1)
		return -EINVAL;

	guard(spinlock)(&settings_lock);
	settings = *jit;
	return 0;
}

struct wrongpath_jit lab_get_jit(void)
{
	guard(spinlock)(&settings_lock);
	return settings;
}
