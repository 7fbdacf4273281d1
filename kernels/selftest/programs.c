// SPDX-License-Identifier: GPL-2.0
/* Verifier cases. Each program's one input is the packet's length, in r6. */
#include "selftest.h"

#define INSN(CODE, DST, SRC, OFF, IMM) \
	{ .code = CODE, .dst_reg = DST, .src_reg = SRC, .off = OFF, .imm = IMM }
#define ALU(op, dst, imm)	INSN(BPF_ALU64 | BPF_##op | BPF_K, dst, 0, 0, imm)
#define ALU_REG(op, dst, src)	INSN(BPF_ALU64 | BPF_##op | BPF_X, dst, src, 0, 0)
#define LOAD(w, dst, src, off)	INSN(BPF_LDX | BPF_MEM | BPF_##w, dst, src, off, 0)
#define STORE(w, dst, off, src)	INSN(BPF_STX | BPF_MEM | BPF_##w, dst, src, off, 0)
#define IF(op, dst, imm, skip)	INSN(BPF_JMP | BPF_##op | BPF_K, dst, 0, skip, imm)
#define GOTO(skip)		INSN(BPF_JMP | BPF_JA, 0, 0, skip, 0)
#define HELPER(name)		INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##name)
#define CALL(skip)		INSN(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, skip)
#define EXIT			INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)
#define MAP(dst, kind)		INSN(BPF_LD | BPF_IMM | BPF_DW, dst, BPF_PSEUDO_MAP_##kind, 0, 0)
#define SECOND_HALF		INSN(0, 0, 0, 0, 0)
#define FP			10

/* Instructions 0 to 3: r6 = the length, r7 = a pointer to the map's value, r0 = 0. */
#define START \
	[0] = LOAD(W, 6, 1, 0), MAP(7, VALUE), SECOND_HALF, ALU(MOV, 0, 0)

/* 4 and 5: r7 stays a pointer only if the length is over 8. */
#define POINTER_IF_LONG \
	[4] = IF(JGT, 6, 8, 1), ALU(MOV, 7, 4096)

