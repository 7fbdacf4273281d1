// SPDX-License-Identifier: GPL-2.0
/* The rest of what maps do: creation, batches, freezing, mapping and nesting. */
#include <sys/mman.h>

#include "boxtest.h"

#define PAGE_BYTES	4096

static void note_opened(const char *what, int fd)
{
	note(what, fd < 0 ? fd : 0);
	if (fd >= 0)
		close(fd);
}

static struct bpf_map_info map_info(int map)
{
	struct bpf_map_info info = {};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = map;
	attr.info.info_len = sizeof(info);
	attr.info.info = POINTER(&info);
	must(request(BPF_OBJ_GET_INFO_BY_FD, &attr), "describe a map");
	return info;
}

static void creation(int index)
{
	static const __u32 sizes[][3] = {
		{ 0, 8, 1 }, { 4, 0, 1 }, { 4, 8, 0 }, { 8, 8, 1 }, { 512, 8, 1 }, { 513, 8, 1 },
		{ 4, 32768, 2 }, { 4, 32769, 2 }, { 4, 1U << 31, 1 }, { 4, 8, 100000 },
	};
	const struct map_kind *kind = &map_kinds[index];
	struct bpf_map_info info = map_info(create_kind(kind, 12, 7));

	info.id = 0;
	note_bytes("info", &info, sizeof(info));
	for (size_t i = 0; i < COUNT(sizes); i++)
		note_opened("sizes", create_map(kind->type, sizes[i][0], sizes[i][1], sizes[i][2],
						kind->flags));
	for (int bit = 0; bit < 20; bit++)
		note_opened("flag", create_map(kind->type, 4, 8, 4, kind->flags | 1 << bit));
}

static int batch(enum bpf_cmd cmd, int map, __u32 *keys, __u64 *values, __u32 *count,
		 __u64 *from, __u64 *to)
{
	union bpf_attr attr;
	int result;

	memset(&attr, 0, sizeof(attr));
	attr.batch.map_fd = map;
	attr.batch.keys = POINTER(keys);
	attr.batch.values = POINTER(values);
	attr.batch.count = *count;
	attr.batch.in_batch = POINTER(from);
	attr.batch.out_batch = POINTER(to);
	result = request(cmd, &attr);
	*count = attr.batch.count;
	return result;
}

static void note_all_batches(enum bpf_cmd cmd, int map, int words)
{
	__u64 values[4 * 16], place = 0, sum = 0, total = 0;
	__u32 keys[16];
	int result = 0;

	for (int round = 0; !result && round < 1000; round++) {
		__u32 count = COUNT(keys);

		result = batch(cmd, map, keys, values, &count, round ? &place : NULL, &place);
		for (__u32 i = 0; (!result || result == -ENOENT) && i < count; i++, total++)
			sum += (2 * keys[i] + 1) * hash_bytes(&values[i * words], 8 * words);
	}
	note("end", result);
	note("entries", total);
	note("contents", sum);
}

static void batches(int index)
{
	const struct map_kind *kind = &map_kinds[index];
	int words = is_percpu(kind) ? possible_cpus() : 1;
	int map = create_kind(kind, 8, is_lru(kind) ? 1024 : 40);
	__u32 keys[48], count = COUNT(keys);
	__u64 values[4 * COUNT(keys)], place;

	for (__u32 i = 0; i < count; i++)
		keys[i] = i;
	randomize(values, sizeof(values));
	note("update", batch(BPF_MAP_UPDATE_BATCH, map, keys, values, &count, NULL, NULL));
	note("updated", count);
	note_all_batches(BPF_MAP_LOOKUP_BATCH, map, words);
	keys[9] = 1000;
	note("delete", batch(BPF_MAP_DELETE_BATCH, map, keys, NULL, &count, NULL, NULL));
	note("deleted", count);
	note_all_batches(BPF_MAP_LOOKUP_BATCH, map, words);
	/* The one operation that the box lacks. */
	count = COUNT(keys);
	report("lookup_and_delete", "%d",
	       -batch(BPF_MAP_LOOKUP_AND_DELETE_BATCH, map, keys, values, &count, NULL, &place));
}

