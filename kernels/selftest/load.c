// SPDX-License-Identifier: GPL-2.0
/* Loading one program, and reporting what became of it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "selftest.h"

#define UNPRIVILEGED_UID	1000
#define MAX_INSNS		2048
#define MAX_NATIVE_BYTES	32768
#define LOG_TAIL_BYTES		400
#define RUNS			5

static const __u32 packet_lengths[] = { 3, 20 };

int create_array(__u32 value_bytes, __u32 entries, __u32 flags)
{
	union bpf_attr attr = {
		.map_type = BPF_MAP_TYPE_ARRAY,
		.key_size = sizeof(__u32),
		.value_size = value_bytes,
		.max_entries = entries,
		.map_flags = flags,
	};

	return must(sys_bpf(BPF_MAP_CREATE, &attr), "create a map");
}

static int create_filled_array(__u32 entries)
{
	int map = create_array(VALUE_BYTES, entries, 0);
	__u8 value[VALUE_BYTES];

	for (int i = 0; i < VALUE_BYTES; i++)
		value[i] = FIRST_BYTE + i;
	for (__u32 key = 0; key < entries; key++) {
		union bpf_attr attr;

		memset(&attr, 0, sizeof(attr));
		attr.map_fd = map;
		attr.key = POINTER(&key);
		attr.value = POINTER(value);
		must(sys_bpf(BPF_MAP_UPDATE_ELEM, &attr), "fill a map");
	}
	return map;
}

/* Returns the descriptor, or minus the errno. */
int load_program(const struct program *program, char *log, size_t log_bytes)
{
	static struct bpf_insn insns[MAX_INSNS];
	union bpf_attr attr;
	int map, fd;

	if (!program->privileged)
		must(seteuid(UNPRIVILEGED_UID), "drop the capabilities");
	map = create_filled_array(program->map_entries ?: 1);

	memcpy(insns, program->insns, program->count * sizeof(*insns));
	for (size_t i = 0; i < program->count; i++)
		if (insns[i].code == (BPF_LD | BPF_IMM | BPF_DW))
			insns[i].imm = map;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insns = POINTER(insns);
	attr.insn_cnt = program->count;
	attr.license = POINTER("GPL");
	if (log && !program->slow) {
		attr.log_level = 1;
		attr.log_buf = POINTER(log);
		attr.log_size = log_bytes;
	}
	fd = sys_bpf(BPF_PROG_LOAD, &attr);
	if (fd < 0)
		fd = -errno;

	close(map);
	must(seteuid(0), "regain the capabilities");
	return fd;
}

static int load_with(const struct program *program, struct wrongpath_jit jit, char *log,
		     size_t log_bytes)
{
	if (lab >= 0)
		must(ioctl(lab, WRONGPATH_SET_JIT, &jit), "set the JIT up");
	return load_program(program, log, log_bytes);
}

static void print_log(const char *log)
{
	size_t length = strlen(log);

	printf(", \"log\": \"");
	for (log += length > LOG_TAIL_BYTES ? length - LOG_TAIL_BYTES : 0; *log; log++)
		printf(*log < ' ' || *log == '"' || *log == '\\' ? "\\u%04x" : "%c", *log);
	printf("\"");
}

static void get_info(int fd, struct bpf_prog_info *info)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(*info);
	attr.info.info = POINTER(info);
	must(sys_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr), "dump a program");
}

/* A dump is censored unless the descriptor itself was opened with privilege. */
static int reopen(int fd)
{
	struct bpf_prog_info info = {};
	union bpf_attr attr;

	get_info(fd, &info);
	memset(&attr, 0, sizeof(attr));
	attr.prog_id = info.id;
	return must(sys_bpf(BPF_PROG_GET_FD_BY_ID, &attr), "open a program by its id");
}

/* Without what differs between two kernels: maps' ids and helpers' addresses. */
static void print_rewritten(int fd)
{
	static struct bpf_insn insns[MAX_INSNS];
	struct bpf_prog_info info = {
		.xlated_prog_insns = POINTER(insns),
		.xlated_prog_len = sizeof(insns),
	};

	get_info(fd, &info);
	printf(", \"rewritten\": [");
	for (size_t i = 0; i < info.xlated_prog_len / sizeof(*insns); i++) {
		const struct bpf_insn *insn = &insns[i];
		bool varies = insn->code == (BPF_LD | BPF_IMM | BPF_DW) ||
			      insn->code == (BPF_JMP | BPF_CALL);

		printf("%s[%d, %d, %d, %d, %d]", i ? ", " : "", insn->code, insn->dst_reg,
		       insn->src_reg, insn->off, varies ? 0 : insn->imm);
	}
	printf("]");
}

