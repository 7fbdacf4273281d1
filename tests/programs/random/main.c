/*
 * Runs seeded random code, and prints what it did. Any two correct machines print the same.
 *
 *   random GROUP SEED TRIALS digest CASES   for each case: its number, its last instruction, and a
 *                                           digest of the states that it left from TRIALS random ones
 *   random GROUP SEED TRIALS explain CASE   that case's code, and all that each step changed
 *
 * GROUP is one of the ISA's encodings.c, whose cases are one instruction each, or `sequence`.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

unsigned trials, current_case;
static uint64_t seed;

void fail(const char *cause)
{
	fprintf(stderr, "random: %s\n", cause);
	exit(2);
}

void use_stream(unsigned stream)
{
	seed_random(seed << 44 ^ (uint64_t)current_case << 16 ^ stream);
}

/* Generated code has no stack to speak of. */
void catch_signals(void (*handler)(int number, siginfo_t *info, void *context))
{
	static char stack[1 << 16];
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	if (sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) ||
	    sigaction(SIGILL, &action, NULL) || sigaction(SIGSEGV, &action, NULL) ||
	    sigaction(SIGBUS, &action, NULL) || sigaction(SIGFPE, &action, NULL))
		fail("cannot catch signals");
}

int main(int argc, char **argv)
{
	unsigned number;

	if (argc != 6 || (strcmp(argv[4], "digest") && strcmp(argv[4], "explain")))
		fail("usage: random GROUP SEED TRIALS digest CASES | explain CASE");
	seed = strtoull(argv[2], NULL, 0);
	trials = strtoul(argv[3], NULL, 0);
	number = strtoul(argv[5], NULL, 0);
	seed_random(seed);
	make_values();
	set_up(argv[1]);

	if (!strcmp(argv[4], "explain")) {
		current_case = number;
		generate();
		explain();
		return 0;
	}
	for (; current_case < number; current_case++) {
		generate();
		print_digest();
	}
	return 0;
}
