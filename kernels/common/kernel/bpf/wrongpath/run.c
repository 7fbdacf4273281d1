// SPDX-License-Identifier: GPL-2.0
/* Running a program in measured regions. */
#include <linux/wrongpath_refill.h>
#include <linux/wrongpath_sandbox.h>

#include "hook.h"

DEFINE_PER_CPU(bool, wrongpath_refills_at_once);

/* The warm-up goes through here too, so that it trains this very loop. */
static noinline void run_region(struct bench *bench, u32 runs, u32 region)
{
	void (*loop)(struct bench *bench, u32 runs) = bench->hook->loop;

	if (region)
		lab_signal(LAB_M5_WORK_BEGIN, region, 0, 0);
	loop(bench, runs);
	if (region)
		lab_signal(LAB_M5_WORK_END, region, 0, 0);
}

/* The same markers around no runs, so that the host can take their cost off. */
static void run_empty_region(struct bench *bench)
{
	if (bench->run->region)
		run_region(bench, 0, bench->run->region + 1);
}

/* Returns how many of the @wanted runs now have their input. After an error that is none. */
static u32 fill(struct bench *bench, u32 earlier, u32 wanted)
{
	const struct lab_hook *hook = bench->hook;

	if (!hook->batch)
		return wanted;
	wanted = min(wanted, hook->batch);
	bench->err = bench->err ?: hook->fill(bench, earlier, wanted);
	return bench->err ? 0 : wanted;
}

static void finish(struct bench *bench, u32 runs)
{
	if (bench->hook->finish)
		bench->hook->finish(bench, runs);
}

static void warm_up(struct bench *bench)
{
	u32 done, runs, total = bench->run->warmup_runs;

	run_empty_region(bench);
	for (done = 0; done < total; done += runs) {
		runs = fill(bench, done, total - done);
		if (!runs)
			return;
		run_region(bench, runs, 0);
		finish(bench, runs);
	}
}

static void run_measured(struct bench *bench)
{
	struct wrongpath_run *run = bench->run;
	bool cold = run->flags & WRONGPATH_RUN_COLD;
	u32 done, runs;

	run->regions = 0;
	for (done = 0; done < run->runs; done += runs) {
		runs = fill(bench, run->warmup_runs + done, cold ? 1 : run->runs - done);
		if (!runs)
			return;
		if (cold)
			lab_make_cold(bench);
		run_region(bench, runs, run->region);
		if (cold)
			lab_make_cold(bench);
		run_empty_region(bench);
		finish(bench, runs);
		if (bench->hook->collect)
			bench->hook->collect(bench, runs);
		run->regions++;
	}
}

static void measure(struct bench *bench)
{
	struct wrongpath_run *run = bench->run;
	struct wrongpath_counts before;

	guard(rcu)();
	guard(irqsave)();

	this_cpu_write(wrongpath_refills_at_once, true);
	if (run->flags & WRONGPATH_RUN_SWITCH_CORE)
		lab_signal(LAB_M5_SWITCH_CPU, 0, 0, 0);
	warm_up(bench);

	bench->retval_sum = 0;
	bench->hook_runs = 0;
	before = lab_counts;
	lab_counts.path = run->earlier_path;
	/* Not for a timed copy, whose caches this would disturb. */
	if (lab_is_counting(bench->prog) && !run->earlier_path)
		lab_clear_coverage();
	run_measured(bench);
	if (bench->leave)
		bench->leave(true);
	this_cpu_write(wrongpath_refills_at_once, false);

	if (run->flags & WRONGPATH_RUN_SWITCH_CORE)
		lab_signal(LAB_M5_SWITCH_CPU, 0, 0, 0);
	run->retval = bench->retval;
	run->retval_sum = bench->retval_sum;
	run->hook_runs = bench->hook_runs;
	run->counts.v1 = lab_counts.v1 - before.v1;
	run->counts.v4 = lab_counts.v4 - before.v4;
	run->counts.path = lab_counts.path;
}

static int check_request(const struct wrongpath_run *run)
{
	if (run->runs > WRONGPATH_MAX_RUNS || run->warmup_runs > WRONGPATH_MAX_RUNS ||
	    run->packet_bytes > WRONGPATH_MAX_PACKET_BYTES ||
	    run->evict_bytes > WRONGPATH_MAX_EVICT_BYTES)
		return -E2BIG;
	if (!run->runs || run->protocol > U16_MAX ||
	    run->flags & ~(WRONGPATH_RUN_COLD | WRONGPATH_RUN_SWITCH_CORE |
			   WRONGPATH_RUN_OUTGOING | WRONGPATH_RUN_BACK_TO_BACK) ||
	    (run->evict_bytes && !(run->flags & WRONGPATH_RUN_COLD)))
		return -EINVAL;
	return 0;
}

static const struct lab_hook *hook_for(const struct lab_program *program,
				       const struct wrongpath_run *run)
{
	if (program->seccomp)
		return &lab_seccomp_hook;
	if (lab_is_socket_filter(program))
		return run->packet_count ? &lab_capture_hook : &lab_socket_hook;
	if (program->prog->type == BPF_PROG_TYPE_SCHED_CLS ||
	    program->prog->type == BPF_PROG_TYPE_SCHED_ACT)
		return &lab_tc_hook;
	/* A program for a device map reads a transmit queue, which a received frame lacks. */
	if (program->prog->type == BPF_PROG_TYPE_XDP &&
	    program->prog->expected_attach_type != BPF_XDP_DEVMAP)
		return &lab_xdp_hook;
	if (lab_is_plain_kprobe(program->prog))
		return &lab_kprobe_hook;
	if (program->prog->type == BPF_PROG_TYPE_TRACEPOINT ||
	    program->prog->type == BPF_PROG_TYPE_RAW_TRACEPOINT)
		return &lab_tracepoint_hook;
	return NULL;
}

static bool suits(const struct wrongpath_run *run, const struct lab_hook *hook)
{
	bool takes_frames = hook == &lab_xdp_hook || hook == &lab_tc_hook ||
			    hook == &lab_capture_hook;

	return (!(run->packet_count || run->packet_lengths) || takes_frames) &&
	       (!(run->flags & WRONGPATH_RUN_OUTGOING) || hook == &lab_socket_hook) &&
	       (!(run->before_fd || run->after_fd) || hook == &lab_kprobe_hook);
}

static int run_program(const struct lab_program *program, struct wrongpath_run *run)
{
	struct bench bench = { .prog = program->prog, .hook = hook_for(program, run), .run = run };
	int err;

	if (!bench.hook)
		return -EOPNOTSUPP;
	if (!suits(run, bench.hook))
		return -EINVAL;

	if (wrongpath_is_sandboxed() && !(run->flags & WRONGPATH_RUN_BACK_TO_BACK))
		bench.leave = wrongpath_sandbox->cleanup.leave;
	run->packets_digest = 0;
	err = bench.hook->open(&bench);
	if (err)
		return err;

	err = lab_open_cold(&bench);
	if (!err)
		measure(&bench);

	lab_close_cold(&bench);
	bench.hook->close(&bench);
	return err ?: bench.err;
}

int lab_run(struct wrongpath_run *run)
{
	struct lab_program program;
	int err = check_request(run) ?: lab_get_program(run->prog_fd, &program);

	if (err)
		return err;
	err = run_program(&program, run);
	lab_put_program(&program);
	return err;
}
