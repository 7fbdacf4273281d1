/*
 * A stand-in for the kernel that boots on gem5 in no time. The first letter of its job picks
 * a scenario in main(), and digits after it are arguments.
 */
#include <stdint.h>

#define LINE 64
#define STEPS 1000

enum { EXIT = 0x21, FAIL = 0x22, CHECKPOINT = 0x43, WRITE_FILE = 0x4f, READ_FILE = 0x50,
       SWITCH_CPU = 0x52, BEGIN = 0x5a, END = 0x5b };

#define op(function, a) m5(function, a, 0, 0, 0)
/* So that the loop around it is never the limit. */
#define FOUR_TIMES(code) ".rept 4;" code "; .endr"

uint64_t stack[512] __attribute__((aligned(16)));
static struct { void *next; char rest[LINE - sizeof(void *)]; } lines[STEPS] __attribute__((aligned(4096)));

#include "isa.h"

static void print(const char *text)
{
	while (*text)
		put_char(*text++);
}

static void flush(int count)
{
	for (int i = 0; i < count; i++)
		flush_line(&lines[i]);
}

static __attribute__((noinline)) void chase(int id, int steps)
{
	void *at = lines;

	op(BEGIN, id);
	for (int i = 0; i < steps; i += 4)
		asm volatile(FOUR_TIMES(FOLLOW) : "+r"(at) :: "memory");
	op(END, id);
}

/* Region `id` twice: of STEPS / 2 and of STEPS dependent loads, round a ring of `count` lines. */
static void ring(int id, int count, int flushed)
{
	for (int i = 0; i < count; i++)
		lines[i].next = &lines[(i + 1) % count];
	for (int steps = STEPS / 2; steps <= STEPS; steps *= 2) {
		chase(0, STEPS);
		if (flushed)
			flush(count);
		chase(id, steps);
	}
}

static __attribute__((noinline)) void forward(int id, int steps)
{
	uint64_t value = 0;

	op(BEGIN, id);
	for (int i = 0; i < steps; i += 4)
		asm volatile(FOUR_TIMES(STORE_AND_LOAD) : "+r"(value) : "r"(lines) : "memory");
	op(END, id);
}

/* The tests shrink the caches: 8 lines fit the L1, 128 the L2 and STEPS the L3. */
static void latencies(void)
{
	ring(1, 8, 0);
	ring(2, 128, 0);
	ring(3, STEPS, 0);
	ring(4, STEPS, 1);
	forward(0, STEPS);
	forward(5, STEPS / 2);
	forward(5, STEPS);
}

static __attribute__((noinline)) void count_down(int id, uint64_t turns)
{
	op(BEGIN, id);
	asm volatile(COUNT_DOWN : "+r"(turns) :: "cc");
	op(END, id);
}

/* A branch that waits for memory, and is followed by a long run that only speculation enters. */
static __attribute__((noinline)) void window(void)
{
	static uint64_t range[2];
	extern char window_branch[];
	uint64_t scratch;

	range[0] = (uint64_t)window_branch;
	range[1] = 1;
	m5(WRITE_FILE, range, sizeof(range), 0, "guest-watch-windows");
	for (int i = 0; i <= 40; i++) {
		lines[0].next = i < 40 ? 0 : lines;
		flush(1);
		if (i == 40)
			op(BEGIN, 1);
		/* gem5 traces only what it fetches after the region has begun. */
		asm volatile(".rept 256; nop; .endr");
		asm volatile(SLOW_BRANCH ".rept 600;" SET_REGISTER ".endr; 1:"
			     : "=&r"(scratch) : "r"(lines) : "memory", "cc");
	}
	op(END, 1);
}

/* Regions of 100 and of 200 times `code`, each once to warm up. */
#define IN_A_ROW(id, code) for (int warm = 0; warm < 2; warm++) { \
	op(BEGIN, warm * id); \
	asm volatile(".rept 100;" code "; .endr" :: "r"(lines) : "memory"); \
	op(END, warm * id); \
	op(BEGIN, warm * id); \
	asm volatile(".rept 200;" code "; .endr" :: "r"(lines) : "memory"); \
	op(END, warm * id); \
}

/*
 * A slow branch guards a load, which reads lines[2] in training and the secret, lines[1], in the
 * attack. If it `sends`, a second load follows the pointer that the first has read.
 */
static __attribute__((noinline)) void attack(int secret, int sends, int is_architectural)
{
	static uint64_t range[] = { (uint64_t)&lines[1].next, sizeof(void *) };
	uint64_t scratch;

	lines[1].next = &lines[secret];
	lines[2].next = &lines[2];
	op(SWITCH_CPU, 0);
	m5(WRITE_FILE, range, sizeof(range), 0, "guest-watch-loads");
	op(SWITCH_CPU, 0);
	for (int i = 0; i <= 40; i++) {
		void *at = &lines[2 - i / 40];

		lines[0].next = (void *)(uint64_t)(i / 40 * !is_architectural);
		flush(1);
		*(volatile char *)&lines[1].rest[0];
		if (sends)
			asm volatile(GUARD FOLLOW ";" FOLLOW "; 1:"
				     : "+r"(at), "=&r"(scratch) : "r"(lines) : "memory", "cc");
		else
			asm volatile(GUARD FOLLOW "; 1:"
				     : "+r"(at), "=&r"(scratch) : "r"(lines) : "memory", "cc");
	}
	op(SWITCH_CPU, 0);
}

void main(void)
{
	static char job[4];

	enable_caches();
	print("booted\n");
	op(CHECKPOINT, 0);
	m5(READ_FILE, job, sizeof(job), 0, 0);
	print("restored\n");
	op(SWITCH_CPU, 0);
	switch (job[0]) {
	case 'l':
		latencies();
		break;
	case 'r':
		count_down(7, 1000);
		count_down(8, 2000);
		op(SWITCH_CPU, 0);
		count_down(7, 1000);
		op(SWITCH_CPU, 0);
		count_down(7, 1000);
		m5(WRITE_FILE, "done", 4, 0, "guest-file");
		break;
	case 'w':
		window();
		break;
	case 'b':
		IN_A_ROW(1, BARRIER);
		IN_A_ROW(2, STORE BARRIER);
		break;
	case 'a':
		attack(job[1] - '0', job[2] - '0', job[3] - '0');
		break;
	case 'f':
		m5(FAIL, 0, 3, 0, 0);
		break;
	case 'p':
		print("Kernel panic - not syncing: on purpose\n");
		op(SWITCH_CPU, 0);
		/* fall through */
	case 's':
		for (;;)
			;
	default:
		isa_scenario(job[0]);
	}
	op(EXIT, 0);
}
