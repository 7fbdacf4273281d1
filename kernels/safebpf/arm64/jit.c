// SPDX-License-Identifier: GPL-2.0
/* SafeBPF's native code on arm64. X28 points at the private data, and so is its OR mask. */
#include "../safebpf.h"
#include "access.h"

enum { FIRST_ARGUMENT, SECOND_ARGUMENT, THIRD_ARGUMENT };

#define INSN_SELECT_IF_EQUAL	0x9a800000	/* csel */
#define INSN_SET_TCO		0xd503409f	/* msr tco, #0 */
#define TCO_IS_ONE		BIT(8)
/* The bits of a pointer in which the paper's analogs keep a tag. */
#define ANALOG_FIRST_BIT	49
#define ANALOG_BITS		5

static void load_slot(struct lab_code *out, u8 number)
{
	emit_native(out, LOAD, sizeof(long), ADDRESS, BASE,
		    SAFEBPF_SLOT_OFFSET(number) + (int)offsetof(struct safebpf_slot, mask));
	emit_native(out, LOAD, sizeof(long), VALUE, BASE,
		    SAFEBPF_SLOT_OFFSET(number) + (int)offsetof(struct safebpf_slot, start));
}

static void emit_subtract(struct lab_code *out, u8 to, u8 left, u8 right)
{
	emit(out, aarch64_insn_gen_add_sub_shifted_reg(to, left, right, 0, WIDE,
						       AARCH64_INSN_ADSB_SUB_SETFLAGS));
}

/* The address is in X12. This keeps R0 to R5, and every function has saved its link register. */
static void emit_search(struct lab_code *out, u8 number)
{
	int reg;

	for (reg = BPF_REG_0; reg <= BPF_REG_4; reg += 2)
		emit_pair(out, reg, true);
	emit_add_constant(out, FIRST_ARGUMENT, BASE, SAFEBPF_SLOT_OFFSET(number), WIDE);
	emit_logic(out, AARCH64_INSN_LOGIC_ORR, SECOND_ARGUMENT, ZERO, SPARE);
	emit_logic(out, AARCH64_INSN_LOGIC_ORR, THIRD_ARGUMENT, ZERO, BASE);
	emit_constant(out, ADDRESS, (unsigned long)safebpf_find);
	emit(out, aarch64_insn_gen_branch_reg((u8)ADDRESS, AARCH64_INSN_BRANCH_LINK));
	for (reg = BPF_REG_4; reg >= BPF_REG_0; reg -= 2)
		emit_pair(out, reg, false);
}

/* Search, unless the address lies in the slot's component. */
static void emit_find(struct lab_code *out, u8 pointer, s16 offset, u8 number)
{
	struct lab_code search = { };

	emit_search(&search, number);
	emit_add_constant(out, SPARE, pointer, offset, WIDE);
	load_slot(out, number);
	emit_subtract(out, VALUE, SPARE, VALUE);
	emit_subtract(out, ZERO, VALUE, ADDRESS);
	emit(out, aarch64_insn_gen_cond_branch_imm(0, AARCH64_INSN_SIZE + search.bytes,
						   AARCH64_INSN_COND_LS));
	emit_search(out, number);
}

/* and x10, x1, #bytes - 1; orr x10, x10, x28. A map's OR mask is a constant. */
static void emit_masks(struct lab_code *out, const struct safebpf_prog *safe, u8 number,
		       u8 address)
{
	const struct safebpf_component *map;

	if (number >= SAFEBPF_FIRST_SLOT) {
		load_slot(out, number);
		emit_logic(out, AARCH64_INSN_LOGIC_AND, ADDRESS, ADDRESS, address);
		emit_logic(out, AARCH64_INSN_LOGIC_ORR, ADDRESS, ADDRESS, VALUE);
		return;
	}
	map = safe->components[number];
	emit_logic_constant(out, AARCH64_INSN_LOGIC_AND, ADDRESS, address,
			    (map ? map->bytes : safe->data_bytes) - 1);
	if (map)
		emit_constant(out, VALUE, (unsigned long)map->start);
	emit_logic(out, AARCH64_INSN_LOGIC_ORR, ADDRESS, ADDRESS, map ? VALUE : BASE);
}

