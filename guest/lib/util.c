#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void die(const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	errno = cause;
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(1);
}

void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes);

	if (!memory)
		die("out of memory");
	return memory;
}

char *read_file(const char *path, size_t *bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t used = 0, room = 0;
	char *content = NULL;
	ssize_t got;

	if (fd < 0)
		die("cannot open %s: %m", path);
	/* Files in /proc and /sys do not know their size. */
	do {
		if (used == room) {
			room = room ? 2 * room : 4096;
			content = realloc(content, room);
			if (!content)
				die("out of memory");
		}
		got = MUST(read(fd, content + used, room - used));
		used += got;
	} while (got);
	close(fd);
	content[used] = 0;
	if (bytes)
		*bytes = used;
	return content;
}

void write_all(int fd, const void *data, size_t bytes)
{
	for (size_t done = 0; done < bytes;)
		done += MUST(write(fd, (const char *)data + done, bytes - done));
}

uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (end == text || *end)
		die("\"%s\" is not a number", text);
	return value;
}