static int freeze(int map)
{
	return element(BPF_MAP_FREEZE, map, NULL, NULL, 0);
}

static void read_only(int index)
{
	struct map_kind kind = map_kinds[index];
	__u64 value[4];
	__u32 key = 0;
	int map;

	kind.flags |= BPF_F_RDONLY_PROG;
	/* Linux lets no program read a frozen array of several values. */
	map = create_kind(&kind, 8, is_array(&kind) ? 1 : 16);
	randomize(value, sizeof(value));
	note("update", element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY));
	note("freeze", freeze(map));
	note("freeze again", freeze(map));
	note("update", element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY));
	note("delete", element(BPF_MAP_DELETE_ELEM, map, &key, NULL, 0));
	note("take", element(BPF_MAP_LOOKUP_AND_DELETE_ELEM, map, &key, value, 0));
	note("lookup", element(BPF_MAP_LOOKUP_ELEM, map, &key, value, 0));
	lookup(map, key);
	st(BPF_B, 0, 0, 1);
	leave(0);
	note_opened("a program that writes", try_load(FILTER));
	lookup(map, key);
	ldx(BPF_W, 0, 0, 4);
	leave_with_r0();
	note("read", run(load(FILTER, UNUSED), 1));
}

/* The verifier reads frozen data itself: the program is valid only if it sees what is there. */
static void constants(int flags)
{
	int map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, 64, 1, BPF_F_RDONLY_PROG | flags),
		       "create a map");
	__u32 value[16], key = 0;
	int as_expected;

	randomize(value, sizeof(value));
	value[5] = 77;
	must(element(BPF_MAP_UPDATE_ELEM, map, &key, value, BPF_ANY), "fill a map");
	must(freeze(map), "freeze a map");
	note("writable", mmap(NULL, 64, PROT_WRITE, MAP_SHARED, map, 0) == MAP_FAILED ? errno : 0);
	value_pointer(1, map, 64);
	leave(0);
	note_opened("a pointer past the end", try_load(FILTER));
	value_pointer(1, map, 16);
	ldx(BPF_W, 2, 1, 4);
	as_expected = jump(BPF_JEQ, 2, 77);
	ldx(BPF_W, 0, 2, 0);
	land(as_expected);
	ldx(BPF_W, 0, 1, 44);
	leave_with_r0();
	note("read", run(load(FILTER, UNUSED), 1));
}

static __u64 *note_mapping(int map, int pages, int first)
{
	void *at = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, map,
			first * PAGE_BYTES);

	note("mmap", at == MAP_FAILED ? errno : 0);
	return at;
}

static void mapping(int unused)
{
	const int entries = 3 * PAGE_BYTES / 8 - 5;
	int map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, entries, BPF_F_MMAPABLE), "create a map");
	__u64 *whole = note_mapping(map, 3, 0), *last = note_mapping(map, 1, 2);
	int program;

	note_bytes("fresh", whole, 3 * PAGE_BYTES);
	note_mapping(map, 4, 0);
	note_mapping(map, 2, 2);
	note_mapping(map, 1, 3);
	for (int i = 0; i < MAP_KINDS; i++)
		note_mapping(create_kind(&map_kinds[i], 8, 1024), 1, 0);
	note("freeze while mapped", freeze(map));
	randomize(whole, 8 * entries);
	lookup(map, entries - 1);
	ldx(BPF_W, 1, 0, 0);
	atomic_add(0, 0, 1);
	leave(1);
	program = load(FILTER, UNUSED);
	note("ran", run(program, 3));
	/* The mappings alone keep the map. */
	close(program);
	close(map);
	wait_for_frees();
	create_kind(&map_kinds[0], 8, entries);
	note_bytes("whole", whole, 3 * PAGE_BYTES);
	note_bytes("last page", last, PAGE_BYTES);
}

static int filled_array(__u32 entries, __u32 flags)
{
	int map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, 4, entries, flags), "create a map");

	for (__u32 key = 0; key < entries; key++) {
		__u32 value = random_word();

		must(element(BPF_MAP_UPDATE_ELEM, map, &key, &value, BPF_ANY), "fill a map");
	}
	return map;
}

