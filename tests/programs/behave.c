/* Behaves, or misbehaves, as its first argument says. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void panic_the_kernel(void)
{
	FILE *setting = fopen("/proc/sys/vm/panic_on_oom", "w");

	if (!setting)
		exit(100);
	fputs("2", setting);
	fclose(setting);
	for (;;)
		*(volatile char *)sbrk(4096) = 1;
}

static void say(const char *words)
{
	FILE *console = fopen("/dev/console", "w");

	if (!console)
		exit(100);
	fprintf(console, "%s\n", words);
	fclose(console);
}

int main(int argc, char **argv)
{
	const char *mode = argv[1];

	if (!strcmp(mode, "echo")) {
		for (int i = 2; i < argc; i++)
			printf("<%s>\n", argv[i]);
		fputs("to stderr\n", stderr);
		return 7;
	}
	if (!strcmp(mode, "cat")) {
		FILE *file = fopen(argv[2], "r");

		for (int c; file && (c = getc(file)) != EOF;)
			putchar(c);
		return !file;
	}
	if (!strcmp(mode, "signal"))
		raise(SIGSEGV);
	if (!strcmp(mode, "panic"))
		panic_the_kernel();
	say("about to hang");
	while (!strcmp(mode, "sleep"))
		pause();
	for (;;)
		;
}
