// SPDX-License-Identifier: GPL-2.0
/* The values of per-CPU hash maps and of tries, each map's in one piece of a sandbox. */
#include <linux/wrongpath_values.h>

/* An update takes its slot before it gives one back. */
#define SPARE_SLOTS	(WRONGPATH_RETIRED_SLOTS + 1)

static unsigned long offset_of_cpu(int cpu)
{
	return (unsigned long)per_cpu_ptr((void __percpu *)NULL, cpu);
}

/* Returns the least distance between two CPUs' areas. */
static unsigned long measure_areas(unsigned long *lowest, unsigned long *highest)
{
	unsigned long unit = U32_MAX;
	int cpu, other;

	*lowest = ULONG_MAX;
	*highest = 0;
	for_each_possible_cpu(cpu) {
		*lowest = min(*lowest, offset_of_cpu(cpu));
		*highest = max(*highest, offset_of_cpu(cpu));
		for_each_possible_cpu(other)
			if (offset_of_cpu(other) > offset_of_cpu(cpu))
				unit = min(unit, offset_of_cpu(other) - offset_of_cpu(cpu));
	}
	return unit;
}

/* The values lie in chunks that are laid out as Linux's per-CPU areas are, so its code serves. */
void *wrongpath_alloc_percpu_elements(const struct bpf_map *map, u32 count, u32 element_bytes)
{
	unsigned long lowest, highest, unit = measure_areas(&lowest, &highest);
	u64 stride = round_up(map->value_size, 8), in_chunk = unit / stride;
	u64 chunk_bytes = highest - lowest + in_chunk * stride;
	u64 bytes = DIV_ROUND_UP(count, in_chunk) * (highest - lowest) + count * stride;
	void *elements = bpf_map_area_alloc((u64)count * element_bytes, map->numa_node);
	void *values = elements ? wrongpath_sandbox->maps.alloc_values(map, bytes) : NULL;
	u64 i;

	if (!values) {
		bpf_map_area_free(elements);
		return NULL;
	}
	for (i = 0; i < count; i++) {
		void **element_end = elements + (i + 1) * element_bytes;

		element_end[-1] = values - lowest + i / in_chunk * chunk_bytes +
				  i % in_chunk * stride;
	}
	return elements;
}

void wrongpath_free_percpu_elements(const struct bpf_map *map, void *elements)
{
	wrongpath_sandbox->maps.free_memory(map);
	bpf_map_area_free(elements);
}

struct wrongpath_slots *wrongpath_alloc_slots(const struct bpf_map *map)
{
	u64 count = (u64)map->max_entries + SPARE_SLOTS, stride = round_up(map->value_size, 8);
	struct wrongpath_slots *slots;

	if (count * stride > U32_MAX)
		return NULL;
	slots = bpf_map_area_alloc(struct_size(slots, taken, BITS_TO_LONGS(count)), map->numa_node);
	if (!slots)
		return NULL;
	slots->stride = stride;
	slots->count = count;
	slots->values = wrongpath_sandbox->maps.alloc_values(map, count * stride);
	if (slots->values)
		return slots;
	bpf_map_area_free(slots);
	return NULL;
}

void wrongpath_free_slots(const struct bpf_map *map, struct wrongpath_slots *slots)
{
	wrongpath_sandbox->maps.free_memory(map);
	bpf_map_area_free(slots);
}

void wrongpath_take_slot(struct wrongpath_slots *slots, void *ticket)
{
	u32 slot = find_next_zero_bit(slots->taken, slots->count, slots->next);

	if (slot == slots->count)
		slot = find_first_zero_bit(slots->taken, slots->count);
	__set_bit(slot, slots->taken);
	slots->next = slot + 1;
	put_unaligned(slot * slots->stride, (u32 *)ticket);
}

void wrongpath_return_slot(struct wrongpath_slots *slots, const void *ticket)
{
	u32 *retired = &slots->retired[slots->oldest];

	if (*retired)
		__clear_bit(*retired - 1, slots->taken);
	*retired = get_unaligned((const u32 *)ticket) / slots->stride + 1;
	slots->oldest = (slots->oldest + 1) % WRONGPATH_RETIRED_SLOTS;
}