/* Undo the masks if the address lies in this map. */
static void emit_alternative(struct lab_code *out, const struct safebpf_component *map, u8 address)
{
	emit_constant(out, VALUE, (unsigned long)map->start);
	emit_logic(out, AARCH64_INSN_LOGIC_EOR, VALUE, VALUE, address);
	emit_logic_constant(out, AARCH64_INSN_LOGIC_AND_SETFLAGS, ZERO, VALUE, -map->bytes);
	emit(out, INSN_SELECT_IF_EQUAL | ADDRESS << 16 | address << 5 | ADDRESS);
}

/* For LDG: a plain load, whose result goes into a copy of the pointer. Nothing waits for it. */
static void emit_analog(struct lab_code *out, struct bpf_insn insn)
{
	emit_add_constant(out, SPARE, pointer_register(insn), insn.off, WIDE);
	emit_native(out, LOAD, 1, VALUE, SPARE, 0);
	emit(out, aarch64_insn_gen_bitfield((u8)SPARE, (u8)VALUE, 64 - ANALOG_FIRST_BIT,
					    ANALOG_BITS - 1, WIDE, AARCH64_INSN_BITFIELD_MOVE));
}

void safebpf_emit_access(struct lab_code *out, const struct safebpf_prog *safe,
			 struct bpf_insn insn, u32 components)
{
	u8 address = pointer_register(insn);
	int offset = insn.off;

	if (components && safebpf.checks == SAFEBPF_ANALOGS) {
		emit_analog(out, insn);
	} else if (components) {
		if (offset) {
			emit_add_constant(out, SPARE, address, offset, WIDE);
			address = SPARE;
		}
		emit_masks(out, safe, components, address);
		while (components >>= BITS_PER_BYTE)
			emit_alternative(out, safe->components[(u8)components], address);
		address = ADDRESS;
		offset = 0;
	}

	if (BPF_MODE(insn.code) != BPF_ATOMIC)
		emit_access_at(out, insn, address, offset);
	else if (address != ADDRESS)
		emit_add_constant(out, ADDRESS, address, offset, WIDE);
}

void safebpf_emit_order(struct lab_code *out, const struct safebpf_prog *safe,
			struct bpf_insn order)
{
	u8 reg = native_register(order.dst_reg);

	switch (order.off) {
	case SAFEBPF_SWAP_CONTEXT:
		emit_native(out, LOAD, sizeof(void *), reg, BASE, SAFEBPF_CONTEXT_OFFSET);
		break;
	case SAFEBPF_REBASE:
		emit_native(out, LOAD, sizeof(void *), VALUE, BASE, SAFEBPF_CONTEXT_OFFSET);
		emit_subtract(out, reg, reg, BASE);
		emit_add(out, reg, reg, VALUE, 0);
		break;
	case SAFEBPF_FIND:
		emit_find(out, reg, order.imm, order.imm >> 16);
		break;
	case SAFEBPF_TAG:
		emit_logic_constant(out, AARCH64_INSN_LOGIC_AND, reg, reg, ~TAG_BITS);
		break;
	case SAFEBPF_UNTAG:
		emit_logic_constant(out, AARCH64_INSN_LOGIC_ORR, reg, reg, TAG_BITS);
		break;
	case SAFEBPF_CHECKS_OFF:
		emit(out, INSN_SET_TCO | TCO_IS_ONE);
		break;
	case SAFEBPF_CHECKS_ON:
		emit(out, INSN_SET_TCO | (safe->checks ? 0 : TCO_IS_ONE));
		break;
	}
}

void safebpf_emit_open_stack(struct lab_code *out, u32 data_bytes)
{
	emit_logic(out, AARCH64_INSN_LOGIC_ORR, BASE, ZERO, SECOND_ARGUMENT);
	emit_add_constant(out, FRAME, SECOND_ARGUMENT, data_bytes, WIDE);
}

void safebpf_emit_open_frame(struct lab_code *out, const struct bpf_prog *prog)
{
	emit_open_frame(out, prog);
}

void safebpf_emit_close_frame(struct lab_code *out, const struct bpf_prog *prog)
{
	emit_close_frame(out, prog);
}
