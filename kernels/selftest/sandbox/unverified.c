// SPDX-License-Identifier: GPL-2.0
/* Loading programs that Linux's verifier rejects, and reporting what becomes of them. */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "boxtest.h"

void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = {};

	data[0].effective = data[0].permitted = CAP_TO_MASK(CAP_NET_ADMIN) | CAP_TO_MASK(CAP_SETUID);
	data[1].effective = data[1].permitted = CAP_TO_MASK(CAP_BPF);
	must(syscall(SYS_capset, &header, data), "drop capabilities");
}

int load_or_end(int type)
{
	int fd = try_load(type);

	if (fd >= 0)
		return fd;
	report("errno", "%d", -fd);
	report_text("log", verifier_log);
	exit(0);
}

void report_fate(int program)
{
	struct wrongpath_prog info = { .prog_fd = program };

	must(ioctl(lab, WRONGPATH_PROG_INFO, &info), "inspect a program");
	report_text("unloaded", info.unloaded);
	report("at", "%d", (int)info.unloaded_at);
	report("probes", "%u", info.probes);
}

void run_and_report(int program)
{
	report("result", "%u", run(program, 1));
	report_fate(program);
	run_another();
}

void run_another(void)
{
	ldx(BPF_W, 0, 1, offsetof(struct __sk_buff, len));
	stx(BPF_W, FP, -4, 0);
	ldx(BPF_W, 0, FP, -4);
	leave_with_r0();
	report("next", "%d", run(must(try_load(FILTER), "load the next program"), 1) == TEST_LENGTH);
}

void limit_time(int milliseconds)
{
	int fd = must(open("/sys/module/hive/parameters/timeout_ms", O_WRONLY), "find the limit");

	must(dprintf(fd, "%d", milliseconds), "set the limit");
	close(fd);
}
