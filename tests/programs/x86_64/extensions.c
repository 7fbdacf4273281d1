/*
 * What QEMU is no reference for, beyond the baseline: NaNs, denormals and their flags; masked accesses and
 * strings beside pages that fault; XSAVE; and a few forms that QEMU 7.2 gets wrong.
 * Any two correct machines print the same.
 */
#define _GNU_SOURCE
#include <float.h>
#include <immintrin.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "../digest.h"

enum { PAGE = 4096, NUMBERS = 12, MASKED = 0x1f80 };

static const float singles[NUMBERS] = {
	0, -0.0f, FLT_TRUE_MIN, -FLT_MIN, 0x1.fffffep-1f, -2.5f, 0x1.ffep-15f, FLT_MAX, -INFINITY,
	__builtin_nanf("0x12345"), -__builtin_nanf("0x2468"), __builtin_nansf("0x54321"),
};
static const double doubles[NUMBERS] = {
	0, -0.0, DBL_TRUE_MIN, -DBL_MIN, 0x1.fffffffffffffp-1, -2.5, 1e9 / 7, DBL_MAX, -INFINITY,
	__builtin_nan("0x12345"), -__builtin_nan("0x2468"), __builtin_nans("0x54321"),
};
/* Each rounding, then with results flushed to zero, operands, and both. */
static const unsigned controls[] = { 0, 0x2000, 0x4000, 0x6000, 0x8000, 0x40, 0xa040 };

/* The instructions find each choice of so many numbers in all lanes of YMM0 to YMM2, and leave YMM0. */
#define FLOATING(array, broadcast, operands, instructions)                                               \
	do {                                                                                             \
		for (size_t control = 0; control < ARRAY_SIZE(controls); control++)                      \
			for (int i = 0; i < pow(NUMBERS, operands); i++) {                               \
				unsigned mxcsr = MASKED | controls[control], usual = MASKED;             \
				uint64_t result[4];                                                      \
                                                                                                         \
				asm volatile(broadcast " %2, %%ymm0;" broadcast " %3, %%ymm1;" broadcast \
					     " %4, %%ymm2; ldmxcsr %1;" instructions                     \
					     "; stmxcsr %1; ldmxcsr %5; vmovups %%ymm0, %0; vzeroupper"  \
					     : "=m"(result), "+m"(mxcsr)                                 \
					     : "m"(array[i % NUMBERS]), "m"(array[i / NUMBERS % NUMBERS]), \
					       "m"(array[i / NUMBERS / NUMBERS]), "m"(usual)             \
					     : "xmm0", "xmm1", "xmm2");                                  \
				mix(result, sizeof(result));                                             \
				mix(&mxcsr, sizeof(mxcsr));                                              \
			}                                                                                \
		print_digest(instructions);                                                              \
	} while (0)

#define SINGLES(operands, instructions) FLOATING(singles, "vbroadcastss", operands, instructions)
#define DOUBLES(operands, instructions) FLOATING(doubles, "vbroadcastsd", operands, instructions)

static void floating_point(void)
{
	SINGLES(3, "vfmadd132ps %%ymm2, %%ymm1, %%ymm0");
	SINGLES(3, "vfnmsub213ss %%xmm2, %%xmm1, %%xmm0");
	DOUBLES(3, "vfmaddsub231pd %%ymm2, %%ymm1, %%ymm0");
	SINGLES(2, "vaddsubps %%ymm1, %%ymm0, %%ymm0");
	DOUBLES(2, "vunpcklpd %%ymm1, %%ymm0, %%ymm0; vhsubpd %%ymm0, %%ymm0, %%ymm0");
	DOUBLES(2, "vdivpd %%ymm0, %%ymm1, %%ymm0");
	SINGLES(2, "vminps %%ymm0, %%ymm1, %%ymm0");
	SINGLES(2, "vcmpeq_usps %%ymm0, %%ymm1, %%ymm0");
	DOUBLES(2, "vcmpgt_oqpd %%ymm0, %%ymm1, %%ymm0");
	SINGLES(1, "vdpps $0x7f, %%ymm0, %%ymm0, %%ymm0");
	SINGLES(1, "vroundps $2, %%ymm0, %%ymm0");
	DOUBLES(2, "vroundsd $12, %%xmm0, %%xmm1, %%xmm0");
	SINGLES(1, "vcvtps2ph $4, %%ymm0, %%xmm0");
	SINGLES(1, "vcvtph2ps %%xmm0, %%ymm0");
}

