#include "server.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "filter.h"
#include "lab.h"
#include "report.h"
#include "util.h"

#define LOG_FILE "/tmp/server.log"

enum { POLL_MICROSECONDS = 20000 };

static pid_t keeper;

static void become_server(char **command)
{
	static char *const environment[] = { "HOME=/tmp", "TZ=UTC", NULL };
	int log = MUST(open(LOG_FILE, O_WRONLY | O_CREAT | O_APPEND, 0644));

	MUST(dup2(log, STDOUT_FILENO));
	MUST(dup2(log, STDERR_FILENO));
	MUST(close_range(LAB_FD, ~0, 0));
	MUST(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0));
	MUST(chdir("/tmp"));
	/* Linux passes on which signals are blocked. */
	MUST(sigprocmask(SIG_SETMASK, &(sigset_t){ 0 }, NULL));
	execve(command[0], command, environment);
	die("cannot start %s: %m", command[0]);
}

static void keep(char **command, const struct attachment *filter)
{
	unsigned int instructions = 0;
	sigset_t awaited;
	char path[128];

	close(AGENT_FD);
	sigemptyset(&awaited);
	sigaddset(&awaited, SIGTERM);
	sigaddset(&awaited, SIGCHLD);
	MUST(sigprocmask(SIG_BLOCK, &awaited, NULL));
	if (filter) {
		snprintf(path, sizeof(path), "%s/filter", attachment_folder(filter));
		open_attachment_report(filter);
		instructions = install_seccomp_filter(path);
	}
	if (!MUST(fork()))
		become_server(command);
	if (MUST(sigwaitinfo(&awaited, NULL)) == SIGCHLD)
		die("%s has ended", command[0]);
	if (filter) {
		report_array("programs");
		report_attached("", WRONGPATH_SECCOMP_FD, instructions, 0,
				tally_of(WRONGPATH_SECCOMP_FD));
		report_end();
		report_close();
	}
	exit(0);
}

static bool is_listed(const char *table)
{
	char wanted[32], *text = read_file(table, NULL);
	bool found;

	snprintf(wanted, sizeof(wanted), ":%04X 00000000:0000", SERVER_PORT);
	found = strstr(text, wanted);
	free(text);
	return found;
}

static void follow_keeper(int options)
{
	int status;

	if (MUST(waitpid(keeper, &status, options)) && status)
		exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

static void show_log(int status, void *)
{
	if (status && !access(LOG_FILE, F_OK))
		fputs(read_file(LOG_FILE, NULL), stderr);
}

void start_server(char **command, const struct attachment *filter)
{
	keeper = MUST(fork());
	if (!keeper)
		keep(command, filter);
	on_exit(show_log, NULL);
	do {
		usleep(POLL_MICROSECONDS);
		follow_keeper(WNOHANG);
	} while (!is_listed("/proc/net/tcp") && !is_listed("/proc/net/udp"));
}

void stop_server(void)
{
	MUST(kill(keeper, SIGTERM));
	follow_keeper(0);
	kill(-1, SIGKILL);
}
