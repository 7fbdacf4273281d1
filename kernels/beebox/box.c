// SPDX-License-Identifier: GPL-2.0
/* A box for each user: 4 GiB of address space between two poison zones, and pages in it. */
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "beebox.h"

/* Poison, the box and poison, and as much again to align them. */
#define RESERVED_BYTES	(4 * BOX_BYTES)
/* Left empty at both ends, so that an access's 16-bit offset cannot wrap a valid pointer. */
#define MARGIN_BYTES	SZ_64K
/* So that offsets within an area fit an instruction's signed constant. */
#define MAX_AREA_BYTES	SZ_2G

struct area {
	unsigned long page_count;
	struct page *pages[];
};

/* Linux never frees the page tables of its own address space, so a reservation is used again. */
static LIST_HEAD(boxes);
static LIST_HEAD(empty_boxes);
static DEFINE_MUTEX(boxes_lock);

#define AREA_GFP	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* Takes away all but its first @kept pages. */
static void shrink_area(struct box *box, boxptr start, unsigned long kept)
{
	struct area *area = mtree_load(&box->areas, start);
	unsigned long address = box->base + start;

	if (area->page_count > kept)
		vm_area_unmap_pages(box->reservation, address + kept * PAGE_SIZE,
				    address + area->page_count * PAGE_SIZE);
	while (area->page_count > kept)
		__free_page(area->pages[--area->page_count]);
}

static void unmap_area(struct box *box, boxptr start)
{
	shrink_area(box, start, 0);
	kvfree(mtree_erase(&box->areas, start));
}

/* At the first free place from @lowest on, and before @end. */
static boxptr reserve_area(struct box *box, u64 bytes, unsigned long lowest, unsigned long end)
{
	unsigned long start;
	struct area *area;

	bytes = PAGE_ALIGN(bytes);
	if (bytes >= MAX_AREA_BYTES)
		return 0;
	area = kvmalloc(struct_size(area, pages, bytes >> PAGE_SHIFT), AREA_GFP);
	if (area && !mtree_alloc_range(&box->areas, &start, area, bytes, lowest, end - 1, GFP_KERNEL))
		return start;
	kvfree(area);
	return 0;
}

/* With the pages of @shared, or else with new ones. */
static bool grow_area(struct box *box, boxptr start, u64 bytes, const void *shared)
{
	struct area *area = mtree_load(&box->areas, start);
	unsigned long had = area->page_count, wanted = PFN_UP(bytes);
	unsigned long from = box->base + start + had * PAGE_SIZE;
	unsigned long to = box->base + start + wanted * PAGE_SIZE;

	if (wanted <= had)
		return true;
	if (!shared && wanted > totalram_pages())
		return false;
	while (area->page_count < wanted) {
		struct page *page = shared ? vmalloc_to_page(shared + area->page_count * PAGE_SIZE) :
					     alloc_page(AREA_GFP);

		if (!page)
			break;
		if (shared)
			get_page(page);
		area->pages[area->page_count++] = page;
		cond_resched();
	}
	if (area->page_count < wanted ||
	    vm_area_map_pages(box->reservation, from, to, area->pages + had)) {
		shrink_area(box, start, had);
		return false;
	}
	flush_cache_vmap(from, to);
	return true;
}

static boxptr fill_area(struct box *box, boxptr start, u64 bytes, const void *shared)
{
	if (!start || grow_area(box, start, bytes, shared))
		return start;
	unmap_area(box, start);
	return 0;
}

static boxptr map_area(struct box *box, u64 bytes, unsigned long lowest, unsigned long end)
{
	return fill_area(box, reserve_area(box, bytes, lowest, end), bytes, NULL);
}

boxptr beebox_reserve(struct box *box, u64 bytes)
{
	return reserve_area(box, bytes, MARGIN_BYTES, BOX_PERCPU_START);
}

bool beebox_populate(struct box *box, boxptr start, u64 bytes)
{
	return grow_area(box, start, bytes, NULL);
}

