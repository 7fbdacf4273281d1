#include "attachment.h"

#include <stdio.h>
#include <string.h>

#include "buffers.h"
#include "lab.h"
#include "object.h"
#include "report.h"
#include "util.h"

#define for_each_loaded(program, attachment)				\
	bpf_object__for_each_program(program, (attachment)->object)	\
		if (bpf_program__autoload(program))

const char *attachment_folder(const struct attachment *attachment)
{
	static char path[64];

	snprintf(path, sizeof(path), "/job/attachments/%u", attachment->number);
	return path;
}

void open_attachment_report(const struct attachment *attachment)
{
	char name[32];

	snprintf(name, sizeof(name), "attachment-%u", attachment->number);
	report_open(name);
	report_loader();
}

struct tally tally_of(int program_fd)
{
	struct wrongpath_prog info = lab_program_info(program_fd);

	return (struct tally){ info.runs, info.run_ns };
}

void add_tallies(struct attachment *attachment, int factor)
{
	struct tally *sum = attachment->tallies;
	struct bpf_program *program;

	for_each_loaded(program, attachment) {
		struct tally now = tally_of(bpf_program__fd(program));

		sum->runs += factor * now.runs;
		sum->run_ns += factor * now.run_ns;
		sum++;
	}
}

void report_attached(const char *name, int program_fd, unsigned int instructions,
		     unsigned int verified, struct tally tally)
{
	report_object(NULL);
	report_string("name", name);
	report_number("runs", tally.runs > 0 ? tally.runs : 0);
	report_number("run_ns", tally.runs > 0 && tally.run_ns > 0 ? tally.run_ns : 0);
	report_number("verified_instructions", verified);
	report_program(program_fd, instructions);
	report_end();
}

void load_attachment(struct attachment *attachment)
{
	struct bpf_map *map;

	open_attachment_report(attachment);
	attachment->object = load_or_refuse(attachment_folder(attachment), attachment->loaded);
	attachment->unsized_maps = strdup(unsized_maps());
	report_close();
	/* The list has more letters than programs. */
	attachment->tallies = allocate(strlen(attachment->loaded) * sizeof(struct tally));
	bpf_object__for_each_map(map, attachment->object)
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
			open_ring_buffer(map);
}

void report_attachment(const struct attachment *attachment)
{
	const struct tally *tally = attachment->tallies;
	struct bpf_program *program;

	open_attachment_report(attachment);
	report_string("unsized_maps", attachment->unsized_maps);
	report_array("programs");
	for_each_loaded(program, attachment)
		report_attached(bpf_program__name(program), bpf_program__fd(program),
				bpf_program__insn_cnt(program), verified_instructions(program),
				*tally++);
	report_end();
	report_close();
}
