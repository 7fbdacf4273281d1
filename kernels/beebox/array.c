// SPDX-License-Identifier: GPL-2.0
/*
 * Arrays and per-CPU arrays, as the bpf() call sees them. It goes by the kernel's
 * part alone. Programs get a struct bpf_array in the box, and Linux's code for it.
 */
#include <linux/mm.h>
#include <linux/nospec.h>

#include "maps.h"

static u32 stride(u32 value_bytes)
{
	return round_up(value_bytes, 8);
}

/* By the attributes alone, since the verifier may have only an inner map's template. */
static void describe_array(const struct bpf_map *map, struct bpf_array *array)
{
	array->map.map_type = map->map_type;
	array->map.map_flags = map->map_flags;
	array->map.key_size = map->key_size;
	array->map.value_size = map->value_size;
	array->map.max_entries = map->max_entries;
	array->map.bypass_spec_v1 = wrongpath_bypass_spec_v1();
	array->elem_size = stride(map->value_size);
	array->index_mask = wrongpath_index_mask(roundup_pow_of_two((u64)map->max_entries) - 1);
}

struct bpf_map *beebox_array_alloc(union bpf_attr *attr)
{
	const u32 header_bytes = offsetof(struct bpf_array, value);
	/* User space maps whole pages, and must not get the header with them. */
	u32 start = attr->map_flags & BPF_F_MMAPABLE ? PAGE_ALIGN(header_bytes) : header_bytes;
	u64 bytes = (u64)attr->max_entries * stride(attr->value_size);
	bool per_cpu = attr->map_type == BPF_MAP_TYPE_PERCPU_ARRAY;
	struct bpf_array *array;
	struct beebox_map *own;
	struct bpf_map *map;
	u32 index;

	map = per_cpu ? beebox_map_alloc(attr, start + attr->max_entries * sizeof(void *), bytes) :
			beebox_map_alloc(attr, start + bytes, 0);
	if (IS_ERR(map))
		return map;
	own = beebox_map(map);
	own->boxed = own->area + start - header_bytes;
	own->values = per_cpu ? own->percpu_area : own->area + start;

	array = unbox_in(map, own->boxed);
	describe_array(map, array);
	for (index = 0; per_cpu && index < map->max_entries; index++)
		array->ptrs[index] = as_field(own->values + index * stride(map->value_size));
	return map;
}

static void *value_of(struct bpf_map *map, void *key, u32 cpu)
{
	u32 index = *(u32 *)key;

	if (index >= map->max_entries)
		return NULL;
	return unbox_in(map, beebox_map(map)->values + box_cpu_offset(cpu) +
			     array_index_nospec(index, map->max_entries) * stride(map->value_size));
}

void *beebox_array_lookup(struct bpf_map *map, void *key)
{
	return value_of(map, key, 0);
}

static long update_one(struct bpf_map *map, void *key, void *value, u64 flags)
{
	void *slot = value_of(map, key, 0);

	if ((flags & ~BPF_F_LOCK) > BPF_EXIST)
		return -EINVAL;
	if (!slot)
		return -E2BIG;
	if (flags & BPF_NOEXIST)
		return -EEXIST;
	if (flags & BPF_F_LOCK)
		return -EINVAL;
	memcpy(slot, value, map->value_size);
	return 0;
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

/* Linux adds this CPU's offset in the kernel's memory. It must be that in the box. */
int beebox_box_cpu_offset(struct bpf_insn *insns, int count)
{
	const struct bpf_insn boxed[] = {
		BPF_LD_IMM64(BPF_REG_1, (unsigned long)&beebox_cpu_offset),
		BPF_MOV64_PERCPU_REG(BPF_REG_1, BPF_REG_1),
		BPF_LDX_MEM(BPF_W, BPF_REG_1, BPF_REG_1, 0),
		BPF_ALU64_REG(BPF_ADD, BPF_REG_0, BPF_REG_1),
	};
	/* With one CPU there is nothing to add. */
	const int length = IS_ENABLED(CONFIG_SMP) ? ARRAY_SIZE(boxed) : 0, more = length - 1;
	struct bpf_insn *insn;

	if (count < 0)
		return count;
	/* The one jump before it is for a key that is not there, and goes past it. */
	for (insn = insns; !insn_is_mov_percpu_addr(insn); insn++)
		if (BPF_CLASS(insn->code) == BPF_JMP)
			insn->off += more;
	memmove(insn + length, insn + 1, (insns + count - insn - 1) * sizeof(*insn));
	memcpy(insn, boxed, length * sizeof(*insn));
	return count + more;
}

/* Linux's own inline lookup. */
int beebox_array_gen_lookup(struct bpf_map *map, struct bpf_insn *insns)
{
	struct bpf_array array = { };

	describe_array(map, &array);
	if (map->map_type == BPF_MAP_TYPE_ARRAY)
		return array_map_ops.map_gen_lookup(&array.map, insns);
	if (map->map_type == BPF_MAP_TYPE_ARRAY_OF_MAPS)
		return array_of_maps_map_ops.map_gen_lookup(&array.map, insns);
	return beebox_box_cpu_offset(insns, percpu_array_map_ops.map_gen_lookup(&array.map, insns));
}

/* A native address, since the verifier reads frozen values. The rewriting boxes it. */
static int direct_value_address(const struct bpf_map *map, u64 *address, u32 offset)
{
	if (map->max_entries != 1)
		return -ENOTSUPP;
	if (offset >= map->value_size)
		return -EINVAL;
	*address = (unsigned long)unbox_in(map, beebox_map(map)->values);
	return 0;
}

static int share_values(struct bpf_map *map, struct vm_area_struct *vma)
{
	const u8 *values = unbox_in(map, beebox_map(map)->values);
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
