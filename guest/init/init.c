/*
 * The only program in the kernel image. It takes the checkpoint, unpacks the job (a "newc" cpio
 * archive of folders and plain files) and becomes the job's agent. QEMU passes the job as an
 * initrd, so there the agent exists already and no m5op runs.
 *
 * A change here relinks every kernel and voids every checkpoint. Put new work in the agent.
 */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/stat.h>

#include "stub.h"

enum { M5_CHECKPOINT = 0x43, M5_READ_FILE = 0x50 };
enum { HEADER_BYTES = 110, MODE_FIELD = 1, SIZE_FIELD = 6, NAME_SIZE_FIELD = 11 };

static char chunk[65536];
static char name[4096];
static long job_offset;

/* The kernel panics when init exits, which ends the run as a failure. */
#define die(message) do {								\
	system_call(__NR_write, 2, (long)("init: " message "\n"), sizeof(message) + 6, 0);	\
	system_call(__NR_exit, 1, 0, 0, 0);						\
	__builtin_unreachable();							\
} while (0)

static void start_agent(void)
{
	static const char *const argv[] = { "/job/agent", 0 };

	system_call(__NR_execve, (long)argv[0], (long)argv, (long)&argv[1], 0);
}

static void read_job(char *to, long bytes)
{
	while (bytes) {
		long got = simulator_call(M5_READ_FILE, (long)to, bytes, job_offset);

		if (got <= 0)
			die("the job is missing or cut short");
		to += got;
		bytes -= got;
		job_offset += got;
	}
}

static void skip_padding(void)
{
	job_offset = (job_offset + 3) & ~3L;
}

static long header_field(int index)
{
	const char *digit = chunk + 6 + 8 * index;
	long value = 0;

	for (int i = 0; i < 8; i++)
		value = value * 16 + (digit[i] <= '9' ? digit[i] - '0' : (digit[i] | 32) - 'a' + 10);
	return value;
}

static void unpack_file(long mode, long size)
{
	long fd = system_call(__NR_openat, AT_FDCWD, (long)name, O_WRONLY | O_CREAT | O_TRUNC, mode);

	while (size && fd >= 0) {
		long bytes = size < (long)sizeof(chunk) ? size : (long)sizeof(chunk);

		read_job(chunk, bytes);
		if (system_call(__NR_write, fd, (long)chunk, bytes, 0) != bytes)
			die("the job does not fit in memory");
		size -= bytes;
	}
	if (system_call(__NR_close, fd, 0, 0, 0))
		die("cannot create one of the job's files");
}

static void unpack_job(void)
{
	for (;;) {
		long mode, size, name_size;

		read_job(chunk, HEADER_BYTES);
		mode = header_field(MODE_FIELD);
		size = header_field(SIZE_FIELD);
		name_size = header_field(NAME_SIZE_FIELD);
		for (int i = 0; i < 6; i++)
			if (chunk[i] != "070701"[i] || name_size >= (long)sizeof(name))
				die("the job is not a cpio archive");
		if (!mode) /* the trailer */
			return;
		read_job(name, name_size);
		skip_padding();
		if (S_ISDIR(mode))
			system_call(__NR_mkdirat, AT_FDCWD, (long)name, mode & 07777, 0);
		else
			unpack_file(mode & 07777, size);
		skip_padding();
	}
}

static void make_resident(volatile char *buffer, unsigned long bytes)
{
	for (unsigned long i = 0; i < bytes; i += 4096)
		buffer[i] = 0;
	buffer[bytes - 1] = 0;
}

void _start(void)
{
	static const long settle[2] = { 0, 50 * 1000 * 1000 };

	start_agent();

	/* The simulator cannot take a page fault on our behalf. */
	make_resident(chunk, sizeof(chunk));
	make_resident(name, sizeof(name));
	/* Let the work that booting deferred finish once, here, and not in every run. */
	system_call(__NR_nanosleep, (long)settle, 0, 0, 0);
	simulator_call(M5_CHECKPOINT, 0, 0, 0);

	unpack_job();
	start_agent();
	die("cannot start /job/agent");
}
