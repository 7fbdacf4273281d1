// SPDX-License-Identifier: GPL-2.0
/* Programs on perf events, and on tracepoints whose arguments have types. */
#include <fcntl.h>
#include <linux/bpf_perf_event.h>
#include <linux/btf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "hooks.h"

#define PAGE		4096
#define BTF_BYTES	(16 << 20)
#define FAULTS		4
#define SAMPLE(field)	((int)offsetof(struct bpf_perf_event_data, field))

#ifdef __x86_64__
#define PROGRAM_COUNTER	SAMPLE(regs.rip)
#else
#define PROGRAM_COUNTER	SAMPLE(regs.pc)
#endif

/* The kernel faults on each page, so the top byte of the program counter is all ones. */
static void page_faults(int unused)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS, .size = sizeof(event),
		.sample_period = 1, .sample_type = PERF_SAMPLE_ADDR, .exclude_user = 1,
	};
	char *pages = mmap(NULL, FAULTS * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = must(syscall(SYS_perf_event_open, &event, 0, -1, -1, 0), "open an event");

	keep_context();
	copy(7, OUT(0), 6, SAMPLE(sample_period), 8, 0);
	copy(7, OUT(1), 6, SAMPLE(addr), 8, 0);
	copy(7, OUT(2), 6, PROGRAM_COUNTER, 8, 0);
	leave(0);
	must(ioctl(fd, PERF_EVENT_IOC_SET_BPF, load(BPF_PROG_TYPE_PERF_EVENT, CLEAN)), "attach");
	for (int i = 0; i < FAULTS; i++) {
		must(syscall(SYS_getcwd, pages + i * PAGE, PAGE), "fill a page");
		report("sample", "[%llu, %llu, %llu]", io->out[0], (io->out[1] - POINTER(pages)) / PAGE,
		       io->out[2] >> 56);
	}
}

static __u32 kernel_type(const char *name)
{
	/* What follows a type of each kind: once, and for each of its members. */
	static const __u8 once[NR_BTF_KINDS] = {
		[BTF_KIND_INT] = 4, [BTF_KIND_ARRAY] = 12, [BTF_KIND_VAR] = 4, [BTF_KIND_DECL_TAG] = 4,
	}, each[NR_BTF_KINDS] = {
		[BTF_KIND_STRUCT] = 12, [BTF_KIND_UNION] = 12, [BTF_KIND_ENUM] = 8,
		[BTF_KIND_FUNC_PROTO] = 8, [BTF_KIND_DATASEC] = 12, [BTF_KIND_ENUM64] = 12,
	};
	char *file = malloc(BTF_BYTES);
	int fd = must(open("/sys/kernel/btf/vmlinux", O_RDONLY), "open the kernel's types");
	const struct btf_header *header = (void *)file;
	const char *at, *end, *names;
	long filled = 0, more;

	while ((more = must(read(fd, file + filled, BTF_BYTES - filled), "read types")))
		filled += more;
	names = file + header->hdr_len + header->str_off;
	at = file + header->hdr_len + header->type_off;
	end = at + header->type_len;
	for (__u32 id = 1; at < end; id++) {
		const struct btf_type *type = (void *)at;
		int kind = BTF_INFO_KIND(type->info);

		if (!strcmp(names + type->name_off, name))
			return id;
		at += sizeof(*type) + once[kind] + each[kind] * BTF_INFO_VLEN(type->info);
	}
	return must(-ENOENT, "find a type");
}

/* The program reads a system call's third argument from its saved registers. */
static void typed_arguments(int directly)
{
	const union bpf_attr options = {
		.prog_type = BPF_PROG_TYPE_TRACING, .expected_attach_type = BPF_TRACE_RAW_TP,
		.attach_btf_id = kernel_type("btf_trace_sys_enter"),
	};
	int other, program;

	keep_context();
	ldx(BPF_DW, 0, 6, 8);
	other = jump(BPF_JNE, 0, SYS_pwrite64);
	ldx(BPF_DW, 3, 6, 0);
	if (directly) {
		copy(7, OUT(0), 3, argument_offset(2), 8, 0);
	} else {
		address(1, 7, OUT(0));
		alu(BPF_MOV, 2, 8);
		alu(BPF_ADD, 3, argument_offset(2));
		helper(BPF_FUNC_probe_read_kernel);
	}
	land(other);
	leave(0);
	program = try_load_as(&options);
	report_text("log", verifier_log);
	if (program < 0)
		return;
	attach_to_raw_tracepoint(program, NULL);
	call_probed(NULL, 1234, 0);
	report("argument", "%llu", io->out[0]);
}

void event_cases(void)
{
	run_case(page_faults, 0, "event/page_faults");
	run_case(typed_arguments, false, "event/typed_arguments");
	run_case(typed_arguments, true, "event/direct_load");
}
