/*
 * Random sequences of tag instructions and checked accesses, in every mode. Each line has a sequence's
 * words, the signals that it raised, and a digest of the registers, data and tags after it.
 *
 * It leaves out what the architecture leaves open: IRG has one tag to choose from, and an instruction
 * of several accesses stays within one granule or is followed by one that overwrites what it wrote.
 */
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "../digest.h"

#define EXPOSE_TAGBITS 0x800

enum { PAGE = 4096, REACH = 1024, STEPS = 8, SP = 31 };
/* X0 to X3 and SP point into the arena, X4 to X7 hold data, X8 is IRG's mask and X9 an index. */
enum { POINTERS = 4, DATA = 4, MASK = 8, INDEX = 9, ALIGNED = 10, REGISTERS = 12 };

/* Two pages with tags, and one without. */
static char *arena;
static uint32_t *code, *next;
static unsigned int synchronous, misaligned, illegal;
static volatile bool asynchronous;
static bool asymmetric;

/* Runs the code with X0 to X9 and SP from the array, and puts them back, with the flags in X10's place. */
void run(uint64_t registers[REGISTERS], uint32_t *code);
asm("run: mov x15, x0; mov x16, x1; mov x17, sp; mov x14, x30\n"
    "ldp x0, x1, [x15]; ldp x2, x3, [x15, 16]; ldp x4, x5, [x15, 32]; ldp x6, x7, [x15, 48]\n"
    "ldp x8, x9, [x15, 64]; ldp x10, x11, [x15, 80]; mov sp, x11; msr nzcv, xzr\n"
    "blr x16\n"
    "msr tco, 0; mrs x10, nzcv; mov x11, sp; mov sp, x17; stp x10, x11, [x15, 80]\n"
    "stp x0, x1, [x15]; stp x2, x3, [x15, 16]; stp x4, x5, [x15, 32]; stp x6, x7, [x15, 48]\n"
    "ret x14");

static uint32_t below(uint32_t limit)
{
	return (next_random() >> 20) % limit;
}

static void emit(uint32_t word)
{
	*next++ = word;
}

/* A small signed offset, in a field of so many bits. */
static uint32_t offset(int most, int bits)
{
	return (below(2 * most + 1) - most) & ((1 << bits) - 1);
}

static uint32_t pointer(void)
{
	return below(5) ? below(POINTERS) : SP;
}

static uint32_t data(void)
{
	return POINTERS + below(DATA);
}

/* Points ALIGNED at the granule of another pointer. */
static uint32_t granule(void)
{
	emit(0x927cec00 | below(POINTERS) << 5 | ALIGNED);
	return ALIGNED;
}

static void emit_tag_instruction(void)
{
	uint32_t n = pointer(), d = pointer(), aligned = below(4) ? granule() : n;
	static const uint32_t maintenance[] = { 0x460, 0x480, 0xa60, 0xaa0, 0xe60, 0xea0 };

	switch (below(12)) {
	case 0: /* ADDG, SUBG */
		return emit(0x91800000 | below(2) << 30 | below(4) << 16 | below(16) << 10 | n << 5 | d);
	case 1: /* IRG */
		return emit(0x9ac01000 | MASK << 16 | n << 5 | d);
	case 2: /* GMI */
		return emit(0x9ac01400 | data() << 16 | n << 5 | data());
	case 3: /* SUBP, SUBPS */
		return emit(0x9ac00000 | below(2) << 29 | (below(2) ? d : data()) << 16 | n << 5 | data());
	case 4 ... 5: /* LDG */
		return emit(0xd9600000 | offset(2, 9) << 12 | n << 5 | below(POINTERS + DATA));
	case 6 ... 8: /* STG, STZG, ST2G, STZ2G */
		return emit(0xd9200000 | below(4) << 22 | offset(2, 9) << 12 | (1 + below(3)) << 10 |
			    aligned << 5 | d);
	case 9: /* STGP */
		return emit(0x68000000 | (1 + below(3)) << 23 | offset(2, 7) << 15 | data() << 10 |
			    aligned << 5 | data());
	case 10: /* DC GVA, GZVA, CGVAC, CGDVAC, CIGVAC, CIGDVAC */
		return emit(0xd50b7000 | maintenance[below(ARRAY_SIZE(maintenance))] | below(POINTERS));
	default: /* MSR TCO, MRS TCO; STZGM, STGM and LDGM, which EL0 lacks */
		if (below(2))
			return emit(0xd503409f | below(2) << 8);
		return emit(below(2) ? 0xd53b42e0 | data() : 0xd9a00000 | below(2) << 22 | n << 5 | data());
	}
}

