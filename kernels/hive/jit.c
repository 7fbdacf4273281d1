// SPDX-License-Identifier: GPL-2.0
/* HIVE's native code. layout.h has its registers. */
#include "access.h"
#include "hive.h"

#define INSN_UNPRIVILEGED	0x38000800	/* ldtr, sttr */
#define INSN_LOAD_ENTRY		0xf8607800	/* ldr x0, [x0, x0, lsl #3] */
#define INSN_SIGN		0xdac10800	/* pacda */
#define INSN_SKIP_IF_EQUAL	0x54000000	/* b.eq */
#define INSN_SKIP_IF_POSITIVE	0xb6f80000	/* tbz x0, #63 */
#define SKIP(count)		(((count) + 1) << 5)

static u8 register_of(u8 bpf_reg)
{
	return bpf_reg == HIVE_OBJECT ? SPARE : native_register(bpf_reg);
}

/* These have only an unscaled offset of 9 bits. A knock-out leaves the same shape. */
static void emit_unprivileged(struct lab_code *out, enum operation operation, int bytes, u8 value,
			      u8 base, int offset)
{
	if (offset != sign_extend32(offset, 8)) {
		emit_add_constant(out, ADDRESS, base, offset, WIDE);
		base = ADDRESS;
		offset = 0;
	}
	emit(out, (wrongpath_is_knocked_out() ? INSN_UNSCALED_OFFSET : INSN_UNPRIVILEGED) |
		  (offset & 0x1ff) << 12 | access_fields(operation, bytes, value, base));
}

/* bfi x1, x26, #40, #24. The paper's shadow is the topmost TiB, for an ORR; Linux has that in use. */
static void emit_into_shadow(struct lab_code *out, u8 reg)
{
	emit(out, aarch64_insn_gen_bitfield(reg, HIVE_X_PREFIX, 64 - HIVE_BITS, 63 - HIVE_BITS,
					    WIDE, AARCH64_INSN_BITFIELD_MOVE));
}

/* and x10, x0, #entries - 1; ldr x12, [table, x10, lsl #3] */
static void emit_look_up(struct lab_code *out, u8 to, u8 descriptor, enum hive_type type)
{
	static const u8 tables[] = {
		[HIVE_CONTEXT]	= HIVE_X_RUN,
		[HIVE_SOCKET]	= HIVE_X_SOCKETS,
		[HIVE_MAP]	= HIVE_X_MAPS,
		[HIVE_TASK]	= SPARE,
		[HIVE_CGROUP]	= SPARE,
	};

	if (type >= HIVE_TASK)
		emit_add_constant(out, SPARE, HIVE_X_RUN,
				  offsetof(struct hive_run, references[type - HIVE_TASK]), WIDE);
	emit_logic_constant(out, AARCH64_INSN_LOGIC_AND, ADDRESS, descriptor,
			    (type == HIVE_MAP ? HIVE_MAPS : HIVE_OBJECTS) - 1);
	emit(out, INSN_LOAD_ENTRY | ADDRESS << 16 | tables[type] << 5 | to);
}

/* A load that nothing waits for. It is there to fault. */
static void emit_touch(struct lab_code *out, u8 address)
{
	emit_native(out, LOAD, 1, ZERO, address, 0);
}

static void emit_argument(struct lab_code *out, u8 reg, enum hive_argument kind)
{
	switch (kind) {
	case HIVE_IS_NUMBER:
	case HIVE_IS_SIZE:
		break;
	case HIVE_IS_MEMORY:
		emit_into_shadow(out, reg);
		break;
	case HIVE_IS_CONTEXT:
	case HIVE_IS_MAP:
		emit_look_up(out, reg, reg, kind == HIVE_IS_MAP ? HIVE_MAP : HIVE_CONTEXT);
		/* An invalid entry faults here, where the run can be rolled back. */
		emit_touch(out, reg);
		break;
	case HIVE_IS_COUNT:
		emit_logic(out, AARCH64_INSN_LOGIC_ORR, reg, ZERO, HIVE_X_COUNT);
		break;
	}
}

/* When the fuel is gone it is -1, an address at which nothing is mapped. */
static void emit_poll(struct lab_code *out)
{
	int fuel = offsetof(struct hive_run, fuel);

	emit_native(out, LOAD, sizeof(long), ADDRESS, HIVE_X_RUN, fuel);
	emit_add_constant(out, ADDRESS, ADDRESS, -1, WIDE);
	emit_native(out, STORE, sizeof(long), ADDRESS, HIVE_X_RUN, fuel);
	emit(out, INSN_SKIP_IF_POSITIVE | SKIP(1) | ADDRESS);
	emit_touch(out, ADDRESS);
}

static void emit_fence(struct lab_code *out)
{
	emit(out, aarch64_insn_gen_dmb(AARCH64_INSN_MB_ISH));
}

