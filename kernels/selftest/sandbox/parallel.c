// SPDX-License-Identifier: GPL-2.0
/* Two CPUs at work on the same maps, and in the same box. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "boxtest.h"

#define CPUS		2
#define SHARED_KEYS	32
#define OWN_KEYS	16
#define KEYS		(SHARED_KEYS + CPUS * OWN_KEYS)
#define ROUNDS		150
#define RUNS		200
#define FACTOR		0x01010101

/* Words of the output. */
enum { ARRIVALS, INSIDE, OVERLAPS, TOTAL, DAMAGE, WRONG };

static const struct map_kind *kind;
static int map, program;

static void count(int word, int amount)
{
	__atomic_add_fetch(&io->out[word], amount, __ATOMIC_SEQ_CST);
}

/* The CPUs start each round together, however the host schedules them. */
static void meet(int round)
{
	count(ARRIVALS, 1);
	while (__atomic_load_n(&io->out[ARRIVALS], __ATOMIC_SEQ_CST) < CPUS * (round + 1))
		usleep(1);
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set), "move to a CPU");
}

static void on_both_cpus(void (*work)(int cpu))
{
	int status;

	for (int cpu = 0; cpu < CPUS; cpu++) {
		if (must(fork(), "fork"))
			continue;
		/* If one dies, the other must not wait for ever. */
		alarm(300);
		pin(cpu);
		work(cpu);
		exit(0);
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		must(wait(&status), "wait for a worker");
		must(status ? -1 : 0, "finish on both CPUs");
	}
	report("overlaps", "%llu", io->out[OVERLAPS]);
}

/* r7 = the output. Counts the runs that begin while the other CPU is in the program. */
static void enter(void)
{
	value_pointer(7, io_map, 0);
	alu(BPF_MOV, 1, 1);
	emit(BPF_STX | BPF_ATOMIC | BPF_DW, 7, 1, OUT(INSIDE), BPF_ADD | BPF_FETCH);
	atomic_add(7, OUT(OVERLAPS), 1);
}

static int load_after_leaving(void)
{
	alu(BPF_MOV, 1, -1);
	atomic_add(7, OUT(INSIDE), 1);
	leave(1);
	return load(FILTER, UNUSED);
}

/* Updates, looks up and deletes random shared keys. A key's value is always key * FACTOR. */
static int load_churn(void)
{
	static const int ids[] = {
		BPF_FUNC_map_update_elem, BPF_FUNC_map_lookup_elem, BPF_FUNC_map_update_elem,
		BPF_FUNC_map_delete_elem,
	};

	enter();
	for (int i = 0; i < COUNT(ids); i++) {
		helper(BPF_FUNC_get_prandom_u32);
		alu(BPF_AND, 0, SHARED_KEYS - 1);
		stx(BPF_W, FP, -4, 0);
		alu(BPF_MUL, 0, FACTOR);
		stx(BPF_DW, FP, -16, 0);
		map_pointer(1, map);
		address(2, FP, -4);
		address(3, FP, -16);
		alu(BPF_MOV, 4, BPF_ANY);
		helper(ids[i]);
	}
	return load_after_leaving();
}

static int update(__u32 key, __u64 flags)
{
	__u64 value = (__u64)key * FACTOR;

	return element(BPF_MAP_UPDATE_ELEM, map, &key, &value, flags);
}

/* Nobody else touches a CPU's own keys, so unless the map evicts, each result is known. */
static void churn(int cpu)
{
	bool present[OWN_KEYS] = {};

	for (int round = 0; round < ROUNDS; round++) {
		meet(round);
		if ((round + cpu) % 3)
			run(program, RUNS);
		for (int i = 0; i < 2 * OWN_KEYS; i++) {
			__u32 own = below(OWN_KEYS), key = SHARED_KEYS + cpu * OWN_KEYS + own;
			__u64 value = 0;
			bool wrong;

			element(BPF_MAP_LOOKUP_ELEM, map, &key, &value, 0);
			wrong = value != (present[own] ? (__u64)key * FACTOR : 0);
			if (present[own])
				wrong |= element(BPF_MAP_DELETE_ELEM, map, &key, NULL, 0);
			else
				wrong |= update(key, BPF_NOEXIST);
			present[own] ^= true;
			if (kind->type == BPF_MAP_TYPE_HASH)
				count(WRONG, wrong);
			key = below(SHARED_KEYS);
			if (cpu == i % 2)
				update(key, BPF_ANY);
			else
				element(BPF_MAP_LOOKUP_AND_DELETE_ELEM, map, &key, &value, 0);
		}
	}
}

/* Empties the map, and returns how many entries it had. Each must be right, and there once. */
static int drain(void)
{
	bool seen[2 * KEYS] = {};
	int entries = 0;
	__u64 value;
	__u32 key;

	while (!element(BPF_MAP_GET_NEXT_KEY, map, NULL, &key, 0)) {
		must(element(BPF_MAP_LOOKUP_AND_DELETE_ELEM, map, &key, &value, 0), "take an entry");
		must(key < COUNT(seen) ? 0 : -1, "know a key");
		count(WRONG, seen[key] || value != (__u64)key * FACTOR);
		seen[key] = true;
		entries++;
	}
	return entries;
}

