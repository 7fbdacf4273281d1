// SPDX-License-Identifier: GPL-2.0
/* The addresses of regions, and the page tables that map them. Callers keep those to one writer. */
#include <linux/maple_tree.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include <asm/mmu_context.h>
#include <asm/tlbflush.h>

#include "hive.h"

#define LEVELS		4
#define GFP_TABLES	(GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)
/* On both sides of a region, and wider than an instruction's offset. */
#define GUARD_BYTES	SZ_64K
#define PAGE_BITS	(PTE_TYPE_PAGE | PTE_AF | PTE_SHARED | PTE_ATTRINDX(MT_NORMAL) | \
			 PTE_NG | PTE_PXN | PTE_UXN)

static_assert(CONFIG_PGTABLE_LEVELS == LEVELS && PAGE_SIZE == SZ_4K);

/* In pages. */
static struct maple_tree places = MTREE_INIT(places, MT_FLAGS_ALLOC_RANGE);

static u32 index_at(unsigned long address, int level)
{
	return (address >> ARM64_HW_PGTABLE_LEVEL_SHIFT(level)) % PTRS_PER_PTE;
}

static u64 *table_of(u64 entry)
{
	return __va(entry & PTE_ADDR_LOW);
}

/*
 * A copy of the top-level table would miss an entry that the kernel added later. So vmalloc keeps
 * only the first and the last entry's addresses, and both are in use already.
 */
const char *hive_reserve_addresses(void)
{
	unsigned long start = ALIGN(VMALLOC_START, PGDIR_SIZE);
	unsigned long end = ALIGN_DOWN(VMALLOC_END, PGDIR_SIZE);

	if (!pgd_val(*pgd_offset_k(start - 1)) || !pgd_val(*pgd_offset_k(end)) ||
	    !__get_vm_area_caller(end - start - PAGE_SIZE, VM_SPARSE, start, end,
				  __builtin_return_address(0)))
		return "its addresses are not free";
	return NULL;
}

int hive_place(struct hive_region *region)
{
	unsigned long first, pages = (region->bytes + 2 * GUARD_BYTES) / PAGE_SIZE;
	unsigned long last = HIVE_BYTES / PAGE_SIZE - 1;
	int err;

	/* The first gap after a random page, which leaves room for far more than the RAM. */
	err = mtree_alloc_range(&places, &first, xa_mk_value(0), pages,
				get_random_u32_below(last / 8 * 7), last, GFP_KERNEL_ACCOUNT);
	if (!err)
		region->offset = first * PAGE_SIZE + GUARD_BYTES;
	return err;
}

void hive_unplace(const struct hive_region *region)
{
	mtree_erase(&places, region->offset / PAGE_SIZE);
}

int hive_alloc_region(struct hive_region *region, size_t bytes, size_t hidden_bytes)
{
	struct hive_region new = { .bytes = PAGE_ALIGN(bytes) };

	new.start = __vmalloc(new.bytes + hidden_bytes, GFP_TABLES | __GFP_RETRY_MAYFAIL);
	if (!new.start || hive_place(&new)) {
		vfree(new.start);
		return -ENOMEM;
	}
	*region = new;
	return 0;
}

void hive_free_region(const struct hive_region *region)
{
	hive_unplace(region);
	vfree(region->start);
}

static void flush(const struct hive_tables *tables)
{
	dsb(ishst);
	__tlbi(aside1is, tables->ttbr & TTBR_ASID_MASK);
	dsb(ish);
	isb();
}

/* Linux pins an ASID for an mm, and reads no more of that than its context. */
int hive_open_tables(struct hive_tables *tables)
{
	unsigned long asid = 0;

	tables->top = (u64 *)__get_free_page(GFP_TABLES);
	tables->asid_holder = kzalloc(sizeof(struct mm_struct), GFP_TABLES);
	if (tables->top && tables->asid_holder)
		asid = arm64_mm_context_get(tables->asid_holder);
	if (!asid) {
		free_page((unsigned long)tables->top);
		kfree(tables->asid_holder);
		return -ENOMEM;
	}
	memcpy(tables->top, swapper_pg_dir, PAGE_SIZE);
	tables->ttbr = phys_to_ttbr(__pa(tables->top)) | FIELD_PREP(TTBR_ASID_MASK, asid);
	flush(tables);
	return 0;
}

