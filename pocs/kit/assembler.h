/*
 * A small BPF assembler. A gadget is written in it, and not in C, because the leak depends on the
 * exact instructions. All arithmetic has 64 bits.
 */
#ifndef WRONGPATH_ASSEMBLER_H
#define WRONGPATH_ASSEMBLER_H

#include <linux/bpf.h>
#include <stdint.h>

enum reg { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, FP };

/* A place further on in the program. Start it as { 0 }, jump to it, then place it. */
struct label {
	unsigned int count;
	unsigned int jumps[128];
};

void alu(int operation, enum reg to, enum reg from);
void alu_constant(int operation, enum reg to, int32_t constant);
void load(int size, enum reg to, enum reg base, int16_t offset);
void store(int size, enum reg base, int16_t offset, enum reg from);
/* Point @to at the only value of an array map. */
void map_value(enum reg to, int map_fd);
/* These two put their result into R0, and overwrite R1 to R5. The first needs the context in R6. */
void load_indirect(int size, enum reg index);
void call(int helper);

void jump(struct label *target);
void jump_if(enum reg left, int condition, enum reg right, struct label *target);
void jump_if_constant(enum reg left, int condition, int32_t right, struct label *target);
void place(struct label *label);
void exit_program(void);

static inline void move(enum reg to, enum reg from)
{
	alu(BPF_MOV, to, from);
}

/* Everything emitted so far. */
const struct bpf_insn *assembled(unsigned int *count);

#endif
