// SPDX-License-Identifier: GPL-2.0
/* Arrays and per-CPU arrays, as the kernel sees them. Each CPU's values lie together. */
#include <linux/mm.h>

#include "beebox.h"
#include "steps.h"

/* These go by the attributes alone, since the verifier may have only an inner map's template. */

static u32 stride(u32 value_bytes)
{
	return round_up(value_bytes, 8);
}

static u64 cpu_stride(u32 value_bytes, u32 entries)
{
	return ALIGN((u64)stride(value_bytes) * entries, LAB_LINE_BYTES);
}

static u32 index_mask(u32 entries)
{
	return wrongpath_index_mask(roundup_pow_of_two((u64)entries) - 1);
}

static struct side kernel_side(const struct bpf_map *map)
{
	return (struct side) { .base = beebox_map(map)->box->base };
}

struct bpf_map *beebox_array_alloc(union bpf_attr *attr)
{
	bool per_cpu = attr->map_type == BPF_MAP_TYPE_PERCPU_ARRAY;
	u64 bytes = cpu_stride(attr->value_size, attr->max_entries);
	struct bpf_map *map;

	if (bytes > BOX_BYTES)
		return ERR_PTR(-ENOMEM);
	map = beebox_map_alloc(attr, per_cpu ? bytes * nr_cpu_ids : bytes);
	if (IS_ERR(map))
		return map;
	boxed_part(map)->index_mask = index_mask(attr->max_entries);
	boxed_part(map)->stride = stride(attr->value_size);
	boxed_part(map)->cpu_stride = per_cpu ? bytes : 0;
	return map;
}

static void *value_of(struct bpf_map *map, void *key, u32 cpu)
{
	struct side side = kernel_side(map);
	boxptr value = array_value(side, beebox_map(map)->boxed, *(u32 *)key, cpu);

	return value ? unbox(side.base, value) : NULL;
}

void *beebox_array_lookup(struct bpf_map *map, void *key)
{
	return value_of(map, key, 0);
}

static long update_one(struct bpf_map *map, void *key, void *value, u64 flags)
{
	return array_update(kernel_side(map), beebox_map(map)->boxed, key, value, flags, 0);
}

static long refuse_delete(struct bpf_map *map, void *key)
{
	return -EINVAL;
}

int beebox_array_next_key(struct bpf_map *map, void *key, void *next_key)
{
	u32 next = key && *(u32 *)key < map->max_entries ? *(u32 *)key + 1 : 0;

	if (next == map->max_entries)
		return -ENOENT;
	*(u32 *)next_key = next;
	return 0;
}

static int copy_each_cpu(struct bpf_map *map, void *key, void *values)
{
	int cpu;

	if (*(u32 *)key >= map->max_entries)
		return -ENOENT;
	for_each_possible_cpu(cpu) {
		memcpy(values, value_of(map, key, cpu), stride(map->value_size));
		values += stride(map->value_size);
	}
	return 0;
}

static int update_each_cpu(struct bpf_map *map, void *key, void *values, u64 flags)
{
	int cpu, err = flags > BPF_EXIST ? -EINVAL : update_one(map, key, values, flags);

	if (err)
		return err;
	for_each_possible_cpu(cpu) {
		memcpy(value_of(map, key, cpu), values, stride(map->value_size));
		values += stride(map->value_size);
	}
	return 0;
}

