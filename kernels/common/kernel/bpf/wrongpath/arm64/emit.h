/* SPDX-License-Identifier: GPL-2.0 */
/* Emitting arm64 instructions. */
#ifndef _WRONGPATH_EMIT_H
#define _WRONGPATH_EMIT_H

#include <linux/math.h>
#include <linux/sizes.h>

#include <asm/insn.h>

#include "code.h"

#define WIDE	AARCH64_INSN_VARIANT_64BIT

enum { ZERO = 31 };

static inline void emit(struct lab_code *out, u32 insn)
{
	lab_emit_number(out, insn, AARCH64_INSN_SIZE);
}

static inline void emit_move(struct lab_code *out, u8 reg, u16 value, int shift,
			     enum aarch64_insn_movewide_type type)
{
	emit(out, aarch64_insn_gen_movewide(reg, value, shift, AARCH64_INSN_VARIANT_64BIT, type));
}

/* As short as the value allows, if it is small or mostly ones. */
static inline void emit_constant(struct lab_code *out, u8 reg, u64 value)
{
	u16 rest = (s64)value < 0 ? U16_MAX : 0;
	int shift;

	emit_move(out, reg, value ^ rest, 0,
		  rest ? AARCH64_INSN_MOVEWIDE_INVERSE : AARCH64_INSN_MOVEWIDE_ZERO);
	for (shift = 16; shift < 64; shift += 16)
		if ((u16)(value >> shift) != rest)
			emit_move(out, reg, value >> shift, shift, AARCH64_INSN_MOVEWIDE_KEEP);
}

static inline void emit_logic(struct lab_code *out, enum aarch64_insn_logic_type type, u8 to,
			      u8 left, u8 right)
{
	emit(out, aarch64_insn_gen_logical_shifted_reg(to, left, right, 0, WIDE, type));
}

static inline void emit_logic_constant(struct lab_code *out, enum aarch64_insn_logic_type type,
				       u8 to, u8 from, u64 constant)
{
	emit(out, aarch64_insn_gen_logical_immediate(type, WIDE, from, to, constant));
}

/* to = left + (right << shift) */
static inline void emit_add(struct lab_code *out, u8 to, u8 left, u8 right, int shift)
{
	emit(out, aarch64_insn_gen_add_sub_shifted_reg(to, left, right, shift,
						       AARCH64_INSN_VARIANT_64BIT,
						       AARCH64_INSN_ADSB_ADD));
}

/* to = from + addend, which has at most 24 bits and a sign. This emits at least one instruction. */
static inline void emit_add_constant(struct lab_code *out, u8 to, u8 from, int addend,
				     enum aarch64_insn_variant width)
{
	enum aarch64_insn_adsb_type type = addend < 0 ? AARCH64_INSN_ADSB_SUB :
							AARCH64_INSN_ADSB_ADD;
	int low = abs(addend) % SZ_4K, high = abs(addend) - low;

	if (high)
		emit(out, aarch64_insn_gen_add_sub_imm(to, from, high, width, type));
	if (low || !high)
		emit(out, aarch64_insn_gen_add_sub_imm(to, high ? to : from, low, width, type));
}

#endif /* _WRONGPATH_EMIT_H */
