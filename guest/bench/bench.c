/*
 * The benchmark's loader:
 * bench KIND PROGRAM warm|cold|syscall RUNS WARMUP_RUNS EVICT_BYTES PACKETS SEED PARTNER PACKET_SOCKET ALL
 *       BACK_TO_BACK
 *
 * ALL lists the object's programs to load, with commas between. The two before it may be empty.
 * PACKET_SOCKET is otherwise "arriving" or "both-ways". BACK_TO_BACK is 0 or 1.
 */
#include <linux/if_ether.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "batches.h"
#include "buffers.h"
#include "calls.h"
#include "lab.h"
#include "layout.h"
#include "load.h"
#include "maps.h"
#include "object.h"
#include "probes.h"
#include "report.h"
#include "sim.h"
#include "util.h"

enum { REGION = 1, EMPTY_REGION = REGION + 1 };

#define LENGTHS_FILE "/job/lengths"

enum kind { SOCKET, XDP, TC, CLASSIC, SECCOMP, KPROBE, TRACEPOINT };

struct job {
	enum kind kind;
	const char *program;
	const char *partner;
	const char *all;
	const char *mode;
	bool by_calls;
	bool on_packet_socket;
	bool both_ways;
	uint32_t evict_bytes;
	uint64_t seed;
	struct wrongpath_run run;	/* the inputs, for either copy */
};

struct outcome {
	struct wrongpath_run run;
	struct hook hook;		/* if at_real_hook() */
	unsigned int instructions_run;	/* of a counting copy */
};

static enum kind parse_kind(const char *word)
{
	static const char *const names[] = {
		[SOCKET] = "socket", [XDP] = "xdp", [CLASSIC] = "classic", [SECCOMP] = "seccomp",
		[KPROBE] = "kprobe", [TC] = "tc", [TRACEPOINT] = "tracepoint",
	};

	for (unsigned int kind = 0; kind < ARRAY_SIZE(names); kind++)
		if (!strcmp(word, names[kind]))
			return kind;
	die("unknown kind of workload \"%s\"", word);
}

static struct job parse_job(char **words)
{
	struct job job = {
		.kind = parse_kind(words[0]),
		.program = words[1],
		.mode = words[2],
		.by_calls = !strcmp(words[2], "syscall"),
		.run.runs = parse_number(words[3]),
		.run.warmup_runs = parse_number(words[4]),
		.evict_bytes = parse_number(words[5]),
		.seed = parse_number(words[7]),
		.partner = words[8],
		.on_packet_socket = *words[9],
		.both_ways = !strcmp(words[9], "both-ways"),
		.all = words[10],
		.run.protocol = ETH_P_IP,
	};
	size_t bytes, packets = parse_number(words[6]);

	job.run.packet = (uintptr_t)read_file("/job/packets", &bytes);
	job.run.packet_bytes = bytes / packets;
	if (!access(LENGTHS_FILE, F_OK)) {
		job.run.packet_count = packets;
		job.run.packet_lengths = (uintptr_t)read_file(LENGTHS_FILE, NULL);
	}
	job.run.flags = job.both_ways ? WRONGPATH_RUN_OUTGOING : 0;
	job.run.flags |= parse_number(words[11]) ? WRONGPATH_RUN_BACK_TO_BACK : 0;
	return job;
}

/* Whether an object's programs are attached to a socket or to probes. */
static bool is_attached(const struct job *job)
{
	return job->by_calls && (job->kind == KPROBE || job->on_packet_socket);
}

static bool at_real_hook(const struct job *job)
{
	return is_attached(job) || (job->by_calls && (job->kind == CLASSIC || job->kind == SECCOMP));
}

/* This also waits for the kernel's deferred frees. */
static uint64_t memory_in_use(void)
{
	uint64_t bytes;

	MUST(ioctl(LAB_FD, WRONGPATH_MEMORY, &bytes));
	return bytes;
}

