// SPDX-License-Identifier: GPL-2.0
/* A run of a program, from its slot to its result, or to its unloading. */
#include <net/xdp.h>
#include <uapi/linux/pkt_cls.h>

#include "hive.h"

/* Of a program that does not run. A filter drops the packet, XDP aborts it, and TC lets it pass. */
#define NO_RESULT	0

static_assert(XDP_ABORTED == NO_RESULT && TC_ACT_OK == NO_RESULT);

static atomic64_t run_count;

struct hive_run *hive_alloc_runs(u32 count)
{
	struct hive_run *runs = kcalloc(count, sizeof(*runs), GFP_KERNEL_ACCOUNT);

	while (runs && count--) {
		memset_p((void **)runs[count].contexts, HIVE_NOWHERE, HIVE_OBJECTS);
		memset_p((void **)runs[count].sockets, HIVE_NOWHERE, HIVE_OBJECTS);
		memset_p((void **)runs[count].references, HIVE_NOWHERE,
			 HIVE_COUNTED_TYPES * HIVE_OBJECTS);
	}
	return runs;
}

/* An interrupt may come at any point. Its runs end in the tables of the one that they find. */
static __always_inline void make_innermost(struct hive_cpu *cpu, struct hive_run *run)
{
	barrier();
	WRITE_ONCE(cpu->run, run);
	barrier();
	if (run && READ_ONCE(cpu->entered) != run->tables)
		hive_switch_to(cpu, run->tables);
}

void hive_push(struct hive_run *run)
{
	run->outer = hive_current();
	make_innermost(this_cpu_ptr(&hive_cpus), run);
}

void hive_pop(struct hive_run *run)
{
	make_innermost(this_cpu_ptr(&hive_cpus), run->outer);
}

/* Linux's access to user memory then switches back by itself. */
void hive_step_out(void)
{
	make_innermost(this_cpu_ptr(&hive_cpus), NULL);
}

void hive_step_in(struct hive_run *run)
{
	make_innermost(this_cpu_ptr(&hive_cpus), run);
}

void hive_condemn(struct hive_run *run, const char *cause, u32 at)
{
	if (run->fault)
		return;
	run->fault = cause;
	run->fault_at = at;
}

void hive_abandon(const char *cause)
{
	struct hive_run *run = hive_current();

	hive_condemn(run, cause, U32_MAX);
	hive_roll_back(run);
}

/* Linux cannot take a program off an arbitrary hook. So it stays there, and never runs again. */
bool hive_unload_if_failed(struct hive_run *run)
{
	struct hive_prog *hive = hive_prog(run->prog);

	if (run->lock)
		hive_condemn(run, "it ended with a lock held", U32_MAX);
	if (run->record_count)
		hive_condemn(run, "it ended with a ring buffer's record reserved", U32_MAX);
	if (run->reference_count)
		hive_condemn(run, "it ended with a reference held", U32_MAX);
	if (!run->fault)
		return false;
	if (!cmpxchg(&hive->unloaded, NULL, run->fault))
		WRITE_ONCE(hive->unloaded_at, run->fault_at);
	return true;
}

static __always_inline unsigned long top_of_stack(const struct hive_run *run)
{
	return HIVE_SPACE + run->slot->offset + hive_prog(run->prog)->stack_bytes;
}

/* For a program that has not simply returned. */
static noinline u32 finish(struct hive_cpu *cpu, struct hive_run *run)
{
	u32 result = NO_RESULT;

	if (run->has_next)
		result = hive_follow_tail_calls(run, top_of_stack(run));
	if (!hive_unload_if_failed(run))
		return result;
	hive_drop_lock(run);
	hive_discard_records(run);
	hive_drop_references(run);
	if (run->tables == &cpu->sink)
		clear_page(cpu->sink_page);
	return NO_RESULT;
}

static __always_inline u64 count_run(void)
{
	return atomic64_add_return_relaxed(HIVE_COUNT_STEP, &run_count);
}

u64 hive_start(struct hive_run *run, u64 frame)
{
	u64 count = count_run();

	return hive_call(hive_sign(HIVE_DESCRIPTOR(HIVE_CONTEXT, HIVE_ONLY), count | HIVE_CONTEXT),
			 0, 0, count, frame, hive_prog(run->prog)->map_table, run,
			 run->prog->bpf_func);
}

/* The first argument is the descriptor of this @type and @index. */
static __always_inline u32 execute(struct hive_cpu *cpu, struct hive_run *run, void *function,
				   enum hive_type type, u32 index, u64 r2, u64 r3)
{
	u64 count = count_run();
	const struct hive_prog *hive = hive_prog(run->prog);
	u64 frame = top_of_stack(run);
	u32 result;

	run->tables = &hive->space->tables;
	run->sockets[HIVE_ONLY] = HIVE_NOWHERE;
	run->fuel = HIVE_FUEL;
	run->first_look_ns = 0;
	run->fault = NULL;
	run->outer = cpu->run;
	make_innermost(cpu, run);

	result = hive_call(hive_sign(HIVE_DESCRIPTOR(type, index), count | type), r2, r3, count,
			   frame, hive->map_table, run, function);
	if (unlikely(run->fault || run->lock || run->unfinished))
		result = finish(cpu, run);
	run->counts = 0;
	make_innermost(cpu, run->outer);
	return result;
}

