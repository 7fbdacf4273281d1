/* SPDX-License-Identifier: GPL-2.0 */
/* Emitting x86-64 instructions. */
#ifndef _WRONGPATH_EMIT_H
#define _WRONGPATH_EMIT_H

#include <linux/filter.h>

#include "code.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };

/* The JIT's register for one of BPF's. It keeps nothing in R9, R11 or the flags between them. */
static inline u8 native_register(int bpf_reg)
{
	static const u8 registers[MAX_BPF_JIT_REG] = {
		RAX, RDI, RSI, RDX, RCX, R8, RBX, R13, R14, R15, RBP, R10
	};

	return registers[bpf_reg];
}

#define EMIT(out, ...) \
	lab_emit(out, (const u8[]){ __VA_ARGS__ }, sizeof((const u8[]){ __VA_ARGS__ }))

enum { OP_ADD = 0x01, OP_XOR = 0x31, OP_MOV = 0x89 };

/* An operation on two registers, of 64 bits or of 32. */
static inline void emit_registers(struct lab_code *out, u8 opcode, bool wide, u8 to, u8 from)
{
	u8 rex = wide << 3 | from >> 3 << 2 | to >> 3;

	if (rex)
		EMIT(out, 0x40 | rex);
	EMIT(out, opcode, 0xc0 | (from & 7) << 3 | (to & 7));
}

#endif /* _WRONGPATH_EMIT_H */
