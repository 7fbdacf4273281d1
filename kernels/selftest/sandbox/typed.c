// SPDX-License-Identifier: GPL-2.0
/* The BTF without which Linux knows of no lock, timer, callback or tail call in a subprogram. */
#include <linux/btf.h>

#include "boxtest.h"

#define NAMES	"\0int\0bpf_spin_lock\0bpf_timer\0special\0field\0function"

enum { INT = 1, LOCK, TIMER, VALUE, PROTOTYPE, FUNCTION };

static __u32 name(const char *wanted)
{
	__u32 at = 0;

	while (strcmp(&NAMES[at], wanted))
		at++;
	return at;
}

static int load_types(void)
{
	const __u32 types[] = {
		name("int"), BTF_KIND_INT << 24, 4, 32,
		name("bpf_spin_lock"), BTF_KIND_STRUCT << 24, sizeof(struct bpf_spin_lock),
		name("bpf_timer"), BTF_KIND_STRUCT << 24, sizeof(struct bpf_timer),
		name("special"), BTF_KIND_STRUCT << 24 | 2, sizeof(struct special),
		name("field"), LOCK, 8 * SPECIAL(lock),
		name("field"), TIMER, 8 * SPECIAL(timer),
		0, BTF_KIND_FUNC_PROTO << 24, INT,
		name("function"), BTF_KIND_FUNC << 24 | BTF_FUNC_STATIC, PROTOTYPE,
	};
	struct {
		struct btf_header header;
		__u32 types[COUNT(types)];
		char names[sizeof(NAMES)];
	} blob = {
		{ BTF_MAGIC, BTF_VERSION, 0, sizeof(blob.header), 0, sizeof(types), sizeof(types),
		  sizeof(NAMES) },
		.names = NAMES,
	};
	union bpf_attr attr;

	memcpy(blob.types, types, sizeof(types));
	memset(&attr, 0, sizeof(attr));
	attr.btf = POINTER(&blob);
	attr.btf_size = sizeof(blob.header) + sizeof(types) + sizeof(NAMES);
	return must(request(BPF_BTF_LOAD, &attr), "load types");
}

int create_special(int type)
{
	struct special value = {};
	union bpf_attr attr;
	int map;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = 4;
	attr.value_size = sizeof(value);
	attr.max_entries = 2;
	attr.btf_fd = load_types();
	attr.btf_key_type_id = INT;
	attr.btf_value_type_id = VALUE;
	map = must(request(BPF_MAP_CREATE, &attr), "create a map with types");
	for (__u32 key = 0; key < 2; key++)
		must(element(BPF_MAP_UPDATE_ELEM, map, &key, &value, BPF_ANY), "fill a map");
	return map;
}

int try_load_two_functions(int type, int second)
{
	struct bpf_func_info functions[] = { { 0, FUNCTION }, { second, FUNCTION } };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.prog_btf_fd = load_types();
	attr.func_info = POINTER(functions);
	attr.func_info_cnt = COUNT(functions);
	attr.func_info_rec_size = sizeof(*functions);
	return try_load_as(&attr);
}

int load_two_functions(int type, int second, enum context context)
{
	int fd = try_load_two_functions(type, second);

	describe(fd, fd < 0 ? -fd : 0, type_name(type), context);
	return fd;
}

int load_with_callback(int callback)
{
	return load_two_functions(XDP, callback, UNUSED);
}
