/* Seeded random numbers, and operands that favour the cases where arithmetic goes wrong. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum flavour { BYTES, SHORTS, INTS, LONGS, HALVES, SINGLES, DOUBLES, EXTENDEDS, FLAVOURS };

void seed_random(uint64_t seed);
uint64_t random_bits(void);
uint32_t random_below(uint32_t limit);
void make_values(void);
/* At least 512 bytes of lanes that favour the edges of their type. An x87 number takes 16. */
const uint64_t *some_values(enum flavour flavour);
