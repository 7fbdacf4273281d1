// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers and kfuncs that HIVE covers. By the time that one is called, its memory arguments
 * point into the shadow, and its maps are entries of the table. Linux's own function serves if it
 * needs no more than that. HIVE's own checks what else the analysis would have checked, and a
 * pointer that it returns is the program's.
 */
#include "hive.h"

void hive_check_run(void)
{
	struct hive_run *run = hive_current();

	/* Interrupts seldom find a program in its own code if its helpers take long. */
	if (run->fault)
		hive_roll_back(run);
	if (run->lock)
		hive_abandon("it called a helper with a lock held");
}

static void unrelocated(void)
{
	hive_abandon("it reached a field that this kernel lacks");
}

/* For a helper that takes long, or takes locks, or may run other programs. */
static u64 checked(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped)
{
	hive_check_run();
	return wrapped(r1, r2, r3, r4, r5);
}

struct cover {
	/* In place of Linux's function, and around it. */
	void *instead, *around;
	/* Around the rest, in a program that has a copy of its packet's head. */
	void *with_head;
	bool as_it_is;
};

#define LINUX_OWN		{ .as_it_is = true }
#define INSTEAD(function)	{ .instead = function }
#define AROUND(function)	{ .around = function }
#define READS_PACKET(function)	{ .as_it_is = true, .with_head = function }
#define CHANGES_PACKET(function) { .around = checked, .with_head = function }

