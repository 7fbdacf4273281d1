// SPDX-License-Identifier: GPL-2.0
/*
 * The helpers that HIVE covers. By the time that one is called, its memory arguments point into
 * the shadow, and its maps are entries of the table. What else the analysis would have checked is
 * checked here, and a pointer that one returns is the program's own.
 */
#include "hive.h"

#define WRONG_MAP	"it gave a helper a map of the wrong type"

void hive_expect_map(const struct hive_map *entry, enum bpf_map_type type)
{
	if (entry->map->map_type != type)
		hive_abandon(WRONG_MAP);
}

void hive_expect_no_lock(void)
{
	if (hive_current()->lock)
		hive_abandon("it called a helper with a lock held");
}

const struct hive_map *hive_map_at(const void *address, size_t bytes)
{
	const struct hive_prog *hive = hive_prog(hive_current()->prog);
	const struct hive_map *entry;
	unsigned long inside;

	for (entry = hive->maps; entry < hive->maps + hive->map_count; entry++) {
		if (!entry->values)
			continue;
		inside = hive_offset(address) - entry->values->region.offset;
		if (inside < entry->values->region.bytes &&
		    bytes <= entry->values->region.bytes - inside)
			return entry;
	}
	return NULL;
}

static struct bpf_map *with_values(const struct hive_map *entry)
{
	if (!entry->values)
		hive_abandon(WRONG_MAP);
	return entry->map;
}

/* A change may take the lock of a bucket or of a value. */
static struct bpf_map *to_change(const struct hive_map *entry)
{
	if (with_values(entry)->map_flags & BPF_F_RDONLY_PROG)
		hive_abandon("it asked a helper to change a read-only map");
	hive_expect_no_lock();
	return entry->map;
}

static u64 for_program(const struct hive_map *entry, const void *value)
{
	return value ? (unsigned long)value + entry->distance : 0;
}

static u64 hive_map_lookup_elem(const struct hive_map *entry, void *key)
{
	struct bpf_map *map = with_values(entry);

	return for_program(entry, map->ops->map_lookup_elem(map, key));
}

static u64 hive_map_lookup_percpu_elem(const struct hive_map *entry, void *key, u32 cpu)
{
	hive_expect_map(entry, BPF_MAP_TYPE_PERCPU_ARRAY);
	return for_program(entry, entry->map->ops->map_lookup_percpu_elem(entry->map, key, cpu));
}

static u64 hive_map_update_elem(const struct hive_map *entry, void *key, void *value, u64 flags)
{
	struct bpf_map *map = to_change(entry);

	return map->ops->map_update_elem(map, key, value, flags);
}

static u64 hive_map_delete_elem(const struct hive_map *entry, void *key)
{
	struct bpf_map *map = to_change(entry);

	return map->ops->map_delete_elem(map, key);
}

