#include "lab.h"

#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "report.h"
#include "util.h"

int lab_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	return syscall(SYS_bpf, command, attributes, sizeof(*attributes));
}

struct planted_secret lab_plant_secret(int map_fd)
{
	struct bpf_map_info map = { 0 };
	union bpf_attr request = { .info = { map_fd, sizeof(map), (uintptr_t)&map } };
	struct planted_secret secret;

	if (map_fd >= 0)
		MUST(lab_bpf(BPF_OBJ_GET_INFO_BY_FD, &request));
	write_all(AGENT_FD, &map.id, sizeof(map.id));
	if (read(AGENT_FD, &secret, sizeof(secret)) != sizeof(secret))
		die("the agent planted no secret");
	return secret;
}

struct wrongpath_prog lab_program_info(int program_fd)
{
	struct wrongpath_prog info = { .prog_fd = program_fd };

	MUST(ioctl(LAB_FD, WRONGPATH_PROG_INFO, &info));
	return info;
}

void report_loader(void)
{
	static const char *const names[64] = {
		[CAP_DAC_OVERRIDE] = "CAP_DAC_OVERRIDE",
		[CAP_NET_ADMIN] = "CAP_NET_ADMIN",
		[CAP_NET_RAW] = "CAP_NET_RAW",
		[CAP_SYS_ADMIN] = "CAP_SYS_ADMIN",
		[CAP_SYS_NICE] = "CAP_SYS_NICE",
		[CAP_SYSLOG] = "CAP_SYSLOG",
		[CAP_PERFMON] = "CAP_PERFMON",
		[CAP_BPF] = "CAP_BPF",
	};
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	MUST(syscall(SYS_capget, &header, sets));
	report_object("loader");
	report_number("uid", geteuid());
	report_array("capabilities");
	for (int bit = 0; bit < 64; bit++) {
		char number[16];

		if (!(sets[bit / 32].permitted >> bit % 32 & 1))
			continue;
		snprintf(number, sizeof(number), "CAP_%d", bit);
		report_string(NULL, names[bit] ? names[bit] : number);
	}
	report_end();
	report_end();
}

static void report_instruction(const struct wrongpath_insn *instruction)
{
	static const char *const kinds[] = {
		[WRONGPATH_INSN_OTHER] = "other",
		[WRONGPATH_INSN_BARRIER_V1] = "barrier-v1",
		[WRONGPATH_INSN_BARRIER_V4] = "barrier-v4",
	};

	if (instruction->kind >= ARRAY_SIZE(kinds))
		die("unknown kind of instruction %u", instruction->kind);
	report_object(NULL);
	report_number("source_index", instruction->source_index);
	report_number("opcode", instruction->opcode);
	report_string("kind", kinds[instruction->kind]);
	report_number("native_address", instruction->native_address);
	report_number("native_bytes", instruction->native_bytes);
	report_end();
}

static void report_function(int program_fd, unsigned int function)
{
	struct wrongpath_code_request request = { .prog_fd = program_fd, .function = function };
	unsigned char *code;
	char *hex;

	MUST(ioctl(LAB_FD, WRONGPATH_CODE, &request));
	request.capacity = request.native_bytes;
	code = allocate(request.capacity);
	hex = allocate(2 * request.capacity + 1);
	request.bytes = (uintptr_t)code;
	MUST(ioctl(LAB_FD, WRONGPATH_CODE, &request));
	for (unsigned int i = 0; i < 2 * request.capacity; i++)
		hex[i] = "0123456789abcdef"[code[i / 2] >> (i % 2 ? 0 : 4) & 0xf];

	report_object(NULL);
	report_number("address", request.native_address);
	report_string("code", hex);
	report_end();
	free(code);
	free(hex);
}

void report_program(int program_fd, unsigned int loaded_instructions)
{
	struct wrongpath_prog info = lab_program_info(program_fd);
	struct wrongpath_insn *instructions = allocate(info.insn_count * sizeof(*instructions));

	info.insn_capacity = info.insn_count;
	info.insns = (uintptr_t)instructions;
	MUST(ioctl(LAB_FD, WRONGPATH_PROG_INFO, &info));

	report_object("program");
	report_number("bpf_instructions", loaded_instructions);
	report_number("barriers_v1", info.v1_barriers);
	report_number("barriers_v4", info.v4_barriers);
	report_number("dropped_v1", info.v1_dropped);
	report_number("dropped_v4", info.v4_dropped);
	report_number("pointer_masks", info.pointer_masks);
	report_number("index_masks", info.index_masks);
	report_bool("store_bypass_disabled", info.store_bypass_disabled);
	report_string("sandbox", info.sandbox);
	report_number("confined_accesses", info.confined_accesses);
	report_number("clean_accesses", info.clean_accesses);
	report_number("hardened_calls", info.hardened_calls);
	report_number("probes", info.probes);
	report_number("alias_barriers", info.alias_barriers);
	report_string("unloaded", info.unloaded);
	report_optional("unloaded_at", (int32_t)info.unloaded_at);
	report_array("functions");
	for (unsigned int i = 0; i < info.function_count; i++)
		report_function(program_fd, i);
	report_end();
	report_number("native_address", info.native_address);
	report_number("native_bytes", info.native_bytes);
	report_array("instructions");
	for (unsigned int i = 0; i < info.insn_count; i++)
		report_instruction(&instructions[i]);
	report_end();
	report_end();
	free(instructions);
}

void begin_refusal(const char *stage, int error, const char *log)
{
	report_object("refusal");
	report_string("stage", stage);
	report_number("errno", error);
	report_string("error", strerror(error));
	report_string("log", log);
}

void exit_refused(void)
{
	report_close();
	exit(EXIT_REFUSED);
}

void report_refusal(const char *stage, int error, const char *log)
{
	begin_refusal(stage, error, log);
	report_end();
	exit_refused();
}
