// SPDX-License-Identifier: GPL-2.0
/*
 * BeeBox's native code on arm64. The base is in X28, and the frame pointer in W25.
 * X26, which only tail calls would use, points at this CPU's top of the stack.
 */
#include <asm/cpufeature.h>

#include "../beebox.h"
#include "emit.h"

/* A subprogram's return address is not signed. */
static_assert(!IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL));

enum { ADDRESS = 10, VALUE = 11, FRAME = 25, TOP = 26, BASE = 28 };
enum operation { STORE, LOAD, LOAD_SIGNED };

#define INSN_REGISTER_OFFSET	0x38200800
#define INSN_SCALED_OFFSET	0x39000000
#define EXTEND_UXTW		(2 << 13)
#define EXTEND_NONE		(3 << 13)
#define INSN_PUSH_FRAME		0xa9bf7bfd	/* stp x29, x30, [sp, #-16]! */
#define INSN_LINK_FRAME		0x910003fd	/* mov x29, sp */
#define INSN_POP_FRAME		0xa8c17bfd	/* ldp x29, x30, [sp], #16 */

/* The JIT's register for one of BPF's. */
static u8 native_register(int bpf_reg)
{
	static const u8 registers[MAX_BPF_JIT_REG] = { 7, 0, 1, 2, 3, 4, 19, 20, 21, 22, FRAME, 9 };

	return registers[bpf_reg];
}

static u32 access_fields(enum operation operation, int bytes, u8 value, u8 base)
{
	return ilog2(bytes) << 30 | operation << 22 | base << 5 | value;
}

static void emit_native(struct lab_code *out, enum operation operation, int bytes, u8 value,
			u8 base, int offset)
{
	if (offset < 0 || offset % bytes || offset / bytes >= SZ_4K) {
		emit_add_constant(out, ADDRESS, base, offset, AARCH64_INSN_VARIANT_64BIT);
		base = ADDRESS;
		offset = 0;
	}
	emit(out, INSN_SCALED_OFFSET | access_fields(operation, bytes, value, base) |
		  offset / bytes << 10);
}

/* add w10, w1, #offset; ldr x2, [x28, w10, uxtw]. Without an offset, the second alone. */
void beebox_emit_access(struct lab_code *out, struct bpf_insn insn)
{
	bool is_load = BPF_CLASS(insn.code) == BPF_LDX;
	bool is_atomic = BPF_MODE(insn.code) == BPF_ATOMIC;
	u8 pointer = native_register(is_load ? insn.src_reg : insn.dst_reg);
	u8 value = native_register(is_load ? insn.dst_reg : insn.src_reg);
	int bytes = bpf_size_to_bytes(BPF_SIZE(insn.code));
	enum operation operation = STORE;

	if (is_load)
		operation = BPF_MODE(insn.code) == BPF_MEMSX ? LOAD_SIGNED : LOAD;
	if (is_load && insn.imm == BEEBOX_CLEAN) {
		emit_native(out, operation, bytes, value, pointer, insn.off);
		return;
	}

	if (insn.off || is_atomic) {
		emit_add_constant(out, ADDRESS, pointer, insn.off,
				  beebox_knocked_out() ? AARCH64_INSN_VARIANT_64BIT :
							 AARCH64_INSN_VARIANT_32BIT);
		pointer = ADDRESS;
	}
	if (is_atomic) {
		emit_add(out, ADDRESS, BASE, ADDRESS, 0);
		return;
	}
	if (BPF_CLASS(insn.code) == BPF_ST) {
		value = VALUE;
		emit_constant(out, value, (s64)insn.imm);
	}
	emit(out, INSN_REGISTER_OFFSET | access_fields(operation, bytes, value, BASE) |
		  pointer << 16 | (beebox_knocked_out() ? EXTEND_NONE : EXTEND_UXTW));
}

void beebox_emit_clear(struct lab_code *out, int reg)
{
	emit_constant(out, native_register(reg), 0);
}

void beebox_emit_open_stack(struct lab_code *out, boxptr __percpu *top, u32 bytes)
{
	emit_constant(out, TOP, (__force unsigned long)top);
	emit(out, aarch64_insn_gen_mrs((u8)VALUE, cpus_have_cap(ARM64_HAS_VIRT_HOST_EXTN) ?
					      AARCH64_INSN_SYSREG_TPIDR_EL2 :
					      AARCH64_INSN_SYSREG_TPIDR_EL1));
	emit_add(out, TOP, TOP, VALUE, 0);
	emit_native(out, LOAD, sizeof(boxptr), FRAME, TOP, 0);
	emit_add_constant(out, VALUE, FRAME, -bytes, AARCH64_INSN_VARIANT_32BIT);
	emit_native(out, STORE, sizeof(boxptr), VALUE, TOP, 0);
}

void beebox_emit_close_stack(struct lab_code *out, boxptr __percpu *top)
{
	emit_native(out, STORE, sizeof(boxptr), FRAME, TOP, 0);
}

void beebox_emit_open_frame(struct lab_code *out, u32 bytes)
{
	emit(out, INSN_PUSH_FRAME);
	emit(out, INSN_LINK_FRAME);
	emit_add_constant(out, FRAME, FRAME, -bytes, AARCH64_INSN_VARIANT_32BIT);
}

void beebox_emit_close_frame(struct lab_code *out, u32 bytes)
{
	emit_add_constant(out, FRAME, FRAME, bytes, AARCH64_INSN_VARIANT_32BIT);
	emit(out, INSN_POP_FRAME);
}