static void truncate_on_the_x87(void)
{
	for (int i = 0; i < NUMBERS; i++) {
		struct { int64_t wide; int32_t middle; int16_t narrow, status; } result;

		asm volatile("fninit; fldl %4; fld %%st; fld %%st; fisttpq %0; fisttpl %1; fisttps %2; fnstsw %3; fninit"
			     : "=m"(result.wide), "=m"(result.middle), "=m"(result.narrow), "=m"(result.status)
			     : "m"(doubles[i]));
		result.status &= 0x383f;
		mix(&result, sizeof(result));
	}
	print_digest("fisttp");
}

static void isolate_the_lowest_one(void)
{
	for (uint64_t value = 0; value < 4; value++) {
		uint64_t lowest;
		uint8_t carry;

		asm("blsi %2, %0" : "=r"(lowest), "=@ccc"(carry) : "r"(value));
		mix(&lowest, sizeof(lowest));
		mix(&carry, sizeof(carry));
	}
	print_digest("blsi");
}

#define MMX(name) name " %1, %%mm0; paddq %1, %%mm0;"

static void on_mmx_registers(void)
{
	for (int i = 0; i < 200; i++) {
		uint64_t value = next_random(), other = next_random();

		asm("movq %0, %%mm0;" MMX("pshufb") MMX("phaddw") MMX("phaddd") MMX("phaddsw") MMX("pmaddubsw")
		    MMX("phsubw") MMX("phsubd") MMX("phsubsw") MMX("psignb") MMX("psignw") MMX("psignd") MMX("pmulhrsw")
		    "palignr $5, %1, %%mm0; pabsb %%mm0, %%mm0; movq %%mm0, %0; emms"
		    : "+m"(value) : "m"(other) : "mm0");
		mix(&value, sizeof(value));
	}
	print_digest("SSSE3 on MMX registers");
}

static void lengths_of_64_bits(void)
{
	static const int64_t lengths[] = { 0, 3, -5, 1l << 32, (1l << 32) + 2, INT64_MIN };

	for (int i = 0; i < 36; i++) {
		__m128i text = _mm_set1_epi8('a');
		uint64_t index;

		asm("rex.w pcmpestri $0x40, %1, %1" : "=c"(index) : "x"(text), "a"(lengths[i % 6]), "d"(lengths[i / 6]));
		mix(&index, sizeof(index));
	}
	print_digest("pcmpestri with lengths of 64 bits");
}

/* Two pages, between two that cannot be touched. */
static uint8_t *pages;
static sigjmp_buf escape;
static greg_t count_at_fault;

static void on_fault(int number, siginfo_t *info, void *context)
{
	count_at_fault = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RCX];
	siglongjmp(escape, 1);
}

static void fill_pages(void)
{
	for (int i = 0; i < 2 * PAGE; i += 8)
		memcpy(pages + i, &(uint64_t){ next_random() }, 8);
}

#define MISALIGNED(instruction)                                                         \
	if (sigsetjmp(escape, 1))                                                       \
		puts(instruction " faults");                                            \
	else                                                                            \
		asm volatile(instruction " 8(%0), %%xmm0" : : "r"(pages) : "xmm0", "rcx")

static void misaligned_operands(void)
{
	MISALIGNED("haddps");
	MISALIGNED("movsldup");
	MISALIGNED("pshufb");
	MISALIGNED("phminposuw");
	MISALIGNED("dppd $1,");
	MISALIGNED("aesenc");
	MISALIGNED("vmovaps");
	/* These do not. */
	MISALIGNED("lddqu");
	MISALIGNED("pcmpistri $0,");
	MISALIGNED("pmovzxbw");
	MISALIGNED("vpabsb");
}