static void shared_table(int index)
{
	int entries;

	kind = &map_kinds[index];
	entries = kind->type == BPF_MAP_TYPE_HASH ? KEYS + CPUS : SHARED_KEYS / 2;
	map = create_kind(kind, 8, entries);
	program = load_churn();
	on_both_cpus(churn);
	report("size", "%d", entries);
	report("left", "%d", drain());
	/* No element may have gone missing. An LRU map may keep some for each CPU. */
	for (int key = 0; key < 2 * KEYS; key++) {
		pin(key / KEYS);
		update(key, BPF_ANY);
	}
	report("refilled", "%d", drain());
	report("wrong", "%llu", io->out[WRONG]);
}

static void count_runs(int cpu)
{
	for (int round = 0; round < ROUNDS; round++) {
		meet(round);
		run(program, RUNS * (cpu + 1));
	}
}

/* Each run counts itself, and keeps a random number all over its stack meanwhile. */
static void percpu_data(int unused)
{
	__u64 counts[CPUS];
	__u32 key = 2;

	must(possible_cpus() == CPUS ? 0 : -1, "find two CPUs");
	map = create_kind(&map_kinds[2], 8, 3);
	enter();
	helper(BPF_FUNC_get_prandom_u32);
	alu_reg(BPF_MOV, 6, 0);
	for (int at = -512; at < -8; at += 8)
		stx(BPF_DW, FP, at, 6);
	lookup(map, key);
	ldx(BPF_DW, 1, 0, 0);
	alu(BPF_ADD, 1, 1);
	stx(BPF_DW, 0, 0, 1);
	alu(BPF_MOV, 1, 1);
	atomic_add(7, OUT(TOTAL), 1);
	for (int at = -512; at < -8; at += 8) {
		ldx(BPF_DW, 1, FP, at);
		alu_reg(BPF_XOR, 1, 6);
		atomic_add(7, OUT(DAMAGE), 1);
	}
	program = load_after_leaving();
	on_both_cpus(count_runs);
	must(element(BPF_MAP_LOOKUP_ELEM, map, &key, counts, 0), "read the counts");
	report("runs", "[%d, %d]", ROUNDS * RUNS, 2 * ROUNDS * RUNS);
	report("counts", "[%llu, %llu]", counts[0], counts[1]);
	report("total", "%llu", io->out[TOTAL]);
	report("damage", "%llu", io->out[DAMAGE]);
}

/* The box of one user comes and goes under the hands of both CPUs. */
static void load_and_free(int cpu)
{
	must(setreuid(3000, 0), "change the real uid");
	for (int round = 0; round < ROUNDS / 3; round++) {
		__u64 value[CPUS] = { round + 1, round + 1 };
		__u32 key = 1;

		meet(round);
		kind = &map_kinds[(round + cpu) % MAP_KINDS];
		map = create_kind(kind, 8, 64);
		must(element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY), "fill a map");
		lookup(map, key);
		ldx(BPF_W, 0, 0, 0);
		leave_with_r0();
		program = must(try_load(FILTER), "load a program");
		count(WRONG, run(program, 1) != round + 1);
		count(TOTAL, 1);
		close(program);
		close(map);
		if (round % 5 == 0)
			wait_for_frees();
	}
}

static void loading(int unused)
{
	on_both_cpus(load_and_free);
	report("total", "%llu", io->out[TOTAL]);
	report("wrong", "%llu", io->out[WRONG]);
}

/* Both CPUs come to each program's first use of its context together. */
static int fresh[ROUNDS / 3];

static void run_fresh(int cpu)
{
	for (int round = 0; round < COUNT(fresh); round++) {
		meet(round);
		count(WRONG, run(fresh[round], 2) != 8 * TEST_LENGTH);
		count(TOTAL, 1);
	}
}

static void first_use(int unused)
{
	for (int i = 0; i < COUNT(fresh); i++) {
		alu(BPF_MOV, 0, 0);
		for (int site = 0; site < 8; site++) {
			ldx(BPF_W, 2, 1, offsetof(struct __sk_buff, len));
			alu_reg(BPF_ADD, 0, 2);
		}
		leave_with_r0();
		fresh[i] = must(try_load(FILTER), "load a program");
	}
	on_both_cpus(run_fresh);
	report("total", "%llu", io->out[TOTAL]);
	report("wrong", "%llu", io->out[WRONG]);
}

void parallel_cases(void)
{
	for (int i = 0; i < MAP_KINDS; i++)
		if (!is_array(&map_kinds[i]) && !is_percpu(&map_kinds[i]))
			run_case(shared_table, i, "parallel/%s", map_kinds[i].name);
	run_case(percpu_data, 0, "parallel/percpu_data");
	run_case(loading, 0, "parallel/loading");
	run_case(first_use, 0, "parallel/first_use");
}
