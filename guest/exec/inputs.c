/*
 * The job's inner archive. It lies behind the trailer at which the stub init stops, so on a
 * simulator it stays on the host and takes no RAM. On QEMU, Linux has unpacked it as one file.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec.h"
#include "m5op.h"
#include "sim.h"
#include "util.h"

#define INNER_ARCHIVE "/job/inputs"

enum { M5_READ_FILE = 0x50, PAGE_BYTES = 4096, HEADER_BYTES = 110 };

struct member {
	char path[PATH_MAX + 1];
	unsigned int mode, time, bytes;
	/* Where its content is, and the next header. */
	uint64_t content, next;
};

static char chunk[65536] __attribute__((aligned(PAGE_BYTES)));
static int archive = -1;

/* Fills @chunk with as many of @bytes as fit, and returns that number. */
static size_t read_chunk(uint64_t offset, uint64_t bytes)
{
	long got;

	if (bytes > sizeof(chunk))
		bytes = sizeof(chunk);
	/* The simulator cannot take a page fault on our behalf. */
	for (size_t at = 0; at < bytes; at += PAGE_BYTES)
		*(volatile char *)&chunk[at] = 0;
	got = sim_present() ? (long)m5op(M5_READ_FILE, chunk, bytes, offset, 0) :
			      pread(archive, chunk, bytes, offset);
	if (got != (long)bytes)
		die("the job is cut short");
	return bytes;
}

static uint64_t padded(uint64_t offset)
{
	return (offset + 3) & ~3UL;
}

/* Returns false at a trailer. */
static bool read_member(uint64_t offset, struct member *member)
{
	unsigned int name_bytes;

	chunk[read_chunk(offset, HEADER_BYTES)] = 0;
	/* Where Linux runs out of room for an initrd's file, it leaves zeros. */
	if (sscanf(chunk, "070701%*8c%8x%*24c%8x%8x%*32c%8x", &member->mode, &member->time,
		   &member->bytes, &name_bytes) != 4 || name_bytes > PATH_MAX)
		die(NO_ROOM);
	member->path[0] = '/';
	memcpy(member->path + 1, chunk, read_chunk(offset + HEADER_BYTES, name_bytes));
	member->content = padded(offset + HEADER_BYTES + name_bytes);
	member->next = padded(member->content + member->bytes);
	return member->mode;
}

static void for_each_input(void (*visit)(const struct member *))
{
	struct member member = { 0 };

	while (sim_present() && strcmp(member.path, INNER_ARCHIVE))
		read_member(member.next, &member);
	for (uint64_t offset = member.content; read_member(offset, &member); offset = member.next)
		visit(&member);
}

static bool unpack_file(const struct member *member)
{
	struct timespec times[2] = { { .tv_sec = member->time }, { .tv_sec = member->time } };
	int fd = open(member->path, O_WRONLY | O_CREAT | O_EXCL, member->mode & 07777);

	for (uint64_t done = 0, bytes; fd >= 0 && done < member->bytes; done += bytes) {
		bytes = read_chunk(member->content + done, member->bytes - done);
		if (write(fd, chunk, bytes) != (ssize_t)bytes)
			die(NO_ROOM);
	}
	return fd >= 0 && !futimens(fd, times) && !close(fd);
}

static const char *link_target(const struct member *member)
{
	chunk[read_chunk(member->content, member->bytes)] = 0;
	return chunk;
}

static void unpack(const struct member *member)
{
	bool done;

	if (S_ISDIR(member->mode))
		done = !mkdir(member->path, member->mode & 07777) || errno == EEXIST;
	else if (S_ISLNK(member->mode))
		done = !symlink(link_target(member), member->path);
	else
		done = unpack_file(member);
	if (!done && errno == ENOSPC)
		die(NO_ROOM);
	if (!done)
		die("cannot create %s: %m", member->path);
}

/* By content: a write through a mapping changes no time of a file in RAM. */
static bool has_same_content(const struct member *member)
{
	int fd = MUST(open(member->path, O_RDONLY));
	bool same = true;
	char *content = mmap(NULL, member->bytes, PROT_READ, MAP_SHARED, fd, 0);

	if (content == MAP_FAILED)
		die("cannot map %s: %m", member->path);
	for (uint64_t done = 0, bytes; same && done < member->bytes; done += bytes) {
		bytes = read_chunk(member->content + done, member->bytes - done);
		same = !memcmp(content + done, chunk, bytes);
	}
	munmap(content, member->bytes);
	close(fd);
	return same;
}

static void remove_if_unchanged(const struct member *member)
{
	struct stat now;

	if (S_ISDIR(member->mode) || lstat(member->path, &now) ||
	    (now.st_mode ^ member->mode) & S_IFMT || now.st_size != member->bytes)
		return;
	if (S_ISLNK(now.st_mode) || !now.st_size || has_same_content(member))
		unlink(member->path);
}

void unpack_inputs(void)
{
	if (!sim_present() && (archive = open(INNER_ARCHIVE, O_RDONLY | O_CLOEXEC)) < 0)
		die(NO_ROOM);
	for_each_input(unpack);
}

void remove_unchanged_inputs(void)
{
	for_each_input(remove_if_unchanged);
}
