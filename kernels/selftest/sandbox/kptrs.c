// SPDX-License-Identifier: GPL-2.0
/* bpf_kptr_xchg() on references to tasks and cgroups, used properly and improperly. */
#include "unverified.h"

#define NAMES		"\0int\0task_struct\0cgroup\0kptr\0value"
#define ROOT_CGROUP	1

/* The fields of a value. */
enum { TASK = 0, CGROUP = 8, NUMBER = 16, VALUE_BYTES = 24 };

static int from_pid, release_task, from_id, release_cgroup, pid_offset, parent_offset;

static int create_with_kptrs(int type)
{
	enum { INT_NAME = 1, TASK_NAME = 5, CGROUP_NAME = 17, TAG_NAME = 24, VALUE_NAME = 29 };
	enum { INT = 1, TASK_POINTER = 4, CGROUP_POINTER = 7, VALUE };
	const __u32 types[] = {
		INT_NAME, BTF_KIND_INT << 24, 4, 32,
		TASK_NAME, BTF_KIND_STRUCT << 24, 0,
		TAG_NAME, BTF_KIND_TYPE_TAG << 24, TASK_POINTER - 2,
		0, BTF_KIND_PTR << 24, TASK_POINTER - 1,
		CGROUP_NAME, BTF_KIND_STRUCT << 24, 0,
		TAG_NAME, BTF_KIND_TYPE_TAG << 24, CGROUP_POINTER - 2,
		0, BTF_KIND_PTR << 24, CGROUP_POINTER - 1,
		VALUE_NAME, BTF_KIND_STRUCT << 24 | 2, VALUE_BYTES,
		VALUE_NAME, TASK_POINTER, 8 * TASK,
		VALUE_NAME, CGROUP_POINTER, 8 * CGROUP,
	};

	return create_typed(type, VALUE_BYTES, load_btf(types, sizeof(types), NAMES, sizeof(NAMES)),
			    VALUE);
}

static void kfunc(int id)
{
	emit(BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, id);
}

/* R7 = the input and output, R8 = the map's value. */
static void begin(int map)
{
	keep_context();
	lookup(map, 1);
	alu_reg(BPF_MOV, 8, 0);
}

static void acquire(int field)
{
	int found;

	alu(BPF_MOV, 1, field == TASK ? getpid() : ROOT_CGROUP);
	kfunc(field == TASK ? from_pid : from_id);
	found = jump(BPF_JNE, 0, 0);
	leave(0);
	land(found);
}

/* Of R0, for what the field holds. */
static void exchange(int field)
{
	alu_reg(BPF_MOV, 2, 0);
	address(1, 8, field);
	helper(BPF_FUNC_kptr_xchg);
}

static void release(int field)
{
	alu_reg(BPF_MOV, 1, 0);
	kfunc(field == TASK ? release_task : release_cgroup);
}

/* Outputs whether the field looks full, whether it was, and whether it held this process. */
static int load_swapper(int map, bool scribbles)
{
	begin(map);
	for (int field = TASK; field <= CGROUP; field += 8) {
		int empty;

		if (scribbles)
			st(BPF_DW, 8, field, -1);
		ldx(BPF_DW, 0, 8, field);
		empty = jump(BPF_JEQ, 0, 0);
		st(BPF_DW, 7, OUT(field), 1);
		land(empty);
		acquire(field);
		exchange(field);
		empty = jump(BPF_JEQ, 0, 0);
		st(BPF_DW, 7, OUT(field + 1), 1);
		if (field == TASK) {
			ldx(BPF_W, 1, 0, pid_offset);
			alu(BPF_SUB, 1, getpid() - 1);
			output(2, 1);
		}
		release(field);
		land(empty);
		if (scribbles)
			st(BPF_DW, 8, field, -1);
	}
	leave(XDP_PASS);
	return load_or_end(XDP);
}

