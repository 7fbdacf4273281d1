/*
 * Code that rewrites itself, faults, or works across pages. Each snippet runs with a page boundary at
 * each of its bytes, and one line says how it ended. Any two correct machines print the same.
 */
#define _GNU_SOURCE
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "../digest.h"

enum { PAGE = 4096, WRITE_OR_FETCH = 0x12 };

struct snippet {
	const char *name;
	const uint8_t *start, *end;
};

/*
 * A snippet starts with RAX, RCX and RDX zero. RDI is where writable memory ends and read-only memory
 * starts, a page before memory that cannot be read. RSI is the distance to a second mapping of the code.
 */
#define SNIPPET(name, text)                                                                  \
	asm(".pushsection .rodata; 8: xor %eax, %eax; xor %ecx, %ecx; xor %edx, %edx;" text \
	    "; ret; 9: 7: .asciz \"" name "\";"                                             \
	    ".section snippets, \"a\"; .balign 8; .quad 7b, 8b, 9b; .popsection")

SNIPPET("patch the next immediate", "movb $7, 1f+1(%rip); 1: mov $1, %eax");
SNIPPET("patch the next opcode", "movb $0xc8, 1f+1(%rip); 1: inc %eax");
SNIPPET("patch a length", "movb $0x90, 1f(%rip); 1: mov $0xc0ffc0ff, %eax");
SNIPPET("patch in a loop", "mov $40, %ecx; 1: add $1, %eax; incb 1b+2(%rip); dec %ecx; jnz 1b");
SNIPPET("patch itself", "mov $2, %ecx; 1: addb $3, 1b+6(%rip); loop 1b; mov 1b+6(%rip), %al");
SNIPPET("patch late", "lea 1f+1(%rip), %rax; inc %ecx; div %rcx; div %rcx; movb $9, (%rax); 1: mov $1, %eax");
SNIPPET("patch a branch", "movb $2, 1f+1(%rip); 1: jmp 2f; 2: inc %eax; inc %eax");
SNIPPET("patch a callee", "call 1f; incb 1f+2(%rip); call 1f; ret; 1: add $16, %eax");
SNIPPET("patch by another mapping", "lea 1f+1(%rip), %rdx; movb $5, (%rdx,%rsi); 1: mov $1, %eax; cdq");
SNIPPET("patch by a string", "lea 1f(%rip), %rdi; mov $0x90, %al; mov $4, %cl; rep stosb; 1: ud2; ud2");
SNIPPET("patch by SSE", "pcmpeqb %xmm0, %xmm0; movq %xmm0, 1f+2(%rip); 1: movabs $1, %rax");
SNIPPET("patch by the x87", "fldpi; fistpl 1f+1(%rip); 1: mov $1, %eax");

SNIPPET("divide by zero", "mov $5, %eax; div %ecx");
SNIPPET("quotient too large", "inc %edx; inc %ecx; div %rcx");
SNIPPET("most negative over -1", "mov $0x80000000, %eax; cdq; dec %ecx; idiv %ecx");
SNIPPET("byte quotient too large", "mov $0x180, %eax; mov $3, %cl; idiv %cl");
SNIPPET("ud2", "inc %eax; ud2");
SNIPPET("no such opcode", ".byte 0x06");
SNIPPET("lock on a register", ".byte 0xf0; inc %eax");
SNIPPET("breakpoint", "int3");
SNIPPET("closed gate", "int $0x21");
SNIPPET("halt", "hlt");
SNIPPET("mask interrupts", "cli");
SNIPPET("read a port", "in $0x80, %al");
SNIPPET("read CR3", "mov %cr3, %rax");
SNIPPET("read an MSR", "rdmsr");
SNIPPET("swapgs", "swapgs");
SNIPPET("too long", ".fill 15, 1, 0x66; nop");
SNIPPET("not canonical", "bts $62, %rcx; mov (%rcx), %rax");
SNIPPET("misaligned load", "movaps -24(%rdi), %xmm0");
SNIPPET("misaligned operand", "paddb -17(%rdi), %xmm0");
SNIPPET("misaligned pair", "cmpxchg16b -24(%rdi)");
SNIPPET("misaligned image", "fxsave -1032(%rdi)");
SNIPPET("reserved bit of MXCSR", "movl $0x80001f80, -4(%rdi); ldmxcsr -4(%rdi)");

SNIPPET("load across", "mov -3(%rdi), %rax; movups -9(%rdi), %xmm0; movq %xmm0, %rdx");
SNIPPET("load into nothing", "mov 4093(%rdi), %rax");
SNIPPET("store to read-only", "mov %eax, 8(%rdi)");
SNIPPET("store half to read-only", "mov %rax, -3(%rdi)");
SNIPPET("add half to read-only", "inc %eax; add %rax, -3(%rdi)");
SNIPPET("failed exchange on read-only", "inc %ecx; cmpxchg %ecx, (%rdi)");
SNIPPET("exchange and add on read-only", "inc %ecx; xadd %ecx, (%rdi)");
SNIPPET("x87 store to read-only", "fld1; fstpl (%rdi)");
SNIPPET("fill into read-only", "sub $10, %rdi; mov $30, %cl; rep stosw");
SNIPPET("scan into nothing", "add $4090, %rdi; dec %rcx; repne scasb");
SNIPPET("pop to read-only", "push %rax; popq (%rdi)");
SNIPPET("flush of nothing", "clflush 4096(%rdi)");
SNIPPET("prefetch of nothing", "prefetcht0 4096(%rdi); inc %eax");
SNIPPET("unmoved load of nothing", "cmovne 4096(%rdi), %eax");
SNIPPET("jump to data", "jmp *%rdi");

