// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_kptr_xchg, and the kfuncs that take and release what it exchanges. A reference is in one
 * place at a time: in a map's twin, or in the run's table of its type. The program has a descriptor.
 */
#include <linux/btf.h>
#include <linux/btf_ids.h>

#include "hive.h"

u32 hive_btf_id(enum hive_type type)
{
	return type == HIVE_TASK ? btf_tracing_ids[BTF_TRACING_TYPE_TASK] : bpf_cgroup_btf_id[0];
}

enum hive_type hive_kptr_type(const struct btf_field *field)
{
	enum hive_type type;

	if (field->type != BPF_KPTR_REF || !btf_is_kernel(field->kptr.btf))
		return 0;
	for (type = HIVE_TASK; type <= HIVE_CGROUP; type++)
		if (field->kptr.btf_id == hive_btf_id(type))
			return type;
	return 0;
}

static const void **table_of(struct hive_run *run, enum hive_type type)
{
	return run->references[type - HIVE_TASK];
}

/* Before a reference is taken, since a rollback would lose it. */
static void expect_room(void)
{
	hive_check_run();
	if (hive_current()->reference_count == HIVE_OBJECTS - 1)
		hive_abandon("it held over 15 references at once");
}

static u64 describe(enum hive_type type, const void *object, u64 count)
{
	struct hive_run *run = hive_current();
	const void **table = table_of(run, type);
	u32 index = 1;

	if (!object)
		return 0;
	while (table[index] != HIVE_NOWHERE)
		index++;
	table[index] = object;
	run->reference_count++;
	return hive_sign(HIVE_DESCRIPTOR(type, index), count | type);
}

static void *take_entry(struct hive_run *run, enum hive_type type, u32 index)
{
	const void **entry = &table_of(run, type)[index];
	const void *object = *entry;

	if (object == HIVE_NOWHERE)
		return NULL;
	*entry = HIVE_NOWHERE;
	run->reference_count--;
	return (void *)object;
}

static void *take(enum hive_type type, u64 descriptor)
{
	void *object = NULL;

	hive_check_run();
	if (FIELD_GET(HIVE_TYPE_BITS, descriptor) == type)
		object = take_entry(hive_current(), type, descriptor % HIVE_OBJECTS);
	if (!object)
		hive_abandon("it gave up a reference that it did not hold, or of another type");
	return object;
}

static void release(enum hive_type type, void *object)
{
	if (object && type == HIVE_TASK)
		bpf_task_release(object);
	else if (object)
		bpf_cgroup_release(object);
}

u64 hive_kptr_xchg(void *field, u64 descriptor, u64 count)
{
	const struct btf_field *kptr;
	const struct hive_map *owner;
	void **real = hive_real_field(field, BPF_KPTR_REF, &owner, &kptr);
	enum hive_type type = hive_kptr_type(kptr);
	void *object = NULL;

	if (descriptor)
		object = take(type, descriptor);
	else
		expect_room();
	/* A program may test the field. What it finds there leads nowhere. */
	WRITE_ONCE(*(u64 *)field, object ? HIVE_DESCRIPTOR(type, 0) : 0);
	return describe(type, xchg(real, object), count);
}

u64 hive_task_from_pid(u64 pid, u64 count)
{
	expect_room();
	return describe(HIVE_TASK, bpf_task_from_pid(pid), count);
}

u64 hive_task_release(u64 descriptor)
{
	release(HIVE_TASK, take(HIVE_TASK, descriptor));
	return 0;
}

u64 hive_cgroup_from_id(u64 id, u64 count)
{
	expect_room();
	return describe(HIVE_CGROUP, bpf_cgroup_from_id(id), count);
}

u64 hive_cgroup_release(u64 descriptor)
{
	release(HIVE_CGROUP, take(HIVE_CGROUP, descriptor));
	return 0;
}

void hive_drop_references(struct hive_run *run)
{
	enum hive_type type;
	u32 index;

	for (type = HIVE_TASK; type <= HIVE_CGROUP; type++)
		for (index = 1; index < HIVE_OBJECTS; index++)
			release(type, take_entry(run, type, index));
}
