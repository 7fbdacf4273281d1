/*
 * Preloaded into a program, this times it from the end of loading to its exit. It takes out what would
 * compare two kernels and not two cores: every page is mapped beforehand, and the output goes to memory.
 * The program starts with none of its lines cached, since a shared host's L3 keeps an unknown part of them.
 * At the end it prints "timed TICKS ADDITION HASH": the ticks of the time-stamp counter for the program
 * and for one dependent addition, and a hash of the output.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include "m5op.h"

enum { LINE = 64, PAGE = 4096, MIB = 1 << 20 };
enum { HEAP_BYTES = 10 * MIB, POOL_BYTES = 4 * MIB, OUTPUT_BYTES = MIB, STACK_BYTES = 3 * MIB };
enum { M5_SWITCH_CPU = 0x52, M5_WORK_BEGIN = 0x5a, M5_WORK_END = 0x5b, EXEC_REGION = 1 };
enum { FIRST_OWN_FILE = 100, CHAIN_TURNS = 2000, CHAIN_ADDITIONS = 50, CHAIN_RUNS = 2 };

static _Alignas(PAGE) char pool[POOL_BYTES];
static size_t pool_used;
static int report, output;
static const unsigned char *written;
static bool simulated;
static uint64_t started;

static void require(bool holds, const char *what)
{
	if (!holds) {
		perror(what);
		_exit(1);
	}
}

/* A program's own allocator gets pages that are mapped already. */
void *mmap(void *address, size_t bytes, int rights, int flags, int file, off_t offset)
{
	size_t rounded = (bytes + PAGE - 1) / PAGE * PAGE;

	if (address || !(flags & MAP_ANONYMOUS) || rounded > POOL_BYTES - pool_used)
		return (void *)syscall(SYS_mmap, address, bytes, rights, flags, file, offset);
	pool_used += rounded;
	return pool + pool_used - rounded;
}

void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

int munmap(void *address, size_t bytes)
{
	return (uintptr_t)address - (uintptr_t)pool < POOL_BYTES ? 0 : syscall(SYS_munmap, address, bytes);
}

static uint64_t now(void)
{
	uint64_t ticks;

	_mm_lfence();
	ticks = __rdtsc();
	_mm_lfence();
	return ticks;
}

static double addition_ticks(void)
{
	uint64_t best = -1, sum = 0;

	for (int run = 0; run < CHAIN_RUNS; run++) {
		uint64_t start = now(), ticks;

		for (int turn = 0; turn < CHAIN_TURNS; turn++)
			__asm__ volatile(".rept %c2; add %1, %0; .endr"
					 : "+r"(sum) : "r"(start), "i"(CHAIN_ADDITIONS));
		ticks = now() - start;
		best = ticks < best ? ticks : best;
	}
	return (double)best / (CHAIN_TURNS * CHAIN_ADDITIONS);
}

static void map_page(volatile char *at, bool is_writable)
{
	char byte = *at;

	if (is_writable)
		*at = byte;
}

static void flush_line(volatile char *at, bool is_writable __attribute__((unused)))
{
	_mm_clflush((char *)at);
}

static void for_all_memory(size_t step, void (*visit)(volatile char *at, bool is_writable))
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[2 * PAGE], rights[5];
	uintptr_t start, end;

	require(maps, "/proc/self/maps");
	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%lx-%lx %4s", &start, &end, rights) != 3 || rights[0] != 'r' || strstr(line, "[v"))
			continue;
		for (volatile char *at = (char *)start; at < (char *)end; at += step)
			visit(at, rights[1] == 'w');
	}
	fclose(maps);
}

static void switch_cores(bool begins)
{
	if (!simulated)
		return;
	if (!begins)
		m5op(M5_WORK_END, EXEC_REGION, 0, 0, 0);
	m5op(M5_SWITCH_CPU, 0, 0, 0, 0);
	if (begins)
		m5op(M5_WORK_BEGIN, EXEC_REGION, 0, 0, 0);
}

__attribute__((constructor)) static void start(void)
{
	volatile char stack[STACK_BYTES];
	void *volatile heap;

	simulated = getenv("WRONGPATH_SIMULATED");
	switch_cores(false);
	/* It fails only on a kernel that has no huge pages. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, 1 << 30);
	heap = malloc(HEAP_BYTES);
	free(heap);
	for (size_t at = sizeof(stack); at; at -= PAGE)
		stack[at - 1] = 0;

	/* Some programs close both streams as they exit. */
	report = fcntl(STDOUT_FILENO, F_DUPFD, FIRST_OWN_FILE);
	output = fcntl(memfd_create("output", 0), F_DUPFD, FIRST_OWN_FILE);
	require(!ftruncate(output, OUTPUT_BYTES) && dup2(output, STDOUT_FILENO) >= 0, "output");
	written = mmap(NULL, OUTPUT_BYTES, PROT_READ, MAP_SHARED, output, 0);
	require(written != MAP_FAILED, "output");
	for_all_memory(PAGE, map_page);

	switch_cores(true);
	for_all_memory(LINE, flush_line);
	_mm_mfence();
	started = now();
}

__attribute__((destructor)) static void finish(void)
{
	uint64_t ticks, hash = 0;
	double addition;
	off_t length;

	fflush(NULL);
	ticks = now() - started;
	addition = addition_ticks();
	switch_cores(false);
	length = lseek(output, 0, SEEK_CUR);
	require(length <= OUTPUT_BYTES, "the output is too long");
	for (off_t at = 0; at < length; at++)
		hash = hash * 257 + written[at] + 1;
	dprintf(report, "timed %lu %.5f %lx\n", ticks, addition, hash);
	switch_cores(true);
}
