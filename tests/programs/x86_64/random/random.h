/* What the x86-64 parts of the random-instruction program share. */
#pragma once

#include "../../random/cases.h"

/* encodings.c */

/* The arithmetic flags, and above them the condition codes of the x87's status word. */
enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, OF = 0x800, FLAGS = CF | PF | AF | ZF | SF | OF };
enum { C0 = 1 << 24, C1 = 1 << 25, C2 = 1 << 26, C3 = 1 << 30, CODES = C0 | C1 | C2 | C3 };

/* What an instruction needs set up, or what decides which flags it defines. */
enum kind {
	PLAIN, SHIFT, ROTATE, DOUBLE_SHIFT, BIT_STRING, DIVISION, SWAP, COMPARE_SWAP, STRING,
	/* It may choose among NaNs: of single precision, of double, or as its operands' size says. */
	SINGLE_NANS, DOUBLE_NANS, SIZED_NANS
};

struct encoding {
	const char *pattern;
	uint32_t undefined;
	enum kind kind;
};

struct group {
	const char *name;
	const struct encoding *encodings;
	size_t count;
	/* How many of a sequence's steps, out of 100, come from it: without `extended`, and with. The rest are branches. */
	unsigned shares[2];
	bool floating;
};

extern const struct group groups[];
extern const size_t group_count, baseline_group_count;

/* program.c */

/* Random instructions never write the last three. */
enum { RAX, RCX, RDX, RSP = 4, RSI = 6, RDI, LOOP_COUNTER = 14, WINDOW };

/* Accesses start in the WINDOW_BYTES from that register on, and reach up to MARGIN beyond them. */
enum { WINDOW_BYTES = 128, MARGIN = 64, MAX_STEPS = 40, MAX_BYTES = 16384 };

/* A step is one pattern with its set-up, or a branch with all that it spans. */
struct program {
	uint8_t bytes[MAX_BYTES];
	size_t length;
	size_t step_ends[MAX_STEPS];
	size_t steps;
	/* Where the latest instruction with operands is. */
	size_t subject, subject_end;
	/* Instructions that may fault, and are then skipped. */
	struct {
		size_t start, end;
	} risks[MAX_BYTES / 4];
	size_t risk_count;
	uint32_t undefined_codes;
};

extern struct program program;

#define EMIT(...) emit((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
void emit(const uint8_t *bytes, size_t count);
void emit_number(uint64_t value, size_t bytes);
/* An instruction of 64 bits on two registers. */
void emit_on_registers(uint8_t opcode, unsigned reg, unsigned rm);
/* Leaves the flags alone. */
void emit_constant(unsigned reg, uint64_t value);
/* Writes the distance from the end of the program so far to the four bytes before `from`. */
void land_here(size_t from);
unsigned random_register(unsigned limit);
/* Defines all the flags. */
void emit_comparison(void);

/* instruction.c */

/* Gives the flags and codes that it leaves undefined. */
uint32_t emit_pattern(const struct encoding *encoding);

/* generate.c */

void generate_single(const struct group *group);
void generate_sequence(void);

/* run.c. GS is based at the window. */

extern uint8_t *const code, *const window;
/* Whether the code goes beyond the baseline. It then has YMM registers, and keeps to what QEMU gets right. */
extern bool extended;

/* harness.S, which knows this layout */

struct registers {
	/* As FXSAVE has it. */
	struct __attribute__((aligned(16))) {
		uint16_t control, status, tags;
		uint8_t pointers[18];
		uint32_t mxcsr, mxcsr_mask;
		uint64_t st[8][2], xmm[16][2];
	} fpu;
	uint64_t general[16], flags, unused, upper[16][2];
};

/* FXSAVE needs 512 bytes, though it leaves the last 96 alone. */
extern struct registers live_registers;
void enter_code(const uint8_t *code);
/* Generated code ends with a jump to this. */
void leave_code(void);
