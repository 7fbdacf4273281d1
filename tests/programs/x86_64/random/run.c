/* Runs a case from random states, and prints what it left. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "random.h"

enum { PAGE = 4096, MEMORY_WORDS = (WINDOW_BYTES + 2 * MARGIN) / 8, STACK_WORDS = 8 };

struct state {
	struct registers registers;
	uint64_t memory[MEMORY_WORDS], stack[STACK_WORDS], faults;
};

static uint8_t code_pages[MAX_BYTES + 2 * PAGE] __attribute__((aligned(PAGE)));
static uint8_t data_pages[2 * PAGE] __attribute__((aligned(PAGE)));
static uint64_t stack[STACK_WORDS];
/* Most code crosses into the second page, and the window straddles the two data pages. */
uint8_t *const code = code_pages + PAGE - 12;
uint8_t *const window = data_pages + PAGE - WINDOW_BYTES / 2;

bool extended;
static const struct group *group;
/* A digest of the faults that were skipped. */
static uint64_t faults;

static void on_signal(int number, siginfo_t *info, void *context)
{
	greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
	size_t at = saved[REG_RIP] - (uintptr_t)code;

	for (size_t i = 0; i < program.risk_count; i++)
		if (program.risks[i].start == at) {
			faults = 31 * faults + (at << 16 | saved[REG_TRAPNO] << 8 | number);
			saved[REG_RIP] = (uintptr_t)code + program.risks[i].end;
			return;
		}
	printf("%u signal %d at byte %zd, address %p\n", current_case, number, at, info->si_addr);
	exit(1);
}

void generate(void)
{
	use_stream(0);
	if (group)
		generate_single(group);
	else
		generate_sequence();
}

static void install(size_t length)
{
	int32_t distance = (uint8_t *)leave_code - &code[length + 5];

	memcpy(code, program.bytes, length);
	code[length] = 0xe9; /* JMP */
	memcpy(&code[length + 1], &distance, 4);
}

static enum flavour lane_flavour(void)
{
	static const enum flavour floating[] = { SINGLES, SINGLES, SINGLES, DOUBLES,
						 DOUBLES, DOUBLES, INTS,    LONGS };

	if (group ? group->floating : random_below(2))
		return floating[random_below(ARRAY_SIZE(floating))];
	return BYTES + random_below(LONGS + 1);
}

/* Every exception is masked. The stack is mostly part full from its top, so that few operations fault. */
static void choose_float_state(struct registers *registers, enum flavour flavour)
{
	static const unsigned precisions[] = { 0, 2, 3, 3 };
	unsigned top = random_below(8), full = random_below(8) ? 0x7f7f : 0x101 * random_below(256);

	registers->fpu.control = 0x7f | precisions[random_below(4)] << 8;
	registers->fpu.control |= random_below(4) << 10;
	registers->fpu.status = top << 11 | (random_bits() & CODES >> 16);
	registers->fpu.tags = full >> (8 - top) & 0xff;
	registers->fpu.mxcsr = 0x1f80 | (random_below(4) ? random_bits() & 0xe040 : 0);
	memcpy(registers->fpu.st, some_values(EXTENDEDS), sizeof(registers->fpu.st));
	if (group && !group->floating)
		for (int i = 0; i < 8; i++)
			registers->fpu.st[i][0] = *some_values(flavour);
	memcpy(registers->fpu.xmm, some_values(flavour), sizeof(registers->fpu.xmm));
	if (extended) {
		/* QEMU flushes denormals by other rules. */
		registers->fpu.mxcsr &= ~0x8040;
		memcpy(registers->upper, some_values(flavour), sizeof(registers->upper));
	}
}

static void run_trial(unsigned trial, struct state *state)
{
	struct registers *live = &live_registers;
	enum flavour flavour;

	use_stream(1 + trial);
	flavour = lane_flavour();
	choose_float_state(live, flavour);
	memcpy(live->general, some_values(random_below(LONGS + 1)), sizeof(live->general));
	live->general[RSP] = (uintptr_t)&stack[STACK_WORDS];
	live->general[WINDOW] = (uintptr_t)window;
	live->flags = random_bits() & FLAGS;
	memcpy(window - MARGIN, some_values(random_below(8) ? flavour : EXTENDEDS), sizeof(state->memory));
	memset(stack, 0, sizeof(stack));
	faults = 0;
	/* With a page gone, an instruction may fault half way through, and must start again. */
	if (random_below(group ? 64 : 8) == 0 && madvise(data_pages + PAGE * random_below(2), PAGE, MADV_DONTNEED))
		fail("cannot drop a page");
	enter_code(code);

	/* Processors differ in these. */
	memset(live->fpu.pointers, 0, sizeof(live->fpu.pointers));
	live->fpu.mxcsr_mask = 0;
	/* QEMU never reports a denormal operand. */
	live->fpu.mxcsr &= extended ? ~2 : ~0;
	live->fpu.status &= ~(program.undefined_codes >> 16);
	state->registers = *live;
	memcpy(state->memory, window - MARGIN, sizeof(state->memory));
	memcpy(state->stack, stack, sizeof(stack));
	state->faults = faults;
}