extern const struct snippet __start_snippets[], __stop_snippets[];

static uint8_t *code, *alias, *edge;
static sigjmp_buf escape;
static char ending[200];

static void must(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(1);
	}
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	const greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	const int page_fault = saved[REG_TRAPNO] == 14;

	snprintf(ending, sizeof(ending), "signal %d.%d trap %lld error %llx at %lld address %td rax %llx rcx %llx",
		 number, info->si_code, saved[REG_TRAPNO], saved[REG_ERR] & (page_fault ? WRITE_OR_FETCH : ~0),
		 saved[REG_RIP] == (greg_t)edge ? -1 : saved[REG_RIP] - (greg_t)code,
		 page_fault ? (uint8_t *)info->si_addr - edge : 0, saved[REG_RAX], saved[REG_RCX]);
	siglongjmp(escape, 1);
}

static void run(void)
{
	memset(edge - 32, 0xa5, 32);
	if (!sigsetjmp(escape, 1)) {
		unsigned __int128 (*function)(uint8_t *, long) = (void *)code;
		unsigned __int128 result = function(edge, alias - (uint8_t *)((uintptr_t)code / PAGE * PAGE));

		snprintf(ending, sizeof(ending), "rax %lx rdx %lx", (long)result, (long)(result >> 64));
	}
	mix(ending, strlen(ending));
	mix(edge - 32, 32);
}

static void run_snippets(uint8_t *pages)
{
	for (const struct snippet *snippet = __start_snippets; snippet < __stop_snippets; snippet++) {
		for (long before = 1; before <= snippet->end - snippet->start; before++) {
			code = memcpy(pages + PAGE - before, snippet->start, snippet->end - snippet->start);
			run();
		}
		printf("%s, ", ending);
		print_digest(snippet->name);
	}
}

/* The first page and its decoded code stay as they are, while the second changes under them. */
static void replace_the_second_page(void)
{
	const int anything = PROT_READ | PROT_WRITE | PROT_EXEC, flags = MAP_PRIVATE | MAP_ANONYMOUS;
	uint8_t *pages = mmap(NULL, 2 * PAGE, anything, flags, -1, 0);

	must(pages != MAP_FAILED, "mmap");
	edge = pages + PAGE - 32;
	code = memcpy(pages + PAGE - 5, "\x31\xc0\x31\xc9\xb8", 5); /* XOR, XOR, and the opcode of MOV EAX */
	for (uint8_t value = 1; value <= 3; value++) {
		must(mmap(pages + PAGE, PAGE, anything, flags | MAP_FIXED, -1, 0) != MAP_FAILED, "mmap");
		memcpy(pages + PAGE, (uint8_t[]){ value, 0, 0, 0, 0x99, 0xc3 }, 6); /* CDQ, RET */
		if (value == 3)
			must(!mprotect(pages + PAGE, PAGE, PROT_READ), "mprotect");
		run();
		printf("%s, ", ending);
		print_digest("second page replaced");
	}
}

/* Vendors differ in the bits, within one bound on the error. */
static void approximations(void)
{
	static const float specials[] = { 0, -0.0f, 0x1p-130f, -0x1p-130f, INFINITY, -INFINITY, NAN, -NAN };
	double worst = 0;

	for (int i = 0; i < 8192; i++) {
		float x = ldexpf(1 + next_random() % (1 << 23) * 0x1p-23f, i % 250 - 125);

		worst = fmax(worst, fabs(_mm_rcp_ps(_mm_set1_ps(-x))[i % 4] * (double)x + 1));
		worst = fmax(worst, fabs(_mm_rsqrt_ps(_mm_set1_ps(x))[i % 4] * sqrt(x) - 1));
	}
	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		volatile float x = specials[i];
		__m128 results[] = { _mm_rcp_ss(_mm_set_ps(1, 2, 3, x)), _mm_rsqrt_ss(_mm_set_ps(1, 2, 3, x)) };

		mix(results, sizeof(results));
	}
	print_digest(worst <= 0x1.8p-12 ? "approximations are close" : "approximations are far");
}

int main(void)
{
	static const int signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	uint8_t *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint8_t *data = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED && data != MAP_FAILED, "mmap");
	alias = mremap(pages, 0, 2 * PAGE, MREMAP_MAYMOVE);
	must(alias != MAP_FAILED, "mremap");
	edge = memset(data + PAGE, 0x5a, PAGE);
	must(!mprotect(edge, PAGE, PROT_READ) && !mprotect(edge + PAGE, PAGE, PROT_NONE), "mprotect");
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		must(!sigaction(signals[i], &action, NULL), "sigaction");
	run_snippets(pages);
	replace_the_second_page();
	approximations();
	return 0;
}
