/* Turns a pattern of encodings.c into instructions, each with random operands and their set-up. */
#include <ctype.h>
#include <string.h>

#include "random.h"

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

struct bytes {
	uint8_t at[16];
	size_t count;
};

struct instruction {
	enum kind kind;
	struct bytes prefixes, body;
	/* Of its integer operands, in bytes. */
	unsigned size;
	/* With a REX prefix it has sixteen registers, and without one AH to BH. */
	bool has_rex;
	unsigned rex, reg;
	/* Of a VEX prefix, which replaces the others and the escapes: its length and its register. */
	bool has_vex, is_wide;
	unsigned third;
	bool has_operands, may_lock, in_memory, risky;
	uint8_t *target;
	/* Where in the body a displacement from RIP goes, or 0. */
	size_t relative_at;
	uint32_t undefined;
};

static void add(struct bytes *bytes, uint64_t value, size_t count)
{
	memcpy(&bytes->at[bytes->count], &value, count);
	bytes->count += count;
}

static void choose_size(struct instruction *in, unsigned smallest, unsigned largest)
{
	in->size = 1 << (smallest + random_below(largest - smallest + 1));
	if (in->size == 2)
		add(&in->prefixes, 0x66, 1);
	if (in->size == 8) {
		in->has_rex = true;
		in->rex |= REX_W;
	}
	in->has_operands = true;
}

/* Gives its low three bits, and puts the fourth in the prefix. */
static unsigned split(struct instruction *in, unsigned number, unsigned rex_bit)
{
	in->rex |= number / 8 * rex_bit;
	return number % 8;
}

static unsigned choose_register(struct instruction *in, char kind)
{
	unsigned limit = in->has_rex ? 16 : 8;

	switch (tolower(kind)) {
	case 'x':
		return random_below(limit);
	case 'q':
		return random_below(8);
	case 'b':
		return in->has_rex ? random_register(16) : random_below(8);
	default:
		return in->size == 1 ? choose_register(in, 'b') : random_register(limit);
	}
}

/* Not one that other set-up uses. */
static unsigned address_register(struct instruction *in, unsigned taken)
{
	for (;;) {
		unsigned reg = choose_register(&(struct instruction){ .has_rex = in->has_rex }, 'g');

		if (reg > RDX && reg != taken && (in->kind != BIT_STRING || reg != in->reg))
			return reg;
	}
}

static void set_base(unsigned base, uint64_t value)
{
	emit_constant(base, value);
	if (random_below(4))
		return;
	/* Younger loads get ahead of an access whose address comes late. */
	for (int i = 0; i < 4; i++) {
		emit_on_registers(0x6b, base, base); /* IMUL by 1 */
		EMIT(1);
	}
	emit_comparison();
}

static void add_base_and_index(struct instruction *in, unsigned reg_field, uint64_t address)
{
	unsigned mod = random_below(3), base = address_register(in, RSP), shift = random_below(4);
	unsigned index = random_below(2) ? address_register(in, base) : RSP;
	int32_t displacement = mod == 2 ? (int32_t)random_bits() : mod == 1 ? (int8_t)random_bits() : 0;
	uint64_t index_value = index == RSP ? 0 : *some_values(LONGS);

	if (mod == 0 && base % 8 == 5)
		mod = 1;
	if (in->kind != BIT_STRING && random_below(8) == 0) {
		add(&in->prefixes, 0x67, 1);
		address += random_bits() << 32;
	}
	if (index != RSP)
		emit_constant(index, index_value);
	set_base(base, address - displacement - (index_value << shift));
	if (index == RSP && base % 8 != RSP) {
		add(&in->body, mod << 6 | reg_field | split(in, base, REX_B), 1);
	} else {
		add(&in->body, mod << 6 | reg_field | RSP, 1);
		add(&in->body, shift << 6 | split(in, index, REX_X) << 3 | split(in, base, REX_B), 1);
	}
	add(&in->body, displacement, mod * mod);
}

static void add_memory(struct instruction *in, unsigned reg_field, bool wants_alignment)
{
	unsigned offset = random_below(WINDOW_BYTES);

	if (in->kind == SWAP)
		offset &= ~7;
	/* QEMU lets many SSE instructions off their alignment. */
	if (wants_alignment && !in->has_vex ? extended || random_below(32) : random_below(2))
		offset &= wants_alignment || random_below(2) ? ~15 << in->is_wide : ~3;
	in->target = window + offset;
	in->in_memory = true;
	in->risky |= wants_alignment;
	switch (random_below(8)) {
	case 0:
		add(&in->body, reg_field | 5, 1);
		in->relative_at = in->body.count;
		add(&in->body, 0, 4);
		break;
	case 1:
		add(&in->body, 0x2504 | reg_field, 2);
		add(&in->body, (uintptr_t)in->target, 4);
		break;
	case 2:
		add(&in->prefixes, 0x65, 1); /* GS */
		if (random_below(2)) {
			add(&in->body, 0x2504 | reg_field, 2);
			add(&in->body, offset, 4);
		} else {
			add_base_and_index(in, reg_field, offset);
		}
		break;
	default:
		add_base_and_index(in, reg_field, (uintptr_t)in->target);
	}
}

