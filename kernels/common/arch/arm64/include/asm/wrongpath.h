/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The hooks of a sandbox whose programs run in address spaces of their own.
 *
 * TTBR1 then holds a space's table and its ASID, and a process's ASID is in TTBR0. The core stays
 * in the space when a program ends, and user memory is out of reach until one of these hooks.
 */
#ifndef __ASM_WRONGPATH_H
#define __ASM_WRONGPATH_H

#include <linux/jump_label.h>

struct pt_regs;

DECLARE_STATIC_KEY_FALSE(wrongpath_spaces);

static __always_inline bool wrongpath_has_spaces(void)
{
	return IS_ENABLED(CONFIG_WRONGPATH_HIVE) && static_branch_unlikely(&wrongpath_spaces);
}

/* Also on the way back from an abort, which may have been a uaccess's. */
void wrongpath_before_uaccess(void);
void wrongpath_before_user(void);
/* Of an interrupt that was taken in the kernel. */
void wrongpath_after_interrupt(struct pt_regs *regs);
/* True if the abort was the sandbox's, and @regs can resume. */
bool wrongpath_takes_abort(unsigned long far, struct pt_regs *regs);

#endif /* __ASM_WRONGPATH_H */
