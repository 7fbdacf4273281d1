// SPDX-License-Identifier: GPL-2.0
/*
 * A program's frames on the box's stack. Each has, from the top:
 *
 *	the caller's R6 to R9, in a subprogram
 *	the locals of SU helpers		<- the frame pointer
 *	the function's own stack
 *
 * The main function takes the room for all of them. An interrupt may run another
 * program at any point, since that leaves the top as it found it.
 */
#include "beebox.h"
#include "code.h"

#define SAVED_REGISTERS	(BPF_REG_9 - BPF_REG_6 + 1)
#define MAX_FRAME_BYTES	(MAX_BPF_STACK + SU_LOCALS_BYTES + SAVED_REGISTERS * sizeof(u64))

/* Task, soft interrupt and interrupt. None of the ported program types runs in an NMI. */
static_assert(3 * (BEEBOX_MAX_CONTEXT_BYTES + MAX_CALL_FRAMES * MAX_FRAME_BYTES +
		   2 * SU_LOCALS_BYTES) <= BOX_STACK_BYTES);
/* The interpreter knows no box. */
static_assert(IS_ENABLED(CONFIG_BPF_JIT_ALWAYS_ON));
/* Or two tasks' frames would not nest. */
static_assert(!IS_ENABLED(CONFIG_PREEMPTION));

/* What a nested run may need of the kernel's stack, helpers included. */
#define KERNEL_STACK_MARGIN	(3 * SZ_1K)

boxptr beebox_descend(struct box *box)
{
	boxptr floor = box->deep_stacks + smp_processor_id() * BOX_DEEP_STACK_BYTES;
	boxptr *top = this_cpu_ptr(box->top), old_top = *top;

	if (current_stack_pointer % THREAD_SIZE < KERNEL_STACK_MARGIN)
		return 0;
	if (!in_range(old_top, floor, BOX_DEEP_STACK_BYTES))
		WRITE_ONCE(*top, floor + BOX_DEEP_STACK_BYTES - SU_LOCALS_BYTES);
	else if (old_top - floor < BOX_STACK_BYTES)
		return 0;
	return old_top;
}

static bool may_need_locals(const struct bpf_prog *prog)
{
	const struct bpf_insn *insn;

	for (insn = prog->insnsi; insn < prog->insnsi + prog->len; insn++)
		if (insn->code == (BPF_JMP | BPF_CALL))
			return true;
	return false;
}

/* @depth is the deepest stack of any of its functions. */
void beebox_size_frames(struct beebox_prog *boxed, const struct bpf_prog *prog, u32 depth,
			u32 functions)
{
	u32 own = round_up(depth, 8) + SU_LOCALS_BYTES;
	u32 callees = min(functions, MAX_CALL_FRAMES) - 1;

	boxed->frame_bytes = own + SAVED_REGISTERS * sizeof(u64);
	if (wrongpath_names(prog, BPF_REG_FP) || may_need_locals(prog))
		boxed->stack_bytes = own + callees * boxed->frame_bytes;
}

static void move_saved_registers(struct lab_code *out, const struct bpf_prog *prog, bool save)
{
	int reg, offset = SU_LOCALS_BYTES;

	for (reg = BPF_REG_6; reg <= BPF_REG_9; reg++, offset += sizeof(u64)) {
		if (!wrongpath_names(prog, reg))
			continue;
		beebox_emit_access(out, save ? BPF_STX_MEM(BPF_DW, BPF_REG_FP, reg, offset) :
					       BPF_LDX_MEM(BPF_DW, reg, BPF_REG_FP, offset));
	}
}

int beebox_emit_entry(const struct bpf_prog *prog, void *image)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	struct lab_code out = { .image = image };
	int reg;

	if (bpf_is_subprog(prog)) {
		beebox_emit_open_frame(&out, boxed->frame_bytes);
		move_saved_registers(&out, prog, true);
		return out.bytes;
	}
	if (boxed->stack_bytes)
		beebox_emit_open_stack(&out, boxed->top, boxed->stack_bytes);
	for (reg = BPF_REG_0; boxed->clears_on_entry && reg <= BPF_REG_9; reg++)
		if (reg != BPF_REG_1)
			beebox_emit_clear(&out, reg);
	return out.bytes;
}

int beebox_emit_exit(const struct bpf_prog *prog, void *image)
{
	const struct beebox_prog *boxed = beebox_prog(prog);
	struct lab_code out = { .image = image };

	if (bpf_is_subprog(prog)) {
		move_saved_registers(&out, prog, false);
		beebox_emit_close_frame(&out, boxed->frame_bytes);
	} else if (boxed->stack_bytes) {
		beebox_emit_close_stack(&out, boxed->top);
	}
	return out.bytes;
}