static void add_operands(struct instruction *in, char reg, char rm)
{
	unsigned reg_field;

	in->has_operands = true;
	in->reg = isdigit(reg) ? reg - '0' : choose_register(in, reg);
	reg_field = split(in, in->reg, REX_R) << 3;
	if (tolower(rm) == 'm' || (isupper(rm) && random_below(3) == 0)) {
		if (in->kind == BIT_STRING)
			emit_constant(in->reg, (int8_t)random_bits());
		add_memory(in, reg_field, rm == 'X' || rm == 'M');
	} else {
		bool same = tolower(rm) == reg && random_below(8) == 0;

		add(&in->body, 0xc0 | reg_field | split(in, same ? in->reg : choose_register(in, rm), REX_B), 1);
	}
}

/* The count is chosen here, for it decides which flags are defined. */
static void add_count(struct instruction *in, char place)
{
	unsigned bits = 8 * in->size, mask = bits == 64 ? 63 : 31;
	uint8_t count = place == '1' ? 1 : random_below(3) ? random_below(bits + 2) : random_below(3);

	if (in->kind == DOUBLE_SHIFT && (count & mask) > bits)
		count = bits;
	if (place != '1' && random_below(4) == 0)
		count |= random_bits() & (in->kind == DOUBLE_SHIFT ? ~mask : 0xff);
	if (place == 'l')
		EMIT(0xb1, count); /* MOV CL */
	if (place == 'i')
		add(&in->body, count, 1);
	count &= mask;
	if (count > 1)
		in->undefined |= OF;
	if (count > 0 && in->kind != ROTATE)
		in->undefined |= AF;
	if (count >= bits && in->kind != ROTATE)
		in->undefined |= CF;
}

static void add_opcode(struct instruction *in, const char *token)
{
	static const char digits[] = "0123456789abcdef";
	unsigned byte = (strchr(digits, token[0]) - digits) << 4 | (strchr(digits, token[1]) - digits);

	switch (token[2]) {
	case 'w':
		byte |= in->size > 1;
		break;
	case 'r':
		in->has_operands = true;
		byte |= split(in, choose_register(in, 'g'), REX_B);
		break;
	case 's':
		byte |= random_below(8);
		break;
	case 'c':
		byte |= random_below(16);
		break;
	}
	add(!in->body.count && byte && strchr("\x66\xf0\xf2\xf3", byte) ? &in->prefixes : &in->body, byte, 1);
}

static void choose_vex(struct instruction *in, char length, char third)
{
	in->has_vex = in->has_rex = true;
	in->is_wide = length == '?' ? random_below(2) : length == '1';
	in->third = third == '-' ? 0 : choose_register(in, third);
}

static void add_token(struct instruction *in, const char *token)
{
	unsigned immediate_bytes = token[1] == 'b' ? 1 : token[1] == 'z' && in->size == 8 ? 4 : in->size;

	switch (token[0]) {
	case 'A':
		return choose_size(in, 0, 3);
	case 'B':
		return choose_size(in, 0, 0);
	case 'V':
		return choose_size(in, 1, 3);
	case 'Y':
		return choose_size(in, 2, 3);
	case 'Q':
		return choose_size(in, 3, 3);
	case 'E':
		return random_below(3) ? choose_vex(in, token[1], token[2]) : (void)0;
	case 'W':
		return choose_vex(in, token[1], token[2]);
	case 'L':
		in->may_lock = true;
		return;
	case '/':
		return add_operands(in, token[1], token[2]);
	case '#':
		return add_count(in, token[1]);
	case 'i':
		return add(&in->body, *some_values(BYTES + __builtin_ctz(immediate_bytes)), immediate_bytes);
	default:
		return add_opcode(in, token);
	}
}

/* Makes most quotients fit. */
static void shrink_dividend(const struct instruction *in)
{
	if (random_below(16) == 0)
		return;
	if (in->size == 1)
		EMIT(0xb4, random_below(3) - 1); /* MOV AH */
	else if (in->reg == 7 && random_below(2))
		EMIT(in->size == 2 ? 0x66 : in->size == 4 ? 0x40 : 0x48, 0x99); /* CWD, CDQ or CQO */
	else
		emit_constant(RDX, random_below(3) ? 0 : random_below(256));
}

/* Makes the comparison succeed for some of the halves that it looks at. */
static void expect_target(const struct instruction *in)
{
	for (unsigned half = 0; in->in_memory && half < 2; half++)
		if (random_below(3)) {
			EMIT(0x48, 0x8b, (half ? RDX : RAX) << 3 | 4, 0x25); /* MOV */
			emit_number((uintptr_t)in->target + half * in->size, 4);
		}
}

