/* The maps that carriers use. */
#include <unistd.h>

#include "carrier.h"
#include "lab.h"
#include "util.h"

enum { VALUE_BYTES = sizeof(struct wrongpath_orders), MAX_CPUS = 64, RING_BYTES = 4096 };

static int create(enum bpf_map_type type, uint32_t value_bytes, uint32_t flags, int inner_fd)
{
	union bpf_attr map = {
		.map_type = type,
		/* A trie's key has a prefix's length before its data. */
		.key_size = type == BPF_MAP_TYPE_LPM_TRIE ? 8 : 4,
		.value_size = value_bytes,
		.max_entries = 1,
		.map_flags = flags,
		.inner_map_fd = inner_fd,
	};

	return MUST(lab_bpf(BPF_MAP_CREATE, &map));
}

int set_entry(int map_fd, const void *value)
{
	static const uint64_t key;
	union bpf_attr entry = { .map_fd = map_fd, .key = (uintptr_t)&key, .value = (uintptr_t)value };

	return lab_bpf(BPF_MAP_UPDATE_ELEM, &entry);
}

static int create_filled(enum bpf_map_type type, uint32_t flags)
{
	static const char zeros[MAX_CPUS * VALUE_BYTES];
	int map_fd = create(type, VALUE_BYTES, flags, 0);

	MUST(set_entry(map_fd, zeros));
	return map_fd;
}

static int create_nested(enum bpf_map_type outer, enum bpf_map_type inner)
{
	int inner_fd = create_filled(inner, 0), outer_fd = create(outer, sizeof(int), 0, inner_fd);

	MUST(set_entry(outer_fd, &inner_fd));
	close(inner_fd);
	return outer_fd;
}

int create_orders(void)
{
	return create_filled(BPF_MAP_TYPE_ARRAY, 0);
}

int create_table(void)
{
	return create(BPF_MAP_TYPE_PROG_ARRAY, sizeof(int), 0, 0);
}

int create_own_map(enum pointer pointer)
{
	union bpf_attr ring = { .map_type = BPF_MAP_TYPE_RINGBUF, .max_entries = RING_BYTES };

	switch (pointer) {
	case PERCPU_HASH_POINTER:
		return create_filled(BPF_MAP_TYPE_PERCPU_HASH, 0);
	case UNPREALLOCATED_HASH_POINTER:
		return create_filled(BPF_MAP_TYPE_HASH, BPF_F_NO_PREALLOC);
	case TRIE_POINTER:
		return create_filled(BPF_MAP_TYPE_LPM_TRIE, BPF_F_NO_PREALLOC);
	case INNER_ARRAY_POINTER:
		return create_nested(BPF_MAP_TYPE_HASH_OF_MAPS, BPF_MAP_TYPE_ARRAY);
	case INNER_HASH_POINTER:
		return create_nested(BPF_MAP_TYPE_ARRAY_OF_MAPS, BPF_MAP_TYPE_HASH);
	case RING_POINTER:
		return MUST(lab_bpf(BPF_MAP_CREATE, &ring));
	default:
		return create_filled(BPF_MAP_TYPE_HASH, 0);
	}
}
