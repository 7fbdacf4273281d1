/* The benchmark's loader: bench warm|cold|syscall RUNS WARMUP_RUNS EVICT_BYTES SEED [MAP...] */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lab.h"
#include "layout.h"
#include "load.h"
#include "report.h"
#include "sim.h"
#include "util.h"

enum { REGION = 1, EMPTY_REGION = REGION + 1 };

/* The lab driver's loop, with interrupts off. A region of 0 stays on the fast core. */
static void run_in_driver(struct wrongpath_run *run)
{
	if (run->region)
		run->flags |= WRONGPATH_RUN_SWITCH_CORE;
	MUST(ioctl(LAB_FD, WRONGPATH_RUN, run));
}

static void mark_empty_region(void)
{
	sim_region_begin(EMPTY_REGION);
	sim_region_end(EMPTY_REGION);
}

/* The same request and results, by one system call for each run. */
static void run_by_system_calls(struct wrongpath_run *run)
{
	/* The kernel takes this header off again, so the program sees the same packet. */
	struct ethhdr header = { .h_proto = htons(run->protocol) };
	size_t bytes = sizeof(header) + run->packet_bytes;
	char *frame = memcpy(allocate(bytes), &header, sizeof(header));
	union bpf_attr call = { .test = { .prog_fd = run->prog_fd, .data_in = (uintptr_t)frame,
					  .data_size_in = bytes } };

	memcpy(frame + sizeof(header), (void *)(uintptr_t)run->packet, run->packet_bytes);
	if (run->region) {
		sim_switch_core();
		mark_empty_region();
	}
	for (unsigned int i = 0; i < run->warmup_runs; i++)
		MUST(lab_bpf(BPF_PROG_TEST_RUN, &call));
	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, &run->counts));
	if (run->region)
		sim_region_begin(run->region);
	for (; run->hook_runs < run->runs; run->hook_runs++) {
		MUST(lab_bpf(BPF_PROG_TEST_RUN, &call));
		run->retval = call.test.retval;
		run->retval_sum += run->retval;
	}
	if (run->region) {
		sim_region_end(run->region);
		mark_empty_region();
		sim_switch_core();
	}
	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, &run->counts));
}

static struct workload load_counting_copy(int program_fd, char **map_names)
{
	struct wrongpath_jit jit = { lab_program_info(program_fd).padding_cycles, 1 };
	struct workload copy;

	MUST(ioctl(LAB_FD, WRONGPATH_SET_JIT, &jit));
	copy = load_workload(map_names);
	jit.counting = 0;
	MUST(ioctl(LAB_FD, WRONGPATH_SET_JIT, &jit));
	return copy;
}

int main(int argc, char **argv)
{
	struct wrongpath_run timed = { .protocol = ETH_P_IP }, counted;
	void (*run)(struct wrongpath_run *run);
	struct workload workload;
	size_t packet_bytes;
	uint64_t seed;

	sim_init();
	if (argc < 6)
		die("expected a mode, runs, warm-up runs, bytes to evict and a seed");
	run = strcmp(argv[1], "syscall") ? run_in_driver : run_by_system_calls;
	timed.runs = parse_number(argv[2]);
	timed.warmup_runs = parse_number(argv[3]);
	timed.packet = (uintptr_t)read_file("/job/packet", &packet_bytes);
	timed.packet_bytes = packet_bytes;
	counted = timed;

	report_open("bench");
	report_loader();
	report_string("mode", argv[1]);
	report_number("runs", timed.runs);
	seed = parse_number(argv[5]);
	shift_layout(seed);
	/* The JIT's offset and the maps' salts are random, and must not follow the mitigation. */
	MUST(ioctl(LAB_FD, WRONGPATH_SEED_RANDOM, &seed));
	workload = load_workload(argv + 6);

	/* First, and alike under every mitigation: it takes the first-use paths off the timed runs. */
	counted.prog_fd = load_counting_copy(workload.program_fd, argv + 6).program_fd;
	run(&counted);

	timed.prog_fd = workload.program_fd;
	timed.region = REGION;
	timed.flags = strcmp(argv[1], "cold") ? 0 : WRONGPATH_RUN_COLD;
	timed.evict_bytes = parse_number(argv[4]);
	run(&timed);

	report_program(workload.program_fd, workload.instructions);
	report_number("region", REGION);
	report_number("empty_region", EMPTY_REGION);
	report_number("runs_counted", timed.hook_runs);
	report_number("retval", timed.retval);
	report_number("retval_sum", timed.retval_sum);
	report_number("executed_v1", counted.counts.v1);
	report_number("executed_v4", counted.counts.v4);
	report_close();
	return 0;
}