/* The dump holds the functions one after another, wherever they lie. */
static void print_native(int fd, const struct wrongpath_insn *insn)
{
	static __u8 code[MAX_NATIVE_BYTES];
	__u64 starts[4];
	__u32 lengths[4];
	struct bpf_prog_info info = {
		.jited_prog_insns = POINTER(code),
		.jited_prog_len = sizeof(code),
		.jited_ksyms = POINTER(starts),
		.nr_jited_ksyms = COUNT(starts),
		.jited_func_lens = POINTER(lengths),
		.nr_jited_func_lens = COUNT(lengths),
	};
	size_t before = 0;

	get_info(fd, &info);
	printf("\"");
	for (__u32 func = 0; func < info.nr_jited_ksyms; before += lengths[func++]) {
		__u64 offset = insn->native_address - starts[func];

		if (offset >= lengths[func])
			continue;
		for (__u32 i = 0; i < insn->native_bytes; i++)
			printf("%02x", code[before + offset + i]);
	}
	printf("\"");
}

static void print_defences(int fd)
{
	static struct wrongpath_insn insns[MAX_INSNS];
	struct wrongpath_prog info = {
		.prog_fd = fd,
		.insn_capacity = MAX_INSNS,
		.insns = POINTER(insns),
	};
	const char *separator = "";
	__u64 mapped_bytes = 0;

	must(ioctl(lab, WRONGPATH_PROG_INFO, &info), "describe a program");
	for (__u32 i = 0; i < info.insn_count; i++)
		mapped_bytes += insns[i].native_bytes;
	printf(", \"mapped_bytes\": %llu, \"native_bytes\": %llu", mapped_bytes, info.native_bytes);
	printf(", \"emitted\": [%u, %u], \"dropped\": [%u, %u]", info.v1_barriers,
	       info.v4_barriers, info.v1_dropped, info.v4_dropped);
	printf(", \"pointer_masks\": %u, \"index_masks\": %u, \"barriers\": [", info.pointer_masks,
	       info.index_masks);
	for (__u32 i = 0; i < info.insn_count; i++) {
		if (insns[i].kind == WRONGPATH_INSN_OTHER)
			continue;
		printf("%s{\"kind\": \"%s\", \"at\": %d, \"native\": ", separator,
		       insns[i].kind == WRONGPATH_INSN_BARRIER_V1 ? "v1" : "v4",
		       insns[i].source_index);
		print_native(fd, &insns[i]);
		printf("}");
		separator = ", ";
	}
	printf("]");
}

static void print_runs(const char *key, int fd)
{
	static const __u8 packet[32];

	printf(", \"%s\": [", key);
	for (size_t i = 0; i < COUNT(packet_lengths); i++) {
		struct wrongpath_run run = {
			.prog_fd = fd,
			.packet = POINTER(packet),
			.packet_bytes = packet_lengths[i],
			.warmup_runs = 2,
			.runs = RUNS,
		};

		must(ioctl(lab, WRONGPATH_RUN, &run), "run a program");
		printf("%s{\"retval\": %u, \"sum\": %llu, \"runs\": %u, \"counts\": [%llu, %llu]}",
		       i ? ", " : "", run.retval, run.retval_sum, run.hook_runs, run.counts.v1,
		       run.counts.v4);
	}
	printf("]");
}

void report_program(const struct program *program, __u32 padding_cycles)
{
	struct wrongpath_jit jit = { .padding_cycles = padding_cycles };
	static char log[1 << 16];
	int fd;

	log[0] = '\0';
	fd = load_with(program, jit, log, sizeof(log));
	printf("{\"name\": \"%s\", \"errno\": %d", program->name, fd < 0 ? -fd : 0);
	print_log(log);
	if (fd >= 0) {
		fd = reopen(fd);
		print_rewritten(fd);
	}
	if (fd >= 0 && lab >= 0) {
		print_defences(fd);
		print_runs("runs", fd);
		jit.counting = 1;
		if (!program->slow)
			print_runs("counted", load_with(program, jit, NULL, 0));
	}
	printf("}\n");
}
