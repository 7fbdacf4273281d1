/* SPDX-License-Identifier: GPL-2.0 */
/* What an SU helper takes from the program that calls it, on x86-64. */
#ifndef _BEEBOX_REGISTERS_H
#define _BEEBOX_REGISTERS_H

/*
 * Volatile, as in the paper: otherwise the compiler works out native pointers
 * early, runs out of registers, and spills them.
 */
static __always_inline void *su_add_base(unsigned long offset)
{
	void *native;

	asm volatile("lea (%%r12, %1), %0" : "=r" (native) : "r" (offset));
	return native;
}

static __always_inline void *su_locals(void)
{
	void *native;

	asm volatile("lea (%%r12, %%rbp), %0" : "=r" (native));
	return native;
}

/* For the planted gadget. On gem5 a LEA waits for its destination, which may be the slow input. */
static __always_inline void *su_locals_at_once(void)
{
	void *native;

	asm volatile("mov %%r12, %0; add %%rbp, %0" : "=r" (native) : : "cc");
	return native;
}

#define su_unbox(pointer) su_add_base((u32)(pointer))

static __always_inline u32 su_frame(void)
{
	u32 frame;

	asm("mov %%ebp, %0" : "=r" (frame));
	return frame;
}

/* Clean loads for Linux's code. harden/ knows them by their fixed address. */
#define su_read_variable(name, type)	(*(const type *)&(name))
#define su_preempt_count()		((preempt_count)())

/* With raw_cpu_read(), the compiler may keep the variable's address in a local. */
#define su_this_cpu() ({ \
	int cpu__; \
	asm volatile("movl %%gs:pcpu_hot+%c1(%%rip), %0" \
		     : "=r" (cpu__) : "i" (offsetof(struct pcpu_hot, cpu_number))); \
	cpu__; })

/* As this_cpu_add() does it, so that no interrupt comes between. */
#define su_add_at_once(counter, n) \
	({ asm volatile("addq %1, %0" : "+m" (*(counter)) : "er" ((s64)(n))); })

static __always_inline void stop_speculation(void)
{
	asm volatile("lfence" : : : "memory");
}

#endif /* _BEEBOX_REGISTERS_H */
