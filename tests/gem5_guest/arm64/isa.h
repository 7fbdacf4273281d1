/* The arm64 half of main.c. */
#define UART ((volatile uint32_t *)0x1c090000)

#define m5(function, a, b, c, d) do { \
	register uint64_t x0 asm("x0") = (uint64_t)(a), x1 asm("x1") = (uint64_t)(b); \
	register uint64_t x2 asm("x2") = (uint64_t)(c), x3 asm("x3") = (uint64_t)(d); \
	asm volatile("dsb sy; isb; .inst %c4; dsb sy; isb" : "+r"(x0) \
		     : "r"(x1), "r"(x2), "r"(x3), "i"(0xff000110u | (function) << 16) : "memory"); \
} while (0)

#define FOLLOW "ldr %0, [%0]"
#define STORE_AND_LOAD "str %0, [%1]; ldr %0, [%1]"
#define COUNT_DOWN "1: nop; subs %0, %0, 1; b.ne 1b"
#define SLOW_BRANCH "dsb sy; isb; ldr %0, [%1]; .globl window_branch; window_branch: cbnz %0, 1f;"
#define GUARD "dsb sy; isb; ldr %1, [%2]; cbnz %1, 1f;"
#define STORE "str %0, [%0];"
#define BARRIER "ssbb"
#define SET_REGISTER "mov %0, 1;"

/* gem5 takes an ELF file for Linux only if it has these. */
void unflatten_device_tree(void) {}
void __udelay(void) {}
void __const_udelay(void) {}

static uint64_t page_table[512] __attribute__((aligned(4096)));

asm(".globl _start; _start: adrp x0, stack + 4096; add x0, x0, :lo12:stack + 4096; mov sp, x0; b main");

static void put_char(char letter)
{
	*UART = letter;
}

/* Caches work only with the MMU on. Map the devices and the RAM to themselves, 1 GiB each. */
static void enable_caches(void)
{
	page_table[0] = 0x401;
	page_table[2] = 0x80000000 | 0x705;
	asm volatile("msr mair_el1, %0; msr tcr_el1, %1; msr ttbr0_el1, %2; dsb sy; isb;"
		     "msr sctlr_el1, %3; isb"
		     :: "r"(0xff00ul), "r"(0x803519ul), "r"(page_table), "r"(0x30d01805ul) : "memory");
}

static void flush_line(void *line)
{
	asm volatile("dc civac, %0" :: "r"(line) : "memory");
}

static void isa_scenario(char job)
{
	switch (job) {
	case 'h':
		for (;;)
			asm volatile("wfi");
	case 'u':
		op(SWITCH_CPU, 0);
		asm volatile("msr vbar_el1, %0; isb; udf 0" :: "r"(0x40000000ul));
	}
}
