// SPDX-License-Identifier: GPL-2.0
/* Hash maps of every kind, as the bpf() call sees them. */
#include <linux/random.h>

#include "maps.h"
#include "su.h"

/* 0 unless each CPU has its own. */
static u32 percpu_value_bytes(enum bpf_map_type type, u32 value_size)
{
	bool per_cpu = type == BPF_MAP_TYPE_PERCPU_HASH || type == BPF_MAP_TYPE_LRU_PERCPU_HASH;

	return per_cpu ? ALIGN(value_size, 8) : 0;
}

/* As the bpf() call passes a value. */
static u32 whole_value_bytes(enum bpf_map_type type, u32 value_size)
{
	return percpu_value_bytes(type, value_size) * num_possible_cpus() ?: value_size;
}

/* At least as many as Linux will make room for. */
static u64 element_count(const union bpf_attr *attr)
{
	return roundup((u64)attr->max_entries, num_possible_cpus()) + num_possible_cpus();
}

/* The per-CPU area ends at @end, and any values in it start at @values_at. */
static int build(struct bpf_map *map, const union bpf_attr *attr, u32 values_at, u32 end)
{
	u32 percpu_bytes = percpu_value_bytes(attr->map_type, attr->value_size);
	u32 element_bytes = beebox_compute(map, beebox_sys_hash_element_bytes, attr->key_size,
					   percpu_bytes ? sizeof(void *) : attr->value_size);
	bool pooled = attr->map_flags & BPF_F_NO_PREALLOC;
	struct map_plan *plan;
	int err = 0;

	plan = beebox_plan(map, attr, (pooled ? 0 : element_count(attr) * element_bytes) +
			   beebox_compute(map, beebox_sys_hash_table_bytes, attr->max_entries, 0));
	if (!plan)
		return -ENOMEM;
	plan->seed = attr->map_flags & BPF_F_ZERO_SEED ? 0 : get_random_u32();
	if (percpu_bytes) {
		plan->percpu.next = beebox_map(map)->percpu_area + values_at;
		plan->percpu.end = beebox_map(map)->percpu_area + end;
	}
	if (pooled)
		err = beebox_make_pools(map, plan, element_count(attr), element_bytes, 0,
					percpu_bytes);
	return err ?: beebox_build(map, beebox_sys_hash_alloc);
}

struct bpf_map *beebox_hash_alloc(union bpf_attr *attr)
{
	u64 values = element_count(attr) * percpu_value_bytes(attr->map_type, attr->value_size);
	u32 third = max(attr->key_size, whole_value_bytes(attr->map_type, attr->value_size));
	size_t copies = ALIGN(attr->key_size, 8) + ALIGN(third, 8);
	u64 values_at = ARGUMENTS_AT + max(copies, sizeof(struct map_plan));
	u64 end = values_at + (values ? values + MAP_PERCPU_BYTES : 0);
	struct bpf_map *map = beebox_map_alloc(attr, 0, end);
	int err = IS_ERR(map) ? 0 : build(map, attr, values_at, end);

	if (!err)
		return map;
	beebox_map_free(map);
	return ERR_PTR(err);
}

/* As in Linux, this does not keep an LRU map's entry alive. */
void *beebox_hash_lookup(struct bpf_map *map, void *key)
{
	return beebox_find(map, beebox_su_htab_map_lookup_elem, key);
}

static int copy_each_cpu(struct bpf_map *map, void *key, void *values)
{
	return beebox_operate(map, beebox_sys_bpf_percpu_hash_copy, key, NULL, values,
			      whole_value_bytes(map->map_type, map->value_size), 0);
}

static int update_each_cpu(struct bpf_map *map, void *key, void *values, u64 flags)
{
	return beebox_grow_pool(map) ?:
	       beebox_operate(map, beebox_sys_bpf_percpu_hash_update, key, values, NULL,
			      whole_value_bytes(map->map_type, map->value_size), flags);
}

static int take_out(struct bpf_map *map, void *key, void *value, u64 flags)
{
	if (flags)
		return -EINVAL;
	return beebox_operate(map, beebox_sys_hash_take_out, key, NULL, value,
			      whole_value_bytes(map->map_type, map->value_size), 0);
}

int beebox_hash_next_key(struct bpf_map *map, void *key, void *next)
{
	return beebox_operate(map, beebox_sys_htab_map_get_next_key, key, NULL, next,
			      map->key_size, 0);
}

/* Linux's own inline lookup, which starts with a call. */
int beebox_hash_gen_lookup(struct bpf_map *map, struct bpf_insn *insns)
{
	int count = -EOPNOTSUPP;

	if (map->map_type == BPF_MAP_TYPE_HASH)
		count = htab_map_ops.map_gen_lookup(map, insns);
	else if (map->map_type == BPF_MAP_TYPE_LRU_HASH)
		count = htab_lru_map_ops.map_gen_lookup(map, insns);
	else if (map->map_type == BPF_MAP_TYPE_HASH_OF_MAPS)
		count = htab_of_maps_map_ops.map_gen_lookup(map, insns);
	else if (map->map_type == BPF_MAP_TYPE_PERCPU_HASH)
		count = beebox_box_cpu_offset(insns, htab_percpu_map_ops.map_gen_lookup(map, insns));
	insns[0] = BPF_EMIT_CALL(beebox_su___htab_map_lookup_elem);
	return count;
}

#define HASH_OPS							\
	.map_alloc			= beebox_hash_alloc,		\
	.map_free			= beebox_map_free,		\
	.map_mem_usage			= beebox_map_bytes,		\
	.map_meta_equal			= bpf_map_meta_equal,		\
	.map_get_next_key		= beebox_hash_next_key,		\
	.map_lookup_elem		= beebox_hash_lookup,		\
	.map_update_elem		= beebox_update,		\
	.map_delete_elem		= beebox_delete,		\
	.map_lookup_and_delete_elem	= take_out,			\
	.map_gen_lookup			= beebox_hash_gen_lookup,	\
	.map_lookup_batch		= generic_map_lookup_batch,	\
	.map_update_batch		= generic_map_update_batch,	\
	.map_delete_batch		= generic_map_delete_batch

const struct bpf_map_ops beebox_hash_ops = {
	HASH_OPS,
	.map_update_value	= beebox_grow_and_update,
};

const struct bpf_map_ops beebox_percpu_hash_ops = {
	HASH_OPS,
	.map_copy_value		= copy_each_cpu,
	.map_update_value	= update_each_cpu,
};