/* The kernel fills and empties a program's packet at its own address. */
static void emit_frame_fence(struct lab_code *out, const struct bpf_prog *prog)
{
	if (hive_shares_packet(prog) && hive_fences_aliases())
		emit_fence(out);
}

static void emit_order(struct lab_code *out, struct bpf_insn order)
{
	u8 reg = native_register(order.dst_reg);
	u32 kinds = order.imm;
	int i;

	switch (order.off) {
	case HIVE_ARGUMENTS:
		for (i = BPF_REG_1; kinds; i++, kinds >>= HIVE_ARGUMENT_BITS)
			emit_argument(out, native_register(i), kinds % BIT(HIVE_ARGUMENT_BITS));
		break;
	case HIVE_SIZE:
		emit_logic_constant(out, AARCH64_INSN_LOGIC_AND_SETFLAGS, ZERO, reg,
				    -(u64)HIVE_LARGE_SIZE);
		emit(out, INSN_SKIP_IF_EQUAL | SKIP(2));
		emit_constant(out, ADDRESS, -1);
		emit_touch(out, ADDRESS);
		break;
	case HIVE_CLEAR:
		for (i = BPF_REG_1; i <= BPF_REG_5; i++)
			emit_constant(out, native_register(i), 0);
		break;
	case HIVE_DESCRIBE:
		emit_constant(out, reg, HIVE_DESCRIPTOR(order.src_reg, order.imm));
		emit_logic_constant(out, AARCH64_INSN_LOGIC_ORR, ADDRESS, HIVE_X_COUNT,
				    order.src_reg);
		emit(out, INSN_SIGN | ADDRESS << 5 | reg);
		break;
	case HIVE_POLL:
		emit_poll(out);
		break;
	case HIVE_FENCE:
		emit_fence(out);
		break;
	case HIVE_STUB:
		emit_look_up(out, register_of(HIVE_OBJECT), reg, order.src_reg);
		break;
	case HIVE_KEEP_SOCKET:
		emit_native(out, STORE, sizeof(void *), reg, HIVE_X_SOCKETS,
			    HIVE_ONLY * sizeof(void *));
		break;
	case HIVE_MOVE_PACKET:
		emit_native(out, LOAD, sizeof(long), ADDRESS, HIVE_X_RUN,
			    offsetof(struct hive_run, frame_distance));
		emit_add(out, reg, reg, ADDRESS, 0);
		break;
	case HIVE_WRAP:
		emit_constant(out, HIVE_X_WRAPPED, (unsigned long)__bpf_call_base + order.imm);
		break;
	}
}

int hive_emit_access(const struct bpf_prog *prog, const struct bpf_insn *insn, void *image)
{
	u8 base = register_of(BPF_CLASS(insn->code) == BPF_LDX ? insn->src_reg : insn->dst_reg);
	struct lab_code out = { .image = image };

	if (insn->code == HIVE_ORDER_CODE) {
		emit_order(&out, *insn);
	} else if (BPF_MODE(insn->code) == BPF_ATOMIC) {
		/* ARMv8.5 has no unprivileged atomic operation, so these go through the shadow. */
		emit_add_constant(&out, ADDRESS, base, insn->off, WIDE);
		if (!wrongpath_is_knocked_out())
			emit_into_shadow(&out, ADDRESS);
	} else if (hive_is_privileged(insn)) {
		emit_access_at(&out, *insn, base, insn->off);
	} else {
		if (hive_may_be_exclusive(hive_prog(prog), insn))
			emit(&out, aarch64_insn_gen_nop());
		emit_unprivileged(&out, operation_of(*insn), BPF_LDST_BYTES(insn),
				  emit_value(&out, *insn), base, insn->off);
	}
	return out.bytes;
}

/*
 * hive_call() has saved the main function's registers. A subprogram touches its new frame, so the
 * guard below the BPF stack also bounds what a chain of calls takes of the kernel's.
 */
int hive_emit_entry(const struct bpf_prog *prog, void *image)
{
	struct lab_code out = { .image = image };

	if (!bpf_is_subprog(prog)) {
		emit(&out, INSN_PUSH_FRAME);
		emit(&out, INSN_LINK_FRAME);
		emit_frame_fence(&out, prog);
		return out.bytes;
	}
	emit_open_frame(&out, prog);
	emit_add_constant(&out, FRAME, FRAME, -HIVE_FRAME_BYTES, WIDE);
	emit_unprivileged(&out, LOAD, 1, ZERO, FRAME, -1);
	return out.bytes;
}

int hive_emit_exit(const struct bpf_prog *prog, void *image)
{
	struct lab_code out = { .image = image };

	if (!bpf_is_subprog(prog)) {
		emit_frame_fence(&out, prog);
		emit(&out, INSN_POP_FRAME);
		return out.bytes;
	}
	emit_add_constant(&out, FRAME, FRAME, HIVE_FRAME_BYTES, WIDE);
	emit_close_frame(&out, prog);
	return out.bytes;
}
