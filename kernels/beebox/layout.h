/* SPDX-License-Identifier: GPL-2.0 */
/* What lies in a box. None of it is secret from the box's user, and none of it is trusted. */
#ifndef _BEEBOX_LAYOUT_H
#define _BEEBOX_LAYOUT_H

#include <linux/compiler.h>
#include <linux/types.h>

/* An offset in a box. Nothing lies at 0. */
typedef u32 boxptr;

static __always_inline void *unbox(unsigned long base, boxptr pointer)
{
	return (void *)(base + pointer);
}

/* The part of a map that programs use. An array's values follow it, or a hash map's buckets. */
struct boxed_map {
	u32 type;
	u32 key_bytes;
	u32 value_bytes;
	u32 max_entries;
	u32 index_mask;		/* of an array's index, or from a hash to its bucket */
	u32 stride;		/* from one value or element to the next */
	u32 cpu_stride;		/* from one CPU's values, or its pool, to the next; 0 if shared */
	u32 seed;
	u32 value_offset;	/* in an element */
	boxptr pools;
	boxptr spares;		/* for each CPU, an element that replaces one in a full map */
} __aligned(64);

/*
 * A chain of elements ends in an odd number that names its bucket, since a
 * reader takes no lock, and its element may move to another chain under it.
 */
struct boxed_bucket {
	boxptr first;
	u32 lock;
};

static __always_inline boxptr chain_end(boxptr bucket)
{
	return bucket | 1;
}

static __always_inline bool is_chain_end(boxptr element)
{
	return element & 1;
}

/* A place in a ring of elements by age. */
struct boxed_age {
	boxptr older, newer;
};

struct boxed_element {
	boxptr next;		/* first, as in a bucket */
	u32 hash;
	struct boxed_age age;	/* LRU maps only; a free element's "newer" is the next free one */
	boxptr pool;
	u32 referenced;
	u8 key[] __aligned(8);
};

/* Free elements. In an LRU map it is also the seam of the ring of those in use. */
struct boxed_pool {
	boxptr free;
	u32 lock;
	struct boxed_age age;	/* where an element has it */
} __aligned(64);

/* An SU helper's local variables. They lie at the frame pointer, above the program's stack. */
struct boxed_locals {
	unsigned long key, value;
	boxptr map, fresh;
	u32 hash, flags;
	u32 tries;
};

#endif /* _BEEBOX_LAYOUT_H */
