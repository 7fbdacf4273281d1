/*
 * What compilers make of ARMv8.5: plain loops that become dot products, complex and half-precision
 * arithmetic, and one use of each other feature. With an argument, it only lists what Linux advertises.
 */
#include <arm_acle.h>
#include <arm_neon.h>
#include <complex.h>
#include <stdio.h>
#include <sys/auxv.h>

#define LENGTH 1000
#define OPAQUE __attribute__((noipa))

static unsigned char samples[LENGTH], weights[LENGTH];
static float complex waves[LENGTH], turns[LENGTH];
static _Float16 halves[LENGTH];

static OPAQUE unsigned weighted(void)
{
	unsigned sum = 0;

	for (int i = 0; i < LENGTH; i++)
		sum += samples[i] * weights[i];
	return sum;
}

static OPAQUE void mix(void)
{
	for (int i = 0; i < LENGTH; i++)
		waves[i] += waves[i] * turns[i];
}

static OPAQUE void scale(_Float16 factor)
{
	for (int i = 0; i < LENGTH; i++)
		halves[i] = halves[i] * factor + 1;
}

static void list_features(void)
{
#define LIST(word, name) printf(getauxval(AT_##word) & word##_##name ? #name "\n" : "")
	LIST(HWCAP, ASIMDRDM), LIST(HWCAP, ASIMDDP), LIST(HWCAP, JSCVT), LIST(HWCAP, FCMA);
	LIST(HWCAP, FPHP), LIST(HWCAP, ASIMDHP), LIST(HWCAP, ASIMDFHM), LIST(HWCAP2, FRINT);
	LIST(HWCAP, FLAGM), LIST(HWCAP2, FLAGM2), LIST(HWCAP, DCPOP), LIST(HWCAP2, DCPODP);
	LIST(HWCAP, DIT), LIST(HWCAP, USCAT), LIST(HWCAP, AES), LIST(HWCAP, PMULL), LIST(HWCAP, SHA1);
	LIST(HWCAP, SHA2), LIST(HWCAP, SHA512), LIST(HWCAP, SHA3), LIST(HWCAP, SM3), LIST(HWCAP, SM4);
}

int main(int argc, char **argv)
{
	uint64_t flags, dit;

	if (argc > 1)
		return list_features(), 0;
	for (int i = 0; i < LENGTH; i++) {
		samples[i] = i * i >> 3;
		weights[i] = 201 - 5 * i;
		waves[i] = samples[i] / 7.0f + I * weights[i];
		turns[i] = 0.5f - I * i / 300;
		halves[i] = weights[i] / 3.0f;
	}
	mix();
	scale(0.3f16);
	printf("%u %a %a %a\n", weighted(), creal(waves[777]), cimag(waves[777]), (double)halves[777]);
	printf("%d %a\n", __jcvt(weighted() * 1e3), __rint32z(weighted() / -7.0));

	uint32x4_t words = vld1q_u32((void *)samples);
	int32x4_t sums = vreinterpretq_s32_u32(vsha256hq_u32(words, words, words));

	sums = vreinterpretq_s32_u8(vaeseq_u8(vreinterpretq_u8_s32(sums), vld1q_u8(weights)));
	printf("%d\n", vaddvq_s32(vqrdmlahq_s32(sums, sums, sums)));
	asm volatile("cmp xzr, xzr; cfinv; axflag; mrs %0, nzcv" : "=r"(flags) : : "cc");
	asm volatile("bti c; dc cvap, %1; msr dit, 1; mrs %0, dit" : "=r"(dit) : "r"(samples));
	printf("%lx %lx\n", flags, dit);
	return 0;
}
