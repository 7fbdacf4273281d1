/*
 * Every pair of numbers from beside a format's boundaries, under every control. Random operands seldom
 * give a result that rounds just up to the smallest normal number, or a root that is almost a tie.
 */
#include <float.h>
#include <math.h>

#include "../digest.h"

enum { NUMBERS = 18, MASKED = 0x1f80, FLUSH = 0x8000, DENORMALS_ARE_ZERO = 0x40, DEFINED_STATUS = 0x27f };

static float singles[NUMBERS];
static double doubles[NUMBERS];
static long double extendeds[NUMBERS];

#define FILL(array, next, ...)                                                            \
	for (int i = 0; i < NUMBERS; i++) {                                               \
		const __typeof__(array[0]) centres[NUMBERS / 3] = { __VA_ARGS__ };        \
		const __typeof__(array[0]) towards[] = { 0, centres[i / 3], INFINITY };   \
                                                                                          \
		array[i] = next(centres[i / 3], towards[i % 3]);                          \
	}

#define EACH_PAIR(array)                                                                            \
	for (const __typeof__(array[0]) *a = array; a < array + NUMBERS; a++)                       \
		for (const __typeof__(array[0]) *b = array; b < array + NUMBERS; b++)

static unsigned sse_control(unsigned index)
{
	return MASKED | index % 4 << 13 | (index & 4 ? FLUSH : 0) | (index & 8 ? DENORMALS_ARE_ZERO : 0);
}

#define SSE(array, instruction)                                                                     \
	do {                                                                                        \
		for (unsigned control = 0; control < 16; control++)                                 \
			EACH_PAIR(array) {                                                          \
				__auto_type result = *a;                                            \
				unsigned mxcsr = sse_control(control);                              \
                                                                                                    \
				asm volatile("ldmxcsr %1;" instruction " %2, %0; stmxcsr %1"        \
					     : "+x"(result), "+m"(mxcsr) : "m"(*b));                \
				mix(&result, sizeof(result));                                       \
				mix(&mxcsr, sizeof(mxcsr));                                         \
			}                                                                           \
		print_digest(instruction);                                                          \
	} while (0)

/* The instructions find a in ST(0) and b in ST(1), and store to %0. */
#define X87(instructions)                                                                           \
	do {                                                                                        \
		for (unsigned control = 0; control < 16; control++)                                 \
			EACH_PAIR(extendeds) {                                                      \
				uint16_t word = 0x7f | control << 8, result[5] = { 0 };             \
                                                                                                    \
				if (control % 4 == 1) /* A reserved precision. */                   \
					continue;                                                   \
				asm volatile("fldcw %1; fldt %3; fldt %2;" instructions "; fninit"  \
					     : "+m"(result), "+m"(word) : "m"(*a), "m"(*b));        \
				word &= DEFINED_STATUS;                                             \
				mix(result, sizeof(result));                                        \
				mix(&word, sizeof(word));                                           \
			}                                                                           \
		print_digest(instructions);                                                         \
	} while (0)

#define X87_RESULT(instruction) X87(instruction "; fnstsw %1; fstpt %0")

int main(void)
{
	FILL(singles, nextafterf, FLT_MIN, -FLT_MIN * 2, FLT_TRUE_MIN, 1, -2, FLT_MAX);
	FILL(doubles, nextafter, DBL_MIN, -DBL_MIN * 2, 0x1.ffffffp-127, 1, -2, DBL_MAX);
	FILL(extendeds, nextafterl, LDBL_MIN, 0x1.ffffffp-127L, 0x1.fffffffffffff8p-1023L, 1, -2, LDBL_MAX);
	SSE(singles, "addss");
	SSE(singles, "mulss");
	SSE(singles, "divss");
	SSE(singles, "sqrtss");
	SSE(doubles, "addsd");
	SSE(doubles, "mulsd");
	SSE(doubles, "divsd");
	SSE(doubles, "sqrtsd");
	SSE(doubles, "cvtsd2ss");
	X87_RESULT("fadd %%st(1)");
	X87_RESULT("fmul %%st(1)");
	X87_RESULT("fdiv %%st(1)");
	X87_RESULT("fsqrt");
	X87("fsts %0; fnstsw %1");
	X87("fstl %0; fnstsw %1");
	return 0;
}