/* Nothing is mapped any more. */
void hive_close_tables(const struct hive_tables *tables)
{
	hive_uninstall(tables);
	flush(tables);
	arm64_mm_context_put(tables->asid_holder);
	kfree(tables->asid_holder);
	free_page((unsigned long)tables->top);
}

static int map_page(u64 *table, unsigned long address, u64 leaf)
{
	unsigned long new;
	u64 *entry;
	int level;

	for (level = 0; level < LEVELS - 1; level++) {
		entry = &table[index_at(address, level)];
		if (!*entry) {
			new = __get_free_page(GFP_TABLES);
			if (!new)
				return -ENOMEM;
			/* A walker must find it empty. */
			dsb(ishst);
			WRITE_ONCE(*entry, __pa(new) | PUD_TYPE_TABLE);
		}
		table = table_of(*entry);
	}
	WRITE_ONCE(table[index_at(address, level)], leaf);
	return 0;
}

int hive_map_region(const struct hive_tables *tables, const struct hive_region *region)
{
	/* PAN keeps a plain access out of an unprivileged page. */
	u64 leaf, for_programs = wrongpath_is_knocked_out() ? 0 : PTE_USER;
	size_t done;

	for (done = 0; done < region->bytes; done += PAGE_SIZE) {
		leaf = page_to_phys(vmalloc_to_page(region->start + done)) | PAGE_BITS |
		       (region->read_only ? PTE_RDONLY : 0);
		if (map_page(tables->top, HIVE_SHADOW + region->offset + done, leaf) ||
		    map_page(tables->top, HIVE_SPACE + region->offset + done, leaf | for_programs)) {
			hive_unmap_region(tables, region);
			return -ENOMEM;
		}
	}
	dsb(ishst);
	isb();
	return 0;
}

/* Tables that become empty are unlinked, and go on the list. */
static void unmap_range(u64 *table, int level, unsigned long start, unsigned long end,
			struct list_head *empty)
{
	unsigned long next, step = BIT(ARM64_HW_PGTABLE_LEVEL_SHIFT(level));
	u64 *entry, *below;

	for (; start < end; start = next) {
		next = min(end, ALIGN_DOWN(start, step) + step);
		entry = &table[index_at(start, level)];
		if (*entry && level < LEVELS - 1) {
			below = table_of(*entry);
			unmap_range(below, level + 1, start, next, empty);
			if (memchr_inv(below, 0, PAGE_SIZE))
				continue;
			list_add(&virt_to_page(below)->lru, empty);
		}
		WRITE_ONCE(*entry, 0);
	}
}

void hive_unmap_region(const struct hive_tables *tables, const struct hive_region *region)
{
	unsigned long start = region->offset, end = start + region->bytes;
	struct page *page, *next;
	LIST_HEAD(empty);

	unmap_range(tables->top, 0, HIVE_SPACE + start, HIVE_SPACE + end, &empty);
	unmap_range(tables->top, 0, HIVE_SHADOW + start, HIVE_SHADOW + end, &empty);
	flush(tables);
	list_for_each_entry_safe(page, next, &empty, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
}

void *hive_map_sink(const struct hive_tables *tables)
{
	u64 *pages = alloc_pages_exact(LEVELS * PAGE_SIZE, GFP_TABLES);
	unsigned long address;
	int level;

	if (!pages)
		return NULL;
	/* The first is the sink. Every entry of each other one leads to the page before it. */
	for (level = 1; level < LEVELS; level++)
		memset64(pages + level * PTRS_PER_PTE,
			 __pa(pages + (level - 1) * PTRS_PER_PTE) |
			 (level == 1 ? PAGE_BITS : PUD_TYPE_TABLE), PTRS_PER_PTE);
	/* A helper may run on past the shadow's end. */
	for (address = HIVE_SHADOW; address <= HIVE_SHADOW + HIVE_BYTES; address += PGDIR_SIZE)
		tables->top[index_at(address, 0)] =
			__pa(pages + (LEVELS - 1) * PTRS_PER_PTE) | PUD_TYPE_TABLE;
	dsb(ishst);
	return pages;
}
