// SPDX-License-Identifier: GPL-2.0
/* Whether one instruction with random fields loads. All that it could read is there for it. */
#include "boxtest.h"

#define SLOT	(-8)

#define PICK(...)	((int []){ __VA_ARGS__ }[below(COUNT((int []){ __VA_ARGS__ }))])

/* Never the frame pointer, which the verifier would follow as a pointer. */
static int any_register(void)
{
	return PICK(0, 0, 0, 1, 2, 9, 11, 15);
}

static void emit_random(int class)
{
	int code = below(32) << 3 | class;

	if (class == BPF_ALU || class == BPF_ALU64) {
		emit(code, PICK(0, 9, FP, 11), any_register(), PICK(0, 0, 0, 0, 1, 8, 16, 32, -1),
		     PICK(0, 0, 0, 1, 16, 31, 32, 63, 64, -1));
	} else if (class == BPF_JMP || class == BPF_JMP32) {
		/* A call would be of a helper or a function, and an offset would leave dead code. */
		if (BPF_OP(code) != BPF_CALL)
			emit(code, any_register(), any_register(), 0, PICK(0, 0, 1));
	} else if (class == BPF_LDX) {
		emit(code, PICK(0, 9, FP, 11), PICK(FP, FP, 11), SLOT, PICK(0, 0, 1));
	} else {
		emit(code, PICK(FP, FP, 11), any_register(), SLOT,
		     PICK(0, 0, BPF_ADD | BPF_FETCH, BPF_SUB, BPF_XOR, BPF_XCHG, BPF_XCHG ^ BPF_FETCH,
			  BPF_CMPXCHG));
	}
}

static void random_fields(int class)
{
	int loaded = 0;

	for (int i = 0; i < 400; i++) {
		int fd;

		for (int reg = 0; reg < FP; reg++)
			alu(BPF_MOV, reg, 1);
		stx(BPF_DW, FP, SLOT, 0);
		emit_random(class);
		leave(0);
		fd = try_load(FILTER);
		note("loads", fd >= 0);
		loaded += fd >= 0;
		close(fd);
	}
	report("loaded", "%d", loaded);
}

void encoding_cases(void)
{
	for (int class = BPF_LDX; class <= BPF_ALU64; class++)
		run_case(random_fields, class, "encodings/%d", class);
}
