#include "report.h"

#include <stdio.h>

#include "util.h"

enum { FORMAT = 1, MAX_DEPTH = 8 };

static FILE *file;
static char closers[MAX_DEPTH];
static int depth;
static bool first;

static void put_string(const char *text)
{
	putc_unlocked('"', file);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
			fprintf(file, "\\u%04x", *c);
		else
			putc_unlocked(*c, file);
	}
	putc_unlocked('"', file);
}

static void put_key(const char *key)
{
	if (!first)
		putc_unlocked(',', file);
	first = false;
	if (key) {
		put_string(key);
		putc_unlocked(':', file);
	}
}

static void nest(const char *key, char opener, char closer)
{
	if (depth == MAX_DEPTH)
		die("the report nests too deeply");
	put_key(key);
	putc_unlocked(opener, file);
	closers[depth++] = closer;
	first = true;
}

void report_open(const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), REPORT_FOLDER "/guest-%s.json", name);
	file = fopen(path, "we");
	if (!file)
		die("cannot create %s: %m", path);
	first = true;
	report_object(NULL);
	report_number("format", FORMAT);
}

void report_close(void)
{
	report_end();
	if (ferror(file) || fclose(file))
		die("cannot write the report: %m");
}

void report_object(const char *key)
{
	nest(key, '{', '}');
}

void report_array(const char *key)
{
	nest(key, '[', ']');
}

void report_end(void)
{
	putc_unlocked(closers[--depth], file);
	first = false;
}

void report_number(const char *key, uint64_t value)
{
	/* Not printf: a report has thousands of numbers, and gem5 runs every instruction slowly. */
	char digits[20];
	int count = 0;

	put_key(key);
	do {
		digits[count++] = '0' + value % 10;
		value /= 10;
	} while (value);
	while (count)
		putc_unlocked(digits[--count], file);
}

void report_optional(const char *key, int64_t value)
{
	if (value < 0)
		report_null(key);
	else
		report_number(key, value);
}

void report_bool(const char *key, bool value)
{
	put_key(key);
	fputs(value ? "true" : "false", file);
}

void report_string(const char *key, const char *value)
{
	put_key(key);
	put_string(value);
}

void report_null(const char *key)
{
	put_key(key);
	fputs("null", file);
}
