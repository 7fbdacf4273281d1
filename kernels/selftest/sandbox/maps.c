// SPDX-License-Identifier: GPL-2.0
/* Random operations on each kind of map, from programs and from user space in turn. */
#include "boxtest.h"

#define KEYS		24
#define ENTRIES		13
#define STEPS		400

/* Words of the input, and of the output. */
enum { FLAGS, KEY, VALUE = 48 };
enum { RESULT, FOUND };

const struct map_kind map_kinds[MAP_KINDS] = {
	{ "array", BPF_MAP_TYPE_ARRAY },
	{ "mappable_array", BPF_MAP_TYPE_ARRAY, BPF_F_MMAPABLE },
	{ "percpu_array", BPF_MAP_TYPE_PERCPU_ARRAY },
	{ "hash", BPF_MAP_TYPE_HASH },
	{ "lazy_hash", BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC },
	{ "lru_hash", BPF_MAP_TYPE_LRU_HASH },
	{ "split_lru_hash", BPF_MAP_TYPE_LRU_HASH, BPF_F_NO_COMMON_LRU },
	{ "percpu_hash", BPF_MAP_TYPE_PERCPU_HASH },
	{ "lazy_percpu_hash", BPF_MAP_TYPE_PERCPU_HASH, BPF_F_NO_PREALLOC },
	{ "lru_percpu_hash", BPF_MAP_TYPE_LRU_PERCPU_HASH },
};

static const struct shape {
	int key_bytes, value_bytes;
	int outer_type;		/* of the map in which programs find it, if any */
} shapes[] = {
	{ 4, 8 }, { 1, 1 }, { 13, 21 }, { 40, 200 },
	{ 6, 12, BPF_MAP_TYPE_ARRAY_OF_MAPS }, { 8, 40, BPF_MAP_TYPE_HASH_OF_MAPS },
};

static const struct map_kind *kind;
static struct shape shape;
static int map, outer;
static __u8 keys[KEYS][OPERAND_BYTES];

bool is_array(const struct map_kind *kind)
{
	return kind->type == BPF_MAP_TYPE_ARRAY || kind->type == BPF_MAP_TYPE_PERCPU_ARRAY;
}