/* From the map in R1 and the key in R2 to the value in R0. */
int beebox_array_gen_lookup(struct bpf_map *map, struct bpf_insn *insns)
{
	const struct bpf_insn this_cpu[] = {
		BPF_LD_IMM64(BPF_REG_1, (unsigned long)&beebox_cpu),
		BPF_MOV64_PERCPU_REG(BPF_REG_1, BPF_REG_1),
		BPF_LDX_MEM(BPF_W, BPF_REG_1, BPF_REG_1, 0),
		BPF_ALU64_IMM(BPF_MUL, BPF_REG_1, cpu_stride(map->value_size, map->max_entries)),
		BPF_ALU64_REG(BPF_ADD, BPF_REG_0, BPF_REG_1),
	};
	u32 step = stride(map->value_size);
	struct bpf_insn *next = insns, *check;

	/* Its length is not the template's. */
	if (map->map_flags & BPF_F_INNER_MAP)
		return -EOPNOTSUPP;

	*next++ = BPF_ALU64_IMM(BPF_ADD, BPF_REG_1, sizeof(struct boxed_map));
	*next++ = BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_2, 0);
	check = next++;
	if (!wrongpath_bypass_spec_v1())
		*next++ = BPF_ALU32_IMM(BPF_AND, BPF_REG_0, index_mask(map->max_entries));
	*next++ = is_power_of_2(step) ? BPF_ALU64_IMM(BPF_LSH, BPF_REG_0, ilog2(step)) :
					BPF_ALU64_IMM(BPF_MUL, BPF_REG_0, step);
	*next++ = BPF_ALU64_REG(BPF_ADD, BPF_REG_0, BPF_REG_1);
	if (map->map_type == BPF_MAP_TYPE_PERCPU_ARRAY)
		next = memcpy(next, this_cpu, sizeof(this_cpu)) + sizeof(this_cpu);
	if (map->map_type == BPF_MAP_TYPE_ARRAY_OF_MAPS)
		*next++ = BPF_LDX_MEM(BPF_W, BPF_REG_0, BPF_REG_0, 0);
	*next++ = BPF_JMP_A(1);
	*check = BPF_JMP_IMM(BPF_JGE, BPF_REG_0, map->max_entries, next - check - 1);
	*next++ = BPF_MOV64_IMM(BPF_REG_0, 0);
	return next - insns;
}

/* A native address, since the verifier reads frozen values. The rewriting boxes it. */
static int direct_value_address(const struct bpf_map *map, u64 *address, u32 offset)
{
	if (map->max_entries != 1)
		return -ENOTSUPP;
	if (offset >= map->value_size)
		return -EINVAL;
	*address = (unsigned long)(boxed_part(map) + 1);
	return 0;
}

static int share_values(struct bpf_map *map, struct vm_area_struct *vma)
{
	const u8 *values = (u8 *)(boxed_part(map) + 1);
	u64 pages = PFN_UP((u64)map->max_entries * stride(map->value_size));
	unsigned long page;
	int err = 0;

	if (!(map->map_flags & BPF_F_MMAPABLE) || vma->vm_pgoff > pages ||
	    vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (page = 0; page < vma_pages(vma) && !err; page++)
		err = vm_insert_page(vma, vma->vm_start + page * PAGE_SIZE,
				     vmalloc_to_page(values + (vma->vm_pgoff + page) * PAGE_SIZE));
	return err;
}

/* Linux's own two checks read only the attributes. */

static bool same_template(const struct bpf_map *template, const struct bpf_map *map)
{
	return array_map_ops.map_meta_equal(template, map);
}

static int check_btf(const struct bpf_map *map, const struct btf *btf,
		     const struct btf_type *key, const struct btf_type *value)
{
	return array_map_ops.map_check_btf(map, btf, key, value);
}

#define ARRAY_OPS						\
	.map_alloc		= beebox_array_alloc,		\
	.map_free		= beebox_map_free,		\
	.map_mem_usage		= beebox_map_bytes,		\
	.map_meta_equal		= same_template,		\
	.map_check_btf		= check_btf,			\
	.map_get_next_key	= beebox_array_next_key,	\
	.map_lookup_elem	= beebox_array_lookup,		\
	.map_update_elem	= update_one,			\
	.map_delete_elem	= refuse_delete,		\
	.map_gen_lookup		= beebox_array_gen_lookup,	\
	.map_lookup_batch	= generic_map_lookup_batch,	\
	.map_update_batch	= generic_map_update_batch

const struct bpf_map_ops beebox_array_ops = {
	ARRAY_OPS,
	.map_direct_value_addr	= direct_value_address,
	.map_mmap		= share_values,
};

const struct bpf_map_ops beebox_percpu_array_ops = {
	ARRAY_OPS,
	.map_copy_value		= copy_each_cpu,
	.map_update_value	= update_each_cpu,
};
