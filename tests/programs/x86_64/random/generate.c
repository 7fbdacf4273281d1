/* Makes a case: one pattern, or a sequence of them among branches, loops and calls. */
#include "random.h"

static void begin(void)
{
	program.length = program.steps = program.risk_count = 0;
}

static void end_step(void)
{
	program.step_ends[program.steps++] = program.length;
}

static void clear_flags(uint32_t flags)
{
	EMIT(0x9c, 0x81, 0x24, 0x24); /* PUSHF; AND [RSP] */
	emit_number(~flags, 4);
	EMIT(0x9d); /* POPF */
}

static uint32_t emit_from(const struct group *group)
{
	return emit_pattern(&group->encodings[random_below(group->count)]);
}

void generate_single(const struct group *group)
{
	uint32_t undefined;

	begin();
	undefined = emit_from(group);
	if (undefined & FLAGS)
		clear_flags(undefined & FLAGS);
	program.undefined_codes = undefined & CODES;
	end_step();
}

/* `NULL` for a branch. */
static const struct group *random_group(void)
{
	unsigned pick = random_below(100);

	for (size_t i = 0; i < group_count; pick -= groups[i++].shares[extended])
		if (pick < groups[i].shares[extended])
			return &groups[i];
	return NULL;
}

static void emit_plain_step(const struct group *group)
{
	uint32_t undefined = emit_from(group) & FLAGS;

	/* POPF empties the pipeline, so most undefined flags are overwritten instead. */
	if (undefined && random_below(8))
		emit_comparison();
	else if (undefined)
		clear_flags(undefined);
}

static void emit_body(void)
{
	for (unsigned left = 1 + random_below(4); left;) {
		const struct group *group = random_group();

		if (group) {
			emit_plain_step(group);
			left--;
		}
	}
}

/* Gives the end of the four bytes that `land_here` fills in. */
static size_t emit_distance(void)
{
	emit_number(0, 4);
	return program.length;
}

static void emit_skip(void)
{
	size_t from;

	EMIT(0x0f, 0x80 | random_below(16)); /* Jcc */
	from = emit_distance();
	emit_body();
	land_here(from);
}

static void emit_loop(void)
{
	size_t start;

	emit_constant(LOOP_COUNTER, 1 + random_below(6));
	start = program.length;
	emit_body();
	emit_skip();
	emit_on_registers(0xff, 1, LOOP_COUNTER); /* DEC */
	EMIT(0x0f, 0x85); /* JNZ */
	emit_number(start - (program.length + 4), 4);
}

static void emit_call(void)
{
	size_t call, jump;

	EMIT(0xe8); /* CALL */
	call = emit_distance();
	EMIT(0xe9); /* JMP */
	jump = emit_distance();
	land_here(call);
	emit_body();
	EMIT(0xc3); /* RET */
	land_here(jump);
}

void generate_sequence(void)
{
	static void (*const branches[])(void) = { emit_skip, emit_skip, emit_loop, emit_call };

	begin();
	program.undefined_codes = CODES;
	while (program.steps < MAX_STEPS) {
		const struct group *group = random_group();

		if (group)
			emit_plain_step(group);
		else
			branches[random_below(ARRAY_SIZE(branches))]();
		end_step();
	}
}
