/* SPDX-License-Identifier: GPL-2.0 */
/* Where HIVE puts things: in the address space, in a descriptor, and in registers. */
#ifndef _HIVE_LAYOUT_H
#define _HIVE_LAYOUT_H

#include <linux/bits.h>
#include <linux/sizes.h>

/*
 * Four stretches of 1 TiB in the middle of vmalloc space: the BPF space, a hole, the shadow and
 * another hole. The first has unprivileged pages, for programs. The shadow has the same memory as
 * privileged pages, for helpers. The addresses are the same in every space, and tell no secret.
 */
#define HIVE_BITS		40
#define HIVE_BYTES		BIT(HIVE_BITS)
#define HIVE_SPACE		0xffffc00000000000
#define HIVE_SHADOW		0xffffc20000000000
/* In the first hole, and so a fault with any offset. */
#define HIVE_NOWHERE		((void *)0xffffc14000000000)

/* A size that a helper is given is below the limit. A large one takes a look at the clock. */
#define HIVE_LARGE_SIZE		SZ_128K
#define HIVE_SIZE_LIMIT		SZ_16M
/* A map's values. The distance from a hash map's element to its value must fit an instruction. */
#define HIVE_MAX_MAP_BYTES	SZ_512M

/*
 * A run's slot in its space, from the bottom: the stack, a place for the records that it has
 * reserved in ring buffers, and a copy of a packet that lies outside the space. The copies of what
 * it has looked up in redirect maps lie at the top.
 */
#define HIVE_FRAME_BYTES	(512 + 16)	/* with the counter of may_goto */
#define HIVE_STACK_BYTES	(32 * HIVE_FRAME_BYTES)
/* A program that makes tail calls starts higher, since each one in a subprogram keeps a frame. */
#define HIVE_TALL_STACK_BYTES	(36 * HIVE_FRAME_BYTES)
#define HIVE_RECORD_BYTES	SZ_16K
#define HIVE_COPY_OFFSET	(HIVE_TALL_STACK_BYTES + HIVE_RECORD_BYTES)
#define HIVE_COPY_BYTES		SZ_16K		/* of an XDP frame */
#define HIVE_HEAD_BYTES		(SZ_64K + SZ_1K)	/* of a socket buffer's head */
#define HIVE_TARGETS		64		/* of 8 bytes each */
/* Runs on one CPU: in a task, a softirq, an interrupt, and a probe in that. */
#define HIVE_DEPTH		4

/*
 * The exclusive pointers. A program holds a signed descriptor in place of each: an address in the
 * first hole, with the type in bits 32 to 34, and an index into that type's table at the bottom.
 *
 * The paper finds the type by trying each one's modifier. With 7 bits of signature, that would
 * take one genuine descriptor in 128 for another type's.
 */
enum hive_type { HIVE_CONTEXT = 1, HIVE_SOCKET, HIVE_MAP, HIVE_FUNCTION, HIVE_TASK, HIVE_CGROUP };

/* The types from HIVE_TASK on, to whose objects a run holds references. */
#define HIVE_COUNTED_TYPES		2

#define HIVE_TYPE_BITS			GENMASK(34, 32)
#define HIVE_DESCRIPTOR(type, index)	(0xffffc180ffff0000 | (u64)(type) << 32 | (index))
/* The modifier is the count of runs, with the type in its low bits. */
#define HIVE_COUNT_STEP			8

/* The entries of the tables. The first, which NULL would select, is never valid. */
#define HIVE_OBJECTS		16
#define HIVE_MAPS		128
/* The last entries of that table stand for the inner maps that a run has found. */
#define HIVE_INNER_MAPS		63
#define HIVE_FIRST_INNER_MAP	(HIVE_MAPS - HIVE_INNER_MAPS)
/* A run has one context, and that one socket. */
#define HIVE_ONLY		1

/* A helper's sixth argument, which no program can name: the function that it wraps. */
#define HIVE_X_WRAPPED		5

/* Registers that no program can name, and that helpers keep. */
#define HIVE_X_SOCKETS		23	/* the table of sockets */
#define HIVE_X_COUNT		24
#define HIVE_X_PREFIX		26	/* the shadow's top bits, at the bottom */
#define HIVE_X_MAPS		27	/* the table of maps */
#define HIVE_X_RUN		28	/* struct hive_run, which starts with the table of contexts */

#endif /* _HIVE_LAYOUT_H */
