// SPDX-License-Identifier: GPL-2.0
/*
 * selftest WORD...
 *
 * A word is a program's name, "quick" for all but the slow ones, "driver",
 * "padding=CYCLES", "harden" to blind constants, or "module=FILE[ OPTIONS]".
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftest.h"

int lab;

int must(int result, const char *what)
{
	if (result < 0) {
		fprintf(stderr, "selftest: cannot %s: %s\n", what, strerror(errno));
		exit(1);
	}
	return result;
}

int sys_bpf(enum bpf_cmd cmd, union bpf_attr *attr)
{
	return syscall(SYS_bpf, cmd, attr, sizeof(*attr));
}

static void blind_constants(void)
{
	int fd = must(open("/proc/sys/net/core/bpf_jit_harden", O_WRONLY), "open a sysctl");

	must(write(fd, "2", 1), "harden the JIT");
}

static void report_module(char *words)
{
	int fd = must(open(strsep(&words, " "), O_RDONLY), "open the module");
	int failed = syscall(SYS_finit_module, fd, words ?: "", 0);

	printf("{\"name\": \"module\", \"errno\": %d}\n", failed ? errno : 0);
}

static void report_programs(const char *word, __u32 padding_cycles)
{
	bool quick = !strcmp(word, "quick");
	bool found = false;

	for (size_t i = 0; i < program_count; i++) {
		if (quick ? programs[i].slow : strcmp(programs[i].name, word))
			continue;
		report_program(&programs[i], padding_cycles);
		found = true;
	}
	if (!found) {
		fprintf(stderr, "selftest: unknown word %s\n", word);
		exit(2);
	}
}

int main(int argc, char **argv)
{
	__u32 padding_cycles = 0;

	lab = open(WRONGPATH_DEVICE, O_RDWR);
	for (int i = 1; i < argc; i++) {
		char *value = argv[i];
		const char *word = strsep(&value, "=");

		if (value && !strcmp(word, "padding"))
			padding_cycles = atoi(value);
		else if (value && !strcmp(word, "module"))
			report_module(value);
		else if (!strcmp(word, "harden"))
			blind_constants();
		else if (!strcmp(word, "driver"))
			report_driver();
		else
			report_programs(word, padding_cycles);
	}
	return 0;
}
