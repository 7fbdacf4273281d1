/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of the map operations, written once for the bpf() call and for the
 * SU helpers. All is inline, and what outlives a step is kept in the locals,
 * because an SU helper has few registers and may not spill them.
 */
#ifndef _BEEBOX_STEPS_H
#define _BEEBOX_STEPS_H

#include <linux/atomic.h>
#include <linux/bpf.h>
#include <linux/irqflags.h>
#include <linux/jhash.h>
#include <linux/unaligned.h>

#include "layout.h"

/* An SU helper has all this in its registers, and its key and value are box pointers. */
struct side {
	unsigned long base;
	struct boxed_locals *locals;
};

#ifdef STEPS_IN_SU_HELPER
#include "registers.h"
#define NATIVE(pointer)		su_unbox(pointer)
#define ARGUMENT(pointer)	su_unbox(pointer)
#define LOCALS			((struct boxed_locals *)su_locals())
#else
#define NATIVE(pointer)		unbox(side.base, pointer)
#define ARGUMENT(pointer)	((void *)(pointer))
#define LOCALS			(side.locals)
#endif

#define AT(type, pointer)	((struct boxed_##type *)NATIVE(pointer))
#define WORD(pointer)		(*(u32 *)NATIVE(pointer))
#define LOCAL(name)		READ_ONCE(LOCALS->name)
#define SET_LOCAL(name, value)	WRITE_ONCE(LOCALS->name, value)
#define MAP(name)		READ_ONCE(AT(map, LOCAL(map))->name)

/*
 * These two take native pointers, as the paper's memcpy does. Their lengths
 * have 32 bits, so what they overrun is poison.
 */
static __always_inline void copy_bytes(u8 *to, const u8 *from, u32 bytes)
{
	while (bytes >= sizeof(u64)) {
		bytes -= sizeof(u64);
		OPTIMIZER_HIDE_VAR(bytes);
		put_unaligned(get_unaligned((u64 *)(from + bytes)), (u64 *)(to + bytes));
	}
	if (bytes & sizeof(u32)) {
		bytes -= sizeof(u32);
		put_unaligned(get_unaligned((u32 *)(from + bytes)), (u32 *)(to + bytes));
	}
	while (bytes) {
		bytes--;
		OPTIMIZER_HIDE_VAR(bytes);
		to[bytes] = from[bytes];
	}
}

static __always_inline bool same_bytes(const u8 *left, const u8 *right, u32 bytes)
{
	while (bytes >= sizeof(u64)) {
		bytes -= sizeof(u64);
		OPTIMIZER_HIDE_VAR(bytes);
		if (get_unaligned((u64 *)(left + bytes)) != get_unaligned((u64 *)(right + bytes)))
			return false;
	}
	/* Linux's memcmp() has this step on arm64 only, and the cost should compare. */
	if (IS_ENABLED(CONFIG_ARM64) && bytes & sizeof(u32)) {
		bytes -= sizeof(u32);
		if (get_unaligned((u32 *)(left + bytes)) != get_unaligned((u32 *)(right + bytes)))
			return false;
	}
	while (bytes) {
		bytes--;
		OPTIMIZER_HIDE_VAR(bytes);
		if (left[bytes] != right[bytes])
			return false;
	}
	return true;
}

/* Arrays */

static __always_inline boxptr array_value(struct side side, boxptr map, u32 index, u32 cpu)
{
	const struct boxed_map *array = AT(map, map);

	if (index >= array->max_entries)
		return 0;
	return map + sizeof(*array) + (index & array->index_mask) * array->stride +
	       cpu * array->cpu_stride;
}

static __always_inline long array_update(struct side side, boxptr map, const void *key,
					 const void *value, u64 flags, u32 cpu)
{
	boxptr slot;

	if ((flags & ~BPF_F_LOCK) > BPF_EXIST)
		return -EINVAL;
	slot = array_value(side, map, *(const u32 *)key, cpu);
	if (!slot)
		return -E2BIG;
	if (flags & BPF_NOEXIST)
		return -EEXIST;
	if (flags & BPF_F_LOCK)
		return -EINVAL;
	copy_bytes(NATIVE(slot), value, AT(map, map)->value_bytes);
	return 0;
}

/* Locks. The word also remembers whether its holder had interrupts on. */

enum { LOCK_HELD = 1, LOCK_HAD_INTERRUPTS = 2 };

static __always_inline void take_lock(u32 *lock)
{
	u32 held = arch_irqs_disabled() ? LOCK_HELD : LOCK_HELD | LOCK_HAD_INTERRUPTS;

	arch_local_irq_disable();
	if (!IS_ENABLED(CONFIG_SMP))
		WRITE_ONCE(*lock, held);
	while (IS_ENABLED(CONFIG_SMP) && raw_cmpxchg_acquire(lock, 0, held))
		cpu_relax();
}

