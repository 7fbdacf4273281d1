#include "calls.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/seccomp.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "batches.h"
#include "lab.h"
#include "loopback.h"
#include "sim.h"
#include "util.h"

typedef uint32_t call_t(void *argument);

static void mark_empty_region(const struct wrongpath_run *run)
{
	sim_region_begin(run->region + 1);
	sim_region_end(run->region + 1);
}

static void warm_up(const struct wrongpath_run *run, call_t *call, void *argument)
{
	if (run->region) {
		sim_switch_core();
		mark_empty_region(run);
	}
	for (unsigned int left = run->warmup_runs, runs; (runs = next_batch(left)); left -= runs)
		for (unsigned int i = 0; i < runs; i++)
			call(argument);
}

static uint64_t measure_at_once(const struct wrongpath_run *run, call_t *call, void *argument,
				struct wrongpath_counts *counts)
{
	uint64_t sum = 0;

	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, counts));
	if (run->region)
		sim_region_begin(run->region);
	else
		MUST(ioctl(LAB_FD, WRONGPATH_CLEAR_COVERAGE));
	for (unsigned int i = 0; i < run->runs; i++)
		sum += call(argument);
	if (run->region) {
		sim_region_end(run->region);
		mark_empty_region(run);
		sim_switch_core();
	}
	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, counts));
	return sum;
}

static uint64_t measure_in_batches(const struct wrongpath_run *run, call_t *call, void *argument,
				   struct wrongpath_counts *counts)
{
	uint64_t sum = 0;

	if (!run->region)
		MUST(ioctl(LAB_FD, WRONGPATH_CLEAR_COVERAGE));
	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, counts));
	for (unsigned int left = run->runs, runs; (runs = next_batch(left)); left -= runs) {
		if (run->region)
			sim_region_begin(run->region);
		for (unsigned int i = 0; i < runs; i++)
			sum += call(argument);
		if (run->region) {
			sim_region_end(run->region);
			mark_empty_region(run);
		}
	}
	if (run->region)
		sim_switch_core();
	MUST(ioctl(LAB_FD, WRONGPATH_TAKE_COUNTS, counts));
	return sum;
}

/* Returns the sum of the calls' results. The timed code of most programs has no trace of batches. */
static uint64_t measure(const struct wrongpath_run *run, call_t *call, void *argument,
			struct wrongpath_counts *counts)
{
	return (batch_runs() ? measure_in_batches : measure_at_once)(run, call, argument, counts);
}

struct test_run {
	union bpf_attr request;
	unsigned int returned;
};

static uint32_t test_run_once(void *argument)
{
	struct test_run *test = argument;

	MUST(lab_bpf(BPF_PROG_TEST_RUN, &test->request));
	test->returned++;
	return test->request.test.retval;
}

void call_test_run(struct wrongpath_run *run)
{
	/* The kernel takes this header off again, so the program sees the same packet. */
	struct ethhdr header = { .h_proto = htons(run->protocol) };
	size_t bytes = sizeof(header) + run->packet_bytes;
	char *frame = memcpy(allocate(bytes), &header, sizeof(header));
	struct test_run test;

	memcpy(frame + sizeof(header), (void *)(uintptr_t)run->packet, run->packet_bytes);
	memset(&test, 0, sizeof(test));
	test.request.test.prog_fd = run->prog_fd;
	test.request.test.data_in = (uintptr_t)frame;
	test.request.test.data_size_in = bytes;

	warm_up(run, test_run_once, &test);
	test.returned = 0;
	run->retval_sum = measure(run, test_run_once, &test, &run->counts);
	run->retval = test.request.test.retval;
	run->hook_runs = test.returned;
}

struct datagram {
	int fd;
	const void *payload;
	size_t bytes;
};

static uint32_t send_once(void *argument)
{
	const struct datagram *datagram = argument;

	return MUST(send(datagram->fd, datagram->payload, datagram->bytes, 0));
}

static struct sockaddr_in loopback_address(uint16_t port)
{
	return (struct sockaddr_in){ AF_INET, port, { htonl(INADDR_LOOPBACK) }, { 0 } };
}

/* What the filter has accepted since the last time, whether or not the queue had room. */
static unsigned int take_accepted(int fd)
{
	struct tpacket_stats statistics;
	socklen_t bytes = sizeof(statistics);

	MUST(getsockopt(fd, SOL_PACKET, PACKET_STATISTICS, &statistics, &bytes));
	return statistics.tp_packets;
}

struct hook call_send(const struct wrongpath_run *run, const struct listener *listener)
{
	const size_t udp_offset = sizeof(struct ethhdr) + sizeof(struct iphdr);
	const struct udphdr *udp = (void *)(uintptr_t)(run->packet + udp_offset);
	struct sockaddr_in from = loopback_address(udp->source), to = loopback_address(udp->dest);
	int server = MUST(socket(AF_INET, SOCK_DGRAM, 0));
	struct datagram datagram = { MUST(socket(AF_INET, SOCK_DGRAM, 0)), udp + 1,
				     run->packet_bytes - udp_offset - sizeof(*udp) };
	int loopback = raise_loopback();
	struct hook hook = { .sends = true };

	shrink_queue(server);
	MUST(bind(server, (struct sockaddr *)&to, sizeof(to)));
	MUST(bind(datagram.fd, (struct sockaddr *)&from, sizeof(from)));
	MUST(connect(datagram.fd, (struct sockaddr *)&to, sizeof(to)));
	if (listener)
		listen_on(loopback, listener->fd, listener->both_ways);

	warm_up(run, send_once, &datagram);
	if (listener)
		take_accepted(listener->fd);
	measure(run, send_once, &datagram, &hook.counts);
	if (listener)
		hook.passed = take_accepted(listener->fd);
	close(datagram.fd);
	close(server);
	return hook;
}

struct reading {
	int fd;
	void *buffer;
	size_t bytes;
};

static uint32_t read_once(void *argument)
{
	const struct reading *reading = argument;

	return MUST(read(reading->fd, reading->buffer, reading->bytes));
}

struct hook call_read(const struct wrongpath_run *run)
{
	struct reading reading = { MUST(open("/dev/zero", O_RDONLY)), allocate(run->packet_bytes),
				   run->packet_bytes };
	struct hook hook = { 0 };

	warm_up(run, read_once, &reading);
	measure(run, read_once, &reading, &hook.counts);
	close(reading.fd);
	return hook;
}

static uint32_t call_once(void *argument)
{
	const struct seccomp_data *call = argument;

	return syscall(call->nr, call->args[0], call->args[1], call->args[2], call->args[3],
		       call->args[4], call->args[5]) != -1;
}

struct hook call_filtered(const struct wrongpath_run *run)
{
	void *call = (void *)(uintptr_t)run->packet;
	struct hook hook = { 0 };

	warm_up(run, call_once, call);
	hook.passed = measure(run, call_once, call, &hook.counts);
	return hook;
}