static u64 hive_perf_event_output(u64 context, const struct hive_map *entry, u64 flags, u64 data,
				  u64 bytes)
{
	const struct bpf_func_proto *proto = hive_prog(hive_current()->prog)->perf_output;

	hive_expect_map(entry, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	return proto->func(context, (unsigned long)entry->map, flags, data, bytes);
}

/* To the verifier the source is a plain number, though it may be any pointer of the program's. */
static u64 source_in_kernel(u64 address)
{
	/* Without its signature, if it has one. */
	u64 offset = (address | GENMASK(54, VA_BITS)) - HIVE_SPACE;

	if (offset < HIVE_BYTES)
		return HIVE_SHADOW + offset;
	if (offset < 2 * HIVE_BYTES)
		hive_abandon("it gave a helper a descriptor to read from");
	return address;
}

static u64 hive_probe_read_kernel(u64 to, u64 bytes, u64 from)
{
	return bpf_probe_read_kernel(to, bytes, source_in_kernel(from), 0, 0);
}

static u64 hive_probe_read_kernel_str(u64 to, u64 bytes, u64 from)
{
	return bpf_probe_read_kernel_str(to, bytes, source_in_kernel(from), 0, 0);
}

/* Other programs may run while it sleeps, so it fills the map through the kernel's own address. */
static u64 hive_wrongpath_pread(u64 fd, const void *buffer, u64 bytes, u64 offset)
{
	const struct hive_map *entry = hive_map_at(buffer, bytes);
	struct hive_run *run = hive_current();
	u64 result;

	hive_expect_no_lock();
	if (!entry || entry->values->region.read_only)
		hive_abandon("it gave pread a buffer that is no map's, or read-only");
	/* Interrupts seldom find such a program in its own code. */
	if (run->fault)
		hive_roll_back(run);

	hive_pop(run);
	preempt_enable_notrace();
	result = wrongpath_pread_proto.func(fd, HIVE_SPACE + hive_offset(buffer) - entry->distance,
					    bytes, offset, 0);
	preempt_disable_notrace();
	hive_push(run);
	return result;
}

#define LINUX_OWN	((void *)1)
#define AS_IT_IS(name)	[BPF_FUNC_##name] = LINUX_OWN
#define OURS(name)	[BPF_FUNC_##name] = hive_##name

static void *const functions[__BPF_FUNC_MAX_ID] = {
	OURS(map_lookup_elem), OURS(map_lookup_percpu_elem),
	OURS(map_update_elem), OURS(map_delete_elem),
	OURS(perf_event_output), OURS(probe_read_kernel), OURS(probe_read_kernel_str),
	OURS(ringbuf_reserve), OURS(ringbuf_submit), OURS(ringbuf_discard),
	OURS(ringbuf_output), OURS(ringbuf_query),
	OURS(spin_lock), OURS(spin_unlock),
	OURS(timer_init), OURS(timer_set_callback), OURS(timer_start), OURS(timer_cancel),
	OURS(dynptr_from_mem), OURS(dynptr_read), OURS(dynptr_write), OURS(dynptr_data),
	OURS(wrongpath_pread),

	AS_IT_IS(ktime_get_ns), AS_IT_IS(ktime_get_boot_ns), AS_IT_IS(ktime_get_coarse_ns),
	AS_IT_IS(ktime_get_tai_ns), AS_IT_IS(jiffies64), AS_IT_IS(get_prandom_u32),
	AS_IT_IS(get_smp_processor_id), AS_IT_IS(get_numa_node_id),
	AS_IT_IS(get_current_pid_tgid), AS_IT_IS(get_current_uid_gid), AS_IT_IS(get_current_comm),
	AS_IT_IS(get_socket_cookie), AS_IT_IS(get_socket_uid),
	AS_IT_IS(skb_load_bytes), AS_IT_IS(skb_load_bytes_relative), AS_IT_IS(csum_diff),
	AS_IT_IS(xdp_adjust_head), AS_IT_IS(xdp_adjust_meta), AS_IT_IS(xdp_adjust_tail),
	AS_IT_IS(xdp_get_buff_len), AS_IT_IS(xdp_load_bytes), AS_IT_IS(xdp_store_bytes),
	AS_IT_IS(wrongpath_planted), AS_IT_IS(wrongpath_empty_in), AS_IT_IS(wrongpath_empty_ex),
	AS_IT_IS(wrongpath_empty_in_ex), AS_IT_IS(wrongpath_empty_2in_2ex),
};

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

bool hive_find_helper(u32 id, const struct bpf_func_proto *proto, struct hive_helper *helper)
{
	int i, kind;

	helper->function = functions[id] == LINUX_OWN ? proto->func : functions[id];
	helper->arguments = 0;
	for (i = 0; i < ARRAY_SIZE(proto->arg_type); i++) {
		kind = kind_of(proto->arg_type[i]);
		if (kind < 0)
			return false;
		helper->arguments |= kind << i * HIVE_ARGUMENT_BITS;
	}
	return helper->function;
}
