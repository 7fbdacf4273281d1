// SPDX-License-Identifier: GPL-2.0
/* Programs on tracepoints, raw tracepoints and kprobes. helpers.c has most of their helpers. */
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "hooks.h"

#define RUNS		8
#define TEXT_BYTES	32

/* The record of sys_enter_pwrite64, and of sys_exit_pwrite64. */
enum { NUMBER = 8, BUFFER_ARGUMENT = 24, COUNT_ARGUMENT = 32, RETURNED = 16 };

static int load_tracer(void)
{
	leave(0);
	return load(hook, CLEAN);
}

/* With R3 set to the source. */
static void read_into_output(int id, int word, int bytes)
{
	address(1, 7, OUT(word + 1));
	alu(BPF_MOV, 2, bytes);
	helper(id);
	output(word, 0);
}

static void call_often(void)
{
	char text[TEXT_BYTES];

	for (int i = 0; i < RUNS; i++) {
		randomize(text, sizeof(text));
		call_probed(text, random_word(), random_word());
		note_output();
	}
}

static void fields(int unused)
{
	int program;

	keep_context();
	output_fields(0, 0);
	output_fields(1, 1);
	program = load_tracer();
	for (int i = 0; i < RUNS; i++)
		fire(program);
}

static void narrow_fields(int unused)
{
	keep_context();
	ldx(BPF_W, 0, 6, NUMBER);
	output(0, 0);
	for (int bytes = 1; bytes <= 8; bytes *= 2) {
		ldx(size_code(bytes), 0, 6, COUNT_ARGUMENT + below(16 / bytes) * bytes);
		output(bytes, 0);
	}
	attach_to_tracepoint(load_tracer(), "syscalls/sys_enter_pwrite64");
	call_often();
}

/* One program leaves the caller's bytes in a hash map, and another takes them on the way out. */
static void entry_and_exit(int unused)
{
	int map = must(create_map(BPF_MAP_TYPE_HASH, 8, TEXT_BYTES, 4, 0), "create a map"), absent;

	keep_context();
	address(1, FP, -8 - TEXT_BYTES);
	alu(BPF_MOV, 2, TEXT_BYTES);
	ldx(BPF_DW, 3, 6, BUFFER_ARGUMENT);
	helper(BPF_FUNC_probe_read_user);
	helper(BPF_FUNC_get_current_pid_tgid);
	stx(BPF_DW, FP, -8, 0);
	map_pointer(1, map);
	address(2, FP, -8);
	address(3, FP, -8 - TEXT_BYTES);
	alu(BPF_MOV, 4, BPF_ANY);
	helper(BPF_FUNC_map_update_elem);
	attach_to_tracepoint(load_tracer(), "syscalls/sys_enter_pwrite64");

	keep_context();
	copy(7, OUT(0), 6, RETURNED, 8, 0);
	helper(BPF_FUNC_get_current_pid_tgid);
	stx(BPF_DW, FP, -8, 0);
	map_pointer(1, map);
	address(2, FP, -8);
	helper(BPF_FUNC_map_lookup_elem);
	absent = jump(BPF_JEQ, 0, 0);
	copy(7, OUT(1), 0, 0, TEXT_BYTES, 1);
	land(absent);
	attach_to_tracepoint(load_tracer(), "syscalls/sys_exit_pwrite64");
	call_often();
}

/* A string follows the fields of sched_process_exec, and the first says where. */
static void string_in_record(int unused)
{
	static const char *const paths[] = { "/proc/self/exe", "/proc/./self/../self/exe" };

	keep_context();
	ldx(BPF_W, 0, 6, 8);
	alu(BPF_AND, 0, 0xffff);
	alu_reg(BPF_MOV, 3, 6);
	alu_reg(BPF_ADD, 3, 0);
	read_into_output(BPF_FUNC_probe_read_kernel_str, 0, TEXT_BYTES);
	attach_to_tracepoint(load_tracer(), "sched/sched_process_exec");
	for (int i = 0; i < COUNT(paths); i++) {
		if (!must(fork(), "fork"))
			_exit(execl(paths[i], "boxtest", NULL));
		must(wait(NULL), "wait");
		report_text("path", (char *)&io->out[1]);
		note_output();
	}
}

