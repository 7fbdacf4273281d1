/*
 * pread_loop user|bpf BYTES... times one read of each size from a file on tmpfs, in a loop of
 * pread(2), or in the same loop as a BPF program.
 */
#define _GNU_SOURCE
#include <stddef.h>
#include <sys/mman.h>

#include "timing.h"

enum { FILE_BYTES = 32 << 10, MAX_BYTES = 16 << 10, READS = 64 };

/* For BPF, the one value of a map. */
struct job {
	uint64_t fd, reads, bytes;
	uint64_t sum;		/* of each read's first word */
	uint64_t unused[4];	/* so that the buffer lies on a cache line as the job does */
	uint64_t buffer[MAX_BYTES / 8];
} __attribute__((aligned(64)));

static uint64_t content[FILE_BYTES / 8];
static struct job job;
static int map, program;

static double read_in_user_space(void *unused)
{
	uint64_t start = ticks(), offset = 0, sum = 0;

	for (uint64_t i = 0; i < job.reads; i++) {
		expect(pread(job.fd, job.buffer, job.bytes, offset) == (long)job.bytes, "short read");
		sum += job.buffer[0];
		offset = (offset + job.bytes) % FILE_BYTES;
	}
	job.sum = sum;
	return ticks() - start;
}

/* The same in BPF. It returns 1 after the last read, and 0 if one falls short. */
static int load_loop(void)
{
	enum { JOB = 6, DONE, OFFSET, SUM };
#define FIELD(to, name) LOAD(BPF_DW, to, JOB, offsetof(struct job, name))
#define JUMP(condition, one, other, by) INSN(BPF_JMP | condition | BPF_X, one, other, by, 0)
	const struct bpf_insn code[] = {
		INSN(BPF_LD | BPF_IMM | BPF_DW, JOB, BPF_PSEUDO_MAP_VALUE, 0, map),
		INSN(0, 0, 0, 0, 0),
		SET(DONE, 0),
		SET(OFFSET, 0),
		SET(SUM, 0),
		FIELD(1, reads),			/* again: */
		JUMP(BPF_JGE, DONE, 1, 17),		/* to finished */
		FIELD(3, bytes),
		INSN(BPF_JMP | BPF_JGT | BPF_K, 3, 0, 13, MAX_BYTES),	/* to failed */
		FIELD(1, fd),
		WITH(BPF_MOV, 2, JOB),
		WITH_VALUE(BPF_ADD, 2, offsetof(struct job, buffer)),
		WITH(BPF_MOV, 4, OFFSET),
		CALL(WRONGPATH_PREAD_HELPER),
		FIELD(1, bytes),
		JUMP(BPF_JNE, 0, 1, 6),			/* to failed */
		FIELD(1, buffer),
		WITH(BPF_ADD, SUM, 1),
		WITH(BPF_ADD, OFFSET, 0),
		WITH_VALUE(BPF_AND, OFFSET, FILE_BYTES - 1),
		WITH_VALUE(BPF_ADD, DONE, 1),
		INSN(BPF_JMP | BPF_JA, 0, 0, -17, 0),	/* to again */
		SET(0, 0),				/* failed: */
		EXIT,
		STORE(BPF_DW, JOB, offsetof(struct job, sum), SUM),	/* finished: */
		SET(0, 1),
		EXIT,
	};

	return load_program(BPF_PROG_TYPE_SYSCALL, code, ARRAY_SIZE(code));
}

static double read_in_bpf(void *unused)
{
	return test_run(program, NULL, 0, 0, 1);
}

static int create_map(void)
{
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.map_type = BPF_MAP_TYPE_ARRAY;
	request.key_size = sizeof(uint32_t);
	request.value_size = sizeof(job);
	request.max_entries = 1;
	return must(bpf(BPF_MAP_CREATE, &request), "cannot create the map");
}

static void copy_job(enum bpf_cmd direction)
{
	union bpf_attr request;
	uint32_t key = 0;

	memset(&request, 0, sizeof(request));
	request.map_fd = map;
	request.key = (uintptr_t)&key;
	request.value = (uintptr_t)&job;
	must(bpf(direction, &request), "cannot copy the job");
}

static int create_file(void)
{
	int fd = must(memfd_create("content", 0), "cannot create the file");

	for (size_t i = 0; i < ARRAY_SIZE(content); i++)
		content[i] = (i + 1) * (i + 1) * 0x9e3779b97f4a7c15;
	expect(write(fd, content, FILE_BYTES) == FILE_BYTES, "cannot fill the file");
	return fd;
}

static void check_job(uint64_t bytes)
{
	const uint64_t *latest = content;
	uint64_t sum = 0;

	for (uint64_t i = 0; i < READS; i++) {
		latest = content + i * bytes % FILE_BYTES / 8;
		sum += *latest;
	}
	expect(job.sum == sum && !memcmp(job.buffer, latest, bytes), "wrong bytes were read");
}

static void usage(void)
{
	fprintf(stderr, "usage: pread_loop user|bpf BYTES...: 8, 16, 32 ... %d\n", MAX_BYTES);
	exit(2);
}

int main(int argc, char **argv)
{
	int in_bpf = argc > 1 && !strcmp(argv[1], "bpf"), fd = create_file();

	if (argc < 3 || (!in_bpf && strcmp(argv[1], "user")))
		usage();
	if (in_bpf) {
		map = create_map();
		program = load_loop();
	}
	for (char **word = argv + 2; *word; word++) {
		char *rest;
		uint64_t bytes = strtoul(*word, &rest, 10);
		double taken;

		if (*rest || bytes < 8 || bytes > MAX_BYTES || bytes & (bytes - 1))
			usage();
		job = (struct job){ fd, READS, bytes };
		if (in_bpf)
			copy_job(BPF_MAP_UPDATE_ELEM);
		taken = typical(in_bpf ? read_in_bpf : read_in_user_space, NULL);
		if (in_bpf)
			copy_job(BPF_MAP_LOOKUP_ELEM);
		check_job(bytes);
		print_time(*word, taken / READS);
	}
}
