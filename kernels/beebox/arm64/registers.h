/* SPDX-License-Identifier: GPL-2.0 */
/* What an SU helper takes from the program that calls it, on arm64. */
#ifndef _BEEBOX_REGISTERS_H
#define _BEEBOX_REGISTERS_H

#include <asm/barrier.h>

register unsigned long box_base asm("x28");
register unsigned long box_frame asm("x25");

static __always_inline void *su_add_base(unsigned long offset)
{
	return (void *)(box_base + offset);
}

static __always_inline void *su_locals(void)
{
	return su_add_base((u32)box_frame);
}

#define su_locals_at_once su_locals
#define su_unbox(pointer) su_add_base((u32)(pointer))

static __always_inline void stop_speculation(void)
{
	spec_bar();
	barrier();
}

#endif /* _BEEBOX_REGISTERS_H */
