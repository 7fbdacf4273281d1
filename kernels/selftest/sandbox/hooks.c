// SPDX-License-Identifier: GPL-2.0
/* Attaching each type of program inside the guest, and making it run. */
#include <fcntl.h>
#include <linux/if_link.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "hooks.h"

#define TRACEFS		"/sys/kernel/tracing"
#define RAW_ARGUMENTS	12

const int hook_types[HOOK_TYPES] = { FILTER, XDP, TC, KPROBE, TRACEPOINT, RAW_TRACEPOINT };
int hook = XDP;

bool is_tracing(int type)
{
	return type == KPROBE || type == TRACEPOINT || type == RAW_TRACEPOINT;
}

void run_hooked_case(void (*body)(int), int argument, int type, const char *group,
		     const char *name)
{
	hook = type;
	run_case(body, argument, "%s/%s/%s", group, type_name(type), name);
	hook = XDP;
}

#ifdef __x86_64__
int argument_offset(int index)
{
	static const int words[] = { 14, 13, 12, 11 };	/* RDI, RSI, RDX, RCX */

	return 8 * words[index];
}

int result_offset(void)
{
	return 8 * 10;
}
#else
int argument_offset(int index)
{
	return 8 * index;
}

int result_offset(void)
{
	return 0;
}
#endif

void write_file(int fd, const char *text)
{
	must(write(must(fd, "open a setting"), text, strlen(text)), "change a setting");
	close(fd);
}

static long read_number(int fd)
{
	char digits[16] = "";

	must(read(must(fd, "open a number's file"), digits, sizeof(digits) - 1), "read a number");
	close(fd);
	return atol(digits);
}

int open_in_tracefs(const char *path, int flags)
{
	char whole[128];

	if (access(TRACEFS "/events", F_OK))
		must(mount("tracefs", TRACEFS, "tracefs", 0, NULL), "mount tracefs");
	snprintf(whole, sizeof(whole), TRACEFS "/%s", path);
	return must(open(whole, flags), "open a file of tracefs");
}

void attach_to_loopback(int program, int attach_type)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = program;
	attr.link_create.target_ifindex = LOOPBACK_INDEX;
	attr.link_create.attach_type = attach_type;
	attr.link_create.flags = attach_type == BPF_XDP ? XDP_FLAGS_SKB_MODE : 0;
	must(request(BPF_LINK_CREATE, &attr), "attach to the loopback device");
}

static void attach_to_event(int program, struct perf_event_attr *event)
{
	int fd;

	event->size = sizeof(*event);
	fd = must(syscall(SYS_perf_event_open, event, -1, 0, -1, 0), "open an event");
	must(ioctl(fd, PERF_EVENT_IOC_SET_BPF, program), "attach to an event");
}

void attach_to_tracepoint(int program, const char *name)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT };
	char path[96];

	snprintf(path, sizeof(path), "events/%s/id", name);
	event.config = read_number(open_in_tracefs(path, O_RDONLY));
	attach_to_event(program, &event);
}

void attach_to_kprobe(int program, const char *function, bool on_return)
{
	struct perf_event_attr event = { .config = on_return, .config1 = POINTER(function) };

	event.type = read_number(open("/sys/bus/event_source/devices/kprobe/type", O_RDONLY));
	attach_to_event(program, &event);
}

void attach_to_raw_tracepoint(int program, const char *name)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.name = POINTER(name);
	attr.raw_tracepoint.prog_fd = program;
	must(request(BPF_RAW_TRACEPOINT_OPEN, &attr), "attach to a raw tracepoint");
}

void call_probed(const void *buffer, __u64 count, __u64 position)
{
	note("call", syscall(SYS_pwrite64, -1L, buffer, count, position) ? errno : 0);
}

/* The arguments of do_mmap() are a file, an address, a length and the rights. This call fails. */
static void map_nothing(void)
{
	note("call", syscall(SYS_mmap, 0L, random_word() | 1UL << 63, random_word(), 0x22L, -1L, 0L));
}

static void run_on_arguments(int program)
{
	__u64 arguments[RAW_ARGUMENTS];
	union bpf_attr attr;

	randomize(arguments, sizeof(arguments));
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = program;
	attr.test.ctx_in = POINTER(arguments);
	attr.test.ctx_size_in = sizeof(arguments);
	must(request(BPF_PROG_TEST_RUN, &attr), "run a program on arguments");
	note("result", attr.test.retval);
}

/* A case has only one program on a probe. */
static void fire_probe(int program)
{
	static bool attached;

	if (hook == KPROBE) {
		if (!attached)
			attach_to_kprobe(program, "do_mmap", false);
		map_nothing();
	} else {
		if (!attached)
			attach_to_tracepoint(program, "syscalls/sys_enter_pwrite64");
		call_probed(NULL, random_word(), random_word());
	}
	attached = true;
}

void fire(int program)
{
	static const int lengths[] = { 20, 64, 64, 100, 300, 1514 };
	__u32 bytes = lengths[below(COUNT(lengths))];

	io->in[PLACE] = below(2) ? below(bytes) : bytes - below(4);
	if (hook == XDP)
		return run_on_frame(program, bytes, below(2) * 8 * below(5), 1);
	if (!is_tracing(hook))
		return run_on_skb(program, bytes, bytes > 64 && !below(3) ? 60 : bytes, 1);
	if (hook == RAW_TRACEPOINT)
		run_on_arguments(program);
	else
		fire_probe(program);
	note_output();
}