static __always_inline u32 execute_main(struct hive_cpu *cpu, struct hive_run *run,
					const void *context)
{
	run->contexts[HIVE_ONLY] = context;
	return execute(cpu, run, run->prog->bpf_func, HIVE_CONTEXT, HIVE_ONLY, 0, 0);
}

/* NULL if the program is not to run. */
static __always_inline struct hive_run *take_run(struct hive_cpu *cpu, const struct bpf_prog *prog)
{
	const struct hive_prog *hive = hive_prog(prog);
	u32 depth = cpu->depth;
	struct hive_run *run;

	if (unlikely(READ_ONCE(hive->unloaded) || depth == HIVE_DEPTH))
		return NULL;
	WRITE_ONCE(cpu->depth, depth + 1);
	barrier();
	run = &cpu->runs[depth];
	run->prog = prog;
	run->slot = &hive->space->slots[cpu->first_slot + depth];
	return run;
}

static __always_inline void give_run_back(struct hive_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->depth, cpu->depth - 1);
}

u32 hive_enter(const struct bpf_prog *prog, const void *context)
{
	struct hive_cpu *cpu;
	struct hive_run *run;
	u32 result;

	guard(preempt_notrace)();
	cpu = this_cpu_ptr(&hive_cpus);
	run = take_run(cpu, prog);
	if (!run)
		return NO_RESULT;
	result = execute_main(cpu, run, context);
	give_run_back(cpu);
	return result;
}

static noinline u32 execute_on_copy(struct hive_cpu *cpu, struct hive_run *run,
				    struct xdp_buff *real)
{
	struct xdp_buff copy;
	u32 result;

	if (!hive_copy_frame_in(&copy, real, run->slot->start + HIVE_COPY_OFFSET))
		return NO_RESULT;
	run->frame_distance = hive_distance(run->slot);
	result = execute_main(cpu, run, &copy);
	hive_copy_frame_out(real, &copy);
	return result;
}

u32 hive_enter_xdp(const struct bpf_prog *prog, const void *context)
{
	const struct hive_region *frames = READ_ONCE(hive_prog(prog)->frames);
	struct xdp_buff *xdp = (struct xdp_buff *)context;
	struct hive_cpu *cpu;
	struct hive_run *run;
	u32 result;

	guard(preempt_notrace)();
	cpu = this_cpu_ptr(&hive_cpus);
	run = take_run(cpu, prog);
	if (!run)
		return NO_RESULT;
	if (frames && (size_t)(xdp->data_hard_start - frames->start) < frames->bytes) {
		run->frame_distance = hive_distance(frames);
		result = execute_main(cpu, run, xdp);
	} else {
		result = execute_on_copy(cpu, run, xdp);
	}
	give_run_back(cpu);
	return result;
}

u32 hive_enter_tc(const struct bpf_prog *prog, const void *context)
{
	struct hive_cpu *cpu;
	struct hive_run *run;
	u32 result = TC_ACT_SHOT;

	guard(preempt_notrace)();
	cpu = this_cpu_ptr(&hive_cpus);
	run = take_run(cpu, prog);
	if (!run)
		return NO_RESULT;
	run->contexts[HIVE_ONLY] = context;
	run->lost_writes = false;
	if (!hive_prog(prog)->copies_head || hive_fit_head(run))
		result = execute_main(cpu, run, context);
	if (run->head)
		hive_return_head(run);
	/* As in Linux, when a clone cannot get a head of its own. */
	if (run->lost_writes)
		result = TC_ACT_SHOT;
	give_run_back(cpu);
	return result;
}

/* The caller has pinned the task, so it wakes on this CPU. It has no context to give. */
u32 hive_enter_sleeper(const struct bpf_prog *prog, const void *context)
{
	struct hive_prog *hive = hive_prog(prog);
	struct hive_run *run = hive->sleeper.run;

	guard(mutex)(&hive->sleeper.lock);
	if (hive->unloaded)
		return NO_RESULT;
	run->prog = prog;
	run->slot = &hive->sleeper.slot;
	guard(preempt_notrace)();
	return execute_main(this_cpu_ptr(&hive_cpus), run, HIVE_NOWHERE);
}

/* A callback takes the map, the key and the value. The key goes where a main function's frame is. */
void hive_call_back(void *callback, struct bpf_map *map, void *value)
{
	const struct hive_callback *chosen = callback;
	const struct hive_prog *hive = chosen->hive;
	const struct hive_values *values;
	struct hive_cpu *cpu;
	struct hive_run *run;
	u32 index = 0;
	void *key;

	guard(preempt_notrace)();
	cpu = this_cpu_ptr(&hive_cpus);
	run = take_run(cpu, hive->aux->prog);
	if (!run)
		return;
	/* The program could set the callback only for a map of its own. */
	while (hive->maps[index].map != map)
		index++;
	values = hive->maps[index].values;

	key = run->slot->start + hive->stack_bytes - HIVE_FRAME_BYTES;
	if (map->map_type == BPF_MAP_TYPE_ARRAY)
		*(u32 *)key = (value - values->twin) / values->stride;
	else
		memcpy(key, value - round_up(map->key_size, 8), map->key_size);
	if (hive_fences_aliases())
		dmb(ish);
	run->contexts[HIVE_ONLY] = HIVE_NOWHERE;
	execute(cpu, run, hive->aux->func[chosen->function]->bpf_func, HIVE_MAP, index + 1,
		top_of_stack(run) - HIVE_FRAME_BYTES,
		HIVE_SPACE + values->region.offset + (value - values->twin));
	give_run_back(cpu);
}
