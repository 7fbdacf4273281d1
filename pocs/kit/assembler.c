#include "assembler.h"

#include "util.h"

static struct bpf_insn program[BPF_MAXINSNS];
static unsigned int length;

static void emit(int code, int to, int from, int16_t offset, int32_t constant)
{
	if (length == ARRAY_SIZE(program))
		die("the gadget has more than %d instructions", BPF_MAXINSNS);
	program[length++] = (struct bpf_insn){ code, to, from, offset, constant };
}

static void emit_jump(int code, int left, int right, int32_t constant, struct label *target)
{
	if (target->count == ARRAY_SIZE(target->jumps))
		die("the gadget has too many jumps to one label");
	target->jumps[target->count++] = length;
	emit(BPF_JMP | code, left, right, 0, constant);
}

void alu(int operation, enum reg to, enum reg from)
{
	emit(BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

void alu_constant(int operation, enum reg to, int32_t constant)
{
	emit(BPF_ALU64 | operation | BPF_K, to, 0, 0, constant);
}

void load(int size, enum reg to, enum reg base, int16_t offset)
{
	emit(BPF_LDX | BPF_MEM | size, to, base, offset, 0);
}

void store(int size, enum reg base, int16_t offset, enum reg from)
{
	emit(BPF_STX | BPF_MEM | size, base, from, offset, 0);
}

void map_value(enum reg to, int map_fd)
{
	emit(BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_VALUE, 0, map_fd);
	emit(0, 0, 0, 0, 0);
}

void load_indirect(int size, enum reg index)
{
	emit(BPF_LD | BPF_IND | size, 0, index, 0, 0);
}

void call(int helper)
{
	emit(BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void jump(struct label *target)
{
	emit_jump(BPF_JA, 0, 0, 0, target);
}

void jump_if(enum reg left, int condition, enum reg right, struct label *target)
{
	emit_jump(condition | BPF_X, left, right, 0, target);
}

void jump_if_constant(enum reg left, int condition, int32_t right, struct label *target)
{
	emit_jump(condition | BPF_K, left, 0, right, target);
}

void place(struct label *label)
{
	for (unsigned int i = 0; i < label->count; i++)
		program[label->jumps[i]].off = length - label->jumps[i] - 1;
}

void exit_program(void)
{
	emit(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

const struct bpf_insn *assembled(unsigned int *count)
{
	*count = length;
	return program;
}
