// SPDX-License-Identifier: GPL-2.0
/* What the verifier and the JIT did to a program. */
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <linux/wrongpath_sandbox.h>

#include "lab.h"

struct wrongpath_record *lab_record(const struct bpf_prog *prog)
{
	if (!prog->aux->wrongpath)
		prog->aux->wrongpath = kzalloc(sizeof(*prog->aux->wrongpath), GFP_KERNEL);
	return prog->aux->wrongpath;
}

void wrongpath_free_record(struct wrongpath_record *record)
{
	if (!record)
		return;
	lab_free_blocks(record);
	kvfree(record->source_index);
	kvfree(record->native_offsets);
	kfree(record);
}

/* Without memory the program still runs, and lab_prog_info() fails. */
void wrongpath_record_offsets(const struct bpf_prog *prog, const int *offsets)
{
	struct wrongpath_record *record;

	/* test_bpf hands programs straight to the JIT. */
	if (!prog->is_func && !prog->aux->wrongpath)
		return;

	record = lab_record(prog);
	if (!record)
		return;
	kvfree(record->native_offsets);
	record->native_offsets = kvmemdup(offsets, (prog->len + 1) * sizeof(*offsets), GFP_KERNEL);
}

static u32 function_count(const struct bpf_prog *prog)
{
	return prog->aux->real_func_cnt ?: 1;
}

static const struct bpf_prog *function(const struct bpf_prog *prog, u32 idx)
{
	return prog->aux->real_func_cnt ? prog->aux->func[idx] : prog;
}

/* NULL if constant blinding has added instructions that the verifier never saw. */
static const u32 *source_indices(const struct bpf_prog *prog)
{
	const struct wrongpath_record *record = prog->aux->wrongpath;
	u32 idx, length = 0;

	for (idx = 0; idx < function_count(prog); idx++)
		length += function(prog, idx)->len;
	return length == record->source_count ? record->source_index : NULL;
}

unsigned long lab_native_address(const struct bpf_prog *func, u32 idx)
{
	return (unsigned long)func->bpf_func + func->aux->wrongpath->native_offsets[idx];
}

static int index_at(const struct bpf_prog *func, unsigned long address)
{
	u32 idx;

	if (!func->aux->wrongpath || !func->aux->wrongpath->native_offsets)
		return -1;
	for (idx = 0; idx <= func->len; idx++)
		if (address < lab_native_address(func, idx))
			return idx - 1;
	return -1;
}

bool lab_find_place(const struct bpf_prog *prog, unsigned long address, struct lab_place *place)
{
	const u32 *sources = source_indices(prog);
	const struct bpf_prog *func;
	u32 idx, earlier = 0;

	for (idx = 0; idx < function_count(prog); idx++, earlier += func->len) {
		func = function(prog, idx);
		if (address - (unsigned long)func->bpf_func >= func->jited_len)
			continue;
		place->func = func;
		place->index = index_at(func, address);
		place->source_index = sources && place->index >= 0 ?
				      sources[earlier + place->index] : U32_MAX;
		return true;
	}
	return false;
}

static void count_barrier(struct wrongpath_prog *info, struct wrongpath_insn *entry, bool v1)
{
	entry->kind = v1 ? WRONGPATH_INSN_BARRIER_V1 : WRONGPATH_INSN_BARRIER_V4;
	if (entry->native_bytes)
		++*(v1 ? &info->v1_barriers : &info->v4_barriers);
	else
		++*(v1 ? &info->v1_dropped : &info->v4_dropped);
}

static int describe_function(struct wrongpath_prog *info, const struct bpf_prog *func,
			     const u32 *source_index)
{
	struct wrongpath_insn __user *entries = u64_to_user_ptr(info->insns);
	const struct wrongpath_record *record = func->aux->wrongpath;
	const int *offsets = record ? record->native_offsets : NULL;
	u32 idx;

	if (!offsets)
		return -ENODATA;

	for (idx = 0; idx < func->len; idx++, info->insn_count++) {
		const struct bpf_insn *insn = &func->insnsi[idx];
		struct wrongpath_insn entry = {
			.native_address	= (unsigned long)func->bpf_func + offsets[idx],
			.native_bytes	= offsets[idx + 1] - offsets[idx],
			.source_index	= source_index ? source_index[info->insn_count] : U32_MAX,
			.opcode		= insn->code,
		};

		if (lab_is_barrier(insn))
			count_barrier(info, &entry, insn->imm & LAB_BARRIER_V1);
		if (info->insn_count < info->insn_capacity &&
		    copy_to_user(&entries[info->insn_count], &entry, sizeof(entry)))
			return -EFAULT;
	}
	return 0;
}

static void add_statistics(struct wrongpath_prog *info, const struct bpf_prog *prog)
{
	const struct bpf_prog_stats *stats;
	int cpu;

	for_each_possible_cpu(cpu) {
		stats = per_cpu_ptr(prog->stats, cpu);
		info->runs += u64_stats_read(&stats->cnt);
		info->run_ns += u64_stats_read(&stats->nsecs);
	}
}

static int describe(struct wrongpath_prog *info, const struct bpf_prog *prog)
{
	const struct wrongpath_record *record = prog->aux->wrongpath;
	int err = 0;
	u32 idx;

	if (!record)
		return -ENODATA;

	*info = (struct wrongpath_prog) {
		.prog_fd		= info->prog_fd,
		.insn_capacity		= info->insn_capacity,
		.insns			= info->insns,
		.pointer_masks		= record->pointer_masks,
		.index_masks		= record->index_masks,
		.store_bypass_disabled	= lab_arch_store_bypass_disabled(),
		.padding_cycles		= record->jit.padding_cycles,
		.counting		= record->jit.counting,
		.native_address		= (unsigned long)prog->bpf_func,
		.native_bytes		= prog->jited_len,
		.function_count		= function_count(prog),
		.sandbox		= "off",
		.unloaded_at		= U32_MAX,
	};
	if (prog->stats)
		add_statistics(info, prog);
	if (prog->aux->sandbox)
		wrongpath_sandbox->driver.describe(prog, info);

	for (idx = 0; idx < function_count(prog) && !err; idx++)
		err = describe_function(info, function(prog, idx), source_indices(prog));
	return err;
}

int lab_prog_info(struct wrongpath_prog *info)
{
	struct lab_program program;
	int err = lab_get_program(info->prog_fd, &program);

	if (err)
		return err;
	err = describe(info, program.prog);
	lab_put_program(&program);
	return err;
}

static int copy_code(struct wrongpath_code_request *request, const struct bpf_prog *prog)
{
	const struct bpf_prog *func;

	if (request->function >= function_count(prog))
		return -EINVAL;
	func = function(prog, request->function);
	request->native_address = (unsigned long)func->bpf_func;
	request->native_bytes = func->jited_len;
	if (copy_to_user(u64_to_user_ptr(request->bytes), func->bpf_func,
			 min(request->capacity, func->jited_len)))
		return -EFAULT;
	return 0;
}

int lab_code(struct wrongpath_code_request *request)
{
	struct lab_program program;
	int err = lab_get_program(request->prog_fd, &program);

	if (err)
		return err;
	err = copy_code(request, program.prog);
	lab_put_program(&program);
	return err;
}
