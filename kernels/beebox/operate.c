// SPDX-License-Identifier: GPL-2.0
/*
 * How the bpf() call works on hash maps and tries. They are Linux's, but full of box
 * pointers, so it too runs the hardened code, on copies of its arguments.
 *
 * A map's per-CPU area holds what Linux allocates for each CPU, then the locals of
 * that code, then the copies, and then any per-CPU values.
 */
#include "maps.h"

static u64 call_on(struct bpf_map *map, int cpu, const void *function, u64 first, u64 second,
		   u64 third, u64 fourth)
{
	const struct beebox_map *own = beebox_map(map);
	struct beebox_registers registers = {
		.base = own->box->base,
		.frame = own->percpu_area + box_cpu_offset(cpu) + MAP_PERCPU_BYTES,
	};

	return beebox_call(first, second, third, fourth, &registers, function);
}

u64 beebox_compute(struct bpf_map *map, const void *function, u64 first, u64 second)
{
	return call_on(map, 0, function, first, second, 0, 0);
}

struct map_plan *beebox_plan(struct bpf_map *map, const union bpf_attr *attr, u64 bytes)
{
	struct beebox_map *own = beebox_map(map);
	struct map_plan *plan = unbox_in(map, own->percpu_area + ARGUMENTS_AT);

	/* Linux asks whether the map has certain operations. It finds none. */
	bytes += sizeof(struct bpf_map_ops);
	own->area = beebox_alloc(own->box, bytes);
	if (!own->area)
		return NULL;
	plan->map.ops = as_field(own->area);
	plan->shared.next = own->area + sizeof(struct bpf_map_ops);
	plan->shared.end = own->area + bytes;
	plan->percpu.next = own->percpu_area;
	plan->percpu.end = own->percpu_area + MAP_PERCPU_BYTES;
	plan->attr = *attr;
	bpf_map_init_from_attr(&plan->map, &plan->attr);
	return plan;
}

int beebox_build(struct bpf_map *map, const void *function)
{
	struct beebox_map *own = beebox_map(map);
	boxptr attr = own->percpu_area + ARGUMENTS_AT + offsetof(struct map_plan, attr);
	long built = beebox_compute(map, function, attr, 0);

	if (built < 0)
		return built;
	own->boxed = built;
	map->max_entries = ((struct bpf_map *)unbox_in(map, own->boxed))->max_entries;
	return 0;
}

long beebox_operate(struct bpf_map *map, const void *function, const void *key, const void *in,
		    void *out, u32 bytes, u64 flags)
{
	int cpu = get_cpu();
	boxptr key_at = beebox_map(map)->percpu_area + box_cpu_offset(cpu) + ARGUMENTS_AT;
	boxptr third = key_at + ALIGN(map->key_size, 8);
	long result;

	if (key)
		memcpy(unbox_in(map, key_at), key, map->key_size);
	if (in)
		memcpy(unbox_in(map, third), in, bytes);
	result = call_on(map, cpu, function, beebox_map(map)->boxed, key ? key_at : 0, third, flags);
	/* Those that give something back return an int. */
	if (out && !(int)result)
		memcpy(out, unbox_in(map, third), bytes);
	put_cpu();
	return result;
}

void *beebox_find(struct bpf_map *map, const void *function, const void *key)
{
	boxptr value = beebox_operate(map, function, key, NULL, NULL, 0, 0);

	return value ? unbox_in(map, value) : NULL;
}

long beebox_update(struct bpf_map *map, void *key, void *value, u64 flags)
{
	return beebox_operate(map, beebox_kind(map)->update, key, value, NULL, map->value_size,
			      flags);
}

int beebox_grow_and_update(struct bpf_map *map, void *key, void *value, u64 flags)
{
	return beebox_grow_pool(map) ?: beebox_update(map, key, value, flags);
}

long beebox_delete(struct bpf_map *map, void *key)
{
	return beebox_operate(map, beebox_kind(map)->delete, key, NULL, NULL, 0, 0);
}
