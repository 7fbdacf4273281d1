/* SPDX-License-Identifier: GPL-2.0 */
/* What the cases of HIVE's rewritten helpers share. rewritten.c runs them all. */
#ifndef UNVERIFIED_H
#define UNVERIFIED_H

#include <linux/btf.h>

#include "hooks.h"

/* kernel_types.c. The first comes before the others. */
void read_kernel_types(void);
int kernel_type(int kind, const char *name);
int task_offset(const char *field);

void kptr_cases(void);
void argument_cases(void);
void sampling_cases(void);

#endif