static __always_inline void drop_lock(u32 *lock)
{
	u32 held = READ_ONCE(*lock);

	/* Pairs with the acquire in take_lock(). */
	smp_store_release(lock, 0);
	if (held & LOCK_HAD_INTERRUPTS)
		arch_local_irq_enable();
}

/* Chains */

/* As Linux hashes a key. */
static __always_inline u32 hash_of(const struct boxed_map *map, const void *key)
{
	if (likely(map->key_bytes % 4 == 0))
		return jhash2(key, map->key_bytes / 4, map->seed);
	return jhash(key, map->key_bytes, map->seed);
}

static __always_inline boxptr bucket_of(struct side side, boxptr map, u32 hash)
{
	/* Or the compiler keeps a part of the sum, in a register that it cannot spare. */
	asm volatile("" : "+r" (map));
	return map + sizeof(struct boxed_map) +
	       (hash & READ_ONCE(AT(map, map)->index_mask)) * sizeof(struct boxed_bucket);
}

static __always_inline bool has_key(struct side side, boxptr element, u32 hash, const u8 *key,
				    u32 key_bytes)
{
	return AT(element, element)->hash == hash &&
	       same_bytes(AT(element, element)->key, key, key_bytes);
}

/* The element with this key, or 0. It takes no lock. */
static __always_inline boxptr hash_lookup(struct side side, boxptr map, const u8 *key)
{
	u32 hash = hash_of(AT(map, map), key);
	boxptr element;

	do {
		element = READ_ONCE(WORD(bucket_of(side, map, hash)));
		for (; !is_chain_end(element); element = READ_ONCE(WORD(element)))
			if (has_key(side, element, hash, key, READ_ONCE(AT(map, map)->key_bytes)))
				return element;
	} while (unlikely(element != chain_end(bucket_of(side, map, hash))));
	return 0;
}

/* The caller holds the bucket's lock. False if the element is not in its chain. */
static __always_inline bool unchain(struct side side, boxptr bucket, boxptr element)
{
	boxptr link = bucket, next;

	for (; (next = WORD(link)) != element; link = next)
		if (is_chain_end(next))
			return false;
	WRITE_ONCE(WORD(link), WORD(element));
	return true;
}

/* Pools */

static __always_inline void make_newest(struct side side, boxptr pool, boxptr element)
{
	boxptr newest = AT(pool, pool)->age.older;

	AT(element, element)->age = (struct boxed_age) { .older = newest, .newer = pool };
	AT(element, newest)->age.newer = element;
	AT(pool, pool)->age.older = element;
}

static __always_inline void forget_age(struct side side, boxptr element)
{
	struct boxed_age age = AT(element, element)->age;

	AT(element, age.older)->age.newer = age.newer;
	AT(element, age.newer)->age.older = age.older;
}

/* The caller holds the pool's lock. */
static __always_inline boxptr take_free(struct side side, boxptr pool)
{
	boxptr element = AT(pool, pool)->free;

	if (element)
		AT(pool, pool)->free = AT(element, element)->age.newer;
	return element;
}

static __always_inline void give_back(struct side side, boxptr element, bool is_lru)
{
	boxptr pool = AT(element, element)->pool;

	take_lock(&AT(pool, pool)->lock);
	if (is_lru)
		forget_age(side, element);
	AT(element, element)->age.newer = AT(pool, pool)->free;
	AT(pool, pool)->free = element;
	drop_lock(&AT(pool, pool)->lock);
}

/*
 * Take the oldest element out of the map. One that was looked up since it last
 * came round gets another round. So does one that another CPU is adding or
 * deleting, and that is in no chain. The caller holds the pool's lock.
 */
static __always_inline boxptr evict(struct side side, boxptr pool)
{
	SET_LOCAL(tries, 0);
	while (LOCAL(tries) / 2 < MAP(max_entries)) {
		boxptr bucket, oldest = AT(pool, pool)->age.newer;
		bool spared = AT(element, oldest)->referenced && LOCAL(tries) < MAP(max_entries);

		forget_age(side, oldest);
		WRITE_ONCE(AT(element, oldest)->referenced, 0);
		if (!spared) {
			bucket = bucket_of(side, LOCAL(map), READ_ONCE(AT(element, oldest)->hash));
			take_lock(&AT(bucket, bucket)->lock);
			spared = !unchain(side, bucket, oldest);
			drop_lock(&AT(bucket, bucket)->lock);
		}
		if (!spared)
			return oldest;
		make_newest(side, pool, oldest);
		SET_LOCAL(tries, LOCAL(tries) + 1);
	}
	return 0;
}

