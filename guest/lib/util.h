/* Small helpers for the guest's programs. Each one either succeeds or ends the program. */
#ifndef WRONGPATH_UTIL_H
#define WRONGPATH_UTIL_H

#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Print the cause and exit with status 1. %m stands for the text of errno. */
void die(const char *format, ...) __attribute__((noreturn, format(printf, 1, 2)));

/* For calls that fail with a negative result and errno. */
#define MUST(call) __extension__({		\
	long result_ = (call);			\
	if (result_ < 0)			\
		die("%s: %m", #call);		\
	result_;				\
})

/* Zeroed memory. */
void *allocate(size_t bytes);
/* The whole file with a NUL after it, for the caller to free. @bytes may be NULL. */
char *read_file(const char *path, size_t *bytes);
void write_all(int fd, const void *data, size_t bytes);
uint64_t parse_number(const char *text);

#endif
