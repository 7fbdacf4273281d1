// SPDX-License-Identifier: GPL-2.0
/* Linux's own arrays, hash maps and tries, with their values on pages of their own. */
#include <linux/btf.h>
#include <linux/hashtable.h>
#include <linux/maple_tree.h>
#include <linux/vmalloc.h>

#include "hive.h"

#define GFP_VALUES	(GFP_USER | __GFP_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

static struct bpf_map_ops array_ops __ro_after_init, percpu_array_ops __ro_after_init;
static struct bpf_map_ops trie_ops __ro_after_init;

/* Each map's struct hive_values: by the map's address, and by those of its allocation. */
static DEFINE_HASHTABLE(by_map, 10);
static DEFINE_SPINLOCK(by_map_lock);
static struct maple_tree by_address = MTREE_INIT(by_address, MT_FLAGS_USE_RCU);

static struct hive_values *values_of(const struct bpf_map *map)
{
	struct hive_values *values;

	guard(rcu)();
	hash_for_each_possible_rcu(by_map, values, by_map, (unsigned long)map)
		if (values->map == map)
			return values;
	return NULL;
}

const struct hive_values *hive_values(const struct bpf_map *map)
{
	return values_of(map);
}

static void withdraw(struct hive_values *values)
{
	scoped_guard(spinlock, &by_map_lock)
		hash_del_rcu(&values->by_map);
	mtree_erase(&by_address, (unsigned long)values->region.start);
	hive_unplace(&values->region);
	kfree_rcu(values, rcu);
}

static int publish(const struct bpf_map *map, struct hive_values pattern)
{
	struct hive_values *values = kmemdup(&pattern, sizeof(pattern), GFP_VALUES);
	unsigned long start = (unsigned long)(pattern.twin ?: pattern.region.start);
	unsigned long end = (unsigned long)pattern.region.start + pattern.region.bytes;

	if (!values || hive_place(&values->region)) {
		kfree(values);
		return -ENOMEM;
	}
	values->region.read_only = map->map_flags & BPF_F_RDONLY_PROG;
	values->map = map;
	scoped_guard(spinlock, &by_map_lock)
		hash_add_rcu(by_map, &values->by_map, (unsigned long)map);
	if (mtree_insert_range(&by_address, start, end - 1, values, GFP_KERNEL_ACCOUNT)) {
		withdraw(values);
		return -ENOMEM;
	}
	return 0;
}

/* Linux gives the values of a mappable array pages of their own, so it is told that all are. */
static void free_as_mappable(struct bpf_map *map)
{
	map->map_flags |= BPF_F_MMAPABLE;
	array_map_ops.map_free(map);
}

static struct bpf_map *array_alloc(union bpf_attr *attr)
{
	u64 stride = round_up((u64)attr->value_size, 8), bytes = stride * attr->max_entries;
	struct hive_values values = { .stride = stride, .count = attr->max_entries };
	union bpf_attr mappable = *attr;
	struct bpf_map *map;

	if (bytes > HIVE_MAX_MAP_BYTES)
		return ERR_PTR(-E2BIG);
	mappable.map_flags |= BPF_F_MMAPABLE;
	map = array_map_ops.map_alloc(&mappable);
	if (IS_ERR(map))
		return map;
	if (!(attr->map_flags & BPF_F_MMAPABLE))
		map->map_flags &= ~BPF_F_MMAPABLE;

	values.region.start = container_of(map, struct bpf_array, map)->value;
	values.region.bytes = PAGE_ALIGN(bytes);
	if (publish(map, values)) {
		free_as_mappable(map);
		return ERR_PTR(-ENOMEM);
	}
	return map;
}

static int array_check_btf(const struct bpf_map *map, const struct btf *btf,
			   const struct btf_type *key, const struct btf_type *value)
{
	int err = array_map_ops.map_check_btf(map, btf, key, value);
	struct hive_values *values = values_of(map);

	if (err || !btf_record_has_field(map->record, BPF_SPIN_LOCK | BPF_TIMER | BPF_KPTR_REF))
		return err;
	values->twin = __vmalloc(values->region.bytes, GFP_VALUES);
	return values->twin ? 0 : -ENOMEM;
}

/* Once the twin is gone, Linux must not take a program's bytes for timers or kptrs. */
static void array_free(struct bpf_map *map)
{
	struct hive_values *values = values_of(map);
	u64 i;

	if (values->twin) {
		for (i = 0; i < values->count; i++)
			bpf_obj_free_fields(map->record, values->twin + i * values->stride);
		memset(values->region.start, 0, values->region.bytes);
	}
	vfree(values->twin);
	withdraw(values);
	free_as_mappable(map);
}