/* Changes. The caller has set the locals' map and key, and for an update its value and flags. */

static __always_inline boxptr own_bucket(struct side side)
{
	return bucket_of(side, LOCAL(map), LOCAL(hash));
}

static __always_inline void hash_key(struct side side)
{
	SET_LOCAL(hash, hash_of(AT(map, LOCAL(map)), ARGUMENT(LOCAL(key))));
}

static __always_inline boxptr lock_and_find(struct side side)
{
	boxptr element, bucket = own_bucket(side);

	take_lock(&AT(bucket, bucket)->lock);
	for (element = WORD(bucket); !is_chain_end(element); element = WORD(element))
		if (has_key(side, element, LOCAL(hash), ARGUMENT(LOCAL(key)), MAP(key_bytes)))
			return element;
	return 0;
}

static __always_inline void unlock_bucket(struct side side)
{
	drop_lock(&AT(bucket, own_bucket(side))->lock);
}

static __always_inline long check_flags(struct side side, boxptr old)
{
	if (LOCAL(flags) != (old ? BPF_NOEXIST : BPF_EXIST))
		return 0;
	return old ? -EEXIST : -ENOENT;
}

static __always_inline void fill_fresh(struct side side)
{
	WRITE_ONCE(AT(element, LOCAL(fresh))->hash, LOCAL(hash));
	copy_bytes(AT(element, LOCAL(fresh))->key, ARGUMENT(LOCAL(key)), MAP(key_bytes));
	copy_bytes(NATIVE(LOCAL(fresh) + MAP(value_offset)),
		   ARGUMENT(LOCAL(value)), MAP(value_bytes));
}

/* In front, so that a reader finds it before the one that it replaces. */
static __always_inline void chain_fresh(struct side side, boxptr old)
{
	boxptr bucket = own_bucket(side), fresh = LOCAL(fresh);

	WRITE_ONCE(WORD(fresh), WORD(bucket));
	/* Pairs with the dependent loads of hash_lookup(). */
	smp_store_release(&WORD(bucket), fresh);
	if (old)
		unchain(side, bucket, old);
}

static __always_inline long hash_update(struct side side)
{
	boxptr old, pool, spare;
	long err;

	hash_key(side);
	old = lock_and_find(side);
	err = check_flags(side, old);
	if (err) {
		unlock_bucket(side);
		return err;
	}

	if (old) {
		spare = MAP(spares) + raw_smp_processor_id() * sizeof(boxptr);
		SET_LOCAL(fresh, WORD(spare));
		WORD(spare) = old;
	} else {
		pool = MAP(pools);
		take_lock(&AT(pool, pool)->lock);
		SET_LOCAL(fresh, take_free(side, pool));
		drop_lock(&AT(pool, pool)->lock);
		if (!LOCAL(fresh)) {
			unlock_bucket(side);
			return -E2BIG;
		}
	}
	fill_fresh(side);
	chain_fresh(side, old);
	unlock_bucket(side);
	return 0;
}

/* The element comes first, as in Linux, since making room takes other buckets' locks. */
static __always_inline long lru_update(struct side side)
{
	boxptr pool, element;
	long err;

	hash_key(side);
	pool = MAP(pools) + raw_smp_processor_id() * MAP(cpu_stride);
	take_lock(&AT(pool, pool)->lock);
	element = take_free(side, pool) ?: evict(side, pool);
	if (element) {
		WRITE_ONCE(AT(element, element)->referenced, 0);
		make_newest(side, pool, element);
	}
	drop_lock(&AT(pool, pool)->lock);
	if (!element)
		return -ENOMEM;
	SET_LOCAL(fresh, element);
	fill_fresh(side);

	element = lock_and_find(side);
	err = check_flags(side, element);
	if (err) {
		element = LOCAL(fresh);
	} else {
		WRITE_ONCE(AT(element, LOCAL(fresh))->referenced, !!element);
		chain_fresh(side, element);
	}
	unlock_bucket(side);
	if (element)
		give_back(side, element, true);
	return err;
}

/* With @value, this first copies the value there. */
static __always_inline long hash_delete(struct side side, bool is_lru, void *value)
{
	boxptr element;

	hash_key(side);
	element = lock_and_find(side);
	if (element && value)
		copy_bytes(value, NATIVE(element + MAP(value_offset)), MAP(value_bytes));
	if (element)
		unchain(side, own_bucket(side), element);
	unlock_bucket(side);
	if (!element)
		return -ENOENT;
	give_back(side, element, is_lru);
	return 0;
}

#endif /* _BEEBOX_STEPS_H */