static void emit_access(void)
{
	uint32_t n = pointer(), kind = below(4) << 30 | below(2) << 22;

	switch (below(10)) {
	case 0 ... 2: /* LDUR, LDR, LDTR and their stores, with and without write-back */
		return emit(0x38000000 | kind | offset(20, 9) << 12 | below(4) << 10 | n << 5 | data());
	case 3: /* With an unsigned offset */
		return emit(0x39000000 | kind | below(4) << 10 | n << 5 | data());
	case 4: /* With a register's offset */
		return emit(0x38206800 | kind | (below(4) ? INDEX : 31) << 16 | n << 5 | data());
	case 5: /* STUR of Q0, which is zero, and LDUR of Q1; ST1 and LD1 of one lane of them */
		emit(0x6f00e400);
		if (below(2))
			return emit((below(2) ? 0x3c800000 : 0x3cc00001) | offset(20, 9) << 12 | n << 5);
		return emit((below(2) ? 0x0d000000 : 0x0d400001) | (below(2) ? 0x9f0000 : 0) | n << 5);
	case 6: /* LDP, STP */
		n = granule();
		return emit(0xa9000000 | below(2) << 22 | (POINTERS + 1) << 10 | n << 5 | POINTERS);
	case 7: /* LDADD, LDAR, STLR */
		n = granule();
		return emit((below(2) ? 0xf8200000 | data() << 16 : 0xc89ffc00 | below(2) << 22) | n << 5 | data());
	case 8: /* DC ZVA, and then DC GZVA of the same line. QEMU takes the first for a read. */
		n = below(POINTERS);
		if (!asymmetric)
			emit(0xd50b7420 | n);
		return emit(0xd50b7480 | n);
	default: /* PRFM */
		return emit(0xf9800000 | n << 5);
	}
}

static void emit_sequence(void)
{
	next = code;
	for (int step = 0; step < STEPS; step++) {
		/* A TBZ over some steps puts them on the wrong path. */
		uint32_t *branch = below(6) ? NULL : next++;

		below(2) ? emit_tag_instruction() : emit_access();
		if (branch)
			*branch = 0x36000000 | below(32) << 19 | (next - branch) << 5 | data();
	}
	emit(0xd65f03c0);
	__builtin___clear_cache((char *)code, (char *)next);
}

static void skip(int signal, siginfo_t *info, void *context)
{
	unsigned long long *pc = &((ucontext_t *)context)->uc_mcontext.pc;
	uint64_t seen[] = { signal, info->si_code, *pc - (uint64_t)code, (uint64_t)info->si_addr };

	if (signal == SIGSEGV && info->si_code == SEGV_MTEAERR) {
		asynchronous = true;
		return;
	}
	/* DC ZVA may report any address of its line. */
	if (*(uint32_t *)*pc >> 5 == 0xd50b7420 >> 5)
		seen[3] /= 64;
	mix(seen, sizeof(seen));
	++*(signal == SIGSEGV ? &synchronous : signal == SIGBUS ? &misaligned : &illegal);
	*pc += 4;
}

static void set_mode(unsigned long checks, unsigned long included)
{
	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | checks | included << PR_MTE_TAG_SHIFT, 0, 0, 0))
		abort();
}

