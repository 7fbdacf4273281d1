// SPDX-License-Identifier: GPL-2.0
/* The lab driver's requests, good and bad. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "selftest.h"

static const __u8 secret[16] = "not very secret";

static int error_of(unsigned long request, void *argument)
{
	return ioctl(lab, request, argument) ? errno : 0;
}

static int load_named(const char *name)
{
	size_t i = 0;

	while (strcmp(programs[i].name, name))
		i++;
	return must(load_program(&programs[i], NULL, 0), "load a program");
}

static void report_plant(const char *name, int map, __u32 gap_bytes)
{
	struct wrongpath_plant plant = {
		.bytes = POINTER(secret),
		.length = sizeof(secret),
		.map_fd = map,
		.gap_bytes = gap_bytes,
	};
	struct wrongpath_map info = { .map_fd = map };

	must(ioctl(lab, WRONGPATH_PLANT, &plant), "plant a secret");
	must(ioctl(lab, WRONGPATH_WARM_SECRET), "warm the secret");
	if (map >= 0)
		must(ioctl(lab, WRONGPATH_MAP_INFO, &info), "describe a map");
	printf("{\"name\": \"%s\", \"in_slack\": %u, \"secret\": %llu, \"values\": %llu", name,
	       plant.in_slack, plant.secret_address, plant.values_address);
	printf(", \"map_values\": %llu, \"stride\": %u}\n", info.values_address, info.stride_bytes);
}

static int open_unprivileged(void)
{
	int error;

	must(seteuid(1000), "drop the capabilities");
	error = open(WRONGPATH_DEVICE, O_RDWR) < 0 ? errno : 0;
	must(seteuid(0), "regain the capabilities");
	return error;
}

static void report_errors(void)
{
	struct wrongpath_jit padding = { .padding_cycles = WRONGPATH_MAX_PADDING_CYCLES + 1 };
	struct wrongpath_plant long_secret = { .length = WRONGPATH_MAX_SECRET_BYTES + 1 };
	struct wrongpath_plant null_secret = { .length = 1, .map_fd = -1 };
	struct wrongpath_prog not_a_program = { .prog_fd = lab };
	struct wrongpath_map not_a_map = { .map_fd = lab };
	struct wrongpath_run no_runs = { .prog_fd = load_named("spills") };
	struct wrongpath_run many_runs = { .runs = WRONGPATH_MAX_RUNS + 1 };
	struct wrongpath_run warm_evict = { no_runs.prog_fd, .runs = 1, .evict_bytes = 64 };

	printf("{\"name\": \"errors\", \"open\": %d", open_unprivileged());
	printf(", \"no_secret\": %d", error_of(WRONGPATH_WARM_SECRET, NULL));
	printf(", \"padding\": %d", error_of(WRONGPATH_SET_JIT, &padding));
	printf(", \"long_secret\": %d", error_of(WRONGPATH_PLANT, &long_secret));
	printf(", \"null_secret\": %d", error_of(WRONGPATH_PLANT, &null_secret));
	printf(", \"not_a_program\": %d", error_of(WRONGPATH_PROG_INFO, &not_a_program));
	printf(", \"not_a_map\": %d", error_of(WRONGPATH_MAP_INFO, &not_a_map));
	printf(", \"no_runs\": %d", error_of(WRONGPATH_RUN, &no_runs));
	printf(", \"many_runs\": %d", error_of(WRONGPATH_RUN, &many_runs));
	printf(", \"warm_evict\": %d", error_of(WRONGPATH_RUN, &warm_evict));
	printf(", \"request\": %d}\n", error_of(_IO(WRONGPATH_IOCTL, 0x7f), NULL));
}

static void report_cold_run(void)
{
	static const __u8 packet[20];
	struct wrongpath_run run = {
		.prog_fd = load_named("maskable"),
		.flags = WRONGPATH_RUN_COLD,
		.packet = POINTER(packet),
		.packet_bytes = sizeof(packet),
		.warmup_runs = 1,
		.runs = 3,
		.evict_bytes = 1 << 16,
	};

	must(ioctl(lab, WRONGPATH_RUN, &run), "run cold");
	printf("{\"name\": \"cold\", \"sum\": %llu, \"runs\": %u}\n", run.retval_sum,
	       run.hook_runs);
}

/* A counting copy as a real socket's filter. */
static void report_socket_counts(void)
{
	struct wrongpath_jit jit = { .counting = 1 };
	struct wrongpath_counts counts, again;
	static const __u8 packet[20];
	int ends[2], prog;

	must(ioctl(lab, WRONGPATH_SET_JIT, &jit), "set the JIT up");
	prog = load_named("spills");
	must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), "make sockets");
	must(setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &prog, sizeof(prog)), "attach");

	must(ioctl(lab, WRONGPATH_TAKE_COUNTS, &counts), "take the counts");
	for (int i = 0; i < 4; i++)
		must(write(ends[0], packet, sizeof(packet)), "send a packet");
	must(ioctl(lab, WRONGPATH_TAKE_COUNTS, &counts), "take the counts");
	must(ioctl(lab, WRONGPATH_TAKE_COUNTS, &again), "take the counts");
	printf("{\"name\": \"socket\", \"counts\": [%llu, %llu], \"again\": [%llu, %llu]}\n",
	       counts.v1, counts.v4, again.v1, again.v4);
}

void report_driver(void)
{
	report_errors();
	report_plant("slack", create_array(1024, 2, 0), 128);
	report_plant("no_slack", create_array(1024, 2, 0), 4096);
	report_plant("mappable", create_array(64, 1, BPF_F_MMAPABLE), 0);
	report_plant("large", create_array(4096, 64, 0), 0);
	report_plant("no_map", -1, 0);
	report_cold_run();
	report_socket_counts();
}
