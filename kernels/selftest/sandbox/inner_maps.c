// SPDX-License-Identifier: GPL-2.0
/* Maps of maps, whose inner maps come and go. maps.c has the operations on an inner map. */
#include "hooks.h"

#define SLOTS		4
#define KEYS		3
#define VALUE_BYTES	24
#define ROUNDS		12

/* Words of the input. */
enum { SLOT, KEY, ADDED };

static const struct map_kind outer_kinds[] = {
	{ "array", BPF_MAP_TYPE_ARRAY_OF_MAPS }, { "hash", BPF_MAP_TYPE_HASH_OF_MAPS },
};

static const struct map_kind *kind;
static int outer;

static int filled_map(void)
{
	int map = create_kind(kind, VALUE_BYTES, is_lru(kind) ? 512 : KEYS);
	__u8 value[4 * VALUE_BYTES];

	for (__u32 key = 0; key < KEYS; key++) {
		randomize(value, sizeof(value));
		must(element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY), "fill a map");
	}
	return map;
}

static void note_values(int map)
{
	__u8 value[4 * VALUE_BYTES] = {};

	for (__u32 key = 0; key < KEYS; key++) {
		note("lookup", element(BPF_MAP_LOOKUP_ELEM, map, &key, value, 0));
		note_bytes("value", value, sizeof(value));
	}
}

static void create_outer(int number)
{
	int template;

	kind = &map_kinds[number / COUNT(outer_kinds)];
	template = filled_map();
	outer = must(create_outer_map(outer_kinds[number % COUNT(outer_kinds)].type, template, SLOTS),
		     "nest maps");
	close(template);
}

/* R0 = what the map in R1 has under a word of the input. */
static void look_up(int word)
{
	address(2, 7, IN(word));
	helper(BPF_FUNC_map_lookup_elem);
}

/* The program changes a value of the slot's map. For an empty slot it takes @fallback, if any. */
static int load_user(int fallback)
{
	int present, absent;

	keep_context();
	map_pointer(1, outer);
	look_up(SLOT);
	present = jump(BPF_JNE, 0, 0);
	if (fallback)
		map_pointer(0, fallback);
	else
		leave(1);
	land(present);
	alu_reg(BPF_MOV, 1, 0);
	look_up(KEY);
	absent = jump(BPF_JEQ, 0, 0);
	ldx(BPF_DW, 1, 7, IN(ADDED));
	atomic_add(0, 8, 1);
	stx(BPF_B, 0, VALUE_BYTES - 1, 1);
	copy(7, OUT(0), 0, 0, VALUE_BYTES, 1);
	leave(2);
	land(absent);
	leave(3);
	return load(FILTER, UNUSED);
}

static void run_on_every_slot(int program)
{
	for (int slot = 0; slot <= SLOTS; slot++) {
		io->in[SLOT] = slot;
		io->in[KEY] = below(KEYS + 1);
		io->in[ADDED] = random_word();
		note("result", run(program, 1));
		note_output();
	}
}

/* The inner maps are made after the program, and only the outer map keeps them. */
static void replaced(int number)
{
	int program;

	create_outer(number);
	program = load_user(0);
	for (int round = 0; round < ROUNDS; round++) {
		int inner = filled_map();
		__u32 slot = below(SLOTS);

		if (below(4))
			note("set", set_inner_map(outer, slot, inner));
		else
			note("delete", element(BPF_MAP_DELETE_ELEM, outer, &slot, NULL, 0));
		run_on_every_slot(program);
		note_values(inner);
		close(inner);
		/* Later maps may get the memory of those that are gone. */
		if (round == ROUNDS / 2)
			wait_for_frees();
	}
}

/* The same instructions get an inner map or a plain one, which is also in two slots. */
static void with_fallback(int number)
{
	int fallback, inner, program;

	create_outer(number);
	fallback = filled_map();
	inner = filled_map();
	must(set_inner_map(outer, 0, inner), "set an inner map");
	program = load_user(fallback);
	run_on_every_slot(program);
	for (int slot = 2; slot < 4; slot++)
		must(set_inner_map(outer, slot, fallback), "set an inner map");
	run_on_every_slot(program);
	note_values(inner);
	note_values(fallback);
}

/* An inner map outlives the outer one, and serves a new one. */
static void outer_freed(int number)
{
	int inner = 0;

	for (int round = 0; round < 2; round++) {
		int program;

		create_outer(number);
		inner = inner ?: filled_map();
		must(set_inner_map(outer, 1, inner), "set an inner map");
		program = load_user(0);
		run_on_every_slot(program);
		close(program);
		close(outer);
		wait_for_frees();
		note_values(inner);
	}
}

void inner_map_cases(void)
{
	for (int i = 0; i < MAP_KINDS * COUNT(outer_kinds); i++) {
		const char *inner = map_kinds[i / COUNT(outer_kinds)].name;
		const char *name = outer_kinds[i % COUNT(outer_kinds)].name;

		run_case(replaced, i, "%s_of_maps/replaced/%s", name, inner);
		run_case(with_fallback, i, "%s_of_maps/fallback/%s", name, inner);
		if (map_kinds[i / COUNT(outer_kinds)].type == BPF_MAP_TYPE_LRU_PERCPU_HASH)
			run_case(outer_freed, i, "%s_of_maps/outer_freed", name);
	}
}
