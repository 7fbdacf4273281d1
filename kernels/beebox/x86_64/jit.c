// SPDX-License-Identifier: GPL-2.0
/* BeeBox's native code on x86-64. The base is in R12, and the frame pointer in EBP. */
#include "../beebox.h"
#include "emit.h"

/* A subprogram's prologue has no landing pad. */
static_assert(!IS_ENABLED(CONFIG_X86_KERNEL_IBT) && !IS_ENABLED(CONFIG_CFI_CLANG));

/* In a SIB byte. */
#define NO_INDEX RSP

/* An opcode of one byte or two, on @reg and [@base + @index + @offset]. */
static void emit_memory(struct lab_code *out, u16 opcode, bool wide, u8 reg, u8 base, u8 index,
			s16 offset)
{
	bool is_short = offset == (s8)offset;

	EMIT(out, 0x40 | wide << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3);
	if (opcode >> 8)
		EMIT(out, opcode >> 8);
	EMIT(out, opcode, (is_short ? 0x44 : 0x84) | (reg & 7) << 3, (index & 7) << 3 | (base & 7));
	lab_emit_number(out, offset, is_short ? 1 : 4);
}

static void emit_load(struct lab_code *out, struct bpf_insn insn, u8 base, u8 index)
{
	static const u16 plain[] = { [1] = 0x0fb6, [2] = 0x0fb7, [4] = 0x8b, [8] = 0x8b };
	static const u16 with_sign[] = { [1] = 0x0fbe, [2] = 0x0fbf, [4] = 0x63 };
	int bytes = bpf_size_to_bytes(BPF_SIZE(insn.code));
	bool extends = BPF_MODE(insn.code) == BPF_MEMSX;

	emit_memory(out, extends ? with_sign[bytes] : plain[bytes], extends || bytes == 8,
		    native_register(insn.dst_reg), base, index, insn.off);
}

static void emit_store(struct lab_code *out, struct bpf_insn insn, u8 index)
{
	int bytes = bpf_size_to_bytes(BPF_SIZE(insn.code));
	bool constant = BPF_CLASS(insn.code) == BPF_ST;

	if (bytes == 2)
		EMIT(out, 0x66);
	emit_memory(out, (constant ? 0xc6 : 0x88) | (bytes > 1), bytes == 8,
		    constant ? 0 : native_register(insn.src_reg), R12, index, insn.off);
	if (constant)
		lab_emit_number(out, insn.imm, min(bytes, 4));
}

/* As in figure 3 of the paper: mov ecx, ecx; mov rdx, [r12 + rcx]. */
void beebox_emit_access(struct lab_code *out, struct bpf_insn insn)
{
	bool is_load = BPF_CLASS(insn.code) == BPF_LDX;
	u8 pointer = native_register(is_load ? insn.src_reg : insn.dst_reg);

	if (is_load && insn.imm == BEEBOX_CLEAN) {
		emit_load(out, insn, pointer, NO_INDEX);
		return;
	}
	if (BPF_MODE(insn.code) == BPF_ATOMIC) {
		emit_registers(out, OP_MOV, beebox_knocked_out(), R9, pointer);
		emit_registers(out, OP_ADD, true, R9, R12);
		return;
	}

	if (!beebox_knocked_out())
		emit_registers(out, OP_MOV, false, pointer, pointer);
	if (is_load)
		emit_load(out, insn, R12, pointer);
	else
		emit_store(out, insn, pointer);
}

void beebox_emit_clear(struct lab_code *out, int reg)
{
	emit_registers(out, OP_XOR, false, native_register(reg), native_register(reg));
}

static void emit_point_at_top(struct lab_code *out, boxptr __percpu *top)
{
	EMIT(out, 0x49, 0xbb);					/* movabs r11, top */
	lab_emit_number(out, (__force unsigned long)top, 8);
}

static void emit_per_cpu(struct lab_code *out, u8 opcode, u8 reg)
{
	if (IS_ENABLED(CONFIG_SMP))
		EMIT(out, 0x65);
	EMIT(out, 0x41, opcode, reg << 3 | (R11 & 7));
}

void beebox_emit_open_stack(struct lab_code *out, boxptr __percpu *top, u32 bytes)
{
	emit_point_at_top(out, top);
	emit_per_cpu(out, 0x8b, RBP);				/* mov ebp, gs:[r11] */
	emit_per_cpu(out, 0x81, 5);				/* sub dword gs:[r11], bytes */
	lab_emit_number(out, bytes, 4);
}

void beebox_emit_close_stack(struct lab_code *out, boxptr __percpu *top)
{
	emit_point_at_top(out, top);
	emit_per_cpu(out, 0x89, RBP);				/* mov gs:[r11], ebp */
}

void beebox_emit_open_frame(struct lab_code *out, u32 bytes)
{
	/* Linux starts every function with these two NOPs, and may patch the first. */
	EMIT(out, 0x0f, 0x1f, 0x44, 0x00, 0x00, 0x0f, 0x1f, 0x00);
	EMIT(out, 0x81, 0xed);					/* sub ebp, bytes */
	lab_emit_number(out, bytes, 4);
}

void beebox_emit_close_frame(struct lab_code *out, u32 bytes)
{
	EMIT(out, 0x81, 0xc5);					/* add ebp, bytes */
	lab_emit_number(out, bytes, 4);
}