/* Linux checks a key's prefix length and then reads it again, so a change gets a copy of the key. */
#define MAX_TRIE_KEY_BYTES	(sizeof(struct bpf_lpm_trie_key_u8) + 256)

static long trie_update(struct bpf_map *map, void *key, void *value, u64 flags)
{
	u8 copy[MAX_TRIE_KEY_BYTES] __aligned(8);

	return trie_map_ops.map_update_elem(map, memcpy(copy, key, map->key_size), value, flags);
}

static long trie_delete(struct bpf_map *map, void *key)
{
	u8 copy[MAX_TRIE_KEY_BYTES] __aligned(8);

	return trie_map_ops.map_delete_elem(map, memcpy(copy, key, map->key_size));
}

void hive_set_up_maps(void)
{
	array_ops = array_map_ops;
	array_ops.map_alloc = array_alloc;
	array_ops.map_check_btf = array_check_btf;
	array_ops.map_free = array_free;
	wrongpath_set_up_percpu_array(&percpu_array_ops);
	trie_ops = trie_map_ops;
	trie_ops.map_update_elem = trie_update;
	trie_ops.map_delete_elem = trie_delete;
}

const struct bpf_map_ops *hive_map_ops(const union bpf_attr *attr)
{
	switch (attr->map_type) {
	case BPF_MAP_TYPE_ARRAY:
		return &array_ops;
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return &percpu_array_ops;
	case BPF_MAP_TYPE_LPM_TRIE:
		return &trie_ops;
	default:
		return hive_outer_map_ops(attr->map_type);
	}
}

/* Returns the allocation. If it has a twin, that comes first. */
static void *allocate(const struct bpf_map *map, u64 bytes, struct hive_values values,
		      bool with_twin)
{
	void *start;

	if (bytes > HIVE_MAX_MAP_BYTES)
		return NULL;
	bytes = PAGE_ALIGN(bytes);
	start = __vmalloc(bytes << with_twin, GFP_VALUES | __GFP_RETRY_MAYFAIL);
	if (!start)
		return NULL;
	values.twin = with_twin ? start : NULL;
	values.region.start = with_twin ? start + bytes : start;
	values.region.bytes = bytes;
	if (publish(map, values)) {
		vfree(start);
		return NULL;
	}
	return start;
}

/* The elements are the twin. Each ends in the place that its value would have in Linux. */
void *hive_alloc_elements(const struct bpf_map *map, u32 count, u32 element_bytes,
			  u32 *value_distance)
{
	struct hive_values values = {
		.first	= element_bytes - round_up(map->value_size, 8),
		.stride	= element_bytes,
		.count	= count,
	};
	u64 bytes = (u64)count * element_bytes;

	*value_distance = PAGE_ALIGN(bytes);
	return allocate(map, bytes, values, true);
}

void *hive_alloc_values(const struct bpf_map *map, u64 bytes)
{
	return allocate(map, bytes, (struct hive_values) { 0 }, false);
}

void hive_free_memory(const struct bpf_map *map)
{
	struct hive_values *values = values_of(map);
	void *start = values->twin ?: values->region.start;

	withdraw(values);
	vfree(start);
}

/* Linux finds an array's fields in its values, and a hash map's in its elements too. */
static const struct hive_values *twinned_at(const void *field, size_t *offset)
{
	const struct hive_values *values = mtree_load(&by_address, (unsigned long)field);

	if (!values || !values->twin)
		return NULL;
	*offset = field - (field < values->region.start ? values->twin : values->region.start);
	return values;
}

void *hive_private_field(void *field)
{
	size_t offset;
	const struct hive_values *values = twinned_at(field, &offset);

	return values ? values->twin + offset : field;
}

void *hive_take_kptr(void *field)
{
	size_t offset;
	const struct hive_values *values = twinned_at(field, &offset);

	if (values) {
		WRITE_ONCE(*(u64 *)(values->region.start + offset), 0);
		field = values->twin + offset;
	}
	return xchg((void **)field, NULL);
}

bool hive_locate(const struct bpf_map *map, struct wrongpath_place *place)
{
	const struct hive_region *region = &values_of(map)->region;

	place->tag = (unsigned long)region->start ^ (HIVE_SPACE + region->offset);
	return true;
}