static struct copy load(const struct job *job)
{
	if (job->kind == CLASSIC)
		return load_classic_filter(job->by_calls);
	if (job->kind == SECCOMP)
		return load_seccomp_filter();
	return load_object(job->program, job->partner, job->all);
}

static struct hook call_listened_to(const struct job *job, const struct wrongpath_run *run)
{
	struct listener listener = { MUST(socket(AF_PACKET, SOCK_RAW, 0)), job->both_ways };
	struct hook hook;

	MUST(setsockopt(listener.fd, SOL_SOCKET, SO_ATTACH_BPF, &run->prog_fd, sizeof(run->prog_fd)));
	hook = call_send(run, &listener);
	close(listener.fd);
	return hook;
}

static struct hook call_real_hook(const struct job *job, const struct wrongpath_run *run,
				  const struct copy *copy)
{
	switch (job->kind) {
	case CLASSIC:
		return call_send(run, &(struct listener){ .fd = run->prog_fd });
	case SECCOMP:
		return call_filtered(run);
	case KPROBE:
		return call_probed(run, copy);
	default:
		return call_listened_to(job, run);
	}
}

static unsigned int runs_per_call(const struct job *job)
{
	return job->both_ways || *job->partner ? 2 : 1;
}

/* What the calls should come to at the real hook, from the lab driver, one run at a time. */
static struct wrongpath_run rehearse(const struct job *job, const struct copy *copy)
{
	struct wrongpath_run all = job->run, first = job->run, second;

	first.prog_fd = copy->program_fd;
	first.runs = 1;
	first.warmup_runs = 0;
	second = first;
	second.flags &= ~WRONGPATH_RUN_OUTGOING;
	if (copy->partner)
		second.prog_fd = bpf_program__fd(copy->partner);

	for (unsigned int call = 0; call < all.warmup_runs + all.runs; call++) {
		if (call == all.warmup_runs)
			all = job->run;
		if (batch_runs())
			skip_records(copy->object);
		first.earlier_path = all.counts.path;
		MUST(ioctl(LAB_FD, WRONGPATH_RUN, &first));
		all.hook_runs += first.hook_runs;
		all.retval = first.retval;
		all.retval_sum += first.retval;
		all.counts.path = first.counts.path;
		if (runs_per_call(job) == 1)
			continue;
		second.earlier_path = all.counts.path;
		MUST(ioctl(LAB_FD, WRONGPATH_RUN, &second));
		if (second.retval != first.retval)
			die("the two runs of one call return %u and %u", first.retval, second.retval);
		all.counts.path = second.counts.path;
	}
	return all;
}

/* One that tail calls reach, or a partner whose runs are measured too. */
static bool is_measured_too(const struct job *job, const struct copy *copy,
			    const struct bpf_program *other)
{
	return bpf_program__autoload(other) && other != copy->program &&
	       (other != copy->partner || job->by_calls);
}

static unsigned int coverage_of(int program_fd)
{
	struct wrongpath_coverage coverage = { .prog_fd = program_fd };

	MUST(ioctl(LAB_FD, WRONGPATH_COVERAGE, &coverage));
	return coverage.instructions;
}

static unsigned int instructions_run(const struct job *job, const struct copy *copy)
{
	unsigned int instructions = coverage_of(copy->program_fd);
	struct bpf_program *other;

	if (!copy->object)
		return instructions;
	bpf_object__for_each_program(other, copy->object)
		if (is_measured_too(job, copy, other))
			instructions += coverage_of(bpf_program__fd(other));
	return instructions;
}

static void ask_for_cold(const struct job *job, const struct copy *copy, struct wrongpath_run *run)
{
	/* The list has more letters than programs. */
	int32_t *fds = allocate((strlen(job->all) + 1) * sizeof(*fds));
	struct bpf_program *other;

	run->flags |= WRONGPATH_RUN_COLD;
	run->evict_bytes = job->evict_bytes;
	run->callee_fds = (uintptr_t)fds;
	if (copy->object)
		bpf_object__for_each_program(other, copy->object)
			if (is_measured_too(job, copy, other))
				fds[run->callee_count++] = bpf_program__fd(other);
}

