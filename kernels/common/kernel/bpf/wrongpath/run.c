// SPDX-License-Identifier: GPL-2.0
/* Running a socket filter in a measured region. */
#include <linux/skbuff.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <net/sock.h>

#include "lab.h"

#define LINE_BYTES 64

struct bench {
	const struct bpf_prog *prog;
	struct sk_buff *skb;
	u8 *evict;
	u32 hook_runs;
};

/* What sk_filter() does to run a socket's filter. */
static noinline u32 filter_hook(struct bench *bench)
{
	bench->hook_runs++;
	return bpf_prog_run_save_cb(bench->prog, bench->skb);
}

static void flush_program(const struct bpf_prog *prog)
{
	u32 i;

	lab_arch_flush(prog, sizeof(*prog));
	lab_arch_flush(prog->bpf_func, prog->jited_len);
	for (i = 1; i < prog->aux->real_func_cnt; i++)
		lab_arch_flush(prog->aux->func[i]->bpf_func, prog->aux->func[i]->jited_len);
}

static void flush_map(const struct bpf_map *map)
{
	const struct bpf_array *array = container_of(map, struct bpf_array, map);

	if (map->map_type == BPF_MAP_TYPE_ARRAY)
		lab_arch_flush(array, sizeof(*array) + (size_t)map->max_entries * array->elem_size);
	else
		lab_arch_flush(map, sizeof(*map));
}

static void make_cold(const struct bench *bench, u32 evict_bytes)
{
	const struct bpf_prog_aux *aux = bench->prog->aux;
	u32 i;

	for (i = 0; i < evict_bytes; i += LINE_BYTES)
		READ_ONCE(bench->evict[i]);
	for (i = 0; i < aux->used_map_cnt; i++)
		flush_map(aux->used_maps[i]);
	lab_arch_flush(bench->skb->data, bench->skb->len);
	lab_arch_flush(bench->skb, sizeof(*bench->skb));
	flush_program(bench->prog);
	lab_arch_flush_icache_and_tlbs();
}

/* The warm-up goes through here too, so that it trains this very loop. */
static noinline void run_region(struct bench *bench, struct wrongpath_run *run, u32 runs,
				u32 region)
{
	u32 retval = 0;
	u64 sum = 0;

	if (region)
		lab_signal(LAB_M5_WORK_BEGIN, region, 0, 0);
	while (runs--) {
		retval = filter_hook(bench);
		sum += retval;
	}
	if (region)
		lab_signal(LAB_M5_WORK_END, region, 0, 0);

	run->retval = retval;
	run->retval_sum += sum;
}

/* The same markers around no runs, so that the host can take their cost off. */
static void run_empty_region(struct bench *bench, const struct wrongpath_run *run)
{
	struct wrongpath_run unused = { 0 };

	if (run->region)
		run_region(bench, &unused, 0, run->region + 1);
}

static void measure(struct bench *bench, struct wrongpath_run *run)
{
	struct wrongpath_counts before;
	u32 i;

	guard(rcu)();
	guard(irqsave)();

	if (run->flags & WRONGPATH_RUN_SWITCH_CORE)
		lab_signal(LAB_M5_SWITCH_CPU, 0, 0, 0);
	run_empty_region(bench, run);
	run_region(bench, run, run->warmup_runs, 0);

	run->retval_sum = 0;
	bench->hook_runs = 0;
	before = lab_counts;
	if (run->flags & WRONGPATH_RUN_COLD) {
		for (i = 0; i < run->runs; i++) {
			make_cold(bench, run->evict_bytes);
			run_region(bench, run, 1, run->region);
			make_cold(bench, run->evict_bytes);
			run_empty_region(bench, run);
		}
	} else {
		run_region(bench, run, run->runs, run->region);
		run_empty_region(bench, run);
	}

	if (run->flags & WRONGPATH_RUN_SWITCH_CORE)
		lab_signal(LAB_M5_SWITCH_CPU, 0, 0, 0);
	run->hook_runs = bench->hook_runs;
	run->counts.v1 = lab_counts.v1 - before.v1;
	run->counts.v4 = lab_counts.v4 - before.v4;
}

static struct sk_buff *make_packet(const struct wrongpath_run *run)
{
	struct sk_buff *skb = alloc_skb(run->packet_bytes, GFP_KERNEL);

	if (!skb)
		return ERR_PTR(-ENOMEM);
	if (copy_from_user(skb_put(skb, run->packet_bytes), u64_to_user_ptr(run->packet),
			   run->packet_bytes)) {
		kfree_skb(skb);
		return ERR_PTR(-EFAULT);
	}
	skb->protocol = htons(run->protocol);
	skb->dev = init_net.loopback_dev;
	skb_reset_mac_header(skb);
	skb_reset_network_header(skb);
	skb_reset_transport_header(skb);
	return skb;
}

static int check_request(const struct wrongpath_run *run)
{
	if (run->runs > WRONGPATH_MAX_RUNS || run->warmup_runs > WRONGPATH_MAX_RUNS ||
	    run->packet_bytes > WRONGPATH_MAX_PACKET_BYTES ||
	    run->evict_bytes > WRONGPATH_MAX_EVICT_BYTES)
		return -E2BIG;
	if (!run->runs || run->protocol > U16_MAX ||
	    run->flags & ~(WRONGPATH_RUN_COLD | WRONGPATH_RUN_SWITCH_CORE) ||
	    (run->evict_bytes && !(run->flags & WRONGPATH_RUN_COLD)))
		return -EINVAL;
	return 0;
}

static int run_program(const struct bpf_prog *prog, struct wrongpath_run *run)
{
	struct bench bench = { .prog = prog };
	int err = 0;

	if (prog->type != BPF_PROG_TYPE_SOCKET_FILTER)
		return -EOPNOTSUPP;

	bench.skb = make_packet(run);
	if (IS_ERR(bench.skb))
		return PTR_ERR(bench.skb);

	if (run->evict_bytes) {
		bench.evict = vmalloc(run->evict_bytes);
		if (!bench.evict)
			err = -ENOMEM;
	}
	if (!err)
		measure(&bench, run);

	vfree(bench.evict);
	kfree_skb(bench.skb);
	return err;
}

int lab_run(struct wrongpath_run *run)
{
	int err = check_request(run);
	struct bpf_prog *prog;

	if (err)
		return err;

	prog = bpf_prog_get(run->prog_fd);
	if (IS_ERR(prog))
		return PTR_ERR(prog);
	err = run_program(prog, run);
	bpf_prog_put(prog);
	return err;
}
