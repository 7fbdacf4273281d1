// SPDX-License-Identifier: GPL-2.0
/* The hooks of programs on kprobes and tracepoints, and the threads that seem to hit them. */
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/trace_events.h>
#include <linux/wrongpath_sandbox.h>

#include "hook.h"

struct probe {
	struct bpf_prog *before;
	struct bpf_prog *after;
	struct pt_regs *regs;
	void **record;		/* a tracepoint's context */
};

/* Other kinds of probe share the type, but their helpers expect another run context. */
bool lab_is_plain_kprobe(const struct bpf_prog *prog)
{
	return prog->type == BPF_PROG_TYPE_KPROBE && !prog->expected_attach_type &&
	       !prog->sleepable && !prog->kprobe_override;
}

static int get_partner(int fd, struct bpf_prog **partner)
{
	struct bpf_prog *prog;

	if (!fd)
		return 0;
	prog = bpf_prog_get(fd);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	*partner = prog;
	return lab_is_plain_kprobe(prog) ? 0 : -EOPNOTSUPP;
}

static void close_probe(struct bench *bench)
{
	struct probe *probe = bench->input;

	if (probe->before)
		bpf_prog_put(probe->before);
	if (probe->after)
		bpf_prog_put(probe->after);
	kfree(probe->record);
	kfree(probe);
}

static int open_probe(struct bench *bench)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	int err;

	if (!probe)
		return -ENOMEM;
	bench->input = probe;
	err = get_partner(bench->run->before_fd, &probe->before) ?:
	      get_partner(bench->run->after_fd, &probe->after);
	if (err)
		close_probe(bench);
	return err;
}

/* What trace_call_bpf() does to run one program, but that keeps only a bit of the result. */
static __always_inline u32 run_probe(const struct bpf_prog *prog, void *input)
{
	struct bpf_trace_run_ctx context = {};
	struct bpf_run_ctx *outer;
	u32 retval;

	__this_cpu_inc(bpf_prog_active);
	migrate_disable();
	outer = bpf_set_run_ctx(&context.run_ctx);
	retval = bpf_prog_run(prog, input);
	bpf_reset_run_ctx(outer);
	migrate_enable();
	__this_cpu_dec(bpf_prog_active);
	return retval;
}

static noinline u32 kprobe_hook(struct bench *bench)
{
	const struct probe *probe = bench->input;

	bench->hook_runs++;
	current->pid++;
	return run_probe(bench->prog, probe->regs);
}

/* With a call of its own, which leaves the prediction of the measured one alone. */
static noinline u32 partner_hook(struct bench *bench)
{
	const struct probe *probe = bench->input;

	current->pid++;
	return run_probe(bench->prog, probe->regs);
}

/*
 * The registers lie on the stack, where a probe's exception has just saved them. Interrupts are
 * off, so only the programs see the ids that the task borrows.
 */
static __always_inline void as_threads(struct bench *bench, u32 runs, u32 (*hook)(struct bench *))
{
	pid_t pid = current->pid, tgid = current->tgid;
	struct probe *probe = bench->input;
	struct pt_regs regs = {};

	perf_fetch_caller_regs(&regs);
	probe->regs = &regs;
	current->pid = WRONGPATH_PROBED_PROCESS;
	current->tgid = WRONGPATH_PROBED_PROCESS;
	lab_loop(bench, runs, hook);
	current->pid = pid;
	current->tgid = tgid;
	probe->regs = NULL;
}

static void kprobe_loop(struct bench *bench, u32 runs)
{
	as_threads(bench, runs, kprobe_hook);
}

static void run_partner(const struct bench *bench, const struct bpf_prog *partner, u32 runs)
{
	struct bench aside = { .prog = partner, .input = bench->input, .leave = bench->leave };
	struct wrongpath_counts counts = lab_counts;

	if (!partner)
		return;
	as_threads(&aside, runs, partner_hook);
	lab_counts = counts;
}

static int run_before(struct bench *bench, u32 earlier, u32 runs)
{
	struct probe *probe = bench->input;

	run_partner(bench, probe->before, runs);
	return 0;
}

static void run_after(struct bench *bench, u32 runs)
{
	struct probe *probe = bench->input;

	run_partner(bench, probe->after, runs);
}

const struct lab_hook lab_kprobe_hook = {
	.open	= open_probe,
	.close	= close_probe,
	.loop	= kprobe_loop,
	.batch	= WRONGPATH_PROBED_THREADS,
	.fill	= run_before,
	.finish	= run_after,
};

static bool is_raw(const struct bench *bench)
{
	return bench->prog->type == BPF_PROG_TYPE_RAW_TRACEPOINT;
}

/* The context is as large as that of any tracepoint can be. */
static int open_tracepoint(struct bench *bench)
{
	u32 bytes = is_raw(bench) ? MAX_BPF_FUNC_ARGS * sizeof(u64) : PERF_MAX_TRACE_SIZE;
	struct probe *probe;
	int err;

	if (!wrongpath_takes_context(bench->prog, bytes))
		return -EACCES;
	err = open_probe(bench);
	if (err)
		return err;
	probe = bench->input;
	probe->record = kzalloc(bytes, GFP_KERNEL);
	if (probe->record)
		return 0;
	close_probe(bench);
	return -ENOMEM;
}

static noinline u32 raw_tracepoint_hook(struct bench *bench)
{
	const struct probe *probe = bench->input;

	bench->hook_runs++;
	current->pid++;
	return run_probe(bench->prog, probe->record);
}

/* As in perf_trace_run_bpf_submit(), helpers find the registers through the first word. */
static noinline u32 tracepoint_hook(struct bench *bench)
{
	const struct probe *probe = bench->input;

	bench->hook_runs++;
	current->pid++;
	*probe->record = probe->regs;
	return run_probe(bench->prog, probe->record);
}

static void tracepoint_loop(struct bench *bench, u32 runs)
{
	if (is_raw(bench))
		as_threads(bench, runs, raw_tracepoint_hook);
	else
		as_threads(bench, runs, tracepoint_hook);
}

/* The context never changes, but each batch has the same threads again. */
static int fill_nothing(struct bench *bench, u32 earlier, u32 runs)
{
	return 0;
}

const struct lab_hook lab_tracepoint_hook = {
	.open	= open_tracepoint,
	.close	= close_probe,
	.loop	= tracepoint_loop,
	.batch	= WRONGPATH_PROBED_THREADS,
	.fill	= fill_nothing,
};