static void aim_string(unsigned size)
{
	unsigned offset = random_below(WINDOW_BYTES);

	emit_constant(RSI, (uintptr_t)window + offset);
	emit_constant(RDI, (uintptr_t)window + (random_below(4) ? random_below(WINDOW_BYTES) : offset));
	emit_constant(RCX, random_below(MARGIN / size));
	if (random_below(2))
		EMIT(0xfd); /* STD */
}

/* Takes the place of the escapes, in the body. */
static void make_vex(struct instruction *in)
{
	static const uint8_t implied[] = { 0x66, 0xf3, 0xf2 };
	unsigned map = in->body.at[1] == 0x38 ? 2 : in->body.at[1] == 0x3a ? 3 : 1, escapes = map > 1 ? 2 : 1;
	unsigned last = (in->rex & REX_W) << 4 | (~in->third & 15) << 3 | in->is_wide << 2;
	struct bytes prefixes = { 0 }, body = { 0 };

	for (size_t i = 0; i < in->prefixes.count; i++) {
		const uint8_t *found = memchr(implied, in->prefixes.at[i], sizeof(implied));

		if (found)
			last |= 1 + found - implied;
		else
			add(&prefixes, in->prefixes.at[i], 1);
	}
	if (map == 1 && !(in->rex & ~REX_R))
		add(&body, 0xc5 | (last | !in->rex << 7) << 8, 2);
	else
		add(&body, 0xc4 | ((~in->rex & 7) << 5 | map) << 8 | last << 16, 3);
	if (in->relative_at)
		in->relative_at += body.count - escapes;
	for (size_t i = escapes; i < in->body.count; i++)
		add(&body, in->body.at[i], 1);
	in->prefixes = prefixes;
	in->body = body;
	in->has_rex = false;
}

/* QEMU chooses between two NaNs as the x87 does, so each NaN of a result becomes all ones. */
static void hide_nans(unsigned reg, bool doubles)
{
	const unsigned mask = reg ^ 1, high = reg / 8, first = 0xe1 ^ high * 0xa0, second = (~reg & 15) << 3 | 4;

	EMIT(0xc4, first, second | doubles, 0xc2, 0xc0 | mask % 8 << 3 | reg % 8, 3); /* VCMPUNORD */
	EMIT(0xc4, first, second, 0x56, 0xc0 | reg % 8 << 3 | mask % 8); /* VORPS */
}

static void finish(struct instruction *in)
{
	size_t start;

	if (in->kind == DIVISION)
		shrink_dividend(in);
	if (in->kind == COMPARE_SWAP)
		expect_target(in);
	if (in->kind == STRING)
		aim_string(in->size);
	if (in->has_vex)
		make_vex(in);
	start = program.length;
	/* A host may punish a locked access that crosses a line. */
	if (in->may_lock && in->in_memory && (uintptr_t)in->target % in->size == 0 && random_below(2))
		EMIT(0xf0);
	emit(in->prefixes.at, in->prefixes.count);
	if (in->has_operands && in->has_rex)
		EMIT(0x40 | in->rex);
	if (in->relative_at) {
		int32_t distance = in->target - (code + program.length + in->body.count);

		memcpy(&in->body.at[in->relative_at], &distance, 4);
	}
	emit(in->body.at, in->body.count);
	if (in->has_operands || program.subject_end <= program.subject) {
		program.subject = start;
		program.subject_end = program.length;
	}
	if (in->risky || in->kind == DIVISION) {
		program.risks[program.risk_count].start = start;
		program.risks[program.risk_count++].end = program.length;
	}
	if (in->kind == STRING)
		EMIT(0xfc); /* CLD */
	if (in->kind >= SINGLE_NANS)
		hide_nans(in->reg, in->kind == SIZED_NANS ? in->size == 8 : in->kind == DOUBLE_NANS);
}

/* Copies a pattern, with one choice from each pair of brackets. */
static void choose(const char *pattern, char *chosen)
{
	for (; *pattern; pattern++) {
		unsigned count = 1, pick;

		if (*pattern != '(') {
			*chosen++ = *pattern;
			continue;
		}
		for (const char *at = pattern; *at != ')'; at++)
			count += *at == '|';
		pick = random_below(count);
		for (count = 0; *++pattern != ')';)
			if (*pattern == '|')
				count++;
			else if (count == pick)
				*chosen++ = *pattern;
	}
	*chosen = 0;
}

uint32_t emit_pattern(const struct encoding *encoding)
{
	uint32_t undefined = encoding->undefined;
	char text[200], *rest = text, *part;

	choose(encoding->pattern, text);
	program.subject = program.subject_end = 0;
	while ((part = strsep(&rest, ";"))) {
		struct instruction in = { .kind = encoding->kind, .size = 4, .has_rex = random_below(2) };

		for (char *token; (token = strsep(&part, " "));)
			if (*token)
				add_token(&in, token);
		finish(&in);
		undefined |= in.undefined;
	}
	return undefined;
}
