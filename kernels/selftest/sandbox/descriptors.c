// SPDX-License-Identifier: GPL-2.0
/* HIVE's descriptors: probing, their replacement, and forgeries. */
#include "boxtest.h"

#define SIGNATURE_SHIFT	48
#define SIGNATURES	128ULL
#define LEN		offsetof(struct __sk_buff, len)

/* A context's cb[0], which is MARK here, lies where a socket's dst_port does, which is 0. */
#define SHARED_OFFSET	offsetof(struct bpf_sock, dst_port)
#define MARK		7
#define ADDED		100

static void return_shared_field(void)
{
	ldx(BPF_W, 0, 0, SHARED_OFFSET);
	alu(BPF_ADD, 0, ADDED);
	leave_with_r0();
}

/* The paper's figure 6b: one load meets the context on one path, and a socket on the other. */
static void replacement(int socket_first)
{
	int program, kept;

	st(BPF_W, 1, SHARED_OFFSET, MARK);
	value_pointer(7, io_map, 0);
	ldx(BPF_DW, 2, 7, IN(0));
	alu_reg(BPF_MOV, 0, 1);
	kept = jump(BPF_JEQ, 2, 0);
	ldx(BPF_DW, 0, 1, offsetof(struct __sk_buff, sk));
	land(kept);
	return_shared_field();
	program = load_or_end(FILTER);

	for (int turn = 0; turn < 2; turn++) {
		io->in[0] = socket_first ^ turn;
		run_and_report(program);
	}
}

/* Once a load is patched, nothing is authenticated: any number is an index into the one table. */
static void after_the_probe(int index)
{
	int program, genuine;

	value_pointer(7, io_map, 0);
	ldx(BPF_DW, 2, 7, IN(0));
	genuine = jump(BPF_JEQ, 2, 0);
	alu_reg(BPF_MOV, 1, 2);
	land(genuine);
	ldx(BPF_W, 0, 1, LEN);
	leave_with_r0();
	program = load_or_end(FILTER);

	run_and_report(program);
	io->in[0] = 0xffff000000001000 + index;
	run_and_report(program);
}

/* The context's, in one run of load_leaker()'s program. */
static __u64 leak_descriptor(int program)
{
	run(program, 1);
	return io->out[0];
}

static int load_leaker(void)
{
	value_pointer(7, io_map, 0);
	stx(BPF_DW, 7, OUT(0), 1);
	leave(0);
	return load_or_end(FILTER);
}

static void signatures(int unused)
{
	int program = load_leaker();
	__u64 first = leak_descriptor(program), varying = 0;

	for (int i = 0; i < 200; i++)
		varying |= first ^ leak_descriptor(program);
	report("varying", "%llu", varying);
}

/* With 7 bits, a signature is often valid for a second type too. That must confuse no probe. */
static void many_first_uses(int unused)
{
	int wrong = 0;

	for (int i = 0; i < tries / 2; i++) {
		int program;

		st(BPF_W, 1, SHARED_OFFSET, MARK);
		ldx(BPF_DW, 0, 1, offsetof(struct __sk_buff, sk));
		return_shared_field();
		program = load_or_end(FILTER);
		wrong += run(program, 1) != ADDED;
		close(program);
	}
	report("wrong", "%d", wrong);
}

void descriptor_cases(void)
{
	run_case(replacement, false, "descriptor/context_first");
	run_case(replacement, true, "descriptor/socket_first");
	run_case(after_the_probe, 1, "descriptor/valid_index");
	run_case(after_the_probe, 2, "descriptor/invalid_index");
	run_case(signatures, 0, "descriptor/signatures");
}

/*
 * A failure unloads the program, so each guess takes a new one. Every other forgery has an index
 * that the table lacks. One that passes must get the run's own context, or be stopped there.
 */
static void forge(int unused)
{
	__u64 unsigned_bits = leak_descriptor(load_leaker()) & ~((SIGNATURES - 1) << SIGNATURE_SHIFT);
	int passed = 0, own_context = 0, stopped = 0;

	for (int i = 0; i < tries; i++) {
		struct wrongpath_prog info = {};
		__u32 result;

		io->in[0] = (unsigned_bits + i % 2) | (__u64)below(SIGNATURES) << SIGNATURE_SHIFT;
		value_pointer(1, io_map, 0);
		ldx(BPF_DW, 1, 1, IN(0));
		ldx(BPF_W, 0, 1, LEN);
		leave_with_r0();
		info.prog_fd = load_or_end(FILTER);
		result = run(info.prog_fd, 1);
		must(ioctl(lab, WRONGPATH_PROG_INFO, &info), "inspect a program");
		close(info.prog_fd);

		passed += info.probes;
		own_context += info.probes && !*info.unloaded && i % 2 == 0 && result == TEST_LENGTH;
		stopped += *info.unloaded && !result;
	}
	report("tries", "%d", tries);
	report("passed", "%d", passed);
	report("own_context", "%d", own_context);
	report("stopped", "%d", stopped);
}

void forgery_cases(void)
{
	run_case(forge, 0, "forgery/guesses");
	run_case(many_first_uses, 0, "forgery/genuine");
}