/* An update releases what the value holds, and so does the end of the map. */
static void swap_often(int type, bool scribbles)
{
	int map = create_with_kptrs(type), program = load_swapper(map, scribbles);
	char value[VALUE_BYTES] = "";

	for (int i = 0; i < 5; i++) {
		/* The second update of a hash map brings the first element back. */
		for (int updates = 0; i == 3 && updates < 2; updates++)
			must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 1 }, value, 0), "update");
		note("result", run(program, 1));
		report("held", "%llu", io->out[2]);
		note_output();
	}
	run_and_report(program);
	close(map);
	close(program);
	for (int i = 0; i < 3; i++)
		wait_for_frees();
}

static void swap(int type)
{
	swap_often(type, false);
}

static void scribble(int type)
{
	swap_often(type, true);
}

enum misuse { MADE_UP, OTHER_TYPE, NO_FIELD, ON_STACK, TWICE, KEPT, TOO_MANY, STALE, POINTER, STORE,
	      FROM_FIELD };

static void misuse(int how)
{
	begin(create_with_kptrs(BPF_MAP_TYPE_ARRAY));
	for (int i = 0; i < (how == TOO_MANY ? 16 : 1); i++)
		acquire(TASK);
	alu_reg(BPF_MOV, 9, 0);
	switch (how) {
	case MADE_UP:
		alu(BPF_ADD, 0, 1);
		exchange(TASK);
		break;
	case OTHER_TYPE:
		exchange(CGROUP);
		break;
	case ON_STACK:
		address(8, FP, -VALUE_BYTES);
		/* fall through */
	case NO_FIELD:
		exchange(how == NO_FIELD ? NUMBER : TASK);
		break;
	case TWICE:
		exchange(TASK);
		alu_reg(BPF_MOV, 0, 9);
		release(TASK);
		break;
	case STALE:
		release(TASK);
		ldx(BPF_W, 0, 9, pid_offset);
		break;
	case POINTER:
		ldx(BPF_DW, 1, 9, parent_offset);
		release(TASK);
		break;
	case STORE:
		st(BPF_W, 9, pid_offset, 0);
		release(TASK);
		break;
	case FROM_FIELD:
		exchange(TASK);
		ldx(BPF_DW, 0, 8, TASK);
		release(TASK);
		break;
	}
	leave(XDP_PASS);
	run_and_report(load_or_end(XDP));
}

static void other_kfunc(int unused)
{
	kfunc(kernel_type(BTF_KIND_FUNC, "bpf_rcu_read_lock"));
	leave(0);
	load_or_end(XDP);
}

static void percpu_kptrs(int unused)
{
	map_pointer(1, create_with_kptrs(BPF_MAP_TYPE_PERCPU_HASH));
	leave(0);
	load_or_end(XDP);
}

void kptr_cases(void)
{
	static const char *const misuses[] = {
		"made_up", "other_type", "no_field", "on_stack", "twice", "kept", "too_many", "stale",
		"pointer", "store", "from_field",
	};

	from_pid = kernel_type(BTF_KIND_FUNC, "bpf_task_from_pid");
	release_task = kernel_type(BTF_KIND_FUNC, "bpf_task_release");
	from_id = kernel_type(BTF_KIND_FUNC, "bpf_cgroup_from_id");
	release_cgroup = kernel_type(BTF_KIND_FUNC, "bpf_cgroup_release");
	pid_offset = task_offset("pid");
	parent_offset = task_offset("real_parent");

	run_case(swap, BPF_MAP_TYPE_ARRAY, "proper/kptr/array");
	run_case(swap, BPF_MAP_TYPE_HASH, "proper/kptr/hash");
	run_case(scribble, BPF_MAP_TYPE_ARRAY, "improper/kptr/scribbled_array");
	run_case(scribble, BPF_MAP_TYPE_HASH, "improper/kptr/scribbled_hash");
	for (int i = 0; i < COUNT(misuses); i++)
		run_case(misuse, i, "%s/kptr/%s", i == POINTER ? "limit" : "improper", misuses[i]);
	run_case(other_kfunc, 0, "uncovered/kfunc");
	run_case(percpu_kptrs, 0, "uncovered/percpu_kptrs");
}
