/* The exec job: a user's static program, from its first instruction to its exit, as one region. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent.h"
#include "report.h"
#include "sim.h"
#include "util.h"

enum { REGION = 1 };

/* One of the program's output streams. */
struct stream {
	const char *name;
	int ends[2];
	char *kept;
	size_t limit;
	uint64_t written;
};

static void open_stream(struct stream *stream, const char *name, size_t limit)
{
	*stream = (struct stream){ .name = name, .kept = allocate(limit), .limit = limit };
	MUST(pipe2(stream->ends, O_CLOEXEC));
	MUST(fcntl(stream->ends[0], F_SETFL, O_NONBLOCK));
}

/* Returns whether there was anything to read. */
static bool read_stream(struct stream *stream)
{
	static char discarded[65536];
	bool keep = stream->written < stream->limit;
	ssize_t got = read(stream->ends[0], keep ? stream->kept + stream->written : discarded,
			   keep ? stream->limit - stream->written : sizeof(discarded));

	if (got < 0 && errno != EAGAIN)
		die("cannot read the program's %s: %m", stream->name);
	if (got > 0)
		stream->written += got;
	return got > 0;
}

static void report_stream(struct stream *stream)
{
	char name[32];
	int fd;

	while (read_stream(stream))
		;
	snprintf(name, sizeof(name), REPORT_FOLDER "/guest-%s", stream->name);
	fd = MUST(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644));
	write_all(fd, stream->kept,
		  stream->written < stream->limit ? stream->written : stream->limit);
	close(fd);
	snprintf(name, sizeof(name), "%s_bytes", stream->name);
	report_number(name, stream->written);
}

/* Leaves the program stopped before its first instruction, so that exec stays on the fast core. */
static pid_t load_program(char **argv, const struct stream streams[2])
{
	static char *const environment[] = { "PATH=/bin", "HOME=/root", NULL };
	pid_t child = MUST(fork());
	int status;

	if (!child) {
		int console = MUST(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));

		MUST(chdir("/root"));
		MUST(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		MUST(dup2(MUST(open("/dev/null", O_RDONLY | O_CLOEXEC)), STDIN_FILENO));
		MUST(dup2(streams[0].ends[1], STDOUT_FILENO));
		MUST(dup2(streams[1].ends[1], STDERR_FILENO));
		execve(argv[0], argv, environment);
		dprintf(console, "agent: execve: %m\n");
		_exit(1);
	}
	MUST(waitpid(child, &status, 0));
	if (!WIFSTOPPED(status) || WSTOPSIG(status) != SIGTRAP)
		die("the guest's kernel cannot load %s", argv[0]);
	return child;
}

void run_exec(char **words)
{
	struct stream streams[2];
	struct pollfd waits[3];
	pid_t child;
	int status;

	open_stream(&streams[0], "stdout", parse_number(words[0]));
	open_stream(&streams[1], "stderr", parse_number(words[0]));
	child = load_program(words + 1, streams);
	/* The pipes never close, since we hold their write ends too: only the exit ends the wait. */
	waits[0] = (struct pollfd){ .fd = streams[0].ends[0], .events = POLLIN };
	waits[1] = (struct pollfd){ .fd = streams[1].ends[0], .events = POLLIN };
	waits[2] = (struct pollfd){ .fd = MUST(syscall(SYS_pidfd_open, child, 0)), .events = POLLIN };

	sim_switch_core();
	sim_region_begin(REGION);
	MUST(ptrace(PTRACE_DETACH, child, NULL, NULL));
	while (MUST(poll(waits, ARRAY_SIZE(waits), -1)) && !waits[2].revents)
		for (int i = 0; i < 2; i++)
			if (waits[i].revents)
				read_stream(&streams[i]);
	sim_region_end(REGION);
	sim_switch_core();

	MUST(waitpid(child, &status, 0));
	/* This is the guest's process 1: whatever the program left running must stop writing. */
	kill(-1, SIGKILL);
	report_open("exec");
	report_number("region", REGION);
	report_optional("exit_status", WIFEXITED(status) ? WEXITSTATUS(status) : -1);
	report_optional("signal", WIFSIGNALED(status) ? WTERMSIG(status) : -1);
	report_stream(&streams[0]);
	report_stream(&streams[1]);
	report_close();
}
