/*
 * A report is one JSON object in a file that the agent sends to the host. One is open at a time.
 * @key is NULL for an element of an array.
 */
#ifndef WRONGPATH_REPORT_H
#define WRONGPATH_REPORT_H

#include <stdbool.h>
#include <stdint.h>

/* The agent sends every file in this folder. Their names start with "guest-". */
#define REPORT_FOLDER "/out"

void report_open(const char *name);
void report_close(void);

void report_object(const char *key);
void report_array(const char *key);
/* Ends the innermost object or array. */
void report_end(void);

void report_number(const char *key, uint64_t value);
/* A negative value stands for none. */
void report_optional(const char *key, int64_t value);
void report_bool(const char *key, bool value);
void report_string(const char *key, const char *value);
void report_null(const char *key);

#endif
