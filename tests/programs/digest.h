/* For programs whose output is compared between engines: seeded input, and digests of results. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static uint64_t digest;

static inline uint64_t next_random(void)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005 + 1442695040888963407;
	return state ^ state >> 29;
}

static inline void mix(const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		digest = (digest ^ digest >> 32 ^ ((const uint8_t *)data)[i]) * 0x9e3779b97f4a7c15;
}

/* Of all that was mixed since the last one. */
static inline void print_digest(const char *name)
{
	printf("%016llx %s\n", (unsigned long long)digest, name);
	digest = 0;
}
