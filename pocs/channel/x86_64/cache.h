/* What Flush+Reload needs from x86-64. All of it is open to an unprivileged process. */
#ifndef WRONGPATH_CACHE_H
#define WRONGPATH_CACHE_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

static inline void flush_line(const volatile void *address)
{
	__asm__ volatile("clflush (%0)" : : "r"(address) : "memory");
}

/* Wait for every earlier access and flush, and let nothing later start before then. */
static inline void full_barrier(void)
{
	__asm__ volatile("mfence; lfence" : : : "memory");
}

/* No register holds this on every engine. The counter counts cycles, and Linux knows the clock. */
static inline uint64_t counter_hz(void)
{
	char *text = read_file("/proc/cpuinfo", NULL), *line = strstr(text, "\ncpu MHz");
	unsigned int mhz, khz;

	if (!line || sscanf(line, " cpu MHz : %u.%3u", &mhz, &khz) != 2)
		die("/proc/cpuinfo does not give the clock");
	free(text);
	return (mhz * 1000UL + khz) * 1000;
}

static inline uint64_t counter_ticks(void)
{
	uint64_t low, high;

	__asm__ volatile("mfence; lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return high << 32 | low;
}

static inline uint64_t time_load(const volatile void *address)
{
	uint64_t start = counter_ticks(), scratch;

	/* The fence keeps the load from starting before the first reading. */
	__asm__ volatile("lfence; movzbl (%1), %k0" : "=r"(scratch) : "r"(address) : "memory");
	return counter_ticks() - start;
}

#endif