static uint64_t tag_at(void *address)
{
	uint64_t pointer = 0;

	asm volatile("ldg %0, [%1]" : "+r"(pointer) : "r"(address) : "memory");
	return pointer >> 56;
}

static void run_case(const char *mode, unsigned long checks)
{
	char *edge = arena + PAGE * (below(3) ? 1 : 2);
	uint64_t registers[REGISTERS], tags[] = { below(16), below(16), 0, 15 }, sum = 0;

	set_mode(checks, below(8) ? below(1 << 16) : 0);
	for (char *at = edge - 128; at < edge + 128; at += 16)
		asm volatile("stg %0, [%1]" :: "r"(tags[below(5) == 0] << 56), "r"(at) : "memory");
	for (int i = 0; i < REGISTERS; i++) {
		uint64_t near = (uint64_t)edge - 48 + (below(96) & (below(2) ? ~0 : ~15));
		uint64_t top = tags[below(4) ? 0 : below(4)] | (below(8) ? 0 : below(16) << 4);

		registers[i] = i >= POINTERS && i < MASK ? next_random() : near | top << 56;
	}
	registers[MASK] = ~(1UL << below(17));
	registers[INDEX] = below(24);
	synchronous = misaligned = illegal = asynchronous = 0;
	asymmetric = checks == (PR_MTE_TCF_SYNC | PR_MTE_TCF_ASYNC);
	emit_sequence();
	run(registers, code);
	getppid();

	mix(registers, sizeof(registers));
	asm volatile("msr tco, 1" ::: "memory");
	for (uint64_t *at = (uint64_t *)(edge - REACH); (char *)at < edge + REACH; at += 2)
		sum = (sum * 33 + at[0]) * 33 + at[1] + tag_at(at);
	asm volatile("msr tco, 0" ::: "memory");
	mix(&sum, sizeof(sum));
	for (uint32_t *word = code; word < next; word++)
		printf("%08x ", *word);
	printf(": sync=%u async=%u misaligned=%u illegal=%u ", synchronous, asynchronous, misaligned, illegal);
	print_digest(mode);
}

/* With no tag excluded, the steps between IRG's tags are the output of the architecture's shift register. */
static bool irg_follows_the_generator(void)
{
	uint64_t bits = 0, last = 0;

	set_mode(PR_MTE_TCF_SYNC, 0xffff);
	for (int i = -1; i < 16; i++) {
		uint64_t tag;

		asm volatile("irg %0, %1" : "=r"(tag) : "r"(0UL));
		bits = bits >> 4 | ((tag >> 56) - last) << 60;
		last = tag >> 56;
	}
	return bits && (bits ^ bits >> 2 ^ bits >> 3 ^ bits >> 5 ^ bits >> 16) << 16 == 0;
}

int main(int argc, char **argv)
{
	static char stack[1 << 16];
	static const char *const modes[] = { "none", "sync", "async", "asymm" };
	struct sigaction action = { .sa_sigaction = skip, .sa_flags = SA_SIGINFO | SA_ONSTACK | EXPOSE_TAGBITS };
	FILE *preferred = fopen("/sys/devices/system/cpu/cpu0/mte_tcf_preferred", "w");
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	arena = mmap((void *)0x10000000, 3 * PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
	code = mmap((void *)0x20000000, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
	if (argc != 3 || !preferred || fputs("asymm", preferred) < 0 || fclose(preferred) ||
	    mprotect(arena, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_MTE) ||
	    sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL))
		return 1;
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGBUS, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	for (long skipped = 0; skipped < 1000 * atol(argv[1]); skipped++)
		next_random();
	for (int i = 0; i < atoi(argv[2]); i++)
		run_case(modes[i % 4], i % 4 << PR_MTE_TCF_SHIFT);
	printf("irg follows the generator: %d\n", irg_follows_the_generator());
}
