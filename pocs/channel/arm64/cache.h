/* What Flush+Reload needs from arm64. All of it is open to an unprivileged process. */
#ifndef WRONGPATH_CACHE_H
#define WRONGPATH_CACHE_H

#include <stdint.h>

static inline void flush_line(const volatile void *address)
{
	__asm__ volatile("dc civac, %0" : : "r"(address) : "memory");
}

/* Wait for every earlier access and flush, and let nothing later start before then. */
static inline void full_barrier(void)
{
	__asm__ volatile("dsb sy; isb" : : : "memory");
}

static inline uint64_t counter_hz(void)
{
	uint64_t hz;

	__asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hz));
	return hz;
}

static inline uint64_t counter_ticks(void)
{
	uint64_t ticks;

	__asm__ volatile("dsb sy; isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
}

static inline uint64_t time_load(const volatile void *address)
{
	uint64_t start = counter_ticks(), scratch;

	/* The address depends on the first reading, so the load cannot start before it. */
	__asm__ volatile("eor %0, %1, %1; ldrb %w0, [%2, %0]"
			 : "=&r"(scratch)
			 : "r"(start), "r"(address)
			 : "memory");
	return counter_ticks() - start;
}

#endif
