/*
 * Shows programs to the verifier, and runs none of them: verify [FOLDER PROGRAM CAPABILITIES]...
 *
 * Each has a report of its own. An object's programs share one pass of libbpf, which would
 * otherwise read the kernel's BTF for each. Those that the pass leaves without an answer get a pass
 * of their own, so one program's fault cannot become another's.
 */
#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab.h"
#include "object.h"
#include "report.h"
#include "util.h"

static struct subject {
	const char *folder, *program, *capabilities;
} *subjects;

/* Shared with the passes' processes. */
static bool *answered;
/* The subjects of this pass. */
static int first, end;

static void begin_answer(int subject)
{
	char name[32];

	snprintf(name, sizeof(name), "verify-%d", subject);
	report_open(name);
}

static void end_answer(int subject)
{
	report_close();
	answered[subject] = true;
}

static void report_defences(int program_fd)
{
	struct wrongpath_prog info = lab_program_info(program_fd);

	report_object("defences");
	report_number("barriers_v1", info.v1_barriers);
	report_number("barriers_v4", info.v4_barriers);
	report_number("dropped_barriers_v1", info.v1_dropped);
	report_number("dropped_barriers_v4", info.v4_dropped);
	report_number("masks", info.pointer_masks + info.index_masks);
	report_string("sandbox", info.sandbox);
	report_number("confined_accesses", info.confined_accesses);
	report_number("hardened_calls", info.hardened_calls);
	report_end();
}

static int answer(const struct load *load)
{
	int subject = first;

	while (strcmp(subjects[subject].program, load->name))
		subject++;
	begin_answer(subject);
	report_loader();
	report_string("unsized_maps", unsized_maps());
	report_object("load");
	report_string("program_type", libbpf_bpf_prog_type_str(load->type) ?: "unknown");
	report_number("bpf_instructions", load->instructions);
	report_optional("verified_instructions", load->verified_instructions);
	report_string("log", verifier_log());
	report_end();
	if (load->fd >= 0) {
		report_defences(load->fd);
		close(load->fd);
	} else {
		report_refused_load(load);
	}
	end_answer(subject);

	/* What libbpf does after the last load is not our concern. */
	if (!memchr(answered + first, false, end - first))
		exit(0);
	return MUST(dup(LAB_FD));
}

static void keep_only(uint64_t capabilities)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = {
		{ .effective = capabilities, .permitted = capabilities },
		{ .effective = capabilities >> 32, .permitted = capabilities >> 32 },
	};

	MUST(syscall(SYS_capset, &header, sets));
}

/* The first program that uses one of these decides which types of program it takes. */
static bool has_program_array(const struct bpf_object *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_PROG_ARRAY ||
		    bpf_map__type(map) == BPF_MAP_TYPE_ARRAY_OF_MAPS)
			return true;
	return false;
}

/* It returns, with an errno, only if libbpf gives up before it has loaded them all. */
static int load_subjects(void)
{
	struct bpf_object *object = open_object(subjects[first].folder);

	if (!object)
		return errno;
	if (end - first > 1 && has_program_array(object))
		return EAGAIN;
	for (int subject = first; subject < end; subject++)
		if (!choose_program(object, subjects[subject].program))
			return errno;
	return load_chosen(object, answer);
}

static void run_pass(int from, int to)
{
	bool alone = to - from == 1;
	uint64_t used_bytes;
	int status;

	first = from;
	end = to;
	if (!MUST(fork())) {
		keep_only(parse_number(subjects[first].capabilities));
		status = load_subjects();
		if (alone) {
			begin_answer(first);
			report_loader();
			report_libbpf_refusal(status);
			end_answer(first);
		}
		exit(0);
	}
	MUST(wait(&status));
	if (WIFEXITED(status) && WEXITSTATUS(status))
		die("the loader of %s failed", subjects[first].program);
	if (WIFSIGNALED(status) && alone) {
		char text[128];

		snprintf(text, sizeof(text), "the loader was killed: %s",
			 WTERMSIG(status) == SIGKILL ? "the guest has no memory left; raise memory.size_mib" :
						       strsignal(WTERMSIG(status)));
		begin_answer(first);
		begin_refusal("loader", EINTR, text);
		report_end();
		end_answer(first);
	}
	/* This waits until the maps are freed, so the next pass has the same room. */
	MUST(ioctl(LAB_FD, WRONGPATH_MEMORY, &used_bytes));
}

int main(int count, char **words)
{
	int total = count / 3;

	if (count % 3 != 1 || !total)
		die("usage: %s [FOLDER PROGRAM CAPABILITIES]...", words[0]);
	subjects = allocate(total * sizeof(*subjects));
	for (int i = 0; i < total; i++)
		subjects[i] = (struct subject){ words[3 * i + 1], words[3 * i + 2], words[3 * i + 3] };
	answered = mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (answered == MAP_FAILED)
		die("out of memory");

	for (int from = 0, to; from < total; from = to) {
		for (to = from + 1; to < total && !strcmp(subjects[from].folder, subjects[to].folder);)
			to++;
		run_pass(from, to);
		for (int subject = from; subject < to; subject++)
			if (!answered[subject])
				run_pass(subject, subject + 1);
	}
	return 0;
}
