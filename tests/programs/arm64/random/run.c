/* Runs a case from random states, and prints what it left. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "random.h"

enum { PAGE = 4096, MEMORY_WORDS = 32, LITERAL_REACH = 68 };

struct state {
	struct registers registers;
	uint64_t memory[MEMORY_WORDS];
};

static uint32_t code_pages[MAX_WORDS + PAGE / 2] __attribute__((aligned(PAGE)));
static char data_pages[2 * PAGE] __attribute__((aligned(PAGE)));
/* Longer code crosses into the second page, and the window straddles the two data pages. */
static uint32_t *const code = code_pages + PAGE / 4 - LITERAL_REACH;
static char *const window = data_pages + PAGE - WINDOW_BYTES / 2;
static char *const memory = window - 64;

static const struct group *group;
static struct program program;

static void on_signal(int number, siginfo_t *info, void *context)
{
	uint64_t pc = ((ucontext_t *)context)->uc_mcontext.pc;

	printf("%u signal %d at word %td, address %p\n", current_case, number, (uint32_t *)pc - code,
	       info->si_addr);
	exit(1);
}

void generate(void)
{
	use_stream(0);
	if (group)
		generate_single(&program, group);
	else
		generate_sequence(&program);
}

static void install(size_t length)
{
	memcpy(code, program.words, 4 * length);
	code[length] = 0x14000000 | (((uint32_t *)leave_code - &code[length]) & 0x3ffffff); /* B */
	/* A literal load must not see an earlier case. */
	memset(&code[length + 1], 0xff, 4 * LITERAL_REACH);
	__builtin___clear_cache(code, &code[length + 1]);
}

static enum flavour vector_flavour(void)
{
	static const enum flavour floating[] = { SINGLES, SINGLES, SINGLES, SINGLES, DOUBLES, DOUBLES,
						 DOUBLES, DOUBLES, HALVES,  INTS,    LONGS };

	if (group && group->halves && random_below(4))
		return HALVES;
	if (group ? group->floating : random_below(2))
		return floating[random_below(ARRAY_SIZE(floating))];
	return BYTES + random_below(LONGS + 1);
}

static void run_trial(unsigned trial, struct state *state)
{
	struct inputs inputs = { .window = window, .code = code };

	use_stream(1 + trial);
	inputs.x_and_sp = some_values(random_below(3) ? LONGS : INTS);
	inputs.v = some_values(vector_flavour());
	inputs.nzcv = (uint64_t)random_below(16) << 28;
	inputs.fpcr = random_below(4) ? random_below(32) << 22 | random_below(2) << 19 : 0;
	memcpy(memory, some_values(random_below(LONGS + 1)), sizeof(state->memory));
	/* With a page gone, an instruction may fault half way through, and must start again. */
	if (random_below(group ? 64 : 8) == 0 && madvise(data_pages + PAGE * random_below(2), PAGE, MADV_DONTNEED))
		fail("cannot drop a page");
	enter_code(&inputs);
	state->registers = final_registers;
	memcpy(state->memory, memory, sizeof(state->memory));
}

void print_digest(void)
{
	union {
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
	printf("%u %08x %08x\n", current_case, program.words[program.length - 1], (uint32_t)(digest >> 32));
}

/* Prints everything if there is no `old`. */
static void print_changes(const struct state *old, const struct state *new)
{
	const struct registers *now = &new->registers;

#define CHANGED(member) (!old || memcmp(&old->member, &new->member, sizeof(new->member)))
	for (int i = 0; i < 32; i++)
		if (CHANGED(registers.x_and_sp[i]))
			printf(" x%d=%" PRIx64, i, now->x_and_sp[i]);
	for (int i = 0; i < 32; i++)
		if (CHANGED(registers.v[i]))
			printf(" v%d=%016" PRIx64 "_%016" PRIx64, i, now->v[i][1], now->v[i][0]);
	for (int i = 0; i < MEMORY_WORDS; i++)
		if (CHANGED(memory[i]))
			printf(" [%p]=%016" PRIx64, memory + 8 * i, new->memory[i]);
#undef CHANGED
	printf(" nzcv=%" PRIx64 " fpcr=%" PRIx64 " fpsr=%" PRIx64 "\n", now->nzcv >> 28, now->fpcr, now->fpsr);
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
		for (size_t step = 0, word = 0; step < program.steps; step++, before = after) {
			install(program.step_ends[step]);
			run_trial(trial, &after);
			while (word < program.step_ends[step])
				printf("%08x ", program.words[word++]);
			printf(":");
			print_changes(&before, &after);
		}
	}
}

static const struct group *find_group(const char *name)
{
	for (size_t i = 0; i < group_count; i++)
		if (!strcmp(name, groups[i].name))
			return &groups[i];
	if (strcmp(name, "sequence"))
		fail("no such group");
	return NULL;
}

void set_up(const char *group_name)
{
	group = find_group(group_name);
	if (mprotect(code_pages, sizeof(code_pages), PROT_READ | PROT_WRITE | PROT_EXEC))
		fail("cannot make the code executable");
	catch_signals(on_signal);
	memcpy(code - LITERAL_REACH, some_values(LONGS), 4 * LITERAL_REACH);
}
