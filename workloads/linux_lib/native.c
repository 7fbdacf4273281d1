/* native ROUTINE KEY INPUT prints the routine's output on the host. Bytes are in hex. */
#include <stdio.h>
#include <string.h>

#include "callers.h"

static size_t parse_hex(const char *text, u8 *to, size_t room)
{
	size_t bytes = 0;

	while (bytes < room && sscanf(text + 2 * bytes, "%2hhx", to + bytes) == 1)
		bytes++;
	return bytes;
}

static int print_hex(const u8 *from, size_t bytes)
{
	while (bytes--)
		printf("%02x", *from++);
	return 0;
}

int main(int argc, char **argv)
{
	static struct job job;

	if (argc != 4)
		return 2;
	parse_hex(argv[2], job.key, sizeof(job.key));
	job.bytes = parse_hex(argv[3], job.input, sizeof(job.input));
#define TRY(routine)				\
	if (!strcmp(argv[1], #routine))		\
		return print_hex(job.output, call_##routine(&job));
	FOR_EACH_ROUTINE(TRY)
	return 2;
}
