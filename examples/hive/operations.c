/* HIVE's basic operations. Under other mitigations there are only the calls of helpers to time. */
#include <errno.h>
#include <linux/if_ether.h>
#include <stddef.h>

#include "timing.h"

enum { ROUNDS = 4, CALLS = 32, REPEAT = 16, MAX_ARGUMENTS = 4, CONTEXT = 6 };

struct helper {
	const char *name;
	int number, inclusive, exclusive;
};

static const char frame[64];
static int lab;

static double time_rounds(uint32_t operation, uint32_t rounds)
{
	struct wrongpath_timing timing = { operation, rounds };

	must(ioctl(lab, WRONGPATH_TIME, &timing), "cannot time an operation");
	return timing.ticks;
}

/* The difference leaves out reading the counter. */
static double time_operation(void *operation)
{
	double few = time_rounds((long)operation, 1), many = time_rounds((long)operation, 1 + ROUNDS);

	return (many - few) / (ROUNDS * WRONGPATH_OPERATIONS_PER_ROUND);
}

/* The driver signs before each check, so that none fails, and so gives the mean of the two. */
static double time_alone(void *operation)
{
	double taken = time_operation(operation);

	if ((long)operation != WRONGPATH_TIME_AUTDA)
		return taken;
	return 2 * taken - time_operation((void *)WRONGPATH_TIME_PACDA);
}

static int load_calls(const struct helper *helper, int calls)
{
	struct bpf_insn code[4 + 2 * CALLS * (2 * MAX_ARGUMENTS + 1)], *next = code;

	*next++ = WITH(BPF_MOV, CONTEXT, 1);
	*next++ = INSN(BPF_ST | BPF_MEM | BPF_DW, 10, 0, -8, 0);
	while (calls--) {
		int argument = 1;

		for (int i = 0; i < helper->inclusive; i++) {
			*next++ = WITH(BPF_MOV, argument, 10);
			*next++ = WITH_VALUE(BPF_ADD, argument++, -8);
		}
		for (int i = 0; i < helper->exclusive; i++)
			*next++ = WITH(BPF_MOV, argument++, CONTEXT);
		*next++ = CALL(helper->number);
	}
	/* A program that a sandbox has unloaded returns 0. */
	*next++ = WITH_VALUE(BPF_ADD, 0, 1);
	*next++ = EXIT;
	return load_program(BPF_PROG_TYPE_SOCKET_FILTER, code, next - code);
}

/* The second program makes twice the calls, so the difference leaves out entering a program. */
static double time_call(void *argument)
{
	const int *programs = argument;
	double few = test_run(programs[0], frame, sizeof(frame), REPEAT, 1);
	double many = test_run(programs[1], frame, sizeof(frame), REPEAT, 1);

	return (many - few) / (REPEAT * CALLS);
}

/* The first run of a new program that returns its packet's length, after @probes probes. */
static double time_first_run(struct bpf_insn instruction, uint32_t probes)
{
	const struct bpf_insn code[] = { instruction, EXIT };
	int program = load_program(BPF_PROG_TYPE_SOCKET_FILTER, code, ARRAY_SIZE(code));
	double taken = test_run(program, frame, sizeof(frame), 1, sizeof(frame) - ETH_HLEN);

	expect(living_program(program).probes == probes, "the number of probes is wrong");
	return taken;
}

static double time_probe(void *unused)
{
	double plain = time_first_run(SET(0, sizeof(frame) - ETH_HLEN), 0);

	return time_first_run(LOAD(BPF_W, 0, 1, offsetof(struct __sk_buff, len)), 1) - plain;
}

int main(void)
{
	static const struct helper helpers[] = {
		{ "1-in", WRONGPATH_EMPTY_IN_HELPER, 1, 0 },
		{ "1-ex", WRONGPATH_EMPTY_EX_HELPER, 0, 1 },
		{ "1-in & 1-ex", WRONGPATH_EMPTY_IN_EX_HELPER, 1, 1 },
		{ "2-in & 2-ex", WRONGPATH_EMPTY_2IN_2EX_HELPER, 2, 2 },
	};
	static const char *const operations[] = {
		[WRONGPATH_TIME_LDR] = "ldr",		[WRONGPATH_TIME_LDTR] = "ldtr",
		[WRONGPATH_TIME_STR] = "str",		[WRONGPATH_TIME_STTR] = "sttr",
		[WRONGPATH_TIME_PACDA] = "pacda",	[WRONGPATH_TIME_AUTDA] = "autda",
		[WRONGPATH_TIME_E0PD] = "E0PD",		[WRONGPATH_TIME_TABLE] = "PT",
		[WRONGPATH_TIME_REGISTERS] = "REG_INIT",
	};
	struct wrongpath_timing trial = { WRONGPATH_TIME_LDR, 1 };

	for (const struct helper *helper = helpers; helper < helpers + ARRAY_SIZE(helpers); helper++) {
		int programs[] = { load_calls(helper, CALLS), load_calls(helper, 2 * CALLS) };

		print_time(helper->name, typical(time_call, programs));
	}
	lab = must(open(WRONGPATH_DEVICE, O_RDWR), WRONGPATH_DEVICE);
	if (ioctl(lab, WRONGPATH_TIME, &trial) && errno == EOPNOTSUPP)
		return 0;
	for (size_t operation = 0; operation < ARRAY_SIZE(operations); operation++)
		print_time(operations[operation], typical(time_alone, (void *)operation));
	print_time("probing", typical(time_probe, NULL));
}
