/* libm, printf and strtod on seeded numbers in every rounding mode. Prints digests of exact bits. */
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#include "digest.h"

#ifdef __aarch64__
#define HALF __fp16
#else
#define HALF _Float16
#endif

enum { SAMPLES = 48 };

static const int roundings[] = { FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO };

static double sample(int index)
{
	static const double edges[] = { 0.0, -0.0, 1, -1, 0.5, INFINITY, NAN, 0x1p-1070, 0x1p1023, 0x1p-140 };
	uint64_t bits = next_random();

	if (index < (int)ARRAY_SIZE(edges))
		return edges[index];
	return ldexp((int64_t)bits, (int)(bits % 16) - 72);
}

static void mix_with_flags(const void *value, size_t size)
{
	int raised = fetestexcept(FE_ALL_EXCEPT);

	mix(value, size);
	mix(&raised, sizeof(raised));
	feclearexcept(FE_ALL_EXCEPT);
}

/* The expression may use x and y. */
#define CHECK(expression)                                                \
	do {                                                             \
		for (int i = 0; i < SAMPLES; i++) {                      \
			double x = sample(i), y = sample(i + 3);         \
			__auto_type result = (expression);               \
                                                                         \
			(void)y;                                         \
			mix_with_flags(&result, sizeof(result));         \
		}                                                        \
		print_digest(#expression);                               \
	} while (0)

static double through_text(const char *format, double value)
{
	char text[400];

	mix(text, snprintf(text, sizeof(text), format, value));
	return strtod(text, NULL);
}

static double long_through_text(long double value)
{
	char text[100];

	mix(text, snprintf(text, sizeof(text), "%La", value));
	mix(text, snprintf(text, sizeof(text), "%.25Lg", value));
	return strtold(text, NULL);
}

static void check_all(void)
{
	CHECK(sin(x) + cos(y));
	CHECK(tan(x));
	CHECK(asin(x) - atan2(x, y));
	CHECK(exp(x));
	CHECK(expm1(x) * log1p(y));
	CHECK(log(x));
	CHECK(pow(x, y));
	CHECK(cbrt(x) / hypot(x, y));
	CHECK(tanh(x) + erf(y));
	CHECK(tgamma(x));
	CHECK(j0(x));
	CHECK(fmod(x, y));
	CHECK(sqrt(x));
	CHECK(fma(x, y, -x));
	CHECK(rint(x) + round(y));
	CHECK(llrint(x));
	CHECK(fmax(x, y) - fmin(x, y));
	CHECK(sinf(x) * cosf(y));
	CHECK(expf(x));
	CHECK(powf(x, y));
	CHECK(log2f(x));
	CHECK(cexp(CMPLX(x, y)) / CMPLX(y, x));
	CHECK((double)(HALF)x);
	CHECK(through_text("%.17g", x));
	CHECK(through_text("%.3f", x));
	CHECK(long_through_text((long double)x / y + sqrtl(y)));
	CHECK(long_through_text(fmodl(x, y) * rintl(y) - ldexpl(floorl(x), 5000)));
	CHECK(llrintl(x * 3.0L) + ilogbl(y));
}

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(roundings); i++) {
		fesetround(roundings[i]);
		check_all();
	}
	return 0;
}
