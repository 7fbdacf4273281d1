/*
 * Shows programs to the verifier, one at a time, and runs none of them. Each has a process and a
 * report of its own, so neither its maps nor a crash of libbpf can change another's result.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab.h"
#include "report.h"
#include "util.h"

enum { WORDS_PER_PROGRAM = 3 };
enum { LOG_TRACE = 1, LOG_TOTALS = 4 };

/* A trace costs many times the verification itself. */
enum { MAX_TRACED_INSTRUCTIONS = 10000 };

/* Linux fails a load whose log does not fit. Only the pages that it writes take memory. */
static char verifier_log[16 << 20];
static char warnings[8192];

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	size_t used = strlen(warnings);

	if (level == LIBBPF_WARN)
		vsnprintf(warnings + used, sizeof(warnings) - used, format, arguments);
	return 0;
}

static void report_failure(int error, const char *log)
{
	report_object("failure");
	report_number("errno", error);
	report_string("error", strerror(error));
	report_string("log", log);
	report_end();
}

static void report_defences(int program_fd)
{
	struct wrongpath_prog info = lab_program_info(program_fd);

	report_object("defences");
	report_number("barriers_v1", info.v1_barriers);
	report_number("barriers_v4", info.v4_barriers);
	report_number("dropped_barriers_v1", info.v1_dropped);
	report_number("dropped_barriers_v4", info.v4_dropped);
	report_number("masks", info.pointer_masks + info.index_masks);
	report_string("sandbox", info.sandbox);
	report_number("confined_accesses", info.confined_accesses);
	report_number("hardened_calls", info.hardened_calls);
	report_end();
}

/* From the log's last line. It is negative if the program never reached the verifier. */
static long processed_instructions(void)
{
	size_t bytes = strlen(verifier_log);
	const char *end_of_previous = bytes ? memrchr(verifier_log, '\n', bytes - 1) : NULL;
	long count;

	if (!end_of_previous || sscanf(end_of_previous, "\nprocessed %ld insns", &count) != 1)
		return -1;
	return count;
}

typeof(bpf_prog_load) __real_bpf_prog_load, __wrap_bpf_prog_load;

/*
 * The linker sends libbpf's loads here. Ours ends the process, so that what libbpf does next, such
 * as filling an array with programs that we have not loaded, cannot pass for the kernel's answer.
 */
int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license,
			 const struct bpf_insn *instructions, size_t count,
			 const struct bpf_prog_load_opts *options)
{
	int fd = __real_bpf_prog_load(type, name, license, instructions, count, options);
	struct bpf_prog_load_opts traced;
	long processed;

	/* libbpf also loads programs of its own, to learn the kernel's features. */
	if (!options || options->log_buf != verifier_log)
		return fd;

	processed = processed_instructions();
	report_object("load");
	report_string("program_type", libbpf_bpf_prog_type_str(type) ?: "unknown");
	report_number("bpf_instructions", count);
	report_optional("verified_instructions", processed);
	report_number("errno", fd < 0 ? -fd : 0);
	report_string("error", fd < 0 ? strerror(-fd) : "");
	report_string("log", verifier_log);
	if (fd >= 0) {
		report_defences(fd);
	} else if (processed >= 0 && processed <= MAX_TRACED_INSTRUCTIONS) {
		traced = *options;
		traced.log_level = LOG_TRACE;
		if (__real_bpf_prog_load(type, name, license, instructions, count, &traced) == fd)
			report_string("trace", verifier_log);
	}
	report_end();
	report_close();
	exit(0);
}

static void keep_only(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {
		{ .effective = capabilities, .permitted = capabilities },
		{ .effective = capabilities >> 32, .permitted = capabilities >> 32 },
	};

	MUST(syscall(SYS_capset, &header, sets));
}

/* It returns, with an errno, only if libbpf gives up before it loads the program. */
static int load(const char *path, const char *name)
{
	struct bpf_program *program, *chosen;
	struct bpf_object *object;
	struct bpf_map *map;

	libbpf_set_print(keep_warning);
	/* This kernel does not charge BPF against the limit. */
	libbpf_set_memlock_rlim(0);
	object = bpf_object__open(path);
	if (!object)
		return errno;
	chosen = bpf_object__find_program_by_name(object, name);
	if (!chosen) {
		strcpy(warnings, "libbpf does not take this function for a program");
		return ENOENT;
	}
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, program == chosen);
	/* A pinned map would outlive us, and the verifier does not see the difference. */
	bpf_object__for_each_map(map, object)
		MUST(bpf_map__set_pin_path(map, NULL));
	bpf_program__set_log_buf(chosen, verifier_log, sizeof(verifier_log));
	bpf_program__set_log_level(chosen, LOG_TOTALS);
	return -bpf_object__load(object);
}

/* @words are the object's path, the program's name and the loader's capabilities. */
static void verify(const char *report, char **words)
{
	pid_t child = MUST(fork());
	uint64_t used_bytes;
	int status;

	if (!child) {
		keep_only(parse_number(words[2]));
		report_open(report);
		report_loader();
		report_failure(load(words[0], words[1]), warnings);
		report_close();
		exit(0);
	}
	MUST(waitpid(child, &status, 0));
	if (WIFSIGNALED(status)) {
		char text[128];

		snprintf(text, sizeof(text), "the loader was killed: %s", strsignal(WTERMSIG(status)));
		report_open(report);
		report_failure(EINTR, text);
		report_close();
	} else if (WEXITSTATUS(status)) {
		die("the loader of %s failed", words[1]);
	}
	/* This waits until the maps are freed, so the next program has the same room. */
	MUST(ioctl(LAB_FD, WRONGPATH_MEMORY, &used_bytes));
}

int main(int count, char **words)
{
	if (count % WORDS_PER_PROGRAM != 1)
		die("usage: %s [OBJECT PROGRAM CAPABILITIES]...", words[0]);
	for (int i = 0; i < count / WORDS_PER_PROGRAM; i++) {
		char report[32];

		snprintf(report, sizeof(report), "verify-%d", i);
		verify(report, words + 1 + i * WORDS_PER_PROGRAM);
	}
	return 0;
}
