/* Prints the cycles that short sequences take, as "name cycles" lines. */
#include <stdint.h>
#include <stdio.h>

static _Alignas(4096) char lines[4096];

#define START "mfence; lfence; rdtsc; lfence; mov %%eax, %%esi;"
#define DRAINED "lfence; rdtsc"
#define FIRST "(%%rdi)"
#define SECOND "1024(%%rdi)"

/* The best of several runs. Two lines are flushed before each, and `end` leaves a time in EAX. */
#define TIME(name, body, end) do {							\
	uint32_t best = -1, cycles;							\
	for (int run = 0; run < 8; run++) {						\
		__asm__ volatile("clflush " FIRST "; clflush " SECOND ";" START body ";"	\
				 end "; sub %%esi, %%eax"				\
				 : "=a"(cycles) : "D"(lines)				\
				 : "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "xmm0", "memory"); \
		best = cycles < best ? cycles : best;					\
	}										\
	printf("%s %u\n", name, best);							\
} while (0)

#define TIMES_100(body) ".rept 100;" body "; .endr"
#define ON_FOUR(op) TIMES_100(op "%%r8;" op "%%r9;" op "%%r10;" op "%%r11")
#define FILL(bytes) "add $2048, %%rdi; mov $" #bytes ", %%ecx; rep stosb; sub $2048 + " #bytes ", %%rdi"

int main(void)
{
	lines[0] = 1;
	TIME("empty", "", DRAINED);

	TIME("add", ON_FOUR("add $1, "), DRAINED);
	TIME("inc", ON_FOUR("inc "), DRAINED);
	TIME("adc", ON_FOUR("adc $1, "), DRAINED);
	TIME("imul-add", TIMES_100("imul %%r8, %%r8; add %%r9, %%r8"), DRAINED);
	TIME("imul-lea", TIMES_100("imul %%r8, %%r8; lea 1(%%r9), %%r8"), DRAINED);
	TIME("imul-xor", TIMES_100("imul %%r8, %%r8; xor %%r8d, %%r8d"), DRAINED);

	TIME("load-lfence", "mov " FIRST ", %%r8", DRAINED);
	TIME("load-rdtsc", "mov " FIRST ", %%r8", "rdtsc");
	TIME("load-rdtscp", "mov " FIRST ", %%r8", "rdtscp");
	TIME("load-rdtscp-load", "mov " FIRST ", %%r8; rdtscp; mov " SECOND ", %%r9", DRAINED);
	TIME("load-lfence-load", "mov " FIRST ", %%r8; lfence; mov " SECOND ", %%r9", DRAINED);

	TIME("store-lfence", "mov %%r8, " FIRST, DRAINED);
	TIME("store-mfence", "mov %%r8, " FIRST "; mfence", DRAINED);
	TIME("store-lock", "mov %%r8, " FIRST "; lock addq $0, (%%rsp)", DRAINED);

	TIME("vpaddd", TIMES_100("vpaddd %%xmm0, %%xmm0, %%xmm0"), DRAINED);
	TIME("wide-fma", TIMES_100("vfmadd231pd %%ymm0, %%ymm0, %%ymm0"), DRAINED);
	TIME("vpaddd-apart", TIMES_100(".rept 3; vpaddd %%xmm1, %%xmm1, %%xmm0; .endr"), DRAINED);
	TIME("wide-vpaddd-apart", TIMES_100(".rept 3; vpaddd %%ymm1, %%ymm1, %%ymm0; .endr"), DRAINED);
	TIME("pext", TIMES_100("pext %%r9, %%r8, %%r8"), DRAINED);
	TIME("shlx", TIMES_100("shlx %%r9, %%r8, %%r8"), DRAINED);

	TIME("fill-8", FILL(8), DRAINED);
	TIME("fill-2048", FILL(2048), DRAINED);
	return 0;
}