static const struct cover covers[__BPF_FUNC_MAX_ID] = {
	[BPF_FUNC_map_lookup_elem] = INSTEAD(hive_map_lookup_elem),
	[BPF_FUNC_map_lookup_percpu_elem] = INSTEAD(hive_map_lookup_percpu_elem),
	[BPF_FUNC_map_update_elem] = INSTEAD(hive_map_update_elem),
	[BPF_FUNC_map_delete_elem] = INSTEAD(hive_map_delete_elem),
	[BPF_FUNC_redirect_map] = INSTEAD(hive_redirect_map),
	[BPF_FUNC_tail_call] = INSTEAD(hive_tail_call),
	[BPF_FUNC_current_task_under_cgroup] = INSTEAD(hive_current_task_under_cgroup),
	[BPF_FUNC_skb_under_cgroup] = INSTEAD(hive_skb_under_cgroup),
	[BPF_FUNC_perf_event_output] = {
		.instead = hive_perf_event_output, .with_head = hive_read_packet,
	},
	[BPF_FUNC_ringbuf_reserve] = INSTEAD(hive_ringbuf_reserve),
	[BPF_FUNC_ringbuf_submit] = INSTEAD(hive_ringbuf_submit),
	[BPF_FUNC_ringbuf_discard] = INSTEAD(hive_ringbuf_discard),
	[BPF_FUNC_ringbuf_output] = INSTEAD(hive_ringbuf_output),
	[BPF_FUNC_ringbuf_query] = INSTEAD(hive_ringbuf_query),

	[BPF_FUNC_spin_lock] = INSTEAD(hive_spin_lock),
	[BPF_FUNC_spin_unlock] = INSTEAD(hive_spin_unlock),
	[BPF_FUNC_timer_init] = INSTEAD(hive_timer_init),
	[BPF_FUNC_timer_set_callback] = INSTEAD(hive_timer_set_callback),
	[BPF_FUNC_timer_start] = INSTEAD(hive_timer_start),
	[BPF_FUNC_timer_cancel] = INSTEAD(hive_timer_cancel),
	[BPF_FUNC_dynptr_from_mem] = INSTEAD(hive_dynptr_from_mem),
	[BPF_FUNC_dynptr_read] = INSTEAD(hive_dynptr_read),
	[BPF_FUNC_dynptr_write] = INSTEAD(hive_dynptr_write),
	[BPF_FUNC_dynptr_data] = INSTEAD(hive_dynptr_data),

	[BPF_FUNC_probe_read_kernel] = INSTEAD(hive_probe_read_kernel),
	[BPF_FUNC_probe_read_kernel_str] = INSTEAD(hive_probe_read_kernel_str),
	[BPF_FUNC_probe_read_user] = AROUND(hive_read_user),
	[BPF_FUNC_probe_read_user_str] = AROUND(hive_read_user),
	[BPF_FUNC_probe_read] = AROUND(hive_read_either),
	[BPF_FUNC_probe_read_str] = AROUND(hive_read_either),
	[BPF_FUNC_get_stack] = AROUND(hive_get_stack),
	[BPF_FUNC_get_stackid] = AROUND(hive_get_stackid),
	[BPF_FUNC_wrongpath_pread] = INSTEAD(hive_wrongpath_pread),

	[BPF_FUNC_trace_printk] = AROUND(hive_trace_printk),
	[BPF_FUNC_trace_vprintk] = AROUND(hive_trace_vprintk),
	[BPF_FUNC_snprintf] = AROUND(hive_snprintf),
	[BPF_FUNC_strncmp] = LINUX_OWN,
	[BPF_FUNC_strtol] = LINUX_OWN,
	[BPF_FUNC_strtoul] = LINUX_OWN,

	[BPF_FUNC_ktime_get_ns] = LINUX_OWN,
	[BPF_FUNC_ktime_get_boot_ns] = LINUX_OWN,
	[BPF_FUNC_ktime_get_coarse_ns] = LINUX_OWN,
	[BPF_FUNC_ktime_get_tai_ns] = LINUX_OWN,
	[BPF_FUNC_jiffies64] = LINUX_OWN,
	[BPF_FUNC_get_prandom_u32] = LINUX_OWN,
	[BPF_FUNC_get_smp_processor_id] = LINUX_OWN,
	[BPF_FUNC_get_numa_node_id] = LINUX_OWN,
	[BPF_FUNC_get_current_pid_tgid] = LINUX_OWN,
	[BPF_FUNC_get_ns_current_pid_tgid] = LINUX_OWN,
	[BPF_FUNC_get_current_uid_gid] = LINUX_OWN,
	[BPF_FUNC_get_current_comm] = LINUX_OWN,
	[BPF_FUNC_get_current_task] = LINUX_OWN,
	[BPF_FUNC_get_current_cgroup_id] = LINUX_OWN,
	[BPF_FUNC_get_current_ancestor_cgroup_id] = LINUX_OWN,
	[BPF_FUNC_get_attach_cookie] = LINUX_OWN,
	[BPF_FUNC_perf_prog_read_value] = LINUX_OWN,

	[BPF_FUNC_csum_diff] = LINUX_OWN,
	[BPF_FUNC_redirect] = LINUX_OWN,
	[BPF_FUNC_redirect_neigh] = LINUX_OWN,
	[BPF_FUNC_redirect_peer] = LINUX_OWN,
	[BPF_FUNC_fib_lookup] = AROUND(checked),
	[BPF_FUNC_check_mtu] = READS_PACKET(hive_read_packet),

	[BPF_FUNC_xdp_adjust_head] = LINUX_OWN,
	[BPF_FUNC_xdp_adjust_meta] = LINUX_OWN,
	[BPF_FUNC_xdp_adjust_tail] = LINUX_OWN,
	[BPF_FUNC_xdp_get_buff_len] = LINUX_OWN,
	[BPF_FUNC_xdp_load_bytes] = LINUX_OWN,
	[BPF_FUNC_xdp_store_bytes] = LINUX_OWN,

	[BPF_FUNC_get_socket_cookie] = LINUX_OWN,
	[BPF_FUNC_get_socket_uid] = LINUX_OWN,
	[BPF_FUNC_get_cgroup_classid] = LINUX_OWN,
	[BPF_FUNC_skb_cgroup_id] = LINUX_OWN,
	[BPF_FUNC_skb_ancestor_cgroup_id] = LINUX_OWN,
	[BPF_FUNC_set_hash] = LINUX_OWN,
	[BPF_FUNC_set_hash_invalid] = LINUX_OWN,
	[BPF_FUNC_csum_update] = LINUX_OWN,
	[BPF_FUNC_csum_level] = LINUX_OWN,
	[BPF_FUNC_skb_change_type] = LINUX_OWN,
	[BPF_FUNC_skb_set_tstamp] = LINUX_OWN,
	[BPF_FUNC_skb_get_tunnel_key] = LINUX_OWN,
	[BPF_FUNC_skb_get_tunnel_opt] = LINUX_OWN,
	[BPF_FUNC_skb_set_tunnel_key] = AROUND(checked),
	[BPF_FUNC_skb_set_tunnel_opt] = LINUX_OWN,
	[BPF_FUNC_skb_load_bytes] = READS_PACKET(hive_load_bytes),
	[BPF_FUNC_skb_load_bytes_relative] = READS_PACKET(hive_read_packet),
	[BPF_FUNC_get_hash_recalc] = READS_PACKET(hive_read_packet),
	[BPF_FUNC_skb_store_bytes] = CHANGES_PACKET(hive_store_bytes),
	[BPF_FUNC_l3_csum_replace] = CHANGES_PACKET(hive_replace_checksum),
	[BPF_FUNC_l4_csum_replace] = CHANGES_PACKET(hive_replace_checksum),
	[BPF_FUNC_skb_pull_data] = CHANGES_PACKET(hive_pull_data),
	[BPF_FUNC_skb_adjust_room] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_change_head] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_change_tail] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_change_proto] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_vlan_push] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_vlan_pop] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_skb_ecn_set_ce] = CHANGES_PACKET(hive_change_packet),
	[BPF_FUNC_clone_redirect] = CHANGES_PACKET(hive_change_packet),

	[BPF_FUNC_wrongpath_planted] = LINUX_OWN,
	[BPF_FUNC_wrongpath_empty_in] = LINUX_OWN,
	[BPF_FUNC_wrongpath_empty_ex] = LINUX_OWN,
	[BPF_FUNC_wrongpath_empty_in_ex] = LINUX_OWN,
	[BPF_FUNC_wrongpath_empty_2in_2ex] = LINUX_OWN,
};

