/* SPDX-License-Identifier: GPL-2.0 */
/* Emitting a sandbox's loads, stores and frames on arm64. */
#ifndef _WRONGPATH_ACCESS_H
#define _WRONGPATH_ACCESS_H

#include <linux/wrongpath_sandbox.h>

#include "emit.h"

/* The JIT keeps nothing in the first three, or in the flags, between BPF instructions. */
enum { ADDRESS = 10, VALUE = 11, SPARE = 12, FRAME = 25, BASE = 28 };
enum operation { STORE, LOAD, LOAD_SIGNED };

#define INSN_UNSCALED_OFFSET	0x38000000
#define INSN_SCALED_OFFSET	0x39000000
#define INSN_PUSH_FRAME		0xa9bf7bfd	/* stp x29, x30, [sp, #-16]! */
#define INSN_LINK_FRAME		0x910003fd	/* mov x29, sp */
#define INSN_POP_FRAME		0xa8c17bfd	/* ldp x29, x30, [sp], #16 */

/* The JIT's register for one of BPF's. */
static inline u8 native_register(int bpf_reg)
{
	static const u8 registers[MAX_BPF_JIT_REG] = { 7, 0, 1, 2, 3, 4, 19, 20, 21, 22, FRAME, 9 };

	return registers[bpf_reg];
}

static inline u8 pointer_register(struct bpf_insn insn)
{
	return native_register(BPF_CLASS(insn.code) == BPF_LDX ? insn.src_reg : insn.dst_reg);
}

static inline enum operation operation_of(struct bpf_insn insn)
{
	if (BPF_CLASS(insn.code) != BPF_LDX)
		return STORE;
	return BPF_MODE(insn.code) == BPF_MEMSX ? LOAD_SIGNED : LOAD;
}

/* Returns the register that is loaded or stored, having put a constant there. */
static inline u8 emit_value(struct lab_code *out, struct bpf_insn insn)
{
	if (BPF_CLASS(insn.code) != BPF_ST)
		return native_register(operation_of(insn) == STORE ? insn.src_reg : insn.dst_reg);
	emit_constant(out, VALUE, (s64)insn.imm);
	return VALUE;
}

static inline u32 access_fields(enum operation operation, int bytes, u8 value, u8 base)
{
	return ilog2(bytes) << 30 | operation << 22 | base << 5 | value;
}

static inline void emit_native(struct lab_code *out, enum operation operation, int bytes, u8 value,
			       u8 base, int offset)
{
	if (offset < 0 || offset % bytes || offset / bytes >= SZ_4K) {
		if (offset == sign_extend32(offset, 8)) {
			emit(out, INSN_UNSCALED_OFFSET | (offset & 0x1ff) << 12 |
				  access_fields(operation, bytes, value, base));
			return;
		}
		emit_add_constant(out, ADDRESS, base, offset, AARCH64_INSN_VARIANT_64BIT);
		base = ADDRESS;
		offset = 0;
	}
	emit(out, INSN_SCALED_OFFSET | access_fields(operation, bytes, value, base) |
		  offset / bytes << 10);
}

/* A BPF load or store, but of [@base, #@offset]. */
static inline void emit_access_at(struct lab_code *out, struct bpf_insn insn, u8 base, int offset)
{
	u8 value = emit_value(out, insn);

	emit_native(out, operation_of(insn), BPF_LDST_BYTES(&insn), value, base, offset);
}

static inline void emit_pair(struct lab_code *out, int reg, bool push)
{
	emit(out, aarch64_insn_gen_load_store_pair(native_register(reg), native_register(reg + 1),
						   AARCH64_INSN_REG_SP, push ? -16 : 16, WIDE,
						   push ? AARCH64_INSN_LDST_STORE_PAIR_PRE_INDEX :
							  AARCH64_INSN_LDST_LOAD_PAIR_POST_INDEX));
}

static inline void move_pair(struct lab_code *out, const struct bpf_prog *prog, int reg, bool push)
{
	if (wrongpath_names(prog, reg) || wrongpath_names(prog, reg + 1))
		emit_pair(out, reg, push);
}

/* A subprogram saves its caller's registers on the kernel's stack. Its return is not signed. */
static inline void emit_open_frame(struct lab_code *out, const struct bpf_prog *prog)
{
	BUILD_BUG_ON(IS_ENABLED(CONFIG_ARM64_PTR_AUTH_KERNEL));
	emit(out, INSN_PUSH_FRAME);
	emit(out, INSN_LINK_FRAME);
	move_pair(out, prog, BPF_REG_6, true);
	move_pair(out, prog, BPF_REG_8, true);
}

static inline void emit_close_frame(struct lab_code *out, const struct bpf_prog *prog)
{
	move_pair(out, prog, BPF_REG_8, false);
	move_pair(out, prog, BPF_REG_6, false);
	emit(out, INSN_POP_FRAME);
}

#endif /* _WRONGPATH_ACCESS_H */
