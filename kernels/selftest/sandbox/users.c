// SPDX-License-Identifier: GPL-2.0
/* Several users. Only the real uid changes, so each keeps root's capabilities. */
#include <stdio.h>

#include "boxtest.h"

#define ALICE		1001
#define BOB		1002
#define MARK		0x5ec2e75e
#define VALUE_WORDS	64
#define ENTRIES		16

static void become(int uid)
{
	must(setreuid(uid, 0), "change the real uid");
}

static __u64 values_address(int map)
{
	struct wrongpath_map info = { .map_fd = map };

	must(ioctl(lab, WRONGPATH_MAP_INFO, &info), "locate a map");
	return info.values_address;
}

static void report_kernel_areas(void)
{
	FILE *file = fopen("/proc/vmallocinfo", "r");
	unsigned long long start, end;

	must(file ? 0 : -1, "list the kernel's areas");
	while (fscanf(file, "%llx-%llx%*[^\n]", &start, &end) == 2)
		report("area", "[%llu, %llu]", start, end);
	fclose(file);
}

/* Each user has two maps and a program. All are alive at once. */
static void layout(int users)
{
	int programs[users];
	FILE *pointers = fopen("/proc/sys/kernel/kptr_restrict", "w");

	must(pointers ? fputs("1", pointers) : -1, "show kernel addresses");
	fclose(pointers);
	for (int i = 0; i < users; i++) {
		int map;

		become(ALICE + i);
		map = create_kind(&map_kinds[0], 8, 1);
		report("values", "[%llu, %llu]", values_address(map),
		       values_address(create_kind(&map_kinds[1], 8, 1)));
		value_pointer(1, map, 0);
		ldx(BPF_DW, 0, 1, 0);
		alu(BPF_ADD, 0, i + 1);
		stx(BPF_DW, 1, 0, 0);
		leave_with_r0();
		programs[i] = load(FILTER, UNUSED);
	}
	/* A program keeps its box, whoever runs it. */
	become(0);
	for (int i = 0; i < users; i++)
		report("sum", "%u", run(programs[i], 10));
	report_kernel_areas();
}

static void report_load(const char *key)
{
	int fd;

	leave(0);
	fd = try_load(FILTER);
	report(key, "%d", fd < 0 ? -fd : 0);
}

static void foreign_map(int index)
{
	int hers, her_outer, his, his_outer, from_hers;

	become(ALICE);
	hers = create_kind(&map_kinds[index], 8, 1);
	her_outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, hers, 1), "nest maps");
	become(BOB);
	his = create_kind(&map_kinds[index], 8, 1);
	his_outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, his, 1), "nest maps");

	map_pointer(1, his);
	map_pointer(1, his_outer);
	report_load("own");
	report("own_inner", "%d", -set_inner_map(his_outer, 0, his));
	map_pointer(1, hers);
	report_load("foreign");
	report_text("log", verifier_log);
	map_pointer(1, her_outer);
	report_load("foreign_outer");
	if (map_kinds[index].type == BPF_MAP_TYPE_ARRAY) {
		value_pointer(1, hers, 0);
		report_load("foreign_value");
	}
	report("foreign_inner", "%d", -set_inner_map(his_outer, 0, hers));
	report("into_foreign_outer", "%d", -set_inner_map(her_outer, 0, his));
	from_hers = create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, hers, 1);
	report("foreign_template", "%d", from_hers < 0 ? -from_hers :
	       -set_inner_map(from_hers, 0, hers));
}

/* Runs a program that marks its whole stack, or counts the marks that it finds there. */
static int visit_stack(bool marking)
{
	int program, marks;

	alu(BPF_MOV, 0, 0);
	for (int at = -512; at < 0; at += 8) {
		if (marking) {
			st(BPF_DW, FP, at, MARK);
			continue;
		}
		/* With no branch: 1 if the word is the mark, and else 0. */
		ldx(BPF_W, 1, FP, at);
		alu(BPF_XOR, 1, MARK);
		alu(BPF_SUB, 1, 1);
		alu(BPF_RSH, 1, 63);
		alu_reg(BPF_ADD, 0, 1);
	}
	leave_with_r0();
	program = must(try_load(FILTER), "load a program");
	marks = run(program, 1);
	close(program);
	return marks;
}

/* The same for a map of each kind. Returns the marks that they had when they were new. */
static int visit_maps(int *maps)
{
	__u64 value[4 * VALUE_WORDS];
	int marks = 0;

	for (int i = 0; i < MAP_KINDS; i++) {
		maps[i] = create_kind(&map_kinds[i], 8 * VALUE_WORDS, ENTRIES);
		for (__u32 key = 0; key < ENTRIES; key++) {
			memset(value, 0, sizeof(value));
			element(BPF_MAP_LOOKUP_ELEM, maps[i], &key, value, 0);
			for (int word = 0; word < COUNT(value); word++) {
				marks += value[word] == MARK;
				value[word] = MARK;
			}
			must(element(BPF_MAP_UPDATE_ELEM, maps[i], &key, value, 0), "fill a map");
		}
	}
	return marks;
}

static void recycling(int unused)
{
	for (int uid = ALICE; uid <= BOB; uid++) {
		int maps[MAP_KINDS], in_maps, on_stack;

		for (int i = 0; i < 3; i++)
			wait_for_frees();
		become(uid);
		in_maps = visit_maps(maps);
		on_stack = visit_stack(false);
		visit_stack(true);
		report("visit", "{\"values\": %llu, \"inherited\": %d, \"own\": %d}",
		       values_address(maps[0]), in_maps + on_stack, visit_stack(false));
		for (int i = 0; i < MAP_KINDS; i++)
			close(maps[i]);
	}
}

void user_cases(void)
{
	run_case(recycling, 0, "users/recycling");
	run_case(layout, 4, "users/layout");
	for (int i = 0; i < MAP_KINDS; i++)
		run_case(foreign_map, i, "users/foreign/%s", map_kinds[i].name);
}
