// SPDX-License-Identifier: GPL-2.0
/* The bpf() call, and reports on programs. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "boxtest.h"

#define MAX_NATIVE_BYTES	(1 << 17)

struct io *io;
int io_map;
__u64 last_output[COUNT(io->out)];
int output_changes;
char verifier_log[1 << 14];

int request(enum bpf_cmd cmd, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, cmd, attr, sizeof(*attr));

	return result < 0 ? -errno : result;
}

int create_map(int type, __u32 key_bytes, __u32 value_bytes, __u32 entries, __u32 flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = key_bytes;
	attr.value_size = value_bytes;
	attr.max_entries = entries;
	attr.map_flags = flags;
	return request(BPF_MAP_CREATE, &attr);
}

int create_outer_map(int type, int inner, __u32 entries)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = type;
	attr.key_size = 4;
	attr.value_size = 4;
	attr.max_entries = entries;
	attr.inner_map_fd = inner;
	return request(BPF_MAP_CREATE, &attr);
}

int element(enum bpf_cmd cmd, int map, const void *key, void *value, __u64 flags)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = POINTER(key);
	attr.value = POINTER(value);
	attr.flags = flags;
	return request(cmd, &attr);
}

int set_inner_map(int outer, __u32 slot, int inner)
{
	return element(BPF_MAP_UPDATE_ELEM, outer, &slot, &inner, BPF_ANY);
}

void wait_for_frees(void)
{
	__u64 bytes;

	must(ioctl(lab, WRONGPATH_MEMORY, &bytes), "wait for deferred frees");
}

void open_io(void)
{
	io_map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, sizeof(*io), 1, BPF_F_MMAPABLE),
		      "create a mappable array");
	io = mmap(NULL, sizeof(*io), PROT_READ | PROT_WRITE, MAP_SHARED, io_map, 0);
	must(io == MAP_FAILED ? -1 : 0, "map an array");
}

void note_output(void)
{
	note_bytes("output", io->out, sizeof(io->out));
	output_changes += !!memcmp(last_output, io->out, sizeof(io->out));
	memcpy(last_output, io->out, sizeof(io->out));
	memset(io->out, 0, sizeof(io->out));
}

int try_load(int type)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	return try_load_as(&attr);
}

int try_load_as(const union bpf_attr *options)
{
	union bpf_attr attr = *options;
	int fd;

	attr.insns = POINTER(insns);
	attr.insn_cnt = insn_count;
	attr.license = POINTER("GPL");
	insn_count = 0;
	verifier_log[0] = '\0';
	fd = request(BPF_PROG_LOAD, &attr);
	if (fd >= 0)
		return fd;
	attr.log_level = 1;
	attr.log_buf = POINTER(verifier_log);
	attr.log_size = sizeof(verifier_log);
	request(BPF_PROG_LOAD, &attr);
	return fd;
}

static void report_function(int fd, __u32 function)
{
	static char digits[2 * MAX_NATIVE_BYTES + 1];
	static __u8 bytes[MAX_NATIVE_BYTES];
	struct wrongpath_code_request code = {
		.prog_fd = fd,
		.function = function,
		.bytes = POINTER(bytes),
		.capacity = sizeof(bytes),
	};

	must(ioctl(lab, WRONGPATH_CODE, &code), "read native code");
	must((long)sizeof(bytes) - code.native_bytes, "hold that much code");
	for (__u32 i = 0; i < 2 * code.native_bytes; i++)
		digits[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	digits[2 * code.native_bytes] = '\0';
	report("function", "{\"address\": %llu, \"code\": \"%s\"}", code.native_address, digits);
}

void describe(int fd, int error, const char *type, enum context context)
{
	static const char *const contexts[] = { "unused", "clean", "unclean" };
	struct wrongpath_prog info = { .prog_fd = fd };

	if (!error)
		must(ioctl(lab, WRONGPATH_PROG_INFO, &info), "inspect a program");
	report("program",
	       "{\"type\": \"%s\", \"context\": \"%s\", \"errno\": %d, \"sandbox\": \"%s\", \"functions\": %u}",
	       type, contexts[context], error, info.sandbox, info.function_count);
	if (error) {
		report_text("log", verifier_log);
		exit(0);
	}
	for (__u32 function = 0; dump_code && function < info.function_count; function++)
		report_function(fd, function);
}

const char *type_name(int type)
{
	static const char *const names[] = {
		[FILTER] = "filter", [XDP] = "xdp", [TC] = "tc", [KPROBE] = "kprobe",
		[TRACEPOINT] = "tracepoint", [RAW_TRACEPOINT] = "raw_tracepoint",
	};

	return names[type];
}

int load(int type, enum context context)
{
	int fd = try_load(type);

	describe(fd, fd < 0 ? -fd : 0, type_name(type), context);
	return fd;
}

__u32 run(int program, __u32 repeat)
{
	static const __u8 packet[64];
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.data_in = POINTER(packet);
	attr.test.data_size_in = sizeof(packet);
	attr.test.repeat = repeat;
	must(request(BPF_PROG_TEST_RUN, &attr), "test a program");
	return attr.test.retval;
}

int possible_cpus(void)
{
	static int count;

	if (!count)
		count = get_nprocs_conf();
	return count;
}
