/* Loops for the compiler to vectorise, and glibc's string functions at every alignment. */
#define _GNU_SOURCE
#include <math.h>
#include <string.h>

#include "digest.h"

/* Not a multiple of any vector's length, so that the loops' tails run too. */
enum { N = 1003, TEXT = 300 };

static uint8_t u8[2][4 * N];
static int16_t s16[2][2 * N];
static int32_t s32[2][N];
static int64_t s64[2][N];
static float f32[2][2 * N];
static double f64[2][N];

/* Stores the expression of i in an array of this type. */
#define MAP(type, expression)                    \
	do {                                     \
		static type out[N];              \
                                                 \
		for (int i = 0; i < N; i++)      \
			out[i] = (expression);   \
		mix(out, sizeof(out));           \
		print_digest(#expression);       \
	} while (0)

/* Folds the expression of i and total. */
#define FOLD(type, expression)                   \
	do {                                     \
		type total = 0;                  \
                                                 \
		for (int i = 0; i < N; i++)      \
			total = (expression);    \
		mix(&total, sizeof(total));      \
		print_digest(#expression);       \
	} while (0)

static void fill(void)
{
	for (int k = 0; k < 2; k++)
		for (int i = 0; i < 4 * N; i++) {
			u8[k][i] = next_random();
			s16[k][i / 2] = next_random();
			s32[k][i / 4] = next_random();
			s64[k][i / 4] = next_random();
			f32[k][i / 2] = (int32_t)next_random() / 4096.0f;
			f64[k][i / 4] = (int64_t)next_random() / 1e9;
		}
}

static void integer_loops(void)
{
	MAP(uint8_t, (u8[0][i] + u8[1][i] + 1) >> 1);
	MAP(uint8_t, (77 * u8[0][3 * i] + 150 * u8[0][3 * i + 1] + 29 * u8[0][3 * i + 2]) >> 8);
	MAP(uint8_t, u8[0][4 * i] ^ u8[0][4 * i + 1] ^ (u8[0][4 * i + 2] & u8[0][4 * i + 3]));
	MAP(uint8_t, u8[0][N - 1 - i]);
	MAP(uint8_t, s16[0][i] < 0 ? 0 : s16[0][i] > 255 ? 255 : s16[0][i]);
	MAP(int16_t, s16[0][2 * i] * s16[1][2 * i + 1] >> 15);
	MAP(int32_t, s32[0][i] / 7 + s32[1][i] % 10);
	MAP(int32_t, s32[0][i] >> (s32[1][i] & 31));
	MAP(uint32_t, __builtin_bswap32(s32[0][i]) + __builtin_clz(s32[1][i] | 1));
	MAP(int64_t, (int64_t)s32[0][i] * s32[1][i]);
	MAP(int64_t, s64[0][i] < s64[1][i] ? s64[0][i] >> 9 : ~s64[1][i]);
	FOLD(int32_t, total + abs(u8[0][i] - u8[1][i]));
	FOLD(int64_t, total + s16[0][i] * s16[1][i]);
	FOLD(int16_t, s16[0][i] > total ? s16[0][i] : total);
	FOLD(uint32_t, total + __builtin_popcountll(s64[0][i]));
}

static void float_loops(void)
{
	MAP(float, f32[0][i] * 1.5f + f32[1][i]);
	MAP(float, f32[0][2 * i] * f32[1][2 * i] - f32[0][2 * i + 1] * f32[1][2 * i + 1]);
	MAP(float, sqrtf(fabsf(f32[0][i])) / f32[1][i]);
	MAP(float, f64[0][i] - s32[0][i]);
	MAP(double, fmax(floor(f64[0][i]), f32[1][i]));
	MAP(double, copysign(f64[0][i], f64[1][i]) / s64[0][i]);
	MAP(int32_t, f32[0][i] > f32[1][i] ? (int32_t)f32[0][i] : u8[0][i]);
	MAP(int64_t, round(f64[0][i]));
	FOLD(double, total + f64[0][i] * f64[1][i]);
	FOLD(float, fminf(total, f32[0][i]));
}

static long place(const void *found, const char *text)
{
	return found ? (const char *)found - text : -1;
}

static long sign(int order)
{
	return (order > 0) - (order < 0);
}

static void strings(void)
{
	static char first[TEXT + 64], second[TEXT + 64];

	for (int round = 0; round < 512; round++) {
		char *a = first + round % 32, *b = second + next_random() % 32;
		size_t length = next_random() % TEXT, limit = next_random() % TEXT;
		int wanted = 'a' + next_random() % 26;

		memset(first, round, sizeof(first));
		for (size_t i = 0; i < length; i++)
			a[i] = 'a' + u8[0][round + i] % 25;
		a[length] = 0;
		strcpy(b, a);
		b[limit] ^= 1;

		long results[] = {
			strlen(a), strnlen(a, limit), strspn(a, "abcdefghijklmnopqrstuvw"),
			place(strchr(a, wanted), a), place(strrchr(a, wanted), a), place(strchrnul(a, wanted), a),
			place(memchr(a, wanted, length), a), place(memrchr(a, wanted, length), a),
			place(strstr(a, "ab"), a), sign(strcmp(a, b)), sign(strncmp(a, b, limit)),
			sign(memcmp(a, b, length)),
		};

		memmove(first + limit % 32, a, length);
		mix(results, sizeof(results));
		mix(first, sizeof(first));
	}
	print_digest("strings");
}

int main(void)
{
	fill();
	integer_loops();
	float_loops();
	strings();
	return 0;
}
