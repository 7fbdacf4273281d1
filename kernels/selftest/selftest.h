/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest program that loads BPF programs and tries the lab driver. It prints
 * what it sees as lines of JSON, and tests/kernels/test_kernel_guest.py judges them.
 */
#ifndef SELFTEST_H
#define SELFTEST_H

#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>
#include <linux/wrongpath.h>

#define COUNT(...)	(sizeof(__VA_ARGS__) / sizeof(*(__VA_ARGS__)))
#define POINTER(p)	((__u64)(unsigned long)(p))

/* Every program's map is an array of values whose byte i is FIRST_BYTE + i. */
#define VALUE_BYTES	64
#define FIRST_BYTE	100

struct program {
	const char *name;
	const struct bpf_insn *insns;
	size_t count;
	bool privileged;
	bool slow;		/* loaded only by name, and without a log */
	__u32 map_entries;	/* 0 means 1 */
};

extern const struct program programs[];
extern const size_t program_count;

/* -1 on a kernel without the driver. */
extern int lab;

int must(int result, const char *what);
int sys_bpf(enum bpf_cmd cmd, union bpf_attr *attr);
int create_array(__u32 value_bytes, __u32 entries, __u32 flags);
int load_program(const struct program *program, char *log, size_t log_bytes);
void report_program(const struct program *program, __u32 padding_cycles);
void report_driver(void);

#endif
