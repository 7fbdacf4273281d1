// SPDX-License-Identifier: GPL-2.0
/*
 * The rewritten helpers of dynptrs. The run's table has each one, and the program a copy, which
 * holds only an address in the shadow. A copy that has changed is found out when it is used.
 */
#include "hive.h"

static struct hive_dynptr *find(struct hive_run *run, const void *place)
{
	u32 i;

	for (i = 0; i < run->dynptr_count; i++)
		if (run->dynptrs[i].place == place)
			return &run->dynptrs[i];
	return NULL;
}

u64 hive_dynptr_from_mem(u64 data, u64 bytes, u64 flags, void *place)
{
	struct hive_run *run = hive_current();
	struct hive_dynptr *dynptr = find(run, place);
	u64 result;

	if (!dynptr && run->dynptr_count == HIVE_DYNPTRS)
		hive_abandon("it made over 32 dynptrs");
	dynptr = dynptr ?: &run->dynptrs[run->dynptr_count++];
	dynptr->place = place;
	result = bpf_dynptr_from_mem(data, bytes, flags, (unsigned long)&dynptr->real, 0);
	memcpy(place, &dynptr->real, sizeof(dynptr->real));
	return result;
}

static u64 real_dynptr(const void *place)
{
	const struct hive_dynptr *dynptr = find(hive_current(), place);

	if (!dynptr || memcmp(place, &dynptr->real, sizeof(dynptr->real)))
		hive_abandon("it used a dynptr that it had made up or changed");
	return (unsigned long)&dynptr->real;
}

u64 hive_dynptr_read(u64 to, u64 bytes, const void *place, u64 offset, u64 flags)
{
	return bpf_dynptr_read(to, bytes, real_dynptr(place), offset, flags);
}

u64 hive_dynptr_write(const void *place, u64 offset, u64 from, u64 bytes, u64 flags)
{
	return bpf_dynptr_write(real_dynptr(place), offset, from, bytes, flags);
}

u64 hive_dynptr_data(const void *place, u64 offset, u64 bytes)
{
	u64 data = bpf_dynptr_data(real_dynptr(place), offset, bytes, 0, 0);

	return data ? data - HIVE_SHADOW + HIVE_SPACE : 0;
}
