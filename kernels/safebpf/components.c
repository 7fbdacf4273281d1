// SPDX-License-Identifier: GPL-2.0
/* The memory of maps. Each has a component, aligned for its masks or tagged. */
#include <linux/io.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>

#include "safebpf.h"

/* So that a mask, and the distance from an element to its value, fit an instruction. */
#define MAX_BYTES	SZ_512M

/* From this size on, a component's padding and alignment take addresses, but no memory. */
#define SPARSE_BYTES	SZ_32M

#define GFP_MAP		(GFP_USER | __GFP_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

/* By the address of the map, which so keeps the layout that it has in Linux. */
static DEFINE_XARRAY(components);

static unsigned long key_of(const struct bpf_map *map)
{
	return (unsigned long)map / sizeof(long);
}

struct safebpf_component *safebpf_component(const struct bpf_map *map)
{
	return xa_load(&components, key_of(map));
}

static void tag(const struct safebpf_component *component, unsigned long bits)
{
	if (safebpf.checks == SAFEBPF_TAGS)
		tags_set_range(component->start, component->bytes, bits);
}

static void destroy(struct safebpf_component *component)
{
	if (component->area)
		free_vm_area(component->area);
	kvfree(component->allocation);
	kfree(component);
}

static struct safebpf_component *create(u64 bytes)
{
	struct safebpf_component *component;

	component = bytes > MAX_BYTES ? NULL : kzalloc(sizeof(*component), GFP_MAP);
	if (component)
		xa_init(&component->outer_ids);
	return component;
}

/* Returns the component's start, or NULL after freeing it. */
static void *publish(const struct bpf_map *map, struct safebpf_component *component)
{
	if (!component->start || xa_err(xa_store(&components, key_of(map), component, GFP_MAP))) {
		destroy(component);
		return NULL;
	}
	tag(component, SANDBOX_TAG);
	return component->start;
}

/* From where Linux would take it. */
static void allocate(struct safebpf_component *component, size_t bytes, bool mappable)
{
	if (!mappable && bytes <= PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER) {
		component->allocated_bytes = kmalloc_size_roundup(bytes);
		component->allocation = kmalloc(component->allocated_bytes,
						GFP_MAP | __GFP_NORETRY);
	}
	if (component->allocation)
		return;
	component->allocated_bytes = PAGE_ALIGN(bytes);
	component->allocation = __vmalloc_node_range(PAGE_ALIGN(bytes), PAGE_SIZE, VMALLOC_START,
						     VMALLOC_END, GFP_MAP | __GFP_RETRY_MAYFAIL,
						     PAGE_KERNEL, mappable ? VM_USERMAP : 0,
						     NUMA_NO_NODE, __builtin_return_address(0));
}

/* A mapping by physical address has tags only if they are asked for. */
static bool map_page(const void *at, struct page *page)
{
	return !vmap_page_range((unsigned long)at, (unsigned long)at + PAGE_SIZE,
				page_to_phys(page),
				safebpf.checks == SAFEBPF_TAGS ? TAGGED_PAGES : PAGE_KERNEL);
}

/* The pages come again at an aligned place. One more of them is all the padding, and the guard. */
static void allocate_sparse(struct safebpf_component *component, size_t header_bytes, size_t bytes)
{
	size_t i, head = PAGE_ALIGN(header_bytes), padding = head + PAGE_ALIGN(bytes);
	void *start;

	allocate(component, padding + PAGE_SIZE, true);
	if (component->allocation)
		component->area = get_vm_area(head + 2 * component->bytes, VM_SPARSE | VM_USERMAP);
	if (!component->area)
		return;
	start = PTR_ALIGN(component->area->addr + head, component->bytes);
	for (i = 0; i <= head + component->bytes; i += PAGE_SIZE) {
		if (!map_page(start - head + i,
			      vmalloc_to_page(component->allocation + min(i, padding))))
			return;
		cond_resched();
	}
	component->start = start;
}

void *safebpf_alloc(const struct bpf_map *map, u64 header_bytes, u64 bytes)
{
	bool mappable = map->map_flags & BPF_F_MMAPABLE;
	size_t alignment = mappable ? PAGE_SIZE : TAG_GRANULE;
	struct safebpf_component *component = create(bytes);

	if (!component)
		return NULL;

	component->bytes = ALIGN(bytes, alignment);
	if (safebpf.checks == SAFEBPF_MASKS) {
		component->bytes = roundup_pow_of_two(component->bytes);
		alignment = component->bytes;
	}
	if (alignment >= SPARSE_BYTES) {
		allocate_sparse(component, header_bytes, bytes);
		return publish(map, component);
	}
	allocate(component, header_bytes + alignment + component->bytes + SAFEBPF_GUARD_BYTES,
		 mappable);
	if (component->allocation)
		component->start = PTR_ALIGN(component->allocation + header_bytes, alignment);
	return publish(map, component);
}

int safebpf_move(const struct bpf_map *from, const struct bpf_map *to)
{
	int err = xa_err(xa_store(&components, key_of(to), xa_load(&components, key_of(from)),
				  GFP_MAP));

	if (!err)
		xa_erase(&components, key_of(from));
	return err;
}

/* The component is both mappings of the data. Its first page comes once more, as the guard. */
void *safebpf_map_ring(const struct bpf_map *map, struct page **pages, u32 header_pages)
{
	size_t i, header_bytes = header_pages * PAGE_SIZE, bytes = 2UL * map->max_entries;
	size_t alignment = safebpf.checks == SAFEBPF_MASKS ? bytes : PAGE_SIZE;
	struct safebpf_component *component = create(bytes);
	bool mapped;
	void *start;

	if (!component)
		return NULL;
	component->area = get_vm_area(header_bytes + alignment + bytes, VM_SPARSE | VM_USERMAP);
	if (!component->area)
		return publish(map, component);

	start = PTR_ALIGN(component->area->addr + header_bytes, alignment);
	mapped = map_page(start + bytes, pages[header_pages]);
	for (i = 0; mapped && i < header_bytes + bytes; i += PAGE_SIZE)
		mapped = map_page(start - header_bytes + i, pages[i / PAGE_SIZE]);
	component->start = mapped ? start : NULL;
	component->bytes = bytes;
	return publish(map, component) ? start - header_bytes : NULL;
}

void safebpf_free(const struct bpf_map *map)
{
	struct safebpf_component *component = xa_erase(&components, key_of(map));

	safebpf_forget_inner_map(component);
	tag(component, KERNEL_TAG);
	destroy(component);
}
