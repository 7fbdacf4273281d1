// SPDX-License-Identifier: GPL-2.0
/* Programs on a perf event and on a typed tracepoint, and the helpers that take a stack's trace. */
#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "unverified.h"

#define PERIOD_NS	1000000
#define TRACE_WORDS	8

enum { SAMPLES, PERIOD, KERNEL_BYTES, USER_BYTES, STACK_ID, USER_TRACE };

static void take_trace(int flags, int word)
{
	alu_reg(BPF_MOV, 1, 6);
	address(2, 7, OUT(USER_TRACE));
	alu(BPF_MOV, 3, 8 * TRACE_WORDS);
	alu(BPF_MOV, 4, flags);
	helper(BPF_FUNC_get_stack);
	output(word, 0);
}

static void count_sample(void)
{
	alu(BPF_MOV, 0, 1);
	atomic_add(7, OUT(SAMPLES), 0);
	leave(0);
}

/* The clock samples this process, and only while it is in user space. */
static void on_perf_event(int unused)
{
	struct perf_event_attr event = {
		.size = sizeof(event),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.exclude_kernel = true,
	};
	int program, fd;

	keep_context();
	copy(7, OUT(PERIOD), 6, offsetof(struct bpf_perf_event_data, sample_period), 8, 0);
	take_trace(0, KERNEL_BYTES);
	take_trace(BPF_F_USER_STACK, USER_BYTES);
	alu_reg(BPF_MOV, 1, 6);
	map_pointer(2, must(create_map(BPF_MAP_TYPE_STACK_TRACE, 4, 8 * TRACE_WORDS, 64, 0), "create"));
	alu(BPF_MOV, 3, BPF_F_USER_STACK | BPF_F_REUSE_STACKID);
	helper(BPF_FUNC_get_stackid);
	output(STACK_ID, 0);
	count_sample();
	program = load_or_end(BPF_PROG_TYPE_PERF_EVENT);

	fd = must(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0), "open an event");
	must(ioctl(fd, PERF_EVENT_IOC_SET_BPF, program), "attach to an event");
	for (long turns = 1L << 28; turns; turns--)
		if (__atomic_load_n(&io->out[SAMPLES], __ATOMIC_RELAXED) >= 3)
			break;
	close(fd);
	/* All but the first word of a trace come from the process's own stack. */
	report("count", "[%d, %llu, %llu, %d, %d]", io->out[SAMPLES] >= 3, io->out[PERIOD],
	       io->out[KERNEL_BYTES], io->out[USER_BYTES] > 16, io->out[STACK_ID] < 64);
	report_fate(program);
}

/* The arguments of sys_enter are a pointer to the registers, and the call's number. */
static void on_typed_tracepoint(int argument)
{
	union bpf_attr attr;
	int program, other;

	keep_context();
	ldx(BPF_DW, 0, 6, 8 * argument);
	other = jump(BPF_JNE, 0, argument ? SYS_getppid : 0);
	count_sample();
	land(other);
	leave(0);
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_TRACING;
	attr.expected_attach_type = BPF_TRACE_RAW_TP;
	attr.attach_btf_id = kernel_type(BTF_KIND_TYPEDEF, "btf_trace_sys_enter");
	program = try_load_as(&attr);
	describe(program, program < 0 ? -program : 0, "tp_btf", CLEAN);

	attach_to_raw_tracepoint(program, NULL);
	for (int i = 0; i < 3; i++)
		getppid();
	report("count", "%llu", io->out[SAMPLES]);
	report_fate(program);
}

void sampling_cases(void)
{
	run_case(on_perf_event, 0, "proper/perf_event");
	run_case(on_typed_tracepoint, 1, "proper/tp_btf");
	run_case(on_typed_tracepoint, 0, "uncovered/tp_btf");
}
