/*
 * A stand-in for the kernel that boots on gem5 in no time. Its job is one letter, which picks a
 * scenario in main().
 */
#include <stdint.h>

#define UART ((volatile uint32_t *)0x1c090000)
#define LINE 64
#define STEPS 1000

enum { EXIT = 0x21, FAIL = 0x22, CHECKPOINT = 0x43, WRITE_FILE = 0x4f, READ_FILE = 0x50,
       SWITCH_CPU = 0x52, BEGIN = 0x5a, END = 0x5b };

#define m5(function, a, b, c, d) do { \
	register uint64_t x0 asm("x0") = (uint64_t)(a), x1 asm("x1") = (uint64_t)(b); \
	register uint64_t x2 asm("x2") = (uint64_t)(c), x3 asm("x3") = (uint64_t)(d); \
	asm volatile("dsb sy; isb; .inst %c4; dsb sy; isb" : "+r"(x0) \
		     : "r"(x1), "r"(x2), "r"(x3), "i"(0xff000110u | (function) << 16) : "memory"); \
} while (0)
#define op(function, a) m5(function, a, 0, 0, 0)

/* gem5 takes an ELF file for Linux only if it has these. */
void unflatten_device_tree(void) {}
void __udelay(void) {}
void __const_udelay(void) {}

uint64_t stack[512] __attribute__((aligned(16)));
static uint64_t page_table[512] __attribute__((aligned(4096)));
static struct { void *next; char rest[LINE - sizeof(void *)]; } lines[STEPS] __attribute__((aligned(4096)));

asm(".globl _start; _start: adrp x0, stack + 4096; add x0, x0, :lo12:stack + 4096; mov sp, x0; b main");

static void print(const char *text)
{
	while (*text)
		*UART = *text++;
}

/* Caches work only with the MMU on. Map the devices and the RAM to themselves, 1 GiB each. */
static void enable_mmu(void)
{
	page_table[0] = 0x401;
	page_table[2] = 0x80000000 | 0x705;
	asm volatile("msr mair_el1, %0; msr tcr_el1, %1; msr ttbr0_el1, %2; dsb sy; isb;"
		     "msr sctlr_el1, %3; isb"
		     :: "r"(0xff00ul), "r"(0x803519ul), "r"(page_table), "r"(0x30d01805ul) : "memory");
}

static void flush(int count)
{
	for (int i = 0; i < count; i++)
		asm volatile("dc civac, %0" :: "r"(&lines[i]) : "memory");
}

static __attribute__((noinline)) void chase(int id, int steps)
{
	void *at = lines;

	op(BEGIN, id);
	for (int i = 0; i < steps; i++)
		asm volatile("ldr %0, [%0]" : "+r"(at) :: "memory");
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
	for (int i = 0; i < steps; i++)
		asm volatile("str %0, [%1]; ldr %0, [%1]" : "+r"(value) : "r"(lines) : "memory");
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
	asm volatile("1: nop; subs %0, %0, 1; b.ne 1b" : "+r"(turns) :: "cc");
	op(END, id);
}

/* A branch that waits for memory, and is followed by a long run that only speculation enters. */
static __attribute__((noinline)) void window(void)
{
	static uint64_t range[2];
	extern char window_branch[];
	uint64_t scratch;

	range[0] = (uint64_t)window_branch;
	range[1] = 4;
	m5(WRITE_FILE, range, sizeof(range), 0, "guest-watch-windows");
	for (int i = 0; i <= 40; i++) {
		lines[0].next = i < 40 ? 0 : lines;
		flush(1);
		if (i == 40)
			op(BEGIN, 1);
		asm volatile("dsb sy; isb; ldr %0, [%1]; .globl window_branch; window_branch: cbnz %0, 1f;"
			     ".rept 600; mov %0, 1; .endr; 1:" : "=&r"(scratch) : "r"(lines) : "memory");
	}
	op(END, 1);
}

void main(void)
{
	static char job;

	enable_mmu();
	print("booted\n");
	op(CHECKPOINT, 0);
	m5(READ_FILE, &job, 1, 0, 0);
	print("restored\n");
	op(SWITCH_CPU, 0);
	switch (job) {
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
	case 'h':
		for (;;)
			asm volatile("wfi");
	case 'u':
		op(SWITCH_CPU, 0);
		asm volatile("msr vbar_el1, %0; isb; udf 0" :: "r"(0x40000000ul));
	}
	op(EXIT, 0);
}
