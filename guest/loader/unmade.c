#include "unmade.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "report.h"
#include "util.h"

static struct bpf_object *watched;
static uint64_t all_bytes;
static struct unmade *list;

/* Of the keys and values that the kernel allocates at once. */
static uint64_t least_bytes(const struct bpf_map *map)
{
	uint64_t entries = bpf_map__max_entries(map), key = (bpf_map__key_size(map) + 7ull) / 8 * 8;
	uint64_t value = (bpf_map__value_size(map) + 7ull) / 8 * 8;

	switch (bpf_map__type(map)) {
	case BPF_MAP_TYPE_RINGBUF:
		return entries;
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return entries * value;
	default:
		return bpf_map__map_flags(map) & BPF_F_NO_PREALLOC ? 0 : entries * (key + value);
	}
}

void watch_maps(struct bpf_object *object)
{
	struct bpf_map *map;

	watched = object;
	list = NULL;
	all_bytes = 0;
	if (object)
		bpf_object__for_each_map(map, object)
			all_bytes += least_bytes(map);
}

const struct unmade *latest_unmade(void)
{
	return list;
}

void refuse_if_unmade(const struct bpf_map *map)
{
	for (const struct unmade *each = list; each; each = each->next)
		if (each->map == map)
			report_refusal("loader", each->error, each->reason);
}

const struct unmade *find_unmade_in(const struct bpf_insn *code, size_t count)
{
	for (const struct unmade *each = list; each; each = each->next)
		for (size_t i = 0; i < count; i++)
			if (code[i].code == (BPF_LD | BPF_DW | BPF_IMM) &&
			    code[i].src_reg == BPF_PSEUDO_MAP_FD && code[i].imm == bpf_map__fd(each->map))
				return each;
	return NULL;
}

/* libbpf also creates maps of its own, and for a map of maps a pattern, "NAME.inner". */
static struct bpf_map *find_owner(const char *name)
{
	struct bpf_map *map, *inner;

	if (watched && name)
		bpf_object__for_each_map(map, watched)
			if (!strcmp(name, bpf_map__name(map)) ||
			    ((inner = bpf_map__inner_map(map)) && !strcmp(name, bpf_map__name(inner))))
				return map;
	return NULL;
}

typeof(bpf_map_create) __real_bpf_map_create, __wrap_bpf_map_create;

/* Whoever reads the object's maps later takes it for what it now is. */
static int create_stand_in(struct bpf_map *map, const char *name)
{
	if (!strcmp(name, bpf_map__name(map))) {
		MUST(bpf_map__set_type(map, BPF_MAP_TYPE_ARRAY));
		MUST(bpf_map__set_key_size(map, sizeof(uint32_t)));
		MUST(bpf_map__set_value_size(map, sizeof(uint32_t)));
		MUST(bpf_map__set_max_entries(map, 1));
	}
	return __real_bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(uint32_t), sizeof(uint32_t), 1, NULL);
}

/* The linker sends libbpf's calls here. */
int __wrap_bpf_map_create(enum bpf_map_type type, const char *name, __u32 key_bytes,
			  __u32 value_bytes, __u32 entries, const struct bpf_map_create_opts *options)
{
	int fd = __real_bpf_map_create(type, name, key_bytes, value_bytes, entries, options);
	/* With EPERM, the job is run again with more capabilities. */
	struct bpf_map *map = fd < 0 && fd != -EPERM ? find_owner(name) : NULL;
	const char *kind = libbpf_bpf_map_type_str(type) ?: "unknown";
	struct unmade *unmade;

	/* libbpf tries again without the types. */
	if (!map || options->btf_key_type_id || options->btf_value_type_id) {
		errno = fd < 0 ? -fd : errno;
		return fd;
	}
	unmade = allocate(sizeof(*unmade));
	*unmade = (struct unmade){ map, -fd, NULL, list };
	list = unmade;
	if (fd == -ENOMEM)
		MUST(asprintf(&unmade->reason,
			      "there is no memory for map %s, of %u entries, and the object's maps take "
			      "%lu MiB or more: raise memory.size_mib, or set smaller sizes in --maps",
			      name, entries, all_bytes >> 20));
	else
		MUST(asprintf(&unmade->reason,
			      "the kernel does not create map %s (%s): it has type %s, keys of %u bytes, "
			      "values of %u, %u entries and flags %#x",
			      name, strerror(-fd), kind, key_bytes, value_bytes, entries,
			      options->map_flags));
	/* libbpf goes on to fill and map global data. */
	if (bpf_map__is_internal(map)) {
		errno = -fd;
		return fd;
	}
	return create_stand_in(map, name);
}