/* A helper reads the context, as CO-RE's macros have it do. */
static void address_in_context(int unused)
{
	int program;

	keep_context();
	address(3, 6, hook == KPROBE ? argument_offset(2) : COUNT_ARGUMENT);
	read_into_output(BPF_FUNC_probe_read_kernel, 0, 8);
	program = load_tracer();
	for (int i = 0; i < RUNS; i++)
		fire(program);
}

/* The arguments of sys_enter are the caller's registers and the call's number. */
static void saved_registers(int unused)
{
	int other;

	keep_context();
	ldx(BPF_DW, 0, 6, 8);
	other = jump(BPF_JNE, 0, SYS_pwrite64);
	ldx(BPF_DW, 3, 6, 0);
	alu(BPF_ADD, 3, argument_offset(2));
	read_into_output(BPF_FUNC_probe_read_kernel, 0, 8);
	land(other);
	attach_to_raw_tracepoint(load_tracer(), "sys_enter");
	call_often();
}

/* Linux attaches no program to a tracepoint that has less than the program reads. */
static void too_few_arguments(int unused)
{
	union bpf_attr attr;

	keep_context();
	output_fields(1, 0);
	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.name = POINTER("sys_enter");
	attr.raw_tracepoint.prog_fd = load_tracer();
	report("attached", "%d", request(BPF_RAW_TRACEPOINT_OPEN, &attr) >= 0);
	fire(attr.raw_tracepoint.prog_fd);
}

static void returned_value(int unused)
{
	keep_context();
	copy(7, OUT(0), 6, result_offset(), 8, 0);
	attach_to_kprobe(load_tracer(), "vfs_read", true);
	for (int i = 0; i < RUNS; i++) {
		int ends[2];

		must(pipe(ends), "open a pipe");
		must(write(ends[1], io->in, 1 + below(100)), "fill a pipe");
		note("read", read(ends[0], io->in, 100));
		note_output();
	}
}

static void identity(int unused)
{
	int program;

	keep_context();
	helper(BPF_FUNC_get_current_pid_tgid);
	ldx(BPF_DW, 1, 7, IN(FREE_WORD));
	alu_reg(BPF_XOR, 0, 1);
	output(0, 0);
	helper(BPF_FUNC_get_current_uid_gid);
	output(1, 0);
	address(1, 7, OUT(2));
	alu(BPF_MOV, 2, 16);
	helper(BPF_FUNC_get_current_comm);
	program = load_tracer();
	io->in[FREE_WORD] = getpid() * (1 + (1ULL << 32));
	for (int i = 0; i < RUNS; i++) {
		char name[16] = "";

		memset(name, 'a' + below(26), 1 + below(15));
		must(prctl(PR_SET_NAME, name), "take a name");
		must(setgid(below(60000)), "join a group");
		fire(program);
	}
}

void tracing_cases(void)
{
	for (int i = 0; i < HOOK_TYPES; i++) {
		int type = hook_types[i];

		if (!is_tracing(type))
			continue;
		run_hooked_case(fields, 0, type, "tracing", "fields");
		run_hooked_case(identity, 0, type, "tracing", "identity");
		run_hooked_case(address_in_context, 0, type, "tracing", "address_in_context");
	}
	run_hooked_case(narrow_fields, 0, TRACEPOINT, "tracing", "narrow_fields");
	run_hooked_case(entry_and_exit, 0, TRACEPOINT, "tracing", "entry_and_exit");
	run_hooked_case(string_in_record, 0, TRACEPOINT, "tracing", "string_in_record");
	run_hooked_case(saved_registers, 0, RAW_TRACEPOINT, "tracing", "saved_registers");
	run_hooked_case(too_few_arguments, 0, RAW_TRACEPOINT, "tracing", "too_few_arguments");
	run_hooked_case(returned_value, 0, KPROBE, "tracing", "returned_value");
}
