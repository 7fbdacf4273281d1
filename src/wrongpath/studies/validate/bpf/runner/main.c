/*
 * runner trusted|untrusted BATCHES NAME... loads NAME.o, attaches it to nothing, and runs it on NAME.packet
 * by BPF_PROG_TEST_RUN. NAME.MAP has the keys and values for a map. For each it prints the name, the fewest
 * ticks of the time-stamp counter for a run and for a dependent addition, the result, and the bytes of its
 * native code.
 *
 * An untrusted runner first gives up the two capabilities that spare a program Linux's Spectre defences.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

/* The system call's own time is the same for both, and drops out. */
enum { FEW_RUNS = 50, MANY_RUNS = 450 };
enum { CHAIN_TURNS = 400, CHAIN_ADDITIONS = 50, MAX_FILE_BYTES = 1 << 20 };

static void require(bool holds, const char *what, const char *name)
{
	if (!holds) {
		fprintf(stderr, "cannot %s %s: %s\n", what, name, strerror(errno));
		exit(1);
	}
}

static void give_up_trust(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	require(!syscall(SYS_capget, &header, sets), "read", "the capabilities");
	sets[CAP_TO_INDEX(CAP_PERFMON)].effective &= ~CAP_TO_MASK(CAP_PERFMON);
	sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	require(!syscall(SYS_capset, &header, sets), "drop", "capabilities");
}

static const char *path_of(const char *name, const char *suffix)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s.%s", name, suffix);
	return path;
}

/* A file that is not there is empty. */
static size_t read_file(const char *path, char *content)
{
	FILE *file = fopen(path, "r");
	size_t length = file ? fread(content, 1, MAX_FILE_BYTES, file) : 0;

	if (file)
		fclose(file);
	return length;
}

static int load(const char *name)
{
	static char entries[MAX_FILE_BYTES];
	struct bpf_object *object = bpf_object__open(path_of(name, "o"));
	struct bpf_map *map;

	require(object && !bpf_object__load(object), "load", name);
	bpf_object__for_each_map(map, object) {
		size_t key_bytes = bpf_map__key_size(map), entry_bytes = key_bytes + bpf_map__value_size(map);
		char *end = entries + read_file(path_of(name, bpf_map__name(map)), entries);

		for (char *at = entries; at < end; at += entry_bytes)
			require(!bpf_map_update_elem(bpf_map__fd(map), at, at + key_bytes, BPF_ANY), "fill a map of", name);
	}
	return bpf_program__fd(bpf_object__next_program(object, NULL));
}

static uint64_t now(void)
{
	uint64_t ticks;

	_mm_lfence();
	ticks = __rdtsc();
	_mm_lfence();
	return ticks;
}

static void keep_least(uint64_t *least, uint64_t start)
{
	uint64_t ticks = now() - start;

	*least = ticks < *least ? ticks : *least;
}

static void time_chain(uint64_t *least)
{
	uint64_t start = now(), sum = 0;

	for (int turn = 0; turn < CHAIN_TURNS; turn++)
		__asm__ volatile(".rept %c2; add %1, %0; .endr" : "+r"(sum) : "r"(start), "i"(CHAIN_ADDITIONS));
	keep_least(least, start);
}

static void measure(const char *name, int batches)
{
	static char packet[MAX_FILE_BYTES];
	LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet);
	struct bpf_prog_info info = {};
	uint32_t info_bytes = sizeof(info);
	uint64_t least[2] = { -1, -1 }, chain = -1;
	int program = load(name);

	run.data_size_in = read_file(path_of(name, "packet"), packet);
	for (int batch = 0; batch < 2 * batches; batch++) {
		uint64_t start = now();

		run.repeat = batch % 2 ? MANY_RUNS : FEW_RUNS;
		require(!bpf_prog_test_run_opts(program, &run), "run", name);
		keep_least(&least[batch % 2], start);
		time_chain(&chain);
	}
	require(!bpf_obj_get_info_by_fd(program, &info, &info_bytes), "describe", name);
	printf("timed %s %.4f %.5f %u %u\n", name, (double)(int64_t)(least[1] - least[0]) / (MANY_RUNS - FEW_RUNS),
	       (double)chain / (CHAIN_TURNS * CHAIN_ADDITIONS), run.retval, info.jited_prog_len);
}

int main(int argc, char **argv)
{
	if (argc < 4 || atoi(argv[2]) < 1) {
		fputs("usage: runner trusted|untrusted BATCHES NAME...\n", stderr);
		return 2;
	}
	if (!strcmp(argv[1], "untrusted"))
		give_up_trust();
	for (char **name = argv + 3; *name; name++)
		measure(*name, atoi(argv[2]));
	return 0;
}
