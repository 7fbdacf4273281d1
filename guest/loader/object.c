#include "object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lab.h"
#include "maps.h"
#include "report.h"
#include "sections.h"
#include "settings.h"
#include "unmade.h"
#include "util.h"

enum { LOG_TRACE = 1, LOG_TOTALS = 4 };

/* A trace costs many times the verification itself. */
enum { MAX_TRACED_INSTRUCTIONS = 10000 };

enum { DEFAULT_ENTRIES = 1024, DEFAULT_RING_BYTES = 256 << 10, DEFAULT_STACK_BYTES = 127 * 8 };

struct request {
	const char *license;
	const struct bpf_insn *code;
	const struct bpf_prog_load_opts *options;
};

/* Linux fails a load whose log does not fit. Only the pages that it writes take memory. */
static char log_text[16 << 20];
static char warnings[8192];
static char unsized[1024];
static on_load_t *listener;

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	size_t used = strlen(warnings);

	if (level == LIBBPF_WARN)
		vsnprintf(warnings + used, sizeof(warnings) - used, format, arguments);
	return 0;
}

static unsigned int default_entries(const struct bpf_map *map)
{
	switch (bpf_map__type(map)) {
	case BPF_MAP_TYPE_ARRAY:
	case BPF_MAP_TYPE_PERCPU_ARRAY:
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
	case BPF_MAP_TYPE_STACK_TRACE:
	case BPF_MAP_TYPE_DEVMAP:
	case BPF_MAP_TYPE_DEVMAP_HASH:
	case BPF_MAP_TYPE_XSKMAP:
	case BPF_MAP_TYPE_SOCKMAP:
	case BPF_MAP_TYPE_SOCKHASH:
	case BPF_MAP_TYPE_PROG_ARRAY:
	case BPF_MAP_TYPE_ARRAY_OF_MAPS:
	case BPF_MAP_TYPE_HASH_OF_MAPS:
	case BPF_MAP_TYPE_QUEUE:
	case BPF_MAP_TYPE_STACK:
		return DEFAULT_ENTRIES;
	case BPF_MAP_TYPE_CPUMAP:
		return MUST(libbpf_num_possible_cpus());
	case BPF_MAP_TYPE_RINGBUF:
		return DEFAULT_RING_BYTES;
	default:
		return 0;
	}
}

/* Tools leave some sizes out of the file, and set them before they load it. */
static void give_size(struct bpf_map *map)
{
	unsigned int entries = bpf_map__max_entries(map) ? 0 : default_entries(map);
	bool depth = bpf_map__type(map) == BPF_MAP_TYPE_STACK_TRACE && !bpf_map__value_size(map);
	size_t used = strlen(unsized);

	if (entries)
		MUST(bpf_map__set_max_entries(map, entries));
	if (depth)
		MUST(bpf_map__set_value_size(map, DEFAULT_STACK_BYTES));
	if (entries || depth)
		snprintf(unsized + used, sizeof(unsized) - used, "%s%s", used ? ", " : "",
			 bpf_map__name(map));
}

/* As Cilium's loader does: Linux refuses more entries than the CPUs that it is built for. */
static void fit_to_cpus(struct bpf_map *map)
{
	if (bpf_map__type(map) == BPF_MAP_TYPE_CPUMAP && bpf_map__max_entries(map) > default_entries(map))
		MUST(bpf_map__set_max_entries(map, default_entries(map)));
}

struct bpf_object *open_object(const char *folder)
{
	struct bpf_program *program;
	struct bpf_object *object;
	struct bpf_map *map;
	char path[PATH_MAX];

	warnings[0] = unsized[0] = 0;
	watch_maps(NULL);
	libbpf_set_print(keep_warning);
	/* This kernel does not charge BPF against the limit, and we could not raise it. */
	libbpf_set_memlock_rlim(0);
	/* libbpf names the maps of global data after the file, so all have one name. */
	snprintf(path, sizeof(path), "%s/object", folder);
	object = bpf_object__open(path);
	if (!object)
		return NULL;
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, false);
	set_sizes_and_globals(object, folder);
	bpf_object__for_each_map(map, object) {
		/* Each copy of an object has maps of its own. */
		MUST(bpf_map__set_pin_path(map, NULL));
		give_size(map);
		if (bpf_map__inner_map(map))
			give_size(bpf_map__inner_map(map));
		fit_to_cpus(map);
	}
	watch_maps(object);
	return object;
}

