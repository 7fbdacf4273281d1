// SPDX-License-Identifier: GPL-2.0
/* A per-CPU array in one piece of a sandbox. Linux's has its values all over the per-CPU areas. */
#include <linux/wrongpath_values.h>

struct percpu_array {
	struct bpf_map map;
	u32 stride, index_mask;
	void * __percpu *values;
};

static struct percpu_array *array_of(struct bpf_map *map)
{
	return container_of(map, struct percpu_array, map);
}

static void free_header(struct percpu_array *array)
{
	free_percpu(array->values);
	kfree(array);
}

static struct bpf_map *percpu_alloc(union bpf_attr *attr)
{
	struct percpu_array *array = kzalloc(sizeof(*array), GFP_KERNEL_ACCOUNT);
	u64 rounded = roundup_pow_of_two(attr->max_entries), bytes;
	void *values = NULL;
	int cpu;

	if (!array)
		return ERR_PTR(-ENOMEM);
	bpf_map_init_from_attr(&array->map, attr);
	array->map.bypass_spec_v1 = wrongpath_bypass_spec_v1();
	array->stride = round_up(attr->value_size, 8);
	array->index_mask = wrongpath_index_mask(rounded - 1);
	bytes = (array->map.bypass_spec_v1 ? attr->max_entries : rounded) * (u64)array->stride;

	array->values = alloc_percpu_gfp(void *, GFP_KERNEL_ACCOUNT);
	if (array->values)
		values = wrongpath_sandbox->maps.alloc_values(&array->map, bytes * nr_cpu_ids);
	if (!values) {
		free_header(array);
		return ERR_PTR(-ENOMEM);
	}
	for_each_possible_cpu(cpu)
		*per_cpu_ptr(array->values, cpu) = values + cpu * bytes;
	return &array->map;
}

static void percpu_free(struct bpf_map *map)
{
	wrongpath_sandbox->maps.free_memory(map);
	free_header(array_of(map));
}

static void *lookup_on(struct bpf_map *map, void *key, u32 cpu)
{
	const struct percpu_array *array = array_of(map);
	u32 index = READ_ONCE(*(u32 *)key);

	if (cpu >= nr_cpu_ids || index >= map->max_entries)
		return NULL;
	return *per_cpu_ptr(array->values, cpu) + (u64)array->stride * (index & array->index_mask);
}

static void *lookup(struct bpf_map *map, void *key)
{
	return lookup_on(map, key, smp_processor_id());
}

/* As long as Linux's, which loads the entry's per-CPU pointer where this loads the CPU's values. */
static int gen_lookup(struct bpf_map *map, struct bpf_insn *insns)
{
	const struct percpu_array *array = array_of(map);
	struct bpf_insn *insn = insns;

	/* Inner maps may differ from it in size. */
	if (wrongpath_is_template(map))
		return -EOPNOTSUPP;

	*insn++ = BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_2, 0);
	*insn++ = BPF_JMP_IMM(BPF_JGE, BPF_REG_0, map->max_entries, map->bypass_spec_v1 ? 6 : 7);
	if (!map->bypass_spec_v1)
		*insn++ = BPF_ALU32_IMM(BPF_AND, BPF_REG_0, array->index_mask);
	*insn++ = is_power_of_2(array->stride) ?
		  BPF_ALU64_IMM(BPF_LSH, BPF_REG_0, ilog2(array->stride)) :
		  BPF_ALU64_IMM(BPF_MUL, BPF_REG_0, array->stride);
	*insn++ = BPF_LDX_MEM(BPF_DW, BPF_REG_1, BPF_REG_1, offsetof(struct percpu_array, values));
	*insn++ = BPF_MOV64_PERCPU_REG(BPF_REG_1, BPF_REG_1);
	*insn++ = BPF_LDX_MEM(BPF_DW, BPF_REG_1, BPF_REG_1, 0);
	*insn++ = BPF_ALU64_REG(BPF_ADD, BPF_REG_0, BPF_REG_1);
	*insn++ = BPF_JMP_A(1);
	*insn++ = BPF_MOV64_IMM(BPF_REG_0, 0);
	return insn - insns;
}

/* The errors come in Linux's order. */
static int check_update(struct bpf_map *map, void *key, u64 flags)
{
	bool is_known = (flags & ~BPF_F_LOCK) <= BPF_EXIST;

	if (is_known && *(u32 *)key >= map->max_entries)
		return -E2BIG;
	if (is_known && flags & BPF_NOEXIST)
		return -EEXIST;
	return flags > BPF_EXIST ? -EINVAL : 0;
}

static long update(struct bpf_map *map, void *key, void *value, u64 flags)
{
	/* Another CPU may be changing the key. */
	u32 index = READ_ONCE(*(u32 *)key);
	int err = check_update(map, &index, flags);

	if (!err)
		memcpy(lookup(map, &index), value, map->value_size);
	return err;
}

static int update_each(struct bpf_map *map, void *key, void *value, u64 flags)
{
	int cpu, err = check_update(map, key, flags);

	if (err)
		return err;
	for_each_possible_cpu(cpu) {
		memcpy(lookup_on(map, key, cpu), value, array_of(map)->stride);
		value += array_of(map)->stride;
	}
	return 0;
}

static int copy_each(struct bpf_map *map, void *key, void *value)
{
	int cpu;

	if (*(u32 *)key >= map->max_entries)
		return -ENOENT;
	for_each_possible_cpu(cpu) {
		memcpy(value, lookup_on(map, key, cpu), array_of(map)->stride);
		value += array_of(map)->stride;
	}
	return 0;
}

static u64 used_bytes(const struct bpf_map *map)
{
	return (u64)map->max_entries * round_up(map->value_size, 8) * nr_cpu_ids;
}

/* These need no more of a map than its struct bpf_map. */
static void take_from_linux(struct bpf_map_ops *ops, const struct bpf_map_ops *linux_ops)
{
	ops->map_meta_equal = linux_ops->map_meta_equal;
	ops->map_get_next_key = linux_ops->map_get_next_key;
	ops->map_delete_elem = linux_ops->map_delete_elem;
	ops->map_check_btf = linux_ops->map_check_btf;
	ops->map_lookup_batch = linux_ops->map_lookup_batch;
	ops->map_update_batch = linux_ops->map_update_batch;
}

void wrongpath_set_up_percpu_array(struct bpf_map_ops *ops)
{
	*ops = (struct bpf_map_ops) {
		.map_alloc		= percpu_alloc,
		.map_free		= percpu_free,
		.map_lookup_elem	= lookup,
		.map_lookup_percpu_elem	= lookup_on,
		.map_gen_lookup		= gen_lookup,
		.map_update_elem	= update,
		.map_copy_value		= copy_each,
		.map_update_value	= update_each,
		.map_mem_usage		= used_bytes,
	};
	take_from_linux(ops, &percpu_array_map_ops);
}
