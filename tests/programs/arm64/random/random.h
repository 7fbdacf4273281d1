/* What the AArch64 parts of the random-instruction program share. */
#pragma once

#include "../../random/cases.h"

/* encodings.c */

/* What an instruction adds to its base register. */
enum address { NO_ADDRESS, BASE, IMM9, IMM12, IMM7, INDEXED, LINE };

enum { BY_SIZE = -1 };

struct encoding {
	const char *pattern;
	/* Q must be set if all these bits are: there is no vector of one 64-bit lane. */
	uint32_t q_if;
	enum address address;
	/* In bytes, or BY_SIZE. */
	int alignment;
};

struct group {
	const char *name;
	const struct encoding *encodings;
	size_t count;
	/* How many of a sequence's steps, out of 100, come from this group. The rest are branches. */
	unsigned share;
	/* What its vector registers mostly hold, if not integers. */
	bool floating, halves;
};

extern const struct group groups[];
extern const size_t group_count;

/* generate.c */

/* Random instructions never write these. */
enum { SAVED_LINK = 26, LOOP_COUNTER = 27, WINDOW = 28 };

/* Accesses start in the WINDOW_BYTES from that register on, or up to 15 bytes below. */
enum { WINDOW_BYTES = 128, MAX_STEPS = 40, MAX_WORDS = 8192 };

/* A step is one instruction with its set-up, or a branch with all that it spans. */
struct program {
	uint32_t words[MAX_WORDS];
	size_t length;
	size_t step_ends[MAX_STEPS];
	size_t steps;
};

void generate_single(struct program *program, const struct group *group);
void generate_sequence(struct program *program);

/* harness.S, which knows these two layouts */

struct inputs {
	const uint64_t *x_and_sp, *v;
	uint64_t nzcv, fpcr;
	void *window;
	const uint32_t *code;
};

struct registers {
	uint64_t x_and_sp[32], v[32][2], nzcv, fpcr, fpsr;
};

extern struct registers final_registers;
void enter_code(const struct inputs *inputs);
/* Generated code ends with a branch to this. */
void leave_code(void);
