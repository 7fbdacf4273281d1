// SPDX-License-Identifier: GPL-2.0
/* The SU helpers of maps. */
#include <linux/smp.h>

#define STEPS_IN_SU_HELPER
#include "steps.h"
#include "su.h"

static __always_inline struct side program_side(void)
{
	return (struct side) { };
}

static __always_inline struct side side_of_change(boxptr map, boxptr key, boxptr value, u32 flags)
{
	SET_LOCAL(map, map);
	SET_LOCAL(key, key);
	SET_LOCAL(value, value);
	SET_LOCAL(flags, flags);
	return program_side();
}

/* An element. The program itself goes on to its value, as it does in Linux. */
noinline u64 beebox_su_find(boxptr map, boxptr key)
{
	return hash_lookup(program_side(), map, su_unbox(key));
}

/* For a call that is not inlined, as when it is reached with several maps. */
u64 beebox_su_lookup(boxptr map, boxptr key)
{
	struct side side = program_side();
	u32 type = AT(map, map)->type;
	boxptr found;

	if (type != BPF_MAP_TYPE_HASH && type != BPF_MAP_TYPE_LRU_HASH) {
		found = array_value(side, map, WORD(key), raw_smp_processor_id());
		return found && type == BPF_MAP_TYPE_ARRAY_OF_MAPS ? READ_ONCE(WORD(found)) : found;
	}
	SET_LOCAL(map, map);
	found = beebox_su_find(map, key);
	if (!found)
		return 0;
	if (!READ_ONCE(AT(element, found)->referenced))
		WRITE_ONCE(AT(element, found)->referenced, 1);
	return found + MAP(value_offset);
}

noinline long beebox_su_array_update(boxptr map, boxptr key, boxptr value, u64 flags)
{
	return array_update(program_side(), map, su_unbox(key), su_unbox(value),
			    flags, raw_smp_processor_id());
}

noinline long beebox_su_hash_update(boxptr map, boxptr key, boxptr value, u64 flags)
{
	return flags > BPF_EXIST ? -EINVAL : hash_update(side_of_change(map, key, value, flags));
}

noinline long beebox_su_lru_update(boxptr map, boxptr key, boxptr value, u64 flags)
{
	return flags > BPF_EXIST ? -EINVAL : lru_update(side_of_change(map, key, value, flags));
}

long beebox_su_update(boxptr map, boxptr key, boxptr value, u64 flags)
{
	const struct boxed_map *boxed = su_unbox(map);

	if (boxed->type == BPF_MAP_TYPE_HASH)
		return beebox_su_hash_update(map, key, value, flags);
	if (boxed->type == BPF_MAP_TYPE_LRU_HASH)
		return beebox_su_lru_update(map, key, value, flags);
	return beebox_su_array_update(map, key, value, flags);
}

long beebox_su_delete(boxptr map, boxptr key)
{
	struct side side = side_of_change(map, key, 0, 0);

	if (MAP(type) == BPF_MAP_TYPE_HASH)
		return hash_delete(side, false, NULL);
	if (MAP(type) == BPF_MAP_TYPE_LRU_HASH)
		return hash_delete(side, true, NULL);
	return -EINVAL;
}
