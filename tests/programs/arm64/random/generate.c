/* Turns the patterns of encodings.c into code that always ends, and stays inside its window. */
#include <assert.h>
#include <string.h>

#include "random.h"

enum { LINK = 30, ZR_OR_SP = 31, FAVOURITES = 6, MAX_PATTERN_WORDS = 5, MAX_DEPTH = 2 };

static struct program *program;
/* Most registers come from these few, so that instructions depend on one another. */
static unsigned favourites[FAVOURITES];

/* One expansion of a pattern. */
struct draft {
	uint32_t words[MAX_PATTERN_WORDS];
	unsigned bits;
	/* What the pattern's letters stand for, or last stood for. */
	unsigned b, t, u, e, v, s;
};

static uint32_t field(uint32_t word, unsigned high, unsigned low)
{
	return word << (31 - high) >> (31 - high + low);
}

static int32_t signed_field(uint32_t word, unsigned high, unsigned low)
{
	return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static uint32_t *emit(uint32_t word)
{
	assert(program->length < MAX_WORDS);
	program->words[program->length] = word;
	return &program->words[program->length++];
}

static unsigned any_register(void)
{
	return random_below(4) ? favourites[random_below(FAVOURITES)] : random_below(32);
}

/* A register to write, from outside this set. */
static unsigned register_except(uint32_t set)
{
	unsigned number;

	set |= 1u << SAVED_LINK | 1u << LOOP_COUNTER | 1u << WINDOW;
	do
		number = any_register();
	while (set >> number & 1);
	return number;
}

static void append(struct draft *draft, unsigned value, unsigned bits)
{
	assert(draft->bits + bits <= 32 * MAX_PATTERN_WORDS && draft->bits % 32 + bits <= 32);
	draft->words[draft->bits / 32] = draft->words[draft->bits / 32] << bits | value;
	draft->bits += bits;
}

static unsigned register_for(struct draft *draft, char letter)
{
	unsigned number;

	switch (letter) {
	case 'N':
		return any_register();
	case 'D':
		return register_except(0);
	case 'P':
		return register_except(0xaaaaaaaa);
	case 'E':
		return draft->e = register_except(1u << draft->b | 1u << draft->t | 1u << draft->u | 1u << draft->e);
	case 'V':
		return draft->v = any_register();
	case 'W':
		while ((number = any_register()) == draft->v)
			;
		return number;
	case 'B':
		return draft->b;
	case 'T':
		return draft->t;
	default:
		assert(letter == 'U');
		return draft->u;
	}
}

static unsigned count_bars(const char *from, char end)
{
	unsigned bars = 0;

	for (; *from != end; from++)
		bars += *from == '|';
	return bars;
}

static void expand(struct draft *draft, const char *at)
{
	for (; *at; at++)
		switch (*at) {
		case ' ':
		case ')':
			break;
		case ';':
			assert(draft->bits % 32 == 0);
			break;
		case '(':
			for (unsigned skip = random_below(count_bars(at, ')') + 1); skip; skip--)
				at = strchr(at + 1, '|');
			break;
		case '|':
			at = strchr(at, ')');
			break;
		case '0':
		case '1':
			append(draft, *at - '0', 1);
			break;
		case 'x':
			append(draft, random_below(2), 1);
			break;
		case 'S':
			append(draft, draft->s, 2);
			break;
		default:
			append(draft, register_for(draft, *at), 5);
		}
	assert(draft->bits % 32 == 0);
}

/* AND with the mask whose ones run from bit `high` down to bit `low`. */
static void emit_and(unsigned to, unsigned from, unsigned high, unsigned low)
{
	emit(0x92400000 | (64 - low) % 64 << 16 | (high - low) << 10 | from << 5 | to);
}

static void emit_subtract(unsigned reg, int32_t amount)
{
	uint32_t word = (amount < 0 ? 0x91000000 : 0xd1000000) | reg << 5 | reg;
	uint32_t magnitude = amount < 0 ? -amount : amount;

	if (magnitude & 0xfff)
		emit(word | (magnitude & 0xfff) << 10);
	if (magnitude >> 12)
		emit(word | 1 << 22 | magnitude >> 12 << 10);
}

/* Takes from `reg` what the instruction will add to its base. */
static void cancel_offset(unsigned reg, enum address address, uint32_t word)
{
	bool vector = field(word, 26, 26);
	unsigned size = field(word, 31, 30), scale = vector && field(word, 23, 23) ? 4 : size;

	if (address == IMM9)
		emit_subtract(reg, signed_field(word, 20, 12));
	else if (address == IMM12)
		emit_subtract(reg, field(word, 21, 10) << scale);
	else if (address == IMM7)
		emit_subtract(reg, signed_field(word, 21, 15) * (4 << (vector ? size : size / 2)));
	else if (address == INDEXED) /* SUB, with the same register and extension. */
		emit(0xcb200000 | (word & 0x1fe000) | field(word, 12, 12) * scale << 10 | reg << 5 | reg);
}

/* Makes the address depend on data, so that a core learns late which accesses overlap. */
static void aim_base(const struct encoding *encoding, const struct draft *draft)
{
	unsigned reg = draft->b == ZR_OR_SP ? draft->t : draft->b;
	unsigned low = encoding->alignment == BY_SIZE ? draft->s :
		       encoding->alignment	      ? (unsigned)__builtin_ctz(encoding->alignment) :
							3 * random_below(2);

	emit_and(reg, any_register(), __builtin_ctz(WINDOW_BYTES) - 1, low);
	emit(0x8b000000 | WINDOW << 16 | reg << 5 | reg); /* ADD */
	cancel_offset(reg, encoding->address, draft->words[0]);
	if (draft->b == ZR_OR_SP)
		emit_and(ZR_OR_SP, reg, 63, 4);
}

/* A pattern's weight grows with its alternatives, most of which are different instructions. */
static const struct encoding *pick_encoding(const struct group *group)
{
	static unsigned sums[16][64];
	unsigned *sum = sums[group - groups], ticket;
	size_t i;

	assert(group_count <= ARRAY_SIZE(sums) && group->count <= ARRAY_SIZE(sums[0]));
	if (!sum[0])
		for (i = 0; i < group->count; i++)
			sum[i] = (i ? sum[i - 1] : 0) + 1 + count_bars(group->encodings[i].pattern, '\0');
	ticket = random_below(sum[group->count - 1]);
	for (i = 0; sum[i] <= ticket; i++)
		;
	return &group->encodings[i];
}

static void emit_instruction(const struct group *group)
{
	const struct encoding *encoding = pick_encoding(group);
	/* The stack pointer must be aligned itself, whatever the offset. */
	bool sp_will_do = encoding->address != LINE && !(encoding->address == IMM9 && encoding->alignment);
	struct draft draft = { .s = random_below(4) };

	/* Some patterns name X0 and X1. */
	draft.b = register_except(3 | (uint32_t)!sp_will_do << ZR_OR_SP);
	draft.t = register_except(1u << ZR_OR_SP | 1u << draft.b);
	draft.e = draft.u = register_except(1u << ZR_OR_SP | 1u << draft.b | 1u << draft.t);
	expand(&draft, encoding->pattern);
	if (encoding->q_if && (draft.words[0] & encoding->q_if) == encoding->q_if)
		draft.words[0] |= 1 << 30;
	if (encoding->address)
		aim_base(encoding, &draft);
	for (unsigned i = 0; i < draft.bits / 32; i++)
		emit(draft.words[i]);
}

static void emit_step(unsigned depth);

static void emit_body(unsigned depth)
{
	for (unsigned steps = 1 + random_below(4); steps; steps--)
		emit_step(depth + 1);
}

static uint32_t words_since(const uint32_t *word)
{
	return &program->words[program->length] - word;
}

/* What only a wrong path reaches: a wild load, a wild store, a store to the window, and UDF. */
static void emit_poison(void)
{
	static const uint32_t poisons[] = { 0xf9400000, 0xf9000000, 0xf9000000 | WINDOW << 5, 0 };

	emit(poisons[random_below(ARRAY_SIZE(poisons))]);
}

static uint32_t conditional_branch(void)
{
	uint32_t width_and_sense = random_bits() & 0x81000000;

	switch (random_below(3)) {
	case 0: /* B.cond */
		return 0x54000000 | random_below(16);
	case 1: /* CBZ, CBNZ */
		return 0x34000000 | width_and_sense | any_register();
	default: /* TBZ, TBNZ */
		width_and_sense |= random_below(32) << 19;
		return 0x36000000 | width_and_sense | any_register();
	}
}

static void emit_skip(unsigned depth)
{
	uint32_t *branch = emit(conditional_branch());

	emit_body(depth);
	*branch |= words_since(branch) << 5;
}

/* BR, BLR or RET, to one of two places as the flags say. */
static void emit_indirect(unsigned depth)
{
	unsigned near = register_except(1u << ZR_OR_SP), far = register_except(1u << ZR_OR_SP | 1u << near);
	uint32_t *far_address = emit(0x10000000 | far); /* ADR */

	emit(0x10000000 | 4 << 5 | near);
	emit(0x9a800000 | far << 16 | random_below(16) << 12 | near << 5 | near); /* CSEL */
	emit(0xd61f0000 | random_below(3) << 21 | near << 5);
	emit_poison();
	emit_body(depth);
	*far_address |= words_since(far_address) << 5;
}

static void emit_loop(void)
{
	uint32_t *top = emit(0xd2800000 | (2 + random_below(8)) << 5 | LOOP_COUNTER) + 1; /* MOVZ */

	emit_body(0);
	emit_subtract(LOOP_COUNTER, 1);
	emit(0xb5000000 | (-words_since(top) & 0x7ffff) << 5 | LOOP_COUNTER); /* CBNZ */
}

static void emit_call(void)
{
	uint32_t *onward;

	emit(0x94000003); /* BL, past the next two words. */
	onward = emit(0x14000000); /* B */
	emit_poison();
	emit(0xaa0003e0 | LINK << 16 | SAVED_LINK); /* MOV */
	emit_body(0);
	emit(0xaa0003e0 | SAVED_LINK << 16 | LINK);
	emit(0xd65f03c0); /* RET */
	emit_poison();
	*onward |= words_since(onward);
}

static void emit_step(unsigned depth)
{
	unsigned ticket = random_below(100);

	for (size_t i = 0; i < group_count; ticket -= groups[i++].share)
		if (ticket < groups[i].share)
			return emit_instruction(&groups[i]);
	if (depth == MAX_DEPTH)
		return emit_step(depth);
	/* Loops and calls each have one register, so they do not nest. */
	switch (random_below(depth ? 3 : 6)) {
	case 0:
	case 1:
		return emit_skip(depth);
	case 2:
		return emit_indirect(depth);
	case 3:
		return emit_call();
	default:
		return emit_loop();
	}
}

static void begin(struct program *empty)
{
	program = empty;
	program->length = program->steps = 0;
	for (int i = 0; i < FAVOURITES; i++)
		favourites[i] = random_below(32);
}

void generate_single(struct program *out, const struct group *group)
{
	begin(out);
	emit_instruction(group);
	program->step_ends[program->steps++] = program->length;
}

void generate_sequence(struct program *out)
{
	begin(out);
	while (program->steps < MAX_STEPS) {
		emit_step(0);
		program->step_ends[program->steps++] = program->length;
	}
}