/* Figure 3 of the Berrify paper. */
static const struct bpf_insn type_confusion[] = {
	START, POINTER_IF_LONG,
	[6] = IF(JLE, 6, 8, 1),
	[7] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn really_confused[] = {
	START, POINTER_IF_LONG,
	[6] = IF(JLE, 6, 4, 1),
	[7] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn harmless_misprediction[] = {
	START,
	[4] = IF(JGT, 6, 8, 1),
	[5] = ALU(ADD, 7, 1),
	[6] = IF(JLE, 6, 8, 1),
	[7] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn two_unsafe_loads[] = {
	START, POINTER_IF_LONG,
	[6] = IF(JLE, 6, 8, 2),
	[7] = LOAD(B, 0, 7, 0),
	[8] = LOAD(B, 0, 7, 1),
	EXIT,
};

static const struct bpf_insn unsafe_dead_code[] = {
	START,
	[4] = IF(JEQ, 0, 0, 1),
	[5] = LOAD(B, 0, 6, 0),
	EXIT,
};

static const struct bpf_insn fenced_store[] = {
	START, POINTER_IF_LONG,
	[6] = IF(JLE, 6, 8, 3),
	[7] = STORE(DW, FP, -8, 6),
	[8] = HELPER(get_prandom_u32),
	[9] = LOAD(B, 0, 7, 0),
	EXIT,
};

/* The verifier marks the call as it would a store, yet no v4 barrier follows a call. */
static const struct bpf_insn helper_writes_stack[] = {
	START, POINTER_IF_LONG,
	[6] = IF(JLE, 6, 8, 6),
	[7] = ALU(MOV, 2, 0),
	[8] = ALU_REG(MOV, 3, FP),
	[9] = ALU(ADD, 3, -8),
	[10] = ALU(MOV, 4, 8),
	[11] = HELPER(skb_load_bytes),
	[12] = LOAD(B, 0, 7, 0),
	EXIT,
};

/* Speculation compares a pointer at 10, whose jump has to be moved with care. */
static const struct bpf_insn backward_jump[] = {
	START,
	[4] = GOTO(2),
	[5] = ALU(MOV, 0, 2),
	[6] = EXIT,
	[7] = IF(JLE, 6, 8, 1),
	[8] = ALU_REG(MOV, 7, 6),
	[9] = IF(JLE, 6, 8, 1),
	[10] = IF(JGT, 7, 10, -6),
	EXIT,
};

/* The last load reads the context, or under speculation the map. */
static const struct bpf_insn context_verified_first[] = {
	START,
	[4] = IF(JLE, 6, 8, 1),
	[5] = ALU_REG(MOV, 7, 1),
	[6] = IF(JLE, 6, 8, 1),
	[7] = LOAD(W, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn context_verified_last[] = {
	START,
	[4] = ALU_REG(MOV, 8, 1),
	[5] = IF(JGT, 6, 8, 1),
	[6] = ALU_REG(MOV, 8, 7),
	[7] = IF(JLE, 6, 8, 1),
	[8] = LOAD(W, 0, 8, 0),
	EXIT,
};

static const struct bpf_insn context_or_map[] = {
	START,
	[4] = IF(JLE, 6, 8, 1),
	[5] = ALU_REG(MOV, 7, 1),
	[6] = LOAD(W, 0, 7, 0),
	EXIT,
};

/* The store at 9 writes the context's cb[0], or under speculation the stack. */
static const struct bpf_insn store_to_context[] = {
	START,
	[4] = ALU_REG(MOV, 8, 1),
	[5] = IF(JGT, 6, 8, 2),
	[6] = ALU_REG(MOV, 8, FP),
	[7] = ALU(ADD, 8, -56),
	[8] = IF(JLE, 6, 8, 2),
	[9] = STORE(W, 8, offsetof(struct __sk_buff, cb[0]), 6),
	[10] = LOAD(W, 0, 1, offsetof(struct __sk_buff, cb[0])),
	EXIT,
};

static const struct bpf_insn in_subprogram[] = {
	START,
	[4] = ALU_REG(MOV, 1, 6),
	[5] = ALU_REG(MOV, 2, 7),
	[6] = CALL(1),
	[7] = EXIT,
	[8] = ALU(MOV, 0, 0),
	[9] = IF(JGT, 1, 8, 1),
	[10] = ALU(MOV, 2, 4096),
	[11] = IF(JLE, 1, 8, 1),
	[12] = LOAD(B, 0, 2, 0),
	EXIT,
};

static const struct bpf_insn maskable[] = {
	START,
	[4] = IF(JGT, 6, 31, 2),
	[5] = ALU_REG(ADD, 7, 6),
	[6] = LOAD(B, 0, 7, 0),
	EXIT,
};

/* 4 to 8: r7 moves on by 8 or 9, under a mask, and r6 becomes 0 to 15. */
#define MOVE_ON \
	[4] = ALU_REG(MOV, 8, 6), ALU(AND, 8, 1), ALU(ADD, 8, 8), \
	ALU_REG(ADD, 7, 8), ALU(AND, 6, 15)

static const struct bpf_insn mixed_signs[] = {
	START, MOVE_ON,
	[9] = ALU(SUB, 6, 8),
	[10] = ALU_REG(ADD, 7, 6),
	[11] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn mixed_signs_out_of_bounds[] = {
	START, MOVE_ON,
	[9] = ALU(SUB, 6, 9),
	[10] = ALU_REG(ADD, 7, 6),
	[11] = LOAD(B, 0, 7, 0),
	EXIT,
};

/* Only pointers to the stack and to map values can be masked. */
static const struct bpf_insn unmaskable_type[] = {
	START,
	[4] = ALU_REG(ADD, 1, 0),
	[5] = LOAD(W, 0, 1, 0),
	EXIT,
};

/* The mask for the first path, up to 8, would turn the second's 20 into 0. */
static const struct bpf_insn two_limits[] = {
	START,
	[4] = IF(JGT, 6, 31, 4),
	[5] = IF(JGT, 6, 8, 1),
	[6] = ALU(MOV, 0, 1),
	[7] = ALU_REG(ADD, 7, 6),
	[8] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn pointer_or_scalar[] = {
	START,
	[4] = ALU(AND, 6, 31),
	[5] = IF(JLE, 6, 8, 2),
	[6] = ALU_REG(MOV, 8, 7),
	[7] = GOTO(1),
	[8] = ALU(MOV, 8, 1),
	[9] = ALU_REG(ADD, 8, 6),
	EXIT,
};

static const struct bpf_insn out_and_back[] = {
	START,
	[4] = ALU(ADD, 7, 1000),
	[5] = ALU(SUB, 7, 990),
	[6] = LOAD(B, 0, 7, 0),
	EXIT,
};

static const struct bpf_insn variable_stack[] = {
	START,
	[4] = STORE(DW, FP, -8, 0),
	[5] = STORE(DW, FP, -16, 0),
	[6] = ALU(AND, 6, 8),
	[7] = ALU_REG(MOV, 8, FP),
	[8] = ALU(ADD, 8, -16),
	[9] = ALU_REG(ADD, 8, 6),
	[10] = LOAD(DW, 0, 8, 0),
	EXIT,
};

/* Each pass queues a speculative exit. The rewrites delete the no-op at 6. */
static const struct bpf_insn many_branches[] = {
	START,
	[4] = ALU(ADD, 0, 1),
	[5] = IF(JLT, 0, 10000, -2),
	[6] = GOTO(0),
	EXIT,
};

static const struct bpf_insn few_branches[] = {
	START,
	[4] = ALU(ADD, 0, 1),
	[5] = IF(JLT, 0, 10, -2),
	[6] = GOTO(0),
	EXIT,
};

/* Just over half a million instructions to verify, and few branches. */
static const struct bpf_insn many_instructions[] = {
	START,
	[4] = ALU(ADD, 0, 1),
	[5 ... 1002] = ALU(MOV, 8, 0),
	[1003] = IF(JLT, 0, 510, -1000),
	[1004] = EXIT,
};

/* A first write, a pointer spill, and at 9 a write over plain data, which needs no barrier. */
static const struct bpf_insn spills[] = {
	START,
	[4] = STORE(DW, FP, -8, 6),
	[5] = IF(JLE, 6, 8, 1),
	[6] = STORE(DW, FP, -16, 7),
	[7] = LOAD(DW, 0, FP, -8),
	[8] = STORE(W, FP, -20, 0),
	[9] = STORE(W, FP, -20, 0),
	EXIT,
};

static const struct bpf_insn array_lookup[] = {
	[0] = LOAD(W, 6, 1, 0),
	[1] = STORE(W, FP, -4, 6),
	[2] = MAP(1, FD), SECOND_HALF,
	[4] = ALU_REG(MOV, 2, FP),
	[5] = ALU(ADD, 2, -4),
	[6] = HELPER(map_lookup_elem),
	[7] = IF(JEQ, 0, 0, 1),
	[8] = LOAD(B, 0, 0, 0),
	EXIT,
};

#define PROGRAM(name, ...) { #name, name, COUNT(name), __VA_ARGS__ }

const struct program programs[] = {
	PROGRAM(type_confusion),
	{ "type_confusion_privileged", type_confusion, COUNT(type_confusion), .privileged = true },
	PROGRAM(really_confused),
	PROGRAM(harmless_misprediction),
	PROGRAM(two_unsafe_loads),
	PROGRAM(unsafe_dead_code),
	PROGRAM(fenced_store),
	PROGRAM(helper_writes_stack),
	PROGRAM(backward_jump),
	PROGRAM(context_verified_first),
	PROGRAM(context_verified_last),
	PROGRAM(context_or_map),
	PROGRAM(store_to_context),
	PROGRAM(in_subprogram, .privileged = true),
	PROGRAM(maskable),
	PROGRAM(mixed_signs),
	PROGRAM(mixed_signs_out_of_bounds),
	PROGRAM(unmaskable_type),
	PROGRAM(two_limits),
	PROGRAM(pointer_or_scalar),
	PROGRAM(out_and_back),
	PROGRAM(variable_stack, .privileged = true),
	PROGRAM(many_branches, .privileged = true, .slow = true),
	PROGRAM(few_branches, .privileged = true),
	PROGRAM(many_instructions, .privileged = true, .slow = true),
	PROGRAM(spills),
	PROGRAM(array_lookup, .map_entries = 5),
};

const size_t program_count = COUNT(programs);
