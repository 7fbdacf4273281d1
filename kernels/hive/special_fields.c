// SPDX-License-Identifier: GPL-2.0
/*
 * The rewritten helpers of locks and timers. A program can write all of a value, so the field there
 * is only a name. The lock, timer or kptr itself lies in the map's twin, which is the paper's table.
 */
#include <linux/btf.h>

#include "hive.h"

void *hive_real_field(const void *address, enum btf_field_type type, const struct hive_map **owner,
		      const struct btf_field **field)
{
	const struct hive_map *entry = hive_map_at(address, 1);
	const struct hive_values *values;
	unsigned long inside;

	if (entry && btf_record_has_field(entry->map->record, type)) {
		values = entry->values;
		inside = hive_offset(address) - values->region.offset;
		*owner = entry;
		*field = btf_record_find(entry->map->record, inside % values->stride - values->first,
					 type);
		if (*field && inside / values->stride < values->count)
			return values->twin + inside;
	}
	hive_abandon(type == BPF_TIMER ? "it gave a helper a timer that is none" :
		     type == BPF_SPIN_LOCK ? "it gave a helper a lock that is none" :
					     "it gave a helper a kptr that is none");
}

static u64 real_lock(const void *lock)
{
	const struct btf_field *field;
	const struct hive_map *owner;

	return (unsigned long)hive_real_field(lock, BPF_SPIN_LOCK, &owner, &field);
}

u64 hive_spin_lock(const void *lock)
{
	u64 real = real_lock(lock);

	hive_check_run();
	bpf_spin_lock(real, 0, 0, 0, 0);
	hive_current()->lock = (void *)real;
	return 0;
}

void hive_drop_lock(struct hive_run *run)
{
	u64 real = (unsigned long)run->lock;

	run->lock = NULL;
	if (real)
		bpf_spin_unlock(real, 0, 0, 0, 0);
}

u64 hive_spin_unlock(const void *lock)
{
	struct hive_run *run = hive_current();

	if (real_lock(lock) != (unsigned long)run->lock)
		hive_abandon("it released a lock that it did not hold");
	hive_drop_lock(run);
	return 0;
}

/* Each of Linux's helpers takes the timer's own lock. */
static u64 real_timer(const void *timer, const struct hive_map **owner)
{
	const struct btf_field *field;
	const struct hive_map *unused;

	hive_check_run();
	return (unsigned long)hive_real_field(timer, BPF_TIMER, owner ?: &unused, &field);
}

u64 hive_timer_init(const void *timer, const struct hive_map *entry, u64 flags)
{
	const struct hive_map *owner;
	u64 real = real_timer(timer, &owner);

	if (owner != entry)
		hive_abandon("it gave a timer a map that it does not lie in");
	return bpf_timer_init(real, (unsigned long)entry->map, flags, 0, 0);
}

/* Linux keeps the callback for hive_call_back(), and the program for as long. */
u64 hive_timer_set_callback(const void *timer, u64 descriptor)
{
	const struct hive_prog *hive = hive_prog(hive_current()->prog);
	u16 function = descriptor;

	if (!function || function >= hive->function_count)
		hive_abandon("it gave a timer a callback that is none");
	return bpf_timer_set_callback(real_timer(timer, NULL),
				      (unsigned long)&hive->callbacks[function],
				      (unsigned long)hive->aux, 0, 0);
}

u64 hive_timer_start(const void *timer, u64 ns, u64 flags)
{
	return bpf_timer_start(real_timer(timer, NULL), ns, flags, 0, 0);
}

u64 hive_timer_cancel(const void *timer)
{
	return bpf_timer_cancel(real_timer(timer, NULL), 0, 0, 0, 0);
}
