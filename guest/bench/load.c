#include "load.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab.h"
#include "util.h"

/* libbpf's latest warning, which names the cause when it gives up. */
static char warning[512];

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	char text[sizeof(warning)];

	if (level != LIBBPF_WARN)
		return 0;
	vsnprintf(text, sizeof(text), format, arguments);
	/* These only sum up what an earlier warning has explained. */
	if (!strstr(text, "failed to load object") && !strstr(text, "': failed to load:"))
		strcpy(warning, text);
	return 0;
}

static bool is_per_cpu(const struct bpf_map *map)
{
	enum bpf_map_type type = bpf_map__type(map);

	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/* Each CPU gets the same value. */
static void put_entry(const struct bpf_map *map, const char *key, const char *value)
{
	size_t bytes = bpf_map__value_size(map), stride = (bytes + 7) / 8 * 8;
	int cpus = is_per_cpu(map) ? MUST(libbpf_num_possible_cpus()) : 1;
	char *values = allocate(cpus * stride);

	for (int cpu = 0; cpu < cpus; cpu++)
		memcpy(values + cpu * stride, value, bytes);
	if (bpf_map_update_elem(bpf_map__fd(map), key, values, BPF_ANY))
		die("map %s does not take one of the reference's entries: %m", bpf_map__name(map));
	free(values);
}

/* The file holds the sizes of a key and of a value, and then each key with its value. */
static void fill_map(const struct bpf_object *object, const char *name)
{
	const struct bpf_map *map = bpf_object__find_map_by_name(object, name);
	struct { uint32_t key, value; } sizes;
	char path[PATH_MAX], *file;
	size_t bytes;

	if (!map)
		die("the reference fills map %s, which the program does not have", name);
	snprintf(path, sizeof(path), "/job/maps/%s", name);
	file = read_file(path, &bytes);
	memcpy(&sizes, file, sizeof(sizes));
	if (sizes.key != bpf_map__key_size(map) || sizes.value != bpf_map__value_size(map))
		die("map %s has keys of %u bytes and values of %u, but the reference gives %u and %u",
		    name, bpf_map__key_size(map), bpf_map__value_size(map), sizes.key, sizes.value);
	for (size_t at = sizeof(sizes); at < bytes; at += sizes.key + sizes.value)
		put_entry(map, file + at, file + at + sizes.key);
	free(file);
}

/* Returns 0 or an errno. */
static int try_load(struct bpf_object **object, char *log, size_t log_bytes)
{
	struct bpf_program *program;

	*object = bpf_object__open("/job/workload.o");
	if (!*object)
		report_refusal("loader", errno, warning);
	program = bpf_object__next_program(*object, NULL);
	if (!program)
		report_refusal("loader", ENOENT, "the object holds no program");
	bpf_program__set_type(program, BPF_PROG_TYPE_SOCKET_FILTER);
	/* libbpf fills the log on a second try, if the first fails. */
	bpf_program__set_log_buf(program, log, log_bytes);
	return -bpf_object__load(*object);
}

struct workload load_workload(char **map_names)
{
	/* Room for it all, or the verifier's own error turns into "no space". */
	const size_t log_bytes = 8 << 20;
	char *log = allocate(log_bytes);
	struct bpf_object *object;
	struct bpf_program *program;
	size_t length;
	int error;

	libbpf_set_print(keep_warning);
	/* This kernel does not charge BPF against the limit, and we could not raise it. */
	libbpf_set_memlock_rlim(0);
	error = try_load(&object, log, log_bytes);
	length = strlen(log);
	if (error && length)
		report_refusal("verifier", error,
			       log + (length > VERIFIER_LOG_BYTES ? length - VERIFIER_LOG_BYTES : 0));
	if (error)
		report_refusal("loader", error, warning);

	while (*map_names)
		fill_map(object, *map_names++);
	program = bpf_object__next_program(object, NULL);
	return (struct workload){ bpf_program__fd(program), bpf_program__insn_cnt(program) };
}
