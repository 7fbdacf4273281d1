// SPDX-License-Identifier: GPL-2.0
/* Random operations on tries of prefixes, from programs and from user space in turn. */
#include "hooks.h"

#define ENTRIES		24
#define STEPS		300

struct key {
	__u32 bits;
	__u8 data[OPERAND_BYTES - 4];
};

static const struct shape {
	const char *name;
	int data_bytes, value_bytes, outer_type;
} shapes[] = {
	{ "ipv4", 4, 4 }, { "ipv6", 16, 24 }, { "one_byte", 1, 1 }, { "odd_sizes", 7, 61 },
	{ "in_array", 4, 8, BPF_MAP_TYPE_ARRAY_OF_MAPS },
	{ "in_hash", 4, 8, BPF_MAP_TYPE_HASH_OF_MAPS },
}, *shape;

static int trie;

/* Keys share their first bits, so that prefixes nest. A few are too long. */
static void choose_key(struct key *key, bool whole)
{
	int bits = 8 * shape->data_bytes;

	memset(key, 0x5a, sizeof(*key));
	key->data[below(shape->data_bytes)] ^= 0x11 << below(4);
	key->bits = !below(30) ? bits + 1 : whole ? bits : below(5) * bits / 4;
}

/* Linux lists the longer prefixes first. */
static void note_contents(void)
{
	__u8 value[OPERAND_BYTES] = {};
	struct key key = {};

	for (int count = 0; count <= ENTRIES; count++) {
		if (element(BPF_MAP_GET_NEXT_KEY, trie, count ? &key : NULL, &key, 0))
			break;
		note("lookup", element(BPF_MAP_LOOKUP_ELEM, trie, &key, value, 0));
		note_bytes("key", &key, sizeof(key));
		note_bytes("value", value, sizeof(value));
	}
}

static void operations(int index)
{
	static const int commands[] = { BPF_MAP_UPDATE_ELEM, BPF_MAP_LOOKUP_ELEM, BPF_MAP_DELETE_ELEM };
	int programs[3], found = 0;

	shape = &shapes[index];
	trie = must(create_map(BPF_MAP_TYPE_LPM_TRIE, 4 + shape->data_bytes, shape->value_bytes,
			       ENTRIES, BPF_F_NO_PREALLOC), "create a trie");
	load_operations(programs, trie, 4 + shape->data_bytes, shape->value_bytes, shape->outer_type);
	for (int i = 0; i < STEPS; i++) {
		int operation = below(5) / 2;
		__u64 flags = operation ? 0 : below(4);
		__u8 value[OPERAND_BYTES];
		struct key key;

		choose_key(&key, operation == 1 && below(4));
		randomize(value, sizeof(value));
		if (below(2)) {
			found += run_operation(programs[operation], &key, value, flags) == 1;
		} else {
			note("result", element(commands[operation], trie, &key,
					       operation == 2 ? NULL : value, flags));
			note_bytes("value", value, sizeof(value));
		}
		if (i % 100 == 99)
			note_contents();
	}
	report("found", "%d", found);
}

/* A value stays readable for the rest of the run in which its entry is deleted. */
static void deleted_while_held(int unused)
{
	struct key key = { 8, { 10 } };
	int program, absent;

	trie = must(create_map(BPF_MAP_TYPE_LPM_TRIE, 8, 8, 4, BPF_F_NO_PREALLOC), "create a trie");
	keep_context();
	for (int deletes = 0; deletes < 2; deletes++) {
		map_pointer(1, trie);
		address(2, 7, IN(0));
		helper(deletes ? BPF_FUNC_map_delete_elem : BPF_FUNC_map_lookup_elem);
		if (!deletes) {
			absent = jump(BPF_JEQ, 0, 0);
			alu_reg(BPF_MOV, 8, 0);
		}
	}
	output(0, 0);
	copy(7, OUT(1), 8, 0, 8, 0);
	land(absent);
	leave(1);
	program = load(FILTER, UNUSED);
	memcpy(io->in, &key, 8);
	for (int i = 0; i < 20; i++) {
		must(element(BPF_MAP_UPDATE_ELEM, trie, &key, &(__u64){ random_word() }, 0), "fill");
		run(program, 1);
		note_output();
	}
}

/* Likewise if it is replaced, however many updates of another entry came before. */
static void replaced_while_held(int unused)
{
	struct key held = { 8, { 10 } }, other = { 8, { 11 } };
	int program, absent;

	trie = must(create_map(BPF_MAP_TYPE_LPM_TRIE, 8, 8, 4, BPF_F_NO_PREALLOC), "create a trie");
	keep_context();
	map_pointer(1, trie);
	address(2, 7, IN(0));
	helper(BPF_FUNC_map_lookup_elem);
	absent = jump(BPF_JEQ, 0, 0);
	alu_reg(BPF_MOV, 8, 0);
	for (int i = 0; i < 3; i++) {
		map_pointer(1, trie);
		address(2, 7, IN(0));
		address(3, 7, IN(1));
		alu(BPF_MOV, 4, BPF_ANY);
		helper(BPF_FUNC_map_update_elem);
		output(1 + i, 0);
	}
	copy(7, OUT(0), 8, 0, 8, 0);
	land(absent);
	leave(1);
	program = load(FILTER, UNUSED);
	memcpy(io->in, &held, 8);
	must(element(BPF_MAP_UPDATE_ELEM, trie, &held, &io->in[1], 0), "fill");
	for (int between = 0; between < 40; between++) {
		for (int i = 0; i < between; i++)
			must(element(BPF_MAP_UPDATE_ELEM, trie, &other, &io->in[1], 0), "fill");
		io->in[1] = random_word();
		run(program, 1);
		note_output();
	}
}

static void creation(int unused)
{
	static const __u32 sizes[][4] = {
		{ 8, 8, 1, 0 }, { 4, 8, 1, 1 }, { 5, 1, 1, 1 }, { 8, 0, 1, 1 }, { 260, 8, 1, 1 },
		{ 261, 8, 1, 1 }, { 8, 8, 0, 1 }, { 8, 4096, 16, 1 }, { 20, 4, 3000000, 1 },
	};

	for (int i = 0; i < COUNT(sizes); i++) {
		int map = create_map(BPF_MAP_TYPE_LPM_TRIE, sizes[i][0], sizes[i][1], sizes[i][2],
				     sizes[i][3] * BPF_F_NO_PREALLOC);

		note("created", map < 0 ? map : 0);
	}
}

void trie_cases(void)
{
	for (int i = 0; i < COUNT(shapes); i++)
		run_case(operations, i, "trie/%s", shapes[i].name);
	run_case(deleted_while_held, 0, "trie/deleted_while_held");
	run_case(replaced_while_held, 0, "trie/replaced_while_held");
	run_case(creation, 0, "trie/creation");
}
