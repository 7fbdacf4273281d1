#include "hooks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab.h"
#include "loopback.h"
#include "report.h"
#include "util.h"

#define CGROUPS "/sys/fs/cgroup"

/* BPF_TCX_INGRESS and BPF_TCX_EGRESS, which are newer than the toolchain's headers. */
#define TC_INGRESS ((enum bpf_attach_type)46)
#define TC_EGRESS ((enum bpf_attach_type)47)

#define for_each_attached(program, attachment)							\
	for (char *list_ = strdupa((attachment)->attached); list_ &&				\
	     (program = bpf_object__find_program_by_name((attachment)->object, strsep(&list_, ",")));)

static void refuse(const struct attachment *attachment, const struct bpf_program *program,
		   int error, const char *reason)
{
	char *text;

	MUST(asprintf(&text, "%s cannot be attached to %s: %s", bpf_program__name(program),
		      bpf_program__section_name(program), reason));
	open_attachment_report(attachment);
	begin_refusal("loader", error, text);
	report_string("program", bpf_program__name(program));
	report_end();
	exit_refused();
}

static bool has_prefix(const struct bpf_program *program, const char *prefix)
{
	return !strncmp(bpf_program__section_name(program), prefix, strlen(prefix));
}

static bool is_for_cgroup(const struct bpf_program *program)
{
	switch (bpf_program__type(program)) {
	case BPF_PROG_TYPE_CGROUP_SKB:
	case BPF_PROG_TYPE_CGROUP_SOCK:
	case BPF_PROG_TYPE_CGROUP_SOCK_ADDR:
	case BPF_PROG_TYPE_CGROUP_SOCKOPT:
	case BPF_PROG_TYPE_CGROUP_SYSCTL:
	case BPF_PROG_TYPE_CGROUP_DEVICE:
	case BPF_PROG_TYPE_SOCK_OPS:
		return true;
	default:
		return false;
	}
}

/* It holds both the server and the client. */
static int root_cgroup(void)
{
	static int fd = -1;

	if (fd < 0) {
		MUST(mount("cgroup2", CGROUPS, "cgroup2", 0, NULL));
		fd = MUST(open(CGROUPS, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	}
	return fd;
}

void attach_to_cgroup(const struct attachment *attachment)
{
	struct bpf_program *program;

	for_each_attached(program, attachment) {
		if (has_prefix(program, "cgroup/skb"))
			refuse(attachment, program, EINVAL,
			       "that names no direction, as cgroup_skb/ingress and cgroup_skb/egress do");
		if (is_for_cgroup(program) && !bpf_program__attach_cgroup(program, root_cgroup()))
			refuse(attachment, program, errno, strerror(errno));
	}
}

static void attach_to_sockets(const struct attachment *attachment, int program_fd, int device)
{
	for (unsigned int i = 0; i < attachment->sockets; i++) {
		int fd = MUST(socket(AF_PACKET, SOCK_RAW, 0));

		MUST(setsockopt(fd, SOL_SOCKET, SO_ATTACH_BPF, &program_fd, sizeof(program_fd)));
		listen_on(device, fd, attachment->both_ways);
	}
}

static int open_sampler(unsigned int hz)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / hz,
	};

	return MUST(syscall(SYS_perf_event_open, &event, -1, 0, -1, 0));
}

/* Cilium's loader takes "sys_NAME" for the system call, whose function has the ISA's prefix. */
static bool attach_probe(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_ksyscall_opts, options, .retprobe = has_prefix(program, "kretprobe/"));

	if (bpf_program__attach(program))
		return true;
	return (has_prefix(program, "kprobe/sys_") || has_prefix(program, "kretprobe/sys_")) &&
	       bpf_program__attach_ksyscall(program, strchr(bpf_program__section_name(program), '_') + 1,
					    &options);
}

/* False, with errno, if the hook does not take it. */
static bool attach_program(const struct attachment *attachment, struct bpf_program *program,
			   int device)
{
	bool is_egress = has_prefix(program, "tc/egress") || has_prefix(program, "tcx/egress");
	int fd = bpf_program__fd(program);

	switch (bpf_program__type(program)) {
	case BPF_PROG_TYPE_SOCKET_FILTER:
		attach_to_sockets(attachment, fd, device);
		return true;
	case BPF_PROG_TYPE_XDP:
		return bpf_program__attach_xdp(program, device);
	case BPF_PROG_TYPE_SCHED_CLS:
		return bpf_link_create(fd, device, is_egress ? TC_EGRESS : TC_INGRESS, NULL) >= 0;
	case BPF_PROG_TYPE_PERF_EVENT:
		return bpf_program__attach_perf_event(program, open_sampler(attachment->sample_hz));
	case BPF_PROG_TYPE_KPROBE:
		return attach_probe(program);
	default:
		return bpf_program__attach(program);
	}
}

static const char *cause_of(int error, const struct bpf_program *program)
{
	if (error == EOPNOTSUPP)
		return "that section names no hook that the lab has";
	if (error == EBUSY && bpf_program__type(program) == BPF_PROG_TYPE_XDP)
		return "the device has another XDP program, and takes only one";
	return strerror(error);
}

void attach(const struct attachment *attachment, int device)
{
	struct bpf_program *program;

	for_each_attached(program, attachment) {
		if (!is_for_cgroup(program) && !attach_program(attachment, program, device))
			refuse(attachment, program, errno, cause_of(errno, program));
	}
}