static int load_nested_lookup(int outer)
{
	int absent[2];

	map_pointer(0, outer);
	for (int level = 0; level < 2; level++) {
		alu_reg(BPF_MOV, 1, 0);
		value_pointer(2, io_map, IN(level));
		helper(BPF_FUNC_map_lookup_elem);
		absent[level] = jump(BPF_JEQ, 0, 0);
	}
	ldx(BPF_W, 0, 0, 0);
	leave_with_r0();
	for (int level = 0; level < 2; level++) {
		land(absent[level]);
		leave(level);
	}
	return load(FILTER, UNUSED);
}

/* With BPF_F_INNER_MAP, inner arrays may differ in size. */
static void nesting(int flags)
{
	int template = filled_array(3, flags);
	int outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, template, 3), "nest maps");
	int program = load_nested_lookup(outer);

	note_opened("two levels", create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, outer, 1));
	note("another type", set_inner_map(outer, 0, create_kind(&map_kinds[3], 4, 3)));
	note("not a map", set_inner_map(outer, 0, program));
	close(template);
	for (int i = 0; i < 24; i++) {
		int inner = filled_array(below(3) ? 3 : 1 + below(6), flags);
		__u32 slot = below(4), id = 0, next = 0;

		if (below(4))
			note("set", element(BPF_MAP_UPDATE_ELEM, outer, &slot, &inner, !below(8)));
		else
			note("delete", element(BPF_MAP_DELETE_ELEM, outer, &slot, NULL, 0));
		note("lookup", element(BPF_MAP_LOOKUP_ELEM, outer, &slot, &id, 0));
		note("its id", id == map_info(inner).id);
		note("next", element(BPF_MAP_GET_NEXT_KEY, outer, &slot, &next, 0));
		note("next key", next);
		close(inner);
		for (int pair = 0; pair < 4 * 7; pair++) {
			io->in[0] = pair % 4;
			io->in[1] = pair / 4;
			note("found", run(program, 1));
		}
	}
}

/* One call of a helper, which gets either of two maps. */
static int load_for_either(const int *maps, int id)
{
	int first;

	value_pointer(2, io_map, IN(0));
	ldx(BPF_DW, 5, 2, 8);
	address(3, 2, 16);
	alu(BPF_MOV, 4, BPF_ANY);
	map_pointer(1, maps[0]);
	first = jump(BPF_JEQ, 5, 0);
	map_pointer(1, maps[1]);
	land(first);
	helper(id);
	if (id == BPF_FUNC_map_lookup_elem) {
		int absent = jump(BPF_JEQ, 0, 0);

		ldx(BPF_W, 0, 0, 0);
		land(absent);
	}
	leave_with_r0();
	return load(FILTER, UNUSED);
}

static void either_map(int index)
{
	int entries = is_lru(&map_kinds[index]) ? 1024 : 6;
	int maps[2] = { filled_array(6, 0), create_kind(&map_kinds[index], 4, entries) };
	int programs[3] = {
		load_for_either(maps, BPF_FUNC_map_lookup_elem),
		load_for_either(maps, BPF_FUNC_map_update_elem),
		load_for_either(maps, BPF_FUNC_map_delete_elem),
	};

	for (int i = 0; i < 150; i++) {
		io->in[0] = below(8);
		io->in[1] = below(2);
		io->in[2] = random_word();
		note("result", run(programs[below(3)], 1));
	}
}

void map_rule_cases(void)
{
	for (int i = 0; i < MAP_KINDS; i++) {
		run_case(creation, i, "creation/%s", map_kinds[i].name);
		run_case(batches, i, "batches/%s", map_kinds[i].name);
		run_case(read_only, i, "read_only/%s", map_kinds[i].name);
		run_case(either_map, i, "either_map/%s", map_kinds[i].name);
	}
	run_case(constants, 0, "constants/array");
	run_case(constants, BPF_F_MMAPABLE, "constants/mappable_array");
	run_case(mapping, 0, "mapping");
	run_case(nesting, 0, "inner_maps/one_size");
	run_case(nesting, BPF_F_INNER_MAP, "inner_maps/any_size");
}
