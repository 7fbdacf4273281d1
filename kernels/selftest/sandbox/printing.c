// SPDX-License-Identifier: GPL-2.0
/* bpf_printk() and its kin. What they print is read back from the kernel's trace. */
#include <fcntl.h>

#include "hooks.h"

#define FORMAT_BYTES	64
#define TEXT_BYTES	16
#define PREFIX		"bpf_trace_printk: "
#define RUNS		4

/* Words of the input, and of the output. */
enum { NUMBERS = FREE_WORD, TEXT = NUMBERS + 5, RESULT = FREE_WORD, PRINTED };
/* The stack. */
enum { OWN_TEXT = -TEXT_BYTES, LIST = OWN_TEXT - 40, OWN_FORMAT = LIST - FORMAT_BYTES };

enum first_argument { NUMBER, TEXT_ON_STACK, TEXT_IN_MAP };

static const struct message {
	const char *name;
	int id;
	char format[FORMAT_BYTES];
	enum first_argument first;
	bool format_on_stack;
} messages[] = {
	{ "numbers", BPF_FUNC_trace_printk, "%d %llx %u" },
	{ "format_on_stack", BPF_FUNC_trace_printk, "%lld and %x", .format_on_stack = true },
	{ "bad_format", BPF_FUNC_trace_printk, "%d %d %d %d" },
	{ "string_on_stack", BPF_FUNC_trace_printk, "<%s> %d", TEXT_ON_STACK },
	{ "string_in_map", BPF_FUNC_trace_printk, "<%s> %d", TEXT_IN_MAP },
	{ "ip_address", BPF_FUNC_trace_printk, "%pI4", TEXT_ON_STACK },
	{ "many_numbers", BPF_FUNC_trace_vprintk, "%d %llx %u %x %lld" },
	{ "string_in_list", BPF_FUNC_trace_vprintk, "<%s> %d %d %d %d", TEXT_ON_STACK },
	{ "snprintf", BPF_FUNC_snprintf, "%d %llx %u %x %lld" },
}, *message;

/* As a compiler's .rodata is loaded. */
static int frozen_format(void)
{
	int map = must(create_map(BPF_MAP_TYPE_ARRAY, 4, FORMAT_BYTES, 1, BPF_F_RDONLY_PROG),
		       "create a map");

	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 0 }, (void *)message->format, 0), "fill");
	must(element(BPF_MAP_FREEZE, map, NULL, NULL, 0), "freeze a map");
	return map;
}

static void emit_message(void)
{
	int format = message->id == BPF_FUNC_snprintf ? 3 : 1;

	copy(FP, OWN_TEXT, 7, IN(TEXT), TEXT_BYTES, 0);
	copy(FP, LIST, 7, IN(NUMBERS), OWN_TEXT - LIST, 0);
	if (message->first != NUMBER) {
		if (message->first == TEXT_ON_STACK)
			address(0, FP, OWN_TEXT);
		else
			address(0, 7, IN(TEXT));
		stx(BPF_DW, FP, LIST, 0);
	}
	value_pointer(format, frozen_format(), 0);
	if (message->format_on_stack) {
		copy(FP, OWN_FORMAT, format, 0, FORMAT_BYTES, 0);
		address(format, FP, OWN_FORMAT);
	}
	if (message->id == BPF_FUNC_snprintf) {
		address(1, 7, OUT(PRINTED));
		alu(BPF_MOV, 2, 48);
	} else {
		alu(BPF_MOV, 2, strlen(message->format) + 1);
	}
	if (message->id == BPF_FUNC_trace_printk) {
		for (int i = 0; i < 3; i++)
			ldx(BPF_DW, 3 + i, FP, LIST + 8 * i);
	} else {
		int list = message->id == BPF_FUNC_snprintf ? 4 : 3;

		address(list, FP, LIST);
		alu(BPF_MOV, list + 1, OWN_TEXT - LIST);
	}
	helper(message->id);
	output(RESULT, 0);
}

/* Without the task and the time that each line starts with. */
static void note_trace(int pipe)
{
	static char text[4096];
	int lines = 0;

	if (read(pipe, text, sizeof(text) - 1) < 0 && errno != EAGAIN)
		must(-1, "read the trace");
	for (char *at = text; (at = strstr(at, PREFIX)); at++, lines++)
		note_bytes("line", at, strcspn(at, "\n"));
	report("lines", "%d", lines);
}

static void print(int index)
{
	int pipe = open_in_tracefs("trace_pipe", O_RDONLY | O_NONBLOCK), program;

	write_file(open_in_tracefs("events/bpf_trace/bpf_trace_printk/enable", O_WRONLY), "1");
	message = &messages[index];
	keep_context();
	emit_message();
	leave(1);
	program = load(hook, UNUSED);
	for (int i = 0; i < RUNS; i++) {
		char *text = (char *)&io->in[TEXT];

		randomize(&io->in[NUMBERS], OWN_TEXT - LIST);
		memset(text, 0, TEXT_BYTES);
		for (int length = below(TEXT_BYTES); length--;)
			text[length] = 'a' + below(26);
		fire(program);
	}
	note_trace(pipe);
}

void printing_cases(void)
{
	for (int i = 0; i < HOOK_TYPES; i++)
		for (int j = 0; j < (hook_types[i] == XDP ? COUNT(messages) : 1); j++)
			run_hooked_case(print, j, hook_types[i], "printing", messages[j].name);
}
