/*
 * An object's program or a filter: audit KIND PROGRAM PARTNER ALL [PACKETS SEED GENERATED_INPUTS NESTING]
 *
 * The words and the job's files are those of the benchmark's loader. Without the last four it only loads.
 */
#include <linux/if_ether.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "audit.h"
#include "buffers.h"
#include "dictionary.h"
#include "filter.h"
#include "lab.h"
#include "object.h"
#include "report.h"
#include "sim.h"
#include "util.h"

#define FOLDER "/job/workload"
#define FILTER_FILE FOLDER "/filter"
#define LENGTHS_FILE "/job/lengths"

enum { KIND = 1, PROGRAM, PARTNER, ALL, PACKETS, SEED };

static void read_packets(struct subject *subject, unsigned int count)
{
	const uint16_t *lengths = access(LENGTHS_FILE, F_OK) ? NULL : (void *)read_file(LENGTHS_FILE, NULL);
	size_t bytes;
	const uint8_t *data = (void *)read_file("/job/packets", &bytes);

	subject->packets = allocate(count * sizeof(*subject->packets));
	subject->packet_count = count;
	subject->run.packet_count = !!lengths;
	bytes /= count;
	for (unsigned int i = 0; i < count; i++)
		subject->packets[i] = (struct packet){ data + i * bytes, lengths ? lengths[i] : bytes };
}

static void inspect(struct subject *subject, char **argv)
{
	if (argv[PACKETS]) {
		read_packets(subject, parse_number(argv[PACKETS]));
		audit(subject, argv + SEED);
	}
	report_loaded();
}

static void inspect_filter(struct subject *subject, char **argv)
{
	struct sock_fprog filter = read_filter(FILTER_FILE);
	int fd = WRONGPATH_SECCOMP_FD;

	subject->fixed_length = !strcmp(argv[KIND], "seccomp");
	if (subject->fixed_length) {
		install_seccomp_filter(FILTER_FILE);
	} else {
		fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
		if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)))
			report_refused_filter("classic");
	}
	for (unsigned int i = 0; i < filter.len; i++)
		if (BPF_CLASS(filter.filter[i].code) == BPF_JMP)
			add_constant(filter.filter[i].k);
	subject->run.prog_fd = fd;
	add_program(fd, "filter", NULL, 0);
	inspect(subject, argv);
	report_program(fd, filter.len);
}

static void add(const struct bpf_program *program)
{
	add_program(bpf_program__fd(program), bpf_program__name(program),
		    bpf_program__insns(program), bpf_program__insn_cnt(program));
}

/* With a full buffer, a program would never reach the code that writes a record. */
static void drain(const void *object)
{
	skip_records(object);
}

static void inspect_object(struct subject *subject, char **argv)
{
	struct bpf_object *object = load_or_refuse(FOLDER, argv[ALL]);
	struct bpf_program *program = bpf_object__find_program_by_name(object, argv[PROGRAM]);
	struct bpf_program *partner = bpf_object__find_program_by_name(object, argv[PARTNER]);
	struct bpf_program *other;

	subject->run.prog_fd = bpf_program__fd(program);
	subject->before_run = drain;
	subject->argument = object;
	if (partner && !strncmp(bpf_program__section_name(partner), "kret", strlen("kret")))
		subject->run.after_fd = bpf_program__fd(partner);
	else if (partner)
		subject->run.before_fd = bpf_program__fd(partner);
	add(program);
	bpf_object__for_each_program(other, object)
		if (bpf_program__autoload(other) && other != program && other != partner)
			add(other);
	inspect(subject, argv);

	/* After the runs, in which a sandbox may have patched the code. */
	report_program(bpf_program__fd(program), bpf_program__insn_cnt(program));
	report_array("others");
	bpf_object__for_each_program(other, object) {
		if (!bpf_program__autoload(other) || other == program || other == partner)
			continue;
		report_object(NULL);
		report_program(bpf_program__fd(other), bpf_program__insn_cnt(other));
		report_end();
	}
	report_end();
	report_string("unsized_maps", unsized_maps());
}

int main(int argc, char **argv)
{
	struct subject subject = { .run.protocol = ETH_P_IP };

	sim_init();
	if (argc != PACKETS && argc != SEED + 3)
		die("expected 4 or 8 arguments");
	report_open("audit");
	report_loader();
	if (*argv[PROGRAM])
		inspect_object(&subject, argv);
	else
		inspect_filter(&subject, argv);
	report_close();
	return 0;
}
