#include "report.h"

#include <inttypes.h>
#include <stdio.h>

#include "util.h"

enum { FORMAT = 1, MAX_DEPTH = 8 };

static FILE *file;
static char closers[MAX_DEPTH];
static int depth;
static bool first;

static void put_string(const char *text)
{
	fputc('"', file);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || *c == '"' || *c == '\\')
			fprintf(file, "\\u%04x", *c);
		else
			fputc(*c, file);
	}
	fputc('"', file);
}

static void put_key(const char *key)
{
	if (!first)
		fputc(',', file);
	first = false;
	if (key) {
		put_string(key);
		fputc(':', file);
	}
}

static void nest(const char *key, char opener, char closer)
{
	if (depth == MAX_DEPTH)
		die("the report nests too deeply");
	put_key(key);
	fputc(opener, file);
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
	fputc(closers[--depth], file);
	first = false;
}

void report_number(const char *key, uint64_t value)
{
	put_key(key);
	fprintf(file, "%" PRIu64, value);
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