struct bpf_program *choose_program(struct bpf_object *object, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object, name);

	if (!program) {
		snprintf(warnings, sizeof(warnings), "libbpf does not take %s for a program", name);
		errno = ENOENT;
		return NULL;
	}
	give_type(object, program);
	bpf_program__set_autoload(program, true);
	bpf_program__set_log_buf(program, log_text, sizeof(log_text));
	bpf_program__set_log_level(program, LOG_TOTALS);
	return program;
}

/* From the log's last line. */
static long processed_instructions(void)
{
	size_t bytes = strlen(log_text);
	const char *end_of_previous = bytes ? memrchr(log_text, '\n', bytes - 1) : NULL;
	long count;

	if (!end_of_previous || sscanf(end_of_previous, "\nprocessed %ld insns", &count) != 1)
		return -1;
	return count;
}

typeof(bpf_prog_load) __real_bpf_prog_load, __wrap_bpf_prog_load;

/* The linker sends libbpf's loads here, so nothing else that fails can pass for the kernel's answer. */
int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license,
			 const struct bpf_insn *code, size_t count,
			 const struct bpf_prog_load_opts *options)
{
	struct request request = { license, code, options };
	struct load load = { name, type, count, .request = &request };

	/* libbpf also loads programs of its own, to learn the kernel's features. */
	if (!options || options->log_buf != log_text)
		return __real_bpf_prog_load(type, name, license, code, count, options);
	log_text[0] = 0;
	load.unmade = find_unmade_in(code, count);
	load.fd = load.unmade ? -load.unmade->error :
				__real_bpf_prog_load(type, name, license, code, count, options);
	load.verified_instructions = processed_instructions();
	return listener(&load);
}

int load_chosen(struct bpf_object *object, on_load_t *on_load)
{
	listener = on_load;
	return -bpf_object__load(object);
}

unsigned int verified_instructions(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t bytes = sizeof(info);

	MUST(bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &bytes));
	return info.verified_insns;
}

const char *verifier_log(void)
{
	return log_text;
}

const char *unsized_maps(void)
{
	return unsized;
}

static void report_trace(const struct load *load)
{
	const struct request *request = load->request;
	struct bpf_prog_load_opts traced = *request->options;

	traced.log_level = LOG_TRACE;
	if (__real_bpf_prog_load(load->type, load->name, request->license, request->code,
				 load->instructions, &traced) == load->fd)
		report_string("trace", log_text);
}

void report_refused_load(const struct load *load)
{
	if (load->unmade)
		begin_refusal("loader", -load->fd, load->unmade->reason);
	else
		begin_refusal(load->verified_instructions < 0 ? "kernel" : "verifier", -load->fd, log_text);
	report_string("program", load->name);
	report_string("program_type", libbpf_bpf_prog_type_str(load->type) ?: "unknown");
	if (load->verified_instructions >= 0 && load->verified_instructions <= MAX_TRACED_INSTRUCTIONS)
		report_trace(load);
	report_end();
}

void report_libbpf_refusal(int error)
{
	char *text = warnings;

	/* A map that is missing may be why libbpf gave up. */
	if (latest_unmade())
		MUST(asprintf(&text, "%s\n%s", latest_unmade()->reason, warnings));
	begin_refusal("loader", error, text);
	report_end();
}

static int insist(const struct load *load)
{
	if (load->fd >= 0)
		return load->fd;
	report_refused_load(load);
	exit_refused();
}

struct bpf_object *load_or_refuse(const char *folder, const char *names)
{
	struct bpf_object *object = open_object(folder);
	int error = object ? 0 : errno;
	char *list = strdupa(names);

	for (char *name; !error && (name = strsep(&list, ","));)
		error = choose_program(object, name) ? 0 : errno;
	error = error ?: load_chosen(object, insist);
	if (error) {
		report_libbpf_refusal(error);
		exit_refused();
	}
	fill_maps(object, folder);
	fill_slots(object, folder);
	return object;
}
