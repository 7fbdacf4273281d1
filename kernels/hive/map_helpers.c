// SPDX-License-Identifier: GPL-2.0
/* The helpers that take a map. Nobody has checked which one they get. */
#include <net/xdp_sock.h>

#include "hive.h"

/* The table of maps serves all of a program's runs. These lead on to the current run's own. */
const struct hive_map hive_inner_entries[HIVE_INNER_MAPS];

static const struct hive_map *resolve(const struct hive_map *entry)
{
	const struct hive_run *run;
	size_t index;

	if (likely(entry->map))
		return entry;
	run = hive_current();
	index = entry - hive_inner_entries;
	if (index >= run->inner_count)
		hive_abandon("it gave a helper an inner map that it had not found");
	return &run->inner_maps[index];
}

u64 hive_expect_map(const struct hive_map *entry, enum bpf_map_type type)
{
	struct bpf_map *map = resolve(entry)->map;

	if (map->map_type != type)
		hive_abandon(HIVE_WRONG_MAP);
	return (unsigned long)map;
}

static const struct hive_map *among(const struct hive_map *entry, u32 count, const void *address,
				    size_t bytes)
{
	unsigned long inside;

	for (; count--; entry++) {
		if (!entry->values)
			continue;
		inside = hive_offset(address) - entry->values->region.offset;
		if (inside < entry->values->region.bytes &&
		    bytes <= entry->values->region.bytes - inside)
			return entry;
	}
	return NULL;
}

const struct hive_map *hive_map_at(const void *address, size_t bytes)
{
	const struct hive_run *run = hive_current();
	const struct hive_prog *hive = hive_prog(run->prog);

	return among(hive->maps, hive->map_count, address, bytes) ?:
	       among(run->inner_maps, run->inner_count, address, bytes);
}

static const struct hive_map *with_values(const struct hive_map *entry)
{
	if (likely(entry->values))
		return entry;
	entry = resolve(entry);
	if (!entry->values)
		hive_abandon(HIVE_WRONG_MAP);
	return entry;
}

/* A change may take the lock of a bucket or of a value. */
static __always_inline struct bpf_map *to_change(const struct hive_map *entry)
{
	struct bpf_map *map = with_values(entry)->map;
	const struct hive_run *run = hive_current();

	if (map->map_flags & BPF_F_RDONLY_PROG)
		hive_abandon("it asked a helper to change a read-only map");
	if (unlikely(run->fault || run->lock))
		hive_check_run();
	return map;
}

static u64 for_program(const struct hive_map *entry, const void *value)
{
	return value ? (unsigned long)value + entry->distance : 0;
}

/* It lasts for the run, as the map does. No field of a map is open, so it needs no signature. */
static u64 describe_inner_map(struct bpf_map *map)
{
	struct hive_run *run = hive_current();
	u32 index = 0;

	while (index < run->inner_count && run->inner_maps[index].map != map)
		index++;
	if (index == HIVE_INNER_MAPS)
		hive_abandon("it found over 63 inner maps");
	if (index == run->inner_count)
		run->inner_maps[run->inner_count++] = hive_make_entry(map);
	return HIVE_DESCRIPTOR(HIVE_MAP, HIVE_FIRST_INNER_MAP + index);
}

/* A redirect map's value lies among kernel pointers, so the program gets a copy. */
static u64 copy_target(const void *value, size_t bytes)
{
	struct hive_run *run = hive_current();
	u64 *copies = (u64 *)(run->slot->start + run->slot->bytes) - HIVE_TARGETS, target = 0;
	u32 index = 0;

	BUILD_BUG_ON(sizeof(struct bpf_devmap_val) > sizeof(target));
	memcpy(&target, value, bytes);
	while (index < run->target_count && copies[index] != target)
		index++;
	if (index == HIVE_TARGETS)
		hive_abandon("it found over 64 values in redirect maps");
	if (index == run->target_count)
		copies[run->target_count++] = target;
	return (unsigned long)&copies[index] + hive_distance(run->slot);
}

static noinline u64 look_up_indirectly(const struct hive_map *entry, void *key)
{
	struct bpf_xdp_sock socket;
	struct bpf_map *map;
	void *found;

	entry = resolve(entry);
	map = entry->map;
	if (entry->values)
		return for_program(entry, map->ops->map_lookup_elem(map, key));

	switch (map->map_type) {
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		found = map->ops->map_lookup_elem(map, key);
		return found ? describe_inner_map(found) : 0;
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
		found = map->ops->map_lookup_elem(map, key);
		return found ? copy_target(found, map->value_size) : 0;
	case BPF_MAP_TYPE_XSKMAP:
		found = map->ops->map_lookup_elem(map, key);
		if (!found)
			return 0;
		socket.queue_id = ((struct xdp_sock *)found)->queue_id;
		return copy_target(&socket, sizeof(socket));
	default:
		hive_abandon(HIVE_WRONG_MAP);
	}
}

u64 hive_map_lookup_elem(const struct hive_map *entry, void *key)
{
	if (unlikely(!entry->values))
		return look_up_indirectly(entry, key);
	return for_program(entry, entry->map->ops->map_lookup_elem(entry->map, key));
}

u64 hive_map_lookup_percpu_elem(const struct hive_map *entry, void *key, u32 cpu)
{
	struct bpf_map *map;

	entry = with_values(entry);
	map = entry->map;
	if (!map->ops->map_lookup_percpu_elem)
		hive_abandon(HIVE_WRONG_MAP);
	return for_program(entry, map->ops->map_lookup_percpu_elem(map, key, cpu));
}

u64 hive_map_update_elem(const struct hive_map *entry, void *key, void *value, u64 flags)
{
	struct bpf_map *map = to_change(entry);

	return map->ops->map_update_elem(map, key, value, flags);
}

u64 hive_map_delete_elem(const struct hive_map *entry, void *key)
{
	struct bpf_map *map = to_change(entry);

	return map->ops->map_delete_elem(map, key);
}

u64 hive_redirect_map(const struct hive_map *entry, u64 key, u64 flags)
{
	struct bpf_map *map = resolve(entry)->map;

	if (!map->ops->map_redirect)
		hive_abandon(HIVE_WRONG_MAP);
	return map->ops->map_redirect(map, key, flags);
}

u64 hive_perf_event_output(u64 context, const struct hive_map *entry, u64 flags, u64 data,
			   u64 bytes)
{
	const struct bpf_func_proto *proto = hive_prog(hive_current()->prog)->perf_output;

	return proto->func(context, hive_expect_map(entry, BPF_MAP_TYPE_PERF_EVENT_ARRAY), flags,
			   data, bytes);
}

u64 hive_current_task_under_cgroup(const struct hive_map *entry, u64 index)
{
	return bpf_current_task_under_cgroup(hive_expect_map(entry, BPF_MAP_TYPE_CGROUP_ARRAY), index,
					     0, 0, 0);
}

u64 hive_skb_under_cgroup(u64 skb, const struct hive_map *entry, u64 index)
{
	return bpf_skb_under_cgroup(skb, hive_expect_map(entry, BPF_MAP_TYPE_CGROUP_ARRAY), index,
				    0, 0);
}
