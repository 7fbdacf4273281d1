// SPDX-License-Identifier: GPL-2.0
/*
 * boxtest WORD...
 *
 * A word is a group of cases, or changes the groups after it: "code" reports native code,
 * "harden" blinds constants, "verbose" prints each note, "only=PREFIX" picks cases by name, and
 * "tries=COUNT" sets the number of forgeries.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "boxtest.h"

static const struct {
	const char *name;
	void (*run)(void);
} groups[] = {
	{ "instructions", instruction_cases },
	{ "maps", map_cases },
	{ "map_rules", map_rule_cases },
	{ "filters", filter_cases },
	{ "xdp", xdp_cases },
	{ "tc", tc_cases },
	{ "tracing", tracing_cases },
	{ "tail_calls", tail_call_cases },
	{ "inner_maps", inner_map_cases },
	{ "tries", trie_cases },
	{ "buffers", buffer_cases },
	{ "redirects", redirect_cases },
	{ "helpers", helper_cases },
	{ "printing", printing_cases },
	{ "classic", classic_cases },
	{ "refusals", refusal_cases },
	{ "components", component_cases },
	{ "users", user_cases },
	{ "memory", memory_cases },
	{ "nesting", nesting_cases },
	{ "parallel", parallel_cases },
	{ "encodings", encoding_cases },
	{ "properties", property_cases },
	{ "rewritten", rewritten_cases },
	{ "descriptors", descriptor_cases },
	{ "forgery", forgery_cases },
};

int lab;
bool dump_code;
int tries = 1024;

static bool verbose;
static const char *only = "";
static char case_name[96];
static __u64 random_state, digest, changes, last_note;

long must(long result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "%s: cannot %s: %s\n", case_name, what, strerror(errno));
		exit(1);
	}
	return result;
}

static __u64 mix(__u64 word)
{
	for (int round = 0; round < 2; round++)
		word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
	return word ^ word >> 29;
}

__u64 hash_bytes(const void *bytes, size_t length)
{
	__u64 hash = length;

	for (size_t at = 0; at < length; at += 8) {
		__u64 word = 0;

		memcpy(&word, bytes + at, length - at < 8 ? length - at : 8);
		hash = mix(hash + word);
	}
	return hash;
}

__u64 random_word(void)
{
	return mix(++random_state);
}

__u32 below(__u32 limit)
{
	return random_word() % limit;
}

void randomize(void *bytes, size_t length)
{
	for (size_t at = 0; at < length; at += 8) {
		__u64 word = random_word();

		memcpy(bytes + at, &word, length - at < 8 ? length - at : 8);
	}
}

void report(const char *key, const char *format, ...)
{
	va_list values;

	printf("[\"%s\", \"%s\", ", case_name, key);
	va_start(values, format);
	vprintf(format, values);
	va_end(values);
	printf("]\n");
	fflush(stdout);
}

/* Only its end, with blanks for what JSON would have to escape. */
void report_text(const char *key, const char *text)
{
	size_t length = strlen(text);
	char tail[400];

	snprintf(tail, sizeof(tail), "%s",
		 text + (length < sizeof(tail) ? 0 : length + 1 - sizeof(tail)));
	for (char *at = tail; *at; at++)
		if (*at < ' ' || *at == '"' || *at == '\\')
			*at = ' ';
	report(key, "\"%s\"", tail);
}

void note(const char *what, __u64 value)
{
	digest = mix(digest + value + 1);
	changes += value != last_note;
	last_note = value;
	if (verbose)
		report("note", "\"%s %lld\"", what, value);
}

void note_bytes(const char *what, const void *bytes, size_t length)
{
	note(what, hash_bytes(bytes, length));
}

void run_case(void (*body)(int), int argument, const char *format, ...)
{
	va_list values;
	int status;

	va_start(values, format);
	vsnprintf(case_name, sizeof(case_name), format, values);
	va_end(values);
	if (strncmp(case_name, only, strlen(only)))
		return;
	if (!must(fork(), "fork")) {
		random_state = hash_bytes(case_name, strlen(case_name));
		open_io();
		body(argument);
		report("outputs", "%d", output_changes);
		report("notes", "{\"digest\": \"%llx\", \"changes\": %llu}", digest, changes);
		exit(0);
	}
	must(wait(&status), "wait for a case");
	if (status)
		report("crash", "%d", status);
}

static void harden(void)
{
	int fd = must(open("/proc/sys/net/core/bpf_jit_harden", O_WRONLY), "open a sysctl");

	must(write(fd, "2", 1), "blind constants");
}

static void run_group(const char *name)
{
	for (size_t i = 0; i < COUNT(groups); i++)
		if (!strcmp(name, groups[i].name))
			return groups[i].run();
	fprintf(stderr, "boxtest: unknown word %s\n", name);
	exit(2);
}

int main(int argc, char **argv)
{
	lab = must(open(WRONGPATH_DEVICE, O_RDWR), "open the lab driver");
	raise_loopback();
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "code"))
			dump_code = true;
		else if (!strcmp(argv[i], "verbose"))
			verbose = true;
		else if (!strcmp(argv[i], "harden"))
			harden();
		else if (!strncmp(argv[i], "only=", 5))
			only = argv[i] + 5;
		else if (!strncmp(argv[i], "tries=", 6))
			tries = atoi(argv[i] + 6);
		else
			run_group(argv[i]);
	}
	return 0;
}
