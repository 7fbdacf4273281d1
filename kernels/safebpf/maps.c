// SPDX-License-Identifier: GPL-2.0
/* Linux's own arrays, hash maps, tries and ring buffers, with their data in components. */
#include "safebpf.h"

#define ARRAY_HEADER_BYTES	offsetof(struct bpf_array, value)
/* The consumer's position and the producer's. */
#define RING_POSITION_PAGES	2

static struct bpf_map_ops array_ops __ro_after_init, percpu_array_ops __ro_after_init;
static struct bpf_map_ops ring_ops __ro_after_init;
static struct bpf_map_ops outer_array_ops __ro_after_init, outer_hash_ops __ro_after_init;

/* Linux sets the header up, which nothing points at yet, and it then moves before the values. */
static struct bpf_map *array_alloc(union bpf_attr *attr)
{
	struct bpf_map *first = array_map_ops.map_alloc(attr), *map = ERR_PTR(-ENOMEM);
	u64 entries = attr->max_entries;
	void *values;

	if (IS_ERR(first))
		return first;
	if (!first->bypass_spec_v1)
		entries = roundup_pow_of_two(entries);
	values = safebpf_alloc(first, ARRAY_HEADER_BYTES, entries * round_up(attr->value_size, 8));
	if (values && safebpf_move(first, values - ARRAY_HEADER_BYTES))
		safebpf_free(first);
	else if (values)
		map = memcpy(values - ARRAY_HEADER_BYTES, first, ARRAY_HEADER_BYTES);
	array_map_ops.map_free(first);
	return map;
}

/* No program can put a timer or a kernel pointer into a value, so there is none to free. */
static void array_free(struct bpf_map *map)
{
	safebpf_free(map);
}

static u64 used_bytes(const struct bpf_map *map)
{
	return safebpf_component(map)->allocated_bytes;
}

/* Linux leaves this bound to the size of the ring's area, which is larger here. */
static int ring_mmap(struct bpf_map *map, struct vm_area_struct *vma)
{
	unsigned long pages = RING_POSITION_PAGES + 2UL * map->max_entries / PAGE_SIZE;

	if (vma->vm_pgoff > pages || vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	return ringbuf_map_ops.map_mmap(map, vma);
}

void safebpf_set_up_maps(void)
{
	array_ops = array_map_ops;
	array_ops.map_alloc = array_alloc;
	array_ops.map_free = array_free;
	array_ops.map_mem_usage = used_bytes;
	wrongpath_set_up_percpu_array(&percpu_array_ops);
	ring_ops = ringbuf_map_ops;
	ring_ops.map_mmap = ring_mmap;
	outer_array_ops = array_of_maps_map_ops;
	outer_hash_ops = htab_of_maps_map_ops;
	/* Tags need not know which component an address lies in. */
	if (safebpf.checks == SAFEBPF_MASKS) {
		outer_array_ops.map_fd_get_ptr = safebpf_get_inner_map;
		outer_hash_ops.map_fd_get_ptr = safebpf_get_inner_map;
	}
}

bool safebpf_holds(const struct bpf_map *map)
{
	return map->ops == &array_ops || map->ops == &percpu_array_ops ||
	       wrongpath_provides_memory(map);
}

const struct bpf_map_ops *safebpf_map_ops(const union bpf_attr *attr)
{
	switch (attr->map_type) {
	case BPF_MAP_TYPE_ARRAY:
		return &array_ops;
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return &percpu_array_ops;
	case BPF_MAP_TYPE_RINGBUF:
		return &ring_ops;
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
		return &outer_array_ops;
	case BPF_MAP_TYPE_HASH_OF_MAPS:
		return &outer_hash_ops;
	default:
		return NULL;
	}
}

void *safebpf_alloc_elements(const struct bpf_map *map, u32 count, u32 element_bytes,
			     u32 *value_distance)
{
	u64 bytes = (u64)count * element_bytes;
	void *values = safebpf_alloc(map, bytes, bytes);

	*value_distance = bytes;
	return values ? values - bytes : NULL;
}

void *safebpf_alloc_values(const struct bpf_map *map, u64 bytes)
{
	return safebpf_alloc(map, 0, bytes);
}

bool safebpf_locate(const struct bpf_map *map, struct wrongpath_place *place)
{
	const struct safebpf_component *component = safebpf_component(map);

	place->tag = safebpf.checks == SAFEBPF_TAGS ? TAG_BITS : 0;
	if (component->area)
		return true;
	place->slack = component->start + component->bytes + SAFEBPF_GUARD_BYTES;
	place->slack_end = component->allocation + component->allocated_bytes;
	return true;
}
