/* The x86-64 half of main.c. */
#define UART_PORT 0x3f8
#define HUGE_PAGE (2 << 20)
#define FREE_RAM (2 * HUGE_PAGE)

#define m5(function, a, b, c, d) \
	asm volatile("mfence; lfence; .byte 0x0f, 0x04; .word %c4; mfence; lfence" \
		     :: "D"((uint64_t)(a)), "S"((uint64_t)(b)), "d"((uint64_t)(c)), \
			"c"((uint64_t)(d)), "i"(function) : "rax", "memory")

#define FOLLOW "mov (%0), %0"
#define STORE_AND_LOAD "mov %0, (%1); mov (%1), %0"
#define COUNT_DOWN "1: nop; sub $1, %0; jne 1b"
#define SLOW_BRANCH "mfence; lfence; mov (%1), %0; test %0, %0;" \
		    ".globl window_branch; window_branch: jnz 1f;"
#define GUARD "mfence; lfence; mov (%2), %1; test %1, %1; jnz 1f;"
#define STORE "mov %0, (%0);"
#define BARRIER "lfence"
#define SET_REGISTER "mov $1, %k0;"

asm(".globl _start; _start: mov $stack + 4088, %rsp; jmp main");

static void put_char(char letter)
{
	asm volatile("outb %0, %1" :: "a"(letter), "d"((uint16_t)UART_PORT));
}

/* gem5 enters the kernel with the RAM mapped to itself and cached, in huge pages. */
static void enable_caches(void)
{
}

static void flush_line(void *line)
{
	asm volatile("clflush (%0)" :: "r"(line) : "memory");
}

/* Region `id` runs `code` on each of 100 lines, cached or not. No loop comes in between. */
#define ON_LINES(id, flushed, code) for (int warm = 0; warm < 2; warm++) { \
	uint64_t scratch, line = (uint64_t)lines; \
	for (int i = 0; i < 100; i++) { \
		lines[i].next = 0; \
		if (flushed) \
			flush_line(&lines[i]); \
	} \
	op(BEGIN, warm * id); \
	asm volatile(".rept 100;" code "; lea %c2(%1), %1; .endr" \
		     : "=&r"(scratch), "+r"(line) : "i"(LINE) : "cc", "memory"); \
	op(END, warm * id); \
}

/* What gem5 does and a real core does not. Each pair differs only in that. */
static void quirks(void)
{
	ON_LINES(7, 0, "lfence");
	ON_LINES(1, 0, "mov %0, (%1); lfence");
	ON_LINES(2, 1, "mov %0, (%1); lfence");
	ON_LINES(3, 1, "mov %1, %0; mov (%0), %0");
	ON_LINES(4, 1, "lea (%1), %0; mov (%0), %0");
	ON_LINES(5, 1, "mov %1, %0; add %0, %0; shr $1, %0; cmp (%0), %0");
	ON_LINES(6, 1, "mov %1, %0; shl $1, %0; shr $1, %0; cmp (%0), %0");
}

/* Two rounds of 24 pages. */
static void touch_pages(void)
{
	for (int round = 0; round < 2; round++) {
		op(BEGIN, round);
		for (uint64_t page = 0; page < 24; page++)
			asm volatile("cmpb $0, (%0); lfence" :: "r"(FREE_RAM + page * HUGE_PAGE) : "cc");
		op(END, round);
	}
}

static void isa_scenario(char job)
{
	uint64_t start = FREE_RAM, count = 500000;

	switch (job) {
	case 'q':
		quirks();
		break;
	case 't':
		touch_pages();
		break;
	case 'm':
		op(SWITCH_CPU, 0);
		asm volatile("rep stosb" : "+D"(start), "+c"(count) :: "memory");
		break;
	case 'n':
		asm volatile("f2xm1");
	}
}
