/* Runs the programs on given and generated inputs, while the engine follows their wrong paths. */
#include "audit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "dictionary.h"
#include "entries.h"
#include "lab.h"
#include "m5op.h"
#include "random.h"
#include "report.h"
#include "sim.h"
#include "util.h"

enum { M5_OBSERVE = 0x55, REGION = 1, MAX_PROGRAMS = 256, MAX_KEPT_PACKETS = 256 };
/* The second run finds what the first has put into the maps. */
enum { RUNS_PER_GIVEN_INPUT = 2 };
enum { SHORTEST_FRAME = 14 };

struct input_buffer input;

static struct loaded {
	int fd;
	const char *name;
	const struct bpf_insn *code;
	unsigned int count;
} programs[MAX_PROGRAMS];
static unsigned int program_count;

/* Generated packets that reached new code. */
static struct packet kept[MAX_KEPT_PACKETS];
static unsigned int kept_count;

uint64_t tell_engine(enum order order, uint64_t address, uint64_t bytes)
{
	return m5op(M5_OBSERVE, order, address, bytes, 0);
}

void add_program(int fd, const char *name, const struct bpf_insn *code, unsigned int count)
{
	if (program_count == MAX_PROGRAMS)
		die("an audit takes %d programs at most", MAX_PROGRAMS);
	programs[program_count++] = (struct loaded){ fd, name, code, code ? count : 0 };
	for (unsigned int i = 0; code && i < count; i++) {
		bool jumps = BPF_CLASS(code[i].code) == BPF_JMP || BPF_CLASS(code[i].code) == BPF_JMP32;

		if (jumps && BPF_SRC(code[i].code) == BPF_K && BPF_OP(code[i].code) != BPF_CALL)
			add_constant(code[i].imm);
	}
}

void report_loaded(void)
{
	report_array("loaded");
	for (const struct loaded *each = programs; each < programs + program_count; each++) {
		report_object(NULL);
		report_string("name", each->name);
		report_array("code");
		for (unsigned int i = 0; i < each->count; i++) {
			uint64_t word;

			memcpy(&word, &each->code[i], sizeof(word));
			report_number(NULL, word);
		}
		report_end();
		report_end();
	}
	report_end();
}

static void describe_program(int fd)
{
	struct wrongpath_prog info = lab_program_info(fd);
	struct wrongpath_insn *code = allocate(info.insn_count * sizeof(*code));

	for (unsigned int i = 0; i < info.function_count; i++) {
		struct wrongpath_code_request function = { .prog_fd = fd, .function = i };

		MUST(ioctl(LAB_FD, WRONGPATH_CODE, &function));
		tell_engine(AUDIT_CODE, function.native_address, function.native_bytes);
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(info.own_memory); i++)
		tell_engine(AUDIT_OWN_MEMORY, info.own_memory[i].address, info.own_memory[i].bytes);
	info.insn_capacity = info.insn_count;
	info.insns = (uintptr_t)code;
	MUST(ioctl(LAB_FD, WRONGPATH_PROG_INFO, &info));
	for (unsigned int i = 0; i < info.insn_count; i++)
		if (BPF_CLASS(code[i].opcode) == BPF_ST || BPF_CLASS(code[i].opcode) == BPF_STX)
			tell_engine(AUDIT_OWN_STORE, code[i].native_address, code[i].native_bytes);
	free(code);
}

/* Returns whether the run reached new code. */
static bool run_once(const struct subject *subject, uint32_t packet_bytes)
{
	uint64_t before = tell_engine(AUDIT_PROGRESS, 0, 0);
	struct wrongpath_run run = subject->run;

	run.packet = (uintptr_t)input.packet;
	/* The length is an input too. A frame's place in its ring must not follow it. */
	input.packet_bytes = packet_bytes;
	run.packet_bytes = run.packet_count ? packet_bytes : input.packet_bytes;
	run.packet_lengths = run.packet_count ? (uintptr_t)&input.packet_bytes : 0;
	run.runs = 1;
	run.region = REGION;
	if (subject->before_run)
		subject->before_run(subject->argument);
	MUST(ioctl(LAB_FD, WRONGPATH_RUN, &run));
	return tell_engine(AUDIT_PROGRESS, 0, 0) > before;
}

static uint32_t take(const struct packet *packet)
{
	memcpy(input.packet, packet->data, packet->bytes);
	return packet->bytes;
}

static uint32_t take_any(const struct subject *subject)
{
	if (kept_count && random_below(2))
		return take(&kept[random_below(kept_count)]);
	return take(&subject->packets[random_below(subject->packet_count)]);
}

static void run_generated(const struct subject *subject)
{
	uint32_t bytes = take_any(subject);

	if (!subject->fixed_length && !random_below(8)) {
		uint32_t wanted = SHORTEST_FRAME + random_below(256);

		if (wanted > bytes)
			memset(input.packet + bytes, 0, wanted - bytes);
		bytes = wanted;
	}
	if (random_below(4))
		mutate(input.packet, bytes);
	mutate_entries(bytes);
	if (run_once(subject, bytes) && kept_count < MAX_KEPT_PACKETS)
		kept[kept_count++] = (struct packet){ memcpy(allocate(bytes + 1), input.packet, bytes), bytes };
	restore_entries();
}

/* The program finds this value wherever it looks: first in its maps, and then in the packet. */
static void run_sprayed(const struct subject *subject, uint64_t aim)
{
	uint32_t bytes = take_any(subject);

	spray_entries(aim);
	run_once(subject, bytes);
	restore_entries();
	spray(input.packet, bytes, aim);
	run_once(subject, bytes);
}

void audit(struct subject *subject, char **words)
{
	struct wrongpath_prog info = lab_program_info(subject->run.prog_fd);
	unsigned int generated = parse_number(words[1]), aimed = 0;

	if (!sim_is_builtin())
		die("only the built-in engine can audit");
	random_seed(parse_number(words[0]));
	find_maps();
	plant_canaries();
	tell_engine(AUDIT_INPUT, (uintptr_t)&input, sizeof(input));
	tell_engine(AUDIT_NESTING, parse_number(words[2]), 0);
	/* Where a sandbox sends a stray load, it has zeros of the program's own. */
	tell_engine(AUDIT_ZEROS, !info.hardened_calls, !strcmp(info.sandbox, "off"));
	for (unsigned int i = 0; i < program_count; i++)
		describe_program(programs[i].fd);
	declare_entries();

	for (unsigned int i = 0; i < RUNS_PER_GIVEN_INPUT * subject->packet_count; i++)
		run_once(subject, take(&subject->packets[i % subject->packet_count]));
	for (unsigned int i = 0; i < generated; i++)
		run_generated(subject);
	for (; generated && aimed < aim_count(); aimed++)
		run_sprayed(subject, aim_at(aimed));

	report_object("inputs");
	report_number("given", RUNS_PER_GIVEN_INPUT * subject->packet_count);
	report_number("generated", generated);
	report_number("aimed", 2 * aimed);
	report_fixed_maps();
	report_end();
}
