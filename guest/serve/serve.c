/*
 * A server, its client, and BPF programs at their real hooks:
 * serve SEED TRANSPORT ADDRESS PORT CONNECTIONS HAS_HEADERS SETUP WARMUP RUNS
 *	[ATTACHED LOADED SOCKETS BOTH_WAYS SAMPLE_HZ]... -- COMMAND...
 */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "attachment.h"
#include "client.h"
#include "hooks.h"
#include "lab.h"
#include "layout.h"
#include "loopback.h"
#include "report.h"
#include "server.h"
#include "sim.h"
#include "util.h"

enum { REGION = 1, FIXED_WORDS = 9, ATTACHMENT_WORDS = 5, MAX_FILES = 4096 };
/* Of the guest's time, for each step. An engine skips the time in which the guest is idle. */
enum { PATIENCE_SECONDS = 120 };
#define HALF_SECOND_NS 500000000

struct job {
	uint64_t seed;
	struct client client;
	unsigned int setup, warmup, runs;
	struct attachment *attachments, *end, *filter;
	char **command;
};

#define for_each_object(each, job)						\
	for (struct attachment *each = (job)->attachments; each < (job)->end; each++)	\
		if (each != (job)->filter)

static struct job parse_job(int count, char **words)
{
	struct job job = {
		.seed = parse_number(words[0]),
		.client = {
			.transport = parse_number(words[1]),
			.server = { AF_INET, htons(parse_number(words[3])), { inet_addr(words[2]) }, { 0 } },
			.connections = parse_number(words[4]),
			.has_headers = parse_number(words[5]),
		},
		.setup = parse_number(words[6]),
		.warmup = parse_number(words[7]),
		.runs = parse_number(words[8]),
		.attachments = allocate(count * sizeof(struct attachment)),
	};

	job.end = job.attachments;
	for (words += FIXED_WORDS; strcmp(*words, "--"); words += ATTACHMENT_WORDS, job.end++) {
		*job.end = (struct attachment){
			.number = job.end - job.attachments,
			.attached = words[0],
			.loaded = words[1],
			.sockets = parse_number(words[2]),
			.both_ways = parse_number(words[3]),
			.sample_hz = parse_number(words[4]),
		};
		if (!*words[0])
			job.filter = job.end;
	}
	job.command = words + 1;
	return job;
}

static void give_up(int)
{
	die("the server does not answer");
}

static void prepare_guest(void)
{
	/* Whoever has the CPU keeps it until it blocks, so a slower mitigation changes no turn. */
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }));
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MAX_FILES, MAX_FILES }));
	MUST(mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL));
	signal(SIGALRM, give_up);
}

/* So that ticks and the server's own timers fall alike, however long the verifier has taken. */
static void wait_until_past_a_second(long nanoseconds)
{
	struct timespec time;

	MUST(clock_gettime(CLOCK_MONOTONIC, &time));
	time = (struct timespec){ time.tv_sec + 1, nanoseconds };
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	alarm(PATIENCE_SECONDS);
}

static struct wrongpath_time_split take_time_split(void)
{
	struct wrongpath_time_split split;

	MUST(ioctl(LAB_FD, WRONGPATH_TIME_SPLIT, &split));
	return split;
}

static void exchange_with_statistics(const struct job *job, unsigned int count, int factor)
{
	int statistics = MUST(bpf_enable_stats(BPF_STATS_RUN_TIME));

	exchange(count);
	close(statistics);
	for_each_object(each, job)
		add_tallies(each, factor);
}

/*
 * Reading the clock round each program costs time, so that has requests of its own. Tracers also
 * see the statistics go on and off: the result is the third pass less the second.
 */
static void time_programs(const struct job *job)
{
	exchange_with_statistics(job, 0, 1);
	exchange_with_statistics(job, 0, -2);
	exchange_with_statistics(job, job->runs, 1);
}

static struct wrongpath_time_split measure(const struct job *job)
{
	struct wrongpath_time_split split;
	const struct bpf_map *crowded;

	take_time_split();
	wait_until_past_a_second(HALF_SECOND_NS);
	sim_switch_core();
	exchange(job->warmup);
	take_time_split();
	sim_region_begin(REGION);
	crowded = exchange(job->runs);
	sim_region_end(REGION);
	split = take_time_split();
	/* A record that finds no room costs less. */
	if (crowded)
		die("one round of requests filled over half of buffer %s, so it may have turned records away: use fewer --connections%s",
		    bpf_map__name(crowded),
		    bpf_map__type(crowded) == BPF_MAP_TYPE_RINGBUF ?
		    ", or enlarge it under [sizes] in --maps" : "");

	if (job->end > job->attachments)
		time_programs(job);
	sim_switch_core();
	alarm(0);
	return split;
}

int main(int count, char **words)
{
	struct wrongpath_time_split split;
	struct job job;
	int device;

	sim_init();
	if (count < FIXED_WORDS + 3)
		die("too few arguments");
	job = parse_job(count, words + 1);
	prepare_guest();
	device = raise_loopback();
	shift_layout(job.seed);
	MUST(ioctl(LAB_FD, WRONGPATH_SEED_RANDOM, &job.seed));
	for_each_object(each, &job) {
		load_attachment(each);
		attach_to_cgroup(each);
	}

	wait_until_past_a_second(0);
	/* The server's addresses and the ports must not follow the mitigation. */
	MUST(ioctl(LAB_FD, WRONGPATH_SEED_RANDOM, &job.seed));
	start_server(job.command, job.filter);
	for_each_object(each, &job)
		attach(each, device);
	MUST(ioctl(LAB_FD, WRONGPATH_SEED_RANDOM, &job.seed));
	start_client(&job.client);
	exchange(job.setup);
	split = measure(&job);

	stop_server();
	for_each_object(each, &job)
		report_attachment(each);
	report_open("serve");
	report_loader();
	report_number("region", REGION);
	report_number("client_ns", split.caller_ns);
	report_number("server_ns", split.others_ns);
	report_number("kernel_threads_ns", split.kernel_threads_ns);
	report_number("idle_ns", split.idle_ns);
	report_number("switches", split.switches);
	report_close();
	return 0;
}
