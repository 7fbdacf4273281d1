/* What main.c and each ISA's run.c ask of each other. */
#pragma once

#include <signal.h>

#include "values.h"

/* main.c */

extern unsigned trials, current_case;

void fail(const char *cause) __attribute__((noreturn));
/* Stream 0 makes a case's code, and the others its trials, so that any can be run alone. */
void use_stream(unsigned stream);
void catch_signals(void (*handler)(int number, siginfo_t *info, void *context));

/* run.c */

void set_up(const char *group_name);
void generate(void);
void print_digest(void);
void explain(void);