#define ARGUMENT(reg, kind)	((kind) << ((reg) - BPF_REG_1) * HIVE_ARGUMENT_BITS)

/* A kptr's object can come only from a kfunc. Their ids follow those of the helpers. */
static const struct {
	const char *name;
	struct hive_helper helper;
} kfuncs[] = {
	{ "bpf_task_from_pid", { hive_task_from_pid, NULL, ARGUMENT(BPF_REG_2, HIVE_IS_COUNT) } },
	{ "bpf_task_release", { hive_task_release } },
	{ "bpf_cgroup_from_id", { hive_cgroup_from_id, NULL, ARGUMENT(BPF_REG_2, HIVE_IS_COUNT) } },
	{ "bpf_cgroup_release", { hive_cgroup_release } },
};

u32 hive_kfunc_id(const char *name)
{
	u32 i;

	for (i = 0; i < ARRAY_SIZE(kfuncs); i++)
		if (!strcmp(name, kfuncs[i].name))
			return __BPF_FUNC_MAX_ID + i;
	return 0;
}

static int kind_of(enum bpf_arg_type type)
{
	switch (base_type(type)) {
	case ARG_DONTCARE:
	case ARG_ANYTHING:
	case ARG_CONST_ALLOC_SIZE_OR_ZERO:
	case ARG_PTR_TO_FUNC:
		return HIVE_IS_NUMBER;
	case ARG_PTR_TO_MAP_KEY:
	case ARG_PTR_TO_MAP_VALUE:
	case ARG_PTR_TO_MEM:
	case ARG_PTR_TO_CONST_STR:
	case ARG_PTR_TO_RINGBUF_MEM:
	case ARG_PTR_TO_SPIN_LOCK:
	case ARG_PTR_TO_TIMER:
	case ARG_PTR_TO_DYNPTR:
		return HIVE_IS_MEMORY;
	case ARG_CONST_SIZE:
	case ARG_CONST_SIZE_OR_ZERO:
		return HIVE_IS_SIZE;
	case ARG_PTR_TO_CTX:
		return HIVE_IS_CONTEXT;
	case ARG_CONST_MAP_PTR:
		return HIVE_IS_MAP;
	default:
		return -EOPNOTSUPP;
	}
}

static bool follow_prototype(const struct bpf_prog *prog, u32 id, struct hive_helper *helper)
{
	const struct bpf_func_proto *proto = hive_prog(prog)->ops->get_func_proto(id, prog);
	const struct cover *cover = &covers[id];
	void *around = cover->around, *inner = cover->instead ?: proto->func;
	int i, kind;

	if (hive_prog(prog)->copies_head && cover->with_head)
		around = cover->with_head;
	*helper = (struct hive_helper) { around ?: inner, around ? inner : NULL };
	for (i = 0; i < ARRAY_SIZE(proto->arg_type); i++) {
		kind = kind_of(proto->arg_type[i]);
		if (kind < 0)
			return false;
		helper->arguments |= ARGUMENT(BPF_REG_1 + i, kind);
	}
	return cover->as_it_is || cover->instead || cover->around;
}

bool hive_find_helper(const struct bpf_prog *prog, u32 id, struct hive_helper *helper)
{
	if (id == HIVE_UNRELOCATED)
		*helper = (struct hive_helper) { unrelocated };
	else if (id >= __BPF_FUNC_MAX_ID)
		*helper = kfuncs[id - __BPF_FUNC_MAX_ID].helper;
	else if (id == BPF_FUNC_kptr_xchg)
		*helper = (struct hive_helper) {
			hive_kptr_xchg, NULL,
			ARGUMENT(BPF_REG_1, HIVE_IS_MEMORY) | ARGUMENT(BPF_REG_3, HIVE_IS_COUNT),
		};
	else
		return follow_prototype(prog, id, helper);
	return true;
}