static void print_code(size_t start, size_t end)
{
	for (size_t i = start; i < end; i++) {
		putchar("0123456789abcdef"[program.bytes[i] >> 4]);
		putchar("0123456789abcdef"[program.bytes[i] & 15]);
	}
}

void print_digest(void)
{
	static union {
		struct state state;
		uint64_t words[sizeof(struct state) / 8];
	} result;
	uint64_t digest = 0;

	install(program.length);
	for (unsigned trial = 0; trial < trials; trial++) {
		run_trial(trial, &result.state);
		for (size_t i = 0; i < ARRAY_SIZE(result.words); i++)
			digest = (digest ^ digest >> 32 ^ result.words[i]) * 0x9e3779b97f4a7c15;
	}
	printf("%u ", current_case);
	print_code(program.subject, program.subject_end);
	printf(" %08x\n", (uint32_t)(digest >> 32));
}

/* Prints everything if there is no `old`. */
static void print_changes(const struct state *old, const struct state *new)
{
	static const char *const names[] = { "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
					     "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15" };
	const struct registers *now = &new->registers;

#define CHANGED(member) (!old || memcmp(&old->member, &new->member, sizeof(new->member)))
	for (int i = 0; i < 16; i++)
		if (CHANGED(registers.general[i]))
			printf(" %s=%" PRIx64, names[i], now->general[i]);
	for (int i = 0; i < 16; i++)
		if (CHANGED(registers.fpu.xmm[i]))
			printf(" xmm%d=%016" PRIx64 "_%016" PRIx64, i, now->fpu.xmm[i][1], now->fpu.xmm[i][0]);
	for (int i = 0; extended && i < 16; i++)
		if (CHANGED(registers.upper[i]))
			printf(" upper%d=%016" PRIx64 "_%016" PRIx64, i, now->upper[i][1], now->upper[i][0]);
	for (int i = 0; i < 8; i++)
		if (CHANGED(registers.fpu.st[i]))
			printf(" st%d=%04" PRIx64 "_%016" PRIx64, i, now->fpu.st[i][1], now->fpu.st[i][0]);
	for (int i = 0; i < MEMORY_WORDS; i++)
		if (CHANGED(memory[i]))
			printf(" [%p]=%016" PRIx64, window - MARGIN + 8 * i, new->memory[i]);
	for (int i = 0; i < STACK_WORDS; i++)
		if (CHANGED(stack[i]))
			printf(" [%p]=%" PRIx64, &stack[i], new->stack[i]);
#undef CHANGED
	printf(" flags=%" PRIx64 " mxcsr=%x control=%x status=%x tags=%x faults=%" PRIx64 "\n", now->flags,
	       now->fpu.mxcsr, now->fpu.control, now->fpu.status, now->fpu.tags, new->faults);
}

/* Runs ever more of the steps, from the same state. */
void explain(void)
{
	struct state before, after;

	for (unsigned trial = 0; trial < trials; trial++) {
		install(0);
		run_trial(trial, &before);
		printf("start:");
		print_changes(NULL, &before);
		for (size_t step = 0; step < program.steps; step++, before = after) {
			install(program.step_ends[step]);
			run_trial(trial, &after);
			print_code(step ? program.step_ends[step - 1] : 0, program.step_ends[step]);
			printf(" :");
			print_changes(&before, &after);
		}
	}
}

void set_up(const char *group_name)
{
	for (size_t i = 0; i < group_count; i++)
		if (!strcmp(group_name, groups[i].name))
			group = &groups[i];
	extended = group ? group >= groups + baseline_group_count : !strcmp(group_name, "extended_sequence");
	if (!group && !extended && strcmp(group_name, "sequence"))
		fail("no such group");
	if (mprotect(code_pages, sizeof(code_pages), PROT_READ | PROT_WRITE | PROT_EXEC))
		fail("cannot make the code executable");
	if (syscall(SYS_arch_prctl, ARCH_SET_GS, window))
		fail("cannot set the base of GS");
	catch_signals(on_signal);
}