bool is_percpu(const struct map_kind *kind)
{
	return kind->type == BPF_MAP_TYPE_PERCPU_ARRAY || kind->type == BPF_MAP_TYPE_PERCPU_HASH ||
	       kind->type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

bool is_lru(const struct map_kind *kind)
{
	return kind->type == BPF_MAP_TYPE_LRU_HASH || kind->type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

int create_kind(const struct map_kind *kind, __u32 value_bytes, __u32 entries)
{
	return must(create_map(kind->type, 4, value_bytes, entries, kind->flags), "create a map");
}

static int load_operation(int id)
{
	value_pointer(6, io_map, 0);
	if (shape.outer_type) {
		lookup(outer, 1);
		alu_reg(BPF_MOV, 1, 0);
	} else {
		map_pointer(1, map);
	}
	copy(FP, -OPERAND_BYTES, 6, IN(KEY), shape.key_bytes, 0);
	address(2, FP, -OPERAND_BYTES);
	address(3, 6, IN(VALUE));
	ldx(BPF_DW, 4, 6, IN(FLAGS));
	helper(id);
	if (id == BPF_FUNC_map_lookup_elem) {
		int absent = jump(BPF_JEQ, 0, 0);

		copy(6, OUT(FOUND), 0, 0, shape.value_bytes, 1);
		alu(BPF_ADD, 1, 1);
		stx(BPF_B, 0, shape.value_bytes - 1, 1);
		alu(BPF_MOV, 0, 1);
		land(absent);
	}
	stx(BPF_DW, 6, OUT(RESULT), 0);
	leave(1);
	return load(FILTER, UNUSED);
}

void load_operations(int programs[3], int target, int key_bytes, int value_bytes, int outer_type)
{
	map = target;
	shape = (struct shape){ key_bytes, value_bytes, outer_type };
	if (outer_type) {
		outer = must(create_outer_map(outer_type, map, 2), "nest maps");
		must(set_inner_map(outer, 1, map), "set an inner map");
	}
	programs[0] = load_operation(BPF_FUNC_map_update_elem);
	programs[1] = load_operation(BPF_FUNC_map_lookup_elem);
	programs[2] = load_operation(BPF_FUNC_map_delete_elem);
}

int run_operation(int program, const void *key, const void *value, __u64 flags)
{
	io->in[FLAGS] = flags;
	memcpy(&io->in[KEY], key, OPERAND_BYTES);
	memcpy(&io->in[VALUE], value, OPERAND_BYTES);
	note("ran", run(program, 1));
	note_output();
	return last_output[RESULT];
}

/* An array's reach past its end. A hash map's differ in one byte only, wherever that is. */
static void choose_keys(void)
{
	randomize(keys[0], shape.key_bytes);
	for (int i = 1; i < KEYS; i++) {
		memcpy(keys[i], keys[0], shape.key_bytes);
		keys[i][i % shape.key_bytes] ^= i;
	}
	for (__u32 i = 0; is_array(kind) && i < KEYS; i++) {
		__u32 index = i < KEYS - 4 ? i : ~0U << 10 * (KEYS - 1 - i);

		memcpy(keys[i], &index, sizeof(index));
	}
}

/* A per-CPU value comes with its padding, which is whatever the element held before. */
static void clear_padding(__u8 *value)
{
	int padding = -shape.value_bytes & 7;

	for (int cpu = 0; is_percpu(kind) && cpu < possible_cpus(); cpu++)
		memset(value + cpu * (shape.value_bytes + padding) + shape.value_bytes, 0, padding);
}

/* In a way that does not depend on their order. */
static void note_contents(void)
{
	struct {
		__u8 key[OPERAND_BYTES], value[4 * OPERAND_BYTES];
	} entry = {};
	__u64 sum = 0;
	int count, end;

	for (count = 0; count <= KEYS; count++) {
		end = element(BPF_MAP_GET_NEXT_KEY, map, count ? entry.key : NULL, entry.key, 0);
		if (end)
			break;
		must(element(BPF_MAP_LOOKUP_ELEM, map, entry.key, entry.value, 0), "look a key up");
		clear_padding(entry.value);
		sum += hash_bytes(&entry, sizeof(entry));
	}
	note("entries", count);
	note("end", end);
	note("contents", sum);
}

static int step(const int programs[3])
{
	static const __u64 odd_flags[] = { 3, BPF_F_LOCK, BPF_F_LOCK | BPF_EXIST, 8, 1ULL << 31 };
	__u64 flags = below(8) ? below(3) : odd_flags[below(COUNT(odd_flags))];
	__u64 read_flags = below(8) ? 0 : flags;
	const __u8 *key = keys[below(KEYS)];
	__u8 value[4 * OPERAND_BYTES];
	int choice = below(16), result;

	randomize(value, sizeof(value));
	if (choice < 8) {
		result = run_operation(programs[choice < 5 ? 0 : choice < 7 ? 1 : 2], key, value, flags);
	} else if (choice < 12) {
		result = element(BPF_MAP_UPDATE_ELEM, map, key, value, flags);
	} else if (choice == 12) {
		result = element(BPF_MAP_LOOKUP_ELEM, map, key, value, read_flags);
	} else if (choice == 13) {
		result = element(BPF_MAP_LOOKUP_AND_DELETE_ELEM, map, key, value, read_flags);
	} else if (choice == 14) {
		result = element(BPF_MAP_DELETE_ELEM, map, key, NULL, 0);
	} else if (is_array(kind) || element(BPF_MAP_LOOKUP_ELEM, map, key, value, 0)) {
		__u8 next[OPERAND_BYTES];

		result = element(BPF_MAP_GET_NEXT_KEY, map, key, is_array(kind) ? value : next, 0);
	} else {
		result = 0;
	}
	note("choice and flags", choice * 100 + flags);
	note("result", result);
	clear_padding(value);
	note_bytes("value", value, sizeof(value));
	return result;
}

static void operations(int number)
{
	__u64 errors = 0;
	int programs[3];

	kind = &map_kinds[number / COUNT(shapes)];
	shape = shapes[number % COUNT(shapes)];
	if (is_array(kind))
		shape.key_bytes = 4;
	map = must(create_map(kind->type, shape.key_bytes, shape.value_bytes, ENTRIES, kind->flags),
		   "create a map");
	load_operations(programs, map, shape.key_bytes, shape.value_bytes, shape.outer_type);
	choose_keys();
	for (int i = 0; i < STEPS; i++) {
		int error = -step(programs);

		if (error > 0 && error < 64)
			errors |= 1ULL << error;
		if (i % 100 == 0 || i == STEPS - 1)
			note_contents();
	}
	report("errors", "%llu", errors);
}

/* An update always works, and the same entries stay. Lookups keep some of them alive. */
static void eviction(int index)
{
	const int entries = 512, inserted = 4 * entries;
	int failures = 0, present = 0, wrong = 0, program, reader;
	__u64 value[4];

	kind = &map_kinds[index];
	shape = shapes[0];
	map = create_kind(kind, sizeof(*value), entries);
	program = load_operation(BPF_FUNC_map_update_elem);
	reader = load_operation(BPF_FUNC_map_lookup_elem);
	for (__u32 key = 0; key < inserted; key++) {
		io->in[KEY] = below(key + 1);
		failures += run(reader, 1) != 1;
		io->in[KEY] = key;
		io->in[VALUE] = ~(__u64)key;
		if (key % 2)
			failures += run(program, 1) != 1 || io->out[RESULT];
		else
			failures += !!element(BPF_MAP_UPDATE_ELEM, map, &key, &io->in[VALUE], 0);
		failures += !!element(BPF_MAP_LOOKUP_ELEM, map, &key, value, 0);
	}
	for (__u32 key = 0; key < inserted; key++) {
		if (element(BPF_MAP_LOOKUP_ELEM, map, &key, value, 0))
			continue;
		present++;
		note("stayed", key);
		wrong += *value != ~(__u64)key;
	}
	note("failures", failures);
	note("wrong", wrong);
	note("within its size", present <= entries);
	note("well used", present >= entries / 4);
}

void map_cases(void)
{
	for (int i = 0; i < MAP_KINDS * COUNT(shapes); i++)
		run_case(operations, i, "operations/%s/%d", map_kinds[i / COUNT(shapes)].name,
			 i % COUNT(shapes));
	for (int i = 0; i < MAP_KINDS; i++)
		if (is_lru(&map_kinds[i]))
			run_case(eviction, i, "eviction/%s", map_kinds[i].name);
}
