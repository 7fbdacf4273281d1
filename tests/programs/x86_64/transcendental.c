/* Prints what the x87's transcendental instructions give: the name, the status word, ST(0) and ST(1). */
#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "../digest.h"

enum { SPECIALS = 12, CASES = 400, STACK_AND_C2 = 0x3c40, INVALID_AND_ZERO = 5 };

/* Every pair of the specials, and then numbers of many sizes below 2^highest. */
static long double operand(int number, int highest, bool is_second)
{
	static const long double specials[SPECIALS] = {
		0, -0.0L, 1, -1, 0.25L, -0.125L, LDBL_TRUE_MIN, 0x1p63L, 0x1.921fb54442d1846ap+1L, INFINITY, -INFINITY, NAN,
	};
	int below = next_random() % (number % 2 ? 4 : 80);

	if (number < SPECIALS * SPECIALS)
		return specials[is_second ? number / SPECIALS : number % SPECIALS];
	return ldexpl((int64_t)next_random(), highest - 63 - below);
}

/* `x` is the top of the stack, and the instruction is defined where `defined` holds for it. */
#define RUN(name, highest, defined)                                                                         \
	for (int i = 0; i < CASES; i++) {                                                                   \
		long double x = operand(i, highest, false), y = operand(i, 3, true);                        \
		struct { uint64_t significand; uint16_t head; } out[2];                                     \
		uint16_t status;                                                                            \
                                                                                                            \
		if (!(defined))                                                                             \
			continue;                                                                           \
		asm volatile("fninit; fld1; fldt %4; fldt %3;" name "; fnstsw %0; fstpt %1; fstpt %2; fninit" \
			     : "=m"(status), "=m"(out[0]), "=m"(out[1]) : "m"(x), "m"(y));                  \
		printf(name " %x %x%016lx %x%016lx\n", status & (STACK_AND_C2 | INVALID_AND_ZERO),          \
		       out[0].head, out[0].significand, out[1].head, out[1].significand);                   \
	}

int main(void)
{
	RUN("f2xm1", 0, !isfinite(x) || fabsl(x) <= 1);
	RUN("fyl2x", 2, true);
	RUN("fyl2x", 900, true);
	RUN("fyl2xp1", -2, isnan(x) || fabsl(x) < 0.29);
	RUN("fpatan", 3, true);
	RUN("fsin", 4, true);
	RUN("fcos", 4, true);
	RUN("fsincos", 62, true);
	RUN("fptan", 8, true);
	return 0;
}
