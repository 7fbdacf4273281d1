/* What the programs here share: the guest's counter, and BPF without a library. */
#ifndef WRONGPATH_TIMING_H
#define WRONGPATH_TIMING_H

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/wrongpath.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define INSN(code, to, from, offset, value) ((struct bpf_insn){ code, to, from, offset, value })
#define SET(to, value) INSN(BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, value)
#define WITH_VALUE(operation, to, value) INSN(BPF_ALU64 | operation | BPF_K, to, 0, 0, value)
#define WITH(operation, to, from) INSN(BPF_ALU64 | operation | BPF_X, to, from, 0, 0)
#define LOAD(size, to, base, offset) INSN(BPF_LDX | BPF_MEM | size, to, base, offset, 0)
#define STORE(size, base, offset, from) INSN(BPF_STX | BPF_MEM | size, base, from, offset, 0)
#define CALL(helper) INSN(BPF_JMP | BPF_CALL, 0, 0, 0, helper)
#define EXIT INSN(BPF_JMP | BPF_EXIT, 0, 0, 0, 0)

enum { SAMPLES = 5 };

static inline long must(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return result;
}

static inline void expect(int holds, const char *complaint)
{
	if (!holds) {
		fprintf(stderr, "%s\n", complaint);
		exit(1);
	}
}

static inline uint64_t ticks(void)
{
	uint64_t now;

	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(now) : : "memory");
	return now;
}

static inline int ascending(const void *one, const void *other)
{
	double first = *(const double *)one, second = *(const double *)other;

	return (first > second) - (first < second);
}

/* The median of some samples, after one that warms up. A timer's interrupt spoils at most one. */
static inline double typical(double sample(void *), void *argument)
{
	double samples[SAMPLES];

	sample(argument);
	for (int i = 0; i < SAMPLES; i++)
		samples[i] = sample(argument);
	qsort(samples, SAMPLES, sizeof(*samples), ascending);
	return samples[SAMPLES / 2];
}

static inline void print_time(const char *name, double taken_ticks)
{
	uint64_t hertz;

	asm("mrs %0, cntfrq_el0" : "=r"(hertz));
	printf("%s: %.4f ns\n", name, taken_ticks * 1e9 / hertz);
}

static inline int bpf(enum bpf_cmd command, union bpf_attr *request)
{
	return syscall(SYS_bpf, command, request, sizeof(*request));
}

/* If the verifier rejects the program, this prints its words and ends with status 3. */
static inline int load_program(enum bpf_prog_type type, const struct bpf_insn *code, size_t length)
{
	enum { LOG_WITHOUT_TRACE = 4 };
	static char log[4096];
	union bpf_attr request;
	int fd;

	memset(&request, 0, sizeof(request));
	request.prog_type = type;
	request.prog_flags = type == BPF_PROG_TYPE_SYSCALL ? BPF_F_SLEEPABLE : 0;
	request.insns = (uintptr_t)code;
	request.insn_cnt = length;
	request.license = (uintptr_t)"Dual BSD/GPL";
	request.log_buf = (uintptr_t)log;
	request.log_size = sizeof(log);
	request.log_level = LOG_WITHOUT_TRACE;
	log[0] = 0;
	fd = bpf(BPF_PROG_LOAD, &request);
	if (fd < 0 && log[0]) {
		printf("rejected: %s\n", strtok(log, "\n"));
		exit(3);
	}
	return must(fd, "cannot load the program");
}

/* Returns the ticks that it took. The program must return @result. */
static inline double test_run(int fd, const void *frame, size_t bytes, int repeat, uint32_t result)
{
	union bpf_attr request;
	uint64_t start, end;

	memset(&request, 0, sizeof(request));
	request.test.prog_fd = fd;
	request.test.data_in = (uintptr_t)frame;
	request.test.data_size_in = bytes;
	request.test.repeat = repeat;
	start = ticks();
	must(bpf(BPF_PROG_TEST_RUN, &request), "cannot run the program");
	end = ticks();
	expect(request.test.retval == result, "the program returned a wrong value");
	return end - start;
}

/* What the lab driver knows of a program, which a sandbox must not have unloaded. */
static inline struct wrongpath_prog living_program(int fd)
{
	struct wrongpath_prog info = { .prog_fd = fd };
	int lab = must(open(WRONGPATH_DEVICE, O_RDWR), WRONGPATH_DEVICE);

	must(ioctl(lab, WRONGPATH_PROG_INFO, &info), "cannot ask about the program");
	close(lab);
	expect(!info.unloaded[0], info.unloaded);
	return info;
}

#endif