/* A region of 0 stays on the fast core. */
static struct outcome run_copy(const struct job *job, const struct copy *copy, unsigned int region)
{
	struct outcome outcome = { .run = job->run };
	struct wrongpath_run *run = &outcome.run;

	run->prog_fd = copy->program_fd;
	if (at_real_hook(job)) {
		/* The hook shows no return value, so the driver gives it, and the path to expect. */
		if (!is_attached(job))
			MUST(ioctl(LAB_FD, WRONGPATH_RUN, run));
		run->region = region;
		outcome.hook = call_real_hook(job, run, copy);
		return outcome;
	}
	run->region = region;
	if (job->by_calls) {
		call_test_run(run);
		return outcome;
	}
	if (copy->partner && is_return_probe(copy->partner))
		run->after_fd = bpf_program__fd(copy->partner);
	else if (copy->partner)
		run->before_fd = bpf_program__fd(copy->partner);
	if (region) {
		run->flags |= WRONGPATH_RUN_SWITCH_CORE;
		if (!strcmp(job->mode, "cold"))
			ask_for_cold(job, copy, run);
	}
	if (batch_runs())
		drive_in_batches(run);
	else
		MUST(ioctl(LAB_FD, WRONGPATH_RUN, run));
	return outcome;
}

static struct copy load_counting_copy(const struct job *job)
{
	struct wrongpath_status status;
	struct wrongpath_jit jit;
	struct copy copy;

	MUST(ioctl(LAB_FD, WRONGPATH_STATUS, &status));
	jit = (struct wrongpath_jit){ status.padding_cycles, 1, status.first_omitted_part };
	MUST(ioctl(LAB_FD, WRONGPATH_SET_JIT, &jit));
	copy = load(job);
	jit.counting = 0;
	MUST(ioctl(LAB_FD, WRONGPATH_SET_JIT, &jit));
	return copy;
}

/* One copy after the other, in ever smaller batches, until one leaves room in its buffers. */
static struct outcome find_batches(const struct job *job, struct copy *copy)
{
	struct outcome outcome;

	for (;;) {
		*copy = load_counting_copy(job);
		begin_batches(copy->object, false);
		outcome = run_copy(job, copy, 0);
		if (end_batches())
			return outcome;
		close_buffers(copy->object);
		bpf_object__close(copy->object);
		/* It must not be freed among the timed runs. */
		memory_in_use();
		shrink_batches(&job->run);
	}
}

static struct outcome run_counting_copy(const struct job *job)
{
	struct copy copy;
	struct outcome outcome = find_batches(job, &copy);

	outcome.instructions_run = instructions_run(job, &copy);
	if (is_attached(job)) {
		/* Runs leave their mark on the maps, so the driver's get a third copy. */
		copy = load_counting_copy(job);
		outcome.run = rehearse(job, &copy);
		/* The socket or the probes must not be freed among the timed runs. */
		memory_in_use();
	}
	if (job->kind == CLASSIC && job->by_calls) {
		/* It must not see the timed datagrams, nor be freed among them. */
		close(copy.program_fd);
		memory_in_use();
	}
	return outcome;
}

/*
 * A process runs every seccomp filter that it has ever had, so the counting copy gets a process of
 * its own. That one lives as long as we do, or its end would fall among the timed runs.
 */
static int start_counting_process(const struct job *job)
{
	struct outcome outcome;
	int ends[2];
	char go;

	MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	if (MUST(fork())) {
		close(ends[1]);
		return ends[0];
	}
	close(ends[0]);
	while (read(ends[1], &go, sizeof(go)) > 0) {
		outcome = run_counting_copy(job);
		write_all(ends[1], &outcome, sizeof(outcome));
	}
	_exit(0);
}

