#include "values.h"

enum { POOL_WORDS = 2048, HANDFUL_WORDS = 64 };

static uint64_t state;
static uint64_t pools[FLAVOURS][POOL_WORDS + HANDFUL_WORDS];

void seed_random(uint64_t seed)
{
	state = seed;
	state = random_bits();
}

/* SplitMix64. */
uint64_t random_bits(void)
{
	uint64_t mixed = state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

uint32_t random_below(uint32_t limit)
{
	return (random_bits() >> 32) * limit >> 32;
}

static uint64_t ones(unsigned bits)
{
	return UINT64_MAX >> (64 - bits);
}

static int64_t around(int64_t centre, unsigned reach)
{
	return centre - reach + random_below(2 * reach + 1);
}

static uint64_t integer(unsigned bits)
{
	switch (random_below(8)) {
	case 0:
		return around(0, 1);
	case 1:
		return 1ull << (bits - 1);
	case 2:
		return ones(bits - 1) + around(0, 1);
	case 3: /* A shift amount. */
		return around(0, bits + 2);
	case 4:
		return (1ull << random_below(bits)) + around(0, 1);
	case 5:
		return (int64_t)random_bits() >> (63 - random_below(bits));
	default:
		return random_bits();
	}
}

static uint64_t fraction(unsigned bits)
{
	switch (random_below(8)) {
	case 0:
	case 1:
		return 0;
	case 2:
		return around(0, 2);
	case 3: /* These three give ties, and their neighbours. */
		return 1ull << random_below(bits);
	case 4:
		return UINT64_MAX << random_below(bits);
	case 5:
		return random_bits() << random_below(bits);
	default:
		return random_bits();
	}
}

static uint64_t exponent(unsigned bits)
{
	/* Where integers and the narrower formats end. */
	static const int limits[] = { -1074, -1022, -149, -126, -24, -14, 15, 23, 31, 52, 63, 127, 1023 };
	int64_t bias = ones(bits - 1);

	switch (random_below(12)) {
	case 0:
		return 0;
	case 1:
		return ones(bits);
	case 2:
		return around(0, 3);
	case 3: /* Products of these are about to underflow or overflow. */
		return around(random_below(2) ? bias / 2 : bias + bias / 2, 1);
	case 4:
	case 5:
		return around(bias + limits[random_below(ARRAY_SIZE(limits))], 1);
	case 6:
		return random_bits();
	case 7:
		return around(bias, 30);
	default:
		return around(bias, 2);
	}
}

static uint64_t floating(unsigned bits, unsigned fraction_bits)
{
	unsigned exponent_bits = bits - 1 - fraction_bits;
	uint64_t value = random_below(2);

	value = value << exponent_bits | (exponent(exponent_bits) & ones(exponent_bits));
	return value << fraction_bits | (fraction(fraction_bits) & ones(fraction_bits));
}

/* The leading bit is explicit, and now and then wrong. */
static void extended(uint64_t words[2])
{
	uint64_t scale = exponent(15) & ones(15), leading = !scale == !random_below(32);

	words[0] = leading << 63 | (fraction(63) & ones(63));
	words[1] = random_below(2) << 15 | scale;
}

void make_values(void)
{
	static const struct {
		unsigned bits, fraction_bits;
	} types[EXTENDEDS] = { { 8 }, { 16 }, { 32 }, { 64 }, { 16, 10 }, { 32, 23 }, { 64, 52 } };

	for (int flavour = 0; flavour < EXTENDEDS; flavour++) {
		unsigned bits = types[flavour].bits, fraction_bits = types[flavour].fraction_bits;

		for (size_t i = 0; i < ARRAY_SIZE(pools[0]); i++)
			for (unsigned at = 0; at < 64; at += bits) {
				uint64_t lane = fraction_bits ? floating(bits, fraction_bits) : integer(bits);

				pools[flavour][i] |= (lane & ones(bits)) << at;
			}
	}
	for (size_t i = 0; i < ARRAY_SIZE(pools[0]); i += 2)
		extended(&pools[EXTENDEDS][i]);
}

const uint64_t *some_values(enum flavour flavour)
{
	unsigned first = random_below(POOL_WORDS);

	return &pools[flavour][flavour == EXTENDEDS ? first & ~1 : first];
}
