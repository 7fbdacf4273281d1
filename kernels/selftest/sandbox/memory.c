// SPDX-License-Identifier: GPL-2.0
/* The memory in use after each thousand of programs and maps has come and gone. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <linux/seccomp.h>

#include "boxtest.h"

#define ROUNDS		1000
#define FIRST_USER	2000
#define USERS		3
/* Freeing waits for grace periods, and what piles up meanwhile would leave caches behind. */
#define ROUNDS_PER_WAIT	50
/* Some of Linux's caches are emptied only now and then. So the least of these last rounds counts. */
#define SAMPLED_ROUNDS	300

enum { PLAIN, SUBPROGRAM, CONTEXT, FRAME, INNER_MAP, UNSAFE, UNPORTED, CLASSIC, SECCOMP, SHAPES };

static int loaded, refused;

static __u64 memory_in_use(void)
{
	__u64 bytes;

	must(ioctl(lab, WRONGPATH_MEMORY, &bytes), "measure memory");
	return bytes;
}

static void classic_round(bool seccomp)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
		BPF_STMT(BPF_ST, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { COUNT(code), code };
	int failed;

	if (!seccomp) {
		int fd = must(socket(AF_UNIX, SOCK_DGRAM, 0), "open a socket");

		failed = attach_classic(fd, SO_ATTACH_FILTER, code, COUNT(code));
		close(fd);
	} else if (must(fork(), "fork")) {
		must(wait(&failed), "wait for a child");
	} else {
		_exit(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	}
	loaded += !failed;
	refused += !!failed;
}

static void program_round(int shape, int map)
{
	int outer = -1, program;

	alu_reg(BPF_MOV, 6, 1);
	if (shape == INNER_MAP) {
		outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, map, 2), "nest maps");
		must(set_inner_map(outer, 1, map), "set an inner map");
	}
	lookup(outer < 0 ? map : outer, 1);
	if (shape == SUBPROGRAM) {
		int callee = call();

		leave_with_r0();
		land(callee);
	} else if (shape == CONTEXT || shape == FRAME) {
		ldx(BPF_W, 0, 6, 0);
	} else if (shape == UNSAFE) {
		ldx(BPF_W, 0, 0, 30000);
	} else if (shape == UNPORTED) {
		helper(BPF_FUNC_get_current_task_btf);
	}
	leave(1);
	program = try_load(shape == FRAME ? XDP : FILTER);
	loaded += program >= 0;
	refused += program < 0;
	if (program >= 0) {
		run(program, 1);
		close(program);
	}
	if (outer >= 0)
		close(outer);
}

static void one_round(int round)
{
	const struct map_kind *kind = &map_kinds[round % MAP_KINDS];
	int map, shape = round % SHAPES;
	__u64 value[4 * 8] = {};
	__u32 key = 1;

	must(setreuid(FIRST_USER + round / 100 % USERS, 0), "change the real uid");
	map = create_kind(kind, 8 + 8 * (round % 8), 16 + round % 100);
	must(element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY), "fill a map");
	if (kind->flags & BPF_F_MMAPABLE)
		must(munmap(mmap(NULL, 1, PROT_READ, MAP_SHARED, map, 0), 1), "map an array");
	/* It fails late: there is not that much memory. */
	if (round % 100 == 0)
		refused += create_map(BPF_MAP_TYPE_ARRAY, 4, 1 << 20, 1 << 20, 0) < 0;
	if (shape >= CLASSIC)
		classic_round(shape == SECCOMP);
	else
		program_round(shape, map);
	close(map);
}

/* With a @trie, three rounds in eight leave two of its nodes, of 64 bytes each, behind. */
static void thousand(int trie)
{
	__u64 least = -1;

	for (int round = 0; round < ROUNDS; round++) {
		__u32 prefix[2] = { 32, round }, value = 0;

		one_round(round);
		if (trie >= 0 && round % 8 < 3)
			must(element(BPF_MAP_UPDATE_ELEM, trie, prefix, &value, 0), "grow a trie");
		if ((round + 1) % ROUNDS_PER_WAIT == 0) {
			__u64 bytes = memory_in_use();

			if (round >= ROUNDS - SAMPLED_ROUNDS && bytes < least)
				least = bytes;
		}
	}
	report(trie < 0 ? "in_use" : "leaking", "%llu", least);
}

static void thousands(int unused)
{
	int trie = must(create_map(BPF_MAP_TYPE_LPM_TRIE, 8, 4, ROUNDS, BPF_F_NO_PREALLOC),
			"create a trie");

	thousand(-1);
	report("loaded", "%d", loaded);
	report("refused", "%d", refused);
	for (int i = 0; i < 3; i++)
		thousand(-1);
	thousand(trie);
}

void memory_cases(void)
{
	run_case(thousands, 0, "memory");
}
