/* The cheapest system calls, and one of them with an empty BPF program on sys_enter. */
#include "timing.h"

enum { CALLS = 64, NO_SUCH_CALL = 4095 };

static double time_calls(void *number)
{
	uint64_t start = ticks();

	for (int i = 0; i < CALLS; i++) {
		register long x8 asm("x8") = (long)number;

		asm volatile("svc 0" : : "r"(x8) : "x0", "memory");
	}
	return (double)(ticks() - start) / CALLS;
}

static uint64_t count_runs(int program)
{
	struct bpf_prog_info info = { 0 };
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = program;
	request.info.info = (uintptr_t)&info;
	request.info.info_len = sizeof(info);
	must(bpf(BPF_OBJ_GET_INFO_BY_FD, &request), "cannot count the runs");
	return info.run_cnt;
}

int main(void)
{
	const struct bpf_insn empty[] = { SET(0, 0), EXIT };
	union bpf_attr request;
	uint64_t runs;
	int program;

	print_time("svc", typical(time_calls, (void *)NO_SUCH_CALL));
	print_time("no program", typical(time_calls, (void *)SYS_getppid));

	program = load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, empty, ARRAY_SIZE(empty));
	memset(&request, 0, sizeof(request));
	request.raw_tracepoint.name = (uintptr_t)"sys_enter";
	request.raw_tracepoint.prog_fd = program;
	must(bpf(BPF_RAW_TRACEPOINT_OPEN, &request), "cannot attach the program");
	print_time("empty program", typical(time_calls, (void *)SYS_getppid));

	/* Counting costs time, so it starts only now. The second count's own call is one more. */
	memset(&request, 0, sizeof(request));
	must(bpf(BPF_ENABLE_STATS, &request), "cannot count the runs");
	runs = count_runs(program);
	time_calls((void *)SYS_getppid);
	expect(count_runs(program) - runs == CALLS + 1, "the program does not run once for each call");
	living_program(program);
}