/* Every mask, with the first five lanes in a page, and then the last three. */
static void masked_accesses(void)
{
	const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
	static int faults;

	for (int i = 0; i < 3 * 512; i++) {
		int *at = (int *)(pages + (i & 256 ? 0 : 2 * PAGE)) - 5;
		__m256i mask = _mm256_slli_epi32(_mm256_srlv_epi32(_mm256_set1_epi32(i), lanes), 31), value = lanes;

		if (sigsetjmp(escape, 1)) {
			faults++;
			continue;
		}
		if (i / 512 == 0)
			value = _mm256_maskload_epi32(at, mask);
		else if (i / 512 == 1)
			value = _mm256_mask_i32gather_epi32(lanes, at, lanes, mask, 4);
		else
			_mm256_maskstore_epi32(at, mask, _mm256_set1_epi32(i));
		mix(&value, sizeof(value));
		/* Vendors differ in what a store that faults has written. */
		for (int lane = 0; lane < 8; lane++)
			if (i >> lane & 1)
				mix(at + lane, 4);
	}
	printf("%d faults, ", faults);
	print_digest("masked accesses");
}

static void strings(void)
{
	static const int distances[] = { -70, -3, 0, 1, 5, 8, 17, 63, 64, 65, 300 };

	fill_pages();
	for (size_t i = 0; i < 8 * ARRAY_SIZE(distances); i++) {
		uint8_t *from = pages + PAGE - 100 - i % 7, *to = from + distances[i / 8];
		long count = i & 4 ? 300 : next_random() % 70;

#define REPEAT(instruction) asm volatile("rep " instruction : "+S"(from), "+D"(to), "+c"(count) : "a"(next_random()) : "memory")
		if (i % 4 == 0)
			REPEAT("movsb");
		else if (i % 4 == 1)
			REPEAT("movsq");
		else if (i % 4 == 2)
			REPEAT("movsw");
		else
			REPEAT("stosl");
		mix((long[]){ from - pages, to - pages, count }, 3 * sizeof(long));
		mix(pages + PAGE - 200, 700);
		if (i % 4 == 3)
			fill_pages();
	}
	print_digest("strings");
	if (!sigsetjmp(escape, 1)) {
		uint8_t *from = pages, *to = pages + 2 * PAGE - 100;
		long count = 30;

		REPEAT("movsq");
	}
	mix(pages + 2 * PAGE - 100, 100);
	printf("%lld left, ", count_at_fault);
	print_digest("a copy into nothing");
}

/* Restores each choice of components from an image that has each choice in use, and saves it all again. */
static void extended_state(void)
{
	static _Alignas(64) struct { uint8_t legacy[512]; uint64_t header[8]; uint8_t upper[256]; } before, image, after;
	uint8_t registers[64];

	for (int i = 0; i < 64; i++) {
		asm volatile("fninit; fldpi; vmovups %1, %%ymm3; xsave %0; fninit" : "+m"(image) : "m"(pages[i]), "a"(7), "d"(0) : "xmm3");
		image.header[0] = i / 8;
		image.legacy[25] = 0x3f;
		asm volatile("fld1; vmovups %3, %%ymm3; xsave %0; mov %5, %%eax; xrstor %4; vmovups %%ymm3, %2; fxsave %1;"
			     "mov $7, %%eax; xrstor %0; fninit; vzeroupper"
			     : "+m"(before), "=m"(after), "=m"(registers)
			     : "m"(pages[99 + i]), "m"(image), "r"(i % 8), "a"(7), "d"(0) : "xmm3");
		mix(registers, 32);
		/* The x87's three words, MXCSR, and ST(0). */
		mix(after.legacy, 5);
		mix(after.legacy + 24, 4);
		mix(after.legacy + 32, 10);
	}
	print_digest("xsave");
	image.header[2] = 1;
	if (sigsetjmp(escape, 1))
		puts("a reserved byte of the header faults");
	else
		asm volatile("xrstor %0" : : "m"(image), "a"(7), "d"(0));
}

int main(void)
{
	pages = (uint8_t *)mmap(NULL, 4 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
	if (mprotect(pages, 2 * PAGE, PROT_READ | PROT_WRITE) ||
	    sigaction(SIGSEGV, &(struct sigaction){ .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO }, NULL))
		return 1;
	fill_pages();
	floating_point();
	truncate_on_the_x87();
	isolate_the_lowest_one();
	on_mmx_registers();
	lengths_of_64_bits();
	misaligned_operands();
	masked_accesses();
	strings();
	extended_state();
	return 0;
}
