/* The files that a program has written, as one tar archive in the run's folder. */
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <tar.h>
#include <unistd.h>

#include "agent.h"
#include "exec.h"
#include "report.h"
#include "sim.h"
#include "util.h"

/* QEMU's serial console takes seconds for each MiB. */
enum { CONSOLE_LIMIT_BYTES = 4 << 20 };
enum { BLOCK_BYTES = 512, GNU_LONG_NAME = 'L', NAMED_FILES = 5, OPEN_FOLDERS = 32 };

struct header {
	char name[100], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type;
	char link[100], magic[8], unused[247];
};

static char piece[65536];
static uint64_t sent, limit, left_out;

/* Sends the start of @piece, filled up to whole blocks. */
static void send_blocks(size_t bytes)
{
	char name[] = "guest-files.tar";
	size_t padding = -bytes % BLOCK_BYTES;

	memset(piece + bytes, 0, padding);
	send_piece(name, piece, bytes + padding, sent);
	sent += bytes + padding;
}

static void send_header(const char *name, char type, mode_t mode, uint64_t bytes)
{
	struct header header = { .type = type, .magic = "ustar  " };
	unsigned int sum = 0;

	memcpy(header.name, name, strnlen(name, sizeof(header.name)));
	snprintf(header.mode, sizeof(header.mode), "%07o", mode & 0777);
	snprintf(header.size, sizeof(header.size), "%011lo", bytes & 077777777777);
	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t i = 0; i < sizeof(header); i++)
		sum += ((unsigned char *)&header)[i];
	snprintf(header.checksum, sizeof(header.checksum), "%06o", sum);
	memcpy(piece, &header, sizeof(header));
	send_blocks(sizeof(header));
}

static void send_file(int fd, const char *name, const struct stat *facts)
{
	size_t name_bytes = strlen(name) + 1, got;

	if (name_bytes > sizeof(((struct header *)NULL)->name)) {
		send_header("././@LongLink", GNU_LONG_NAME, 0, name_bytes);
		memcpy(piece, name, name_bytes);
		send_blocks(name_bytes);
	}
	send_header(name, REGTYPE, facts->st_mode, facts->st_size);
	while ((got = MUST(read(fd, piece, sizeof(piece)))))
		send_blocks(got);
}

static bool is_the_labs(const char *path)
{
	static const char report[] = REPORT_FOLDER "/guest-";

	return !strcmp(path, "/init") || !strcmp(path, "/job") ||
	       !strncmp(path, report, strlen(report));
}

static int visit(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
	bool fits = S_ISREG(facts->st_mode) && sent + BLOCK_BYTES + facts->st_size <= limit;
	int fd;

	(void)place;
	if (is_the_labs(path))
		return kind == FTW_D ? FTW_SKIP_SUBTREE : FTW_CONTINUE;
	if (kind == FTW_D)
		return FTW_CONTINUE;
	if (kind == FTW_F && fits && (fd = open(path, O_RDONLY)) >= 0) {
		send_file(fd, path + 1, facts);
		close(fd);
	} else if (left_out++ < NAMED_FILES) {
		report_string(NULL, path);
	}
	return FTW_CONTINUE;
}

void send_written(uint64_t most_bytes)
{
	int flags = FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL;

	limit = sim_present() || most_bytes < CONSOLE_LIMIT_BYTES ? most_bytes : CONSOLE_LIMIT_BYTES;
	report_array("first_left_out");
	MUST(nftw("/", visit, OPEN_FOLDERS, flags));
	MUST(nftw(REPORT_FOLDER, visit, OPEN_FOLDERS, flags));
	report_end();
	report_number("left_out", left_out);
	report_number("limit_bytes", limit);
	if (sent) {
		memset(piece, 0, 2 * BLOCK_BYTES);
		send_blocks(2 * BLOCK_BYTES);
	}
}