boxptr beebox_share(struct box *box, const void *memory, u64 bytes)
{
	return fill_area(box, beebox_reserve(box, bytes), bytes, memory);
}

boxptr beebox_alloc(struct box *box, u64 bytes)
{
	return fill_area(box, beebox_reserve(box, bytes), bytes, NULL);
}

/* The first CPU's copy goes last, since it keeps the others' places. */
static void unmap_copies(struct box *box, boxptr start, unsigned int cpus)
{
	while (cpus--)
		unmap_area(box, start + box_cpu_offset(cpus));
}

boxptr beebox_alloc_percpu(struct box *box, u64 bytes)
{
	boxptr start = map_area(box, bytes, BOX_PERCPU_START,
				BOX_PERCPU_START + BOX_PERCPU_BYTES - MARGIN_BYTES);
	unsigned int cpu;

	for (cpu = 1; start && cpu < nr_cpu_ids; cpu++) {
		unsigned long place = start + box_cpu_offset(cpu);

		if (!map_area(box, bytes, place, place + PAGE_ALIGN(bytes))) {
			unmap_copies(box, start, cpu);
			return 0;
		}
	}
	return start;
}

u64 beebox_area_bytes(struct box *box, boxptr start)
{
	const struct area *area = mtree_load(&box->areas, start);

	return area->page_count << PAGE_SHIFT;
}

void beebox_free(struct box *box, boxptr start)
{
	unmap_copies(box, start, start >= BOX_PERCPU_START ? nr_cpu_ids : 1);
}

static struct box *reserve_box(void)
{
	struct box *box = kzalloc(sizeof(*box), GFP_KERNEL);

	if (!box)
		return NULL;
	box->top = alloc_percpu(boxptr);
	box->reservation = box->top ? get_vm_area(RESERVED_BYTES, VM_SPARSE) : NULL;
	if (!box->reservation) {
		free_percpu(box->top);
		kfree(box);
		return NULL;
	}
	box->base = ALIGN((unsigned long)box->reservation->addr + BOX_BYTES, BOX_BYTES);
	mt_init_flags(&box->areas, MT_FLAGS_ALLOC_RANGE | MT_FLAGS_USE_RCU);
	list_add(&box->list, &empty_boxes);
	return box;
}

static struct box *open_box(kuid_t user)
{
	struct box *box = list_first_entry_or_null(&empty_boxes, struct box, list) ?: reserve_box();
	int cpu;

	if (!box)
		return NULL;
	box->stacks = beebox_alloc(box, (u64)nr_cpu_ids * BOX_STACK_BYTES);
	if (!box->stacks)
		return NULL;
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(box->top, cpu) = box->stacks + (cpu + 1) * BOX_STACK_BYTES -
					      SU_LOCALS_BYTES;
	box->user = user;
	box->references = 1;
	list_move(&box->list, &boxes);
	return box;
}

struct box *beebox_get(void)
{
	struct box *box;

	guard(mutex)(&boxes_lock);
	list_for_each_entry(box, &boxes, list) {
		if (uid_eq(box->user, current_uid())) {
			box->references++;
			return box;
		}
	}
	return open_box(current_uid());
}

bool beebox_add_deep_stacks(struct box *box)
{
	guard(mutex)(&boxes_lock);
	if (!box->deep_stacks)
		box->deep_stacks = beebox_alloc(box, (u64)nr_cpu_ids * BOX_DEEP_STACK_BYTES);
	return box->deep_stacks;
}

void beebox_hold(struct box *box)
{
	guard(mutex)(&boxes_lock);
	box->references++;
}

void beebox_put(struct box *box)
{
	unsigned long first = 0;

	guard(mutex)(&boxes_lock);
	if (--box->references)
		return;
	beebox_free(box, box->stacks);
	if (box->deep_stacks)
		beebox_free(box, box->deep_stacks);
	box->deep_stacks = 0;
	WARN_ON_ONCE(mt_find(&box->areas, &first, U32_MAX));
	mtree_destroy(&box->areas);
	list_move(&box->list, &empty_boxes);
}