static struct outcome ask_counting_process(int fd)
{
	struct outcome outcome;

	write_all(fd, "", 1);
	if (read(fd, &outcome, sizeof(outcome)) != sizeof(outcome))
		die("the counting copy gave no result");
	return outcome;
}

static void report_outcomes(const struct job *job, const struct outcome *timed,
			    const struct outcome *counted)
{
	const struct wrongpath_counts *counts =
		at_real_hook(job) ? &counted->hook.counts : &counted->run.counts;

	report_number("region", REGION);
	report_number("empty_region", EMPTY_REGION);
	report_number("regions", job->by_calls ? howmany(job->run.runs, batch_runs() ?: job->run.runs) :
						 timed->run.regions);
	report_optional("batch_runs", batch_runs() ?: -1L);
	report_number("runs_counted", timed->run.hook_runs);
	report_number("retval", timed->run.retval);
	report_number("retval_sum", timed->run.retval_sum);
	report_number("executed_v1", counts->v1);
	report_number("executed_v4", counts->v4);
	report_number("path", counted->run.counts.path);
	report_number("instructions_run", counted->instructions_run);
	if (job->kind == XDP || job->kind == TC)
		report_number("frames", timed->run.packets_digest);
	if (at_real_hook(job)) {
		report_object("hook");
		report_optional("passed", job->kind == KPROBE ? -1 : (int64_t)timed->hook.passed);
		report_bool("sends", timed->hook.sends);
		report_number("runs_per_call", runs_per_call(job));
		report_number("path", counts->path);
		report_end();
	}
}

static void report_object_file(const struct job *job, const struct copy *copy)
{
	unsigned int verified = verified_instructions(copy->program);
	struct bpf_program *other;

	report_array("others");
	bpf_object__for_each_program(other, copy->object) {
		if (!is_measured_too(job, copy, other))
			continue;
		report_object(NULL);
		report_program(bpf_program__fd(other), bpf_program__insn_cnt(other));
		report_end();
		verified += verified_instructions(other);
	}
	report_end();
	report_number("verified_instructions", verified);
	report_string("unsized_maps", unsized_maps());
	report_maps(copy->object, WORKLOAD_FOLDER);
	report_wrapped_buffers(copy->object);
}

int main(int argc, char **argv)
{
	struct outcome timed, counted;
	uint64_t at_rest, loaded;
	int counting_process;
	struct copy copy;
	struct job job;

	sim_init();
	if (argc != 13)
		die("expected 12 arguments");
	job = parse_job(argv + 1);
	counting_process = job.kind == SECCOMP ? start_counting_process(&job) : -1;

	report_open("bench");
	report_loader();
	report_string("mode", job.mode);
	report_number("runs", job.run.runs);
	report_number("warmup_runs", job.run.warmup_runs);

	/* Before the fillers, for which a sandbox would already be set up. */
	at_rest = memory_in_use();
	shift_layout(job.seed);
	/* The JIT's offset and the maps' salts are random, and must not follow the mitigation. */
	MUST(ioctl(LAB_FD, WRONGPATH_SEED_RANDOM, &job.seed));
	copy = load(&job);
	loaded = memory_in_use();

	/* First, and alike under every mitigation: it takes the first-use paths off the timed runs. */
	counted = counting_process < 0 ? run_counting_copy(&job) :
					 ask_counting_process(counting_process);
	begin_batches(copy.object, true);
	timed = run_copy(&job, &copy, REGION);
	end_batches();
	if (is_attached(&job))
		timed.run = counted.run;

	report_program(copy.program_fd, copy.instructions);
	report_outcomes(&job, &timed, &counted);
	report_number("memory_at_rest_bytes", at_rest);
	report_number("memory_loaded_bytes", loaded);
	if (copy.object)
		report_object_file(&job, &copy);
	report_close();
	return 0;
}
