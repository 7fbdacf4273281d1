/* SPDX-License-Identifier: GPL-2.0 */
/* Where Linux's maps get their memory when they are compiled for the box. */
#ifndef _BEEBOX_BOXED_PLAN_H
#define _BEEBOX_BOXED_PLAN_H

#include "map_plan.h"

/* Only while the bpf() call runs the code. */
static inline struct map_plan *plan(void)
{
	return as_field(su_frame() + SU_LOCALS_BYTES);
}

/* NULL if it is used up. */
void *pool_take(struct boxed_pool *pool);
void pool_give(struct boxed_pool *pool, void *object);

#endif /* _BEEBOX_BOXED_PLAN_H */
