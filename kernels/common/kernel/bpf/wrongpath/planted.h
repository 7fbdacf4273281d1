/* SPDX-License-Identifier: GPL-2.0 */
/* The gadget in WRONGPATH_PLANTED_HELPER, for that helper and for a sandbox's port of it. */
#ifndef _WRONGPATH_PLANTED_H
#define _WRONGPATH_PLANTED_H

#include <linux/compiler.h>
#include <uapi/linux/wrongpath.h>

/*
 * After one violation, a store-set predictor makes that load wait for that
 * store. So there are many of each, and the empty statements keep them apart.
 */
#define PLANTED_COPY(number, late, pointer, slots) ({			\
	u64 __loaded;							\
									\
	asm volatile("" : : "i" (number));				\
	WRITE_ONCE(*(late), pointer);					\
	__loaded = READ_ONCE(*(slots));					\
	asm volatile("" : : "i" (number));				\
	__loaded;							\
})

#define PLANTED_2(choice, number, ...) \
	((choice) & 1 ? PLANTED_COPY((number) + 1, __VA_ARGS__) : PLANTED_COPY(number, __VA_ARGS__))
#define PLANTED_8(choice, number, ...) \
	((choice) & 4 ? ((choice) & 2 ? PLANTED_2(choice, (number) + 6, __VA_ARGS__) :	\
					PLANTED_2(choice, (number) + 4, __VA_ARGS__)) :	\
			((choice) & 2 ? PLANTED_2(choice, (number) + 2, __VA_ARGS__) :	\
					PLANTED_2(choice, number, __VA_ARGS__)))
#define PLANTED_32(choice, number, ...) \
	((choice) & 16 ? ((choice) & 8 ? PLANTED_8(choice, (number) + 24, __VA_ARGS__) :	\
					 PLANTED_8(choice, (number) + 16, __VA_ARGS__)) :	\
			 ((choice) & 8 ? PLANTED_8(choice, (number) + 8, __VA_ARGS__) :		\
					 PLANTED_8(choice, number, __VA_ARGS__)))

static_assert(WRONGPATH_PLANTED_COPIES == 64);

/* Returns @pointer, by way of two local variables at @slots. */
static __always_inline u64 planted_reload(u64 *slots, u64 pointer, u64 stale, u64 choice, u64 slow)
{
	/* No branch tells the two cases apart: a misprediction would use up the window. */
	u64 is_stale = choice / WRONGPATH_PLANTED_STALE & 1;
	u64 same = slow;
	u64 *late;

	OPTIMIZER_HIDE_VAR(is_stale);
	WRITE_ONCE(slots[0], pointer ^ ((pointer ^ stale) & -is_stale));
	/* Without @stale the store goes to the other slot, and causes no violation. */
	OPTIMIZER_HIDE_VAR(same);
	late = slots + (is_stale ^ 1) + (slow - same);
	return choice & 32 ? PLANTED_32(choice, 32, late, pointer, slots) :
			     PLANTED_32(choice, 0, late, pointer, slots);
}

#endif /* _WRONGPATH_PLANTED_H */
