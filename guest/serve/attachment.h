/* An object whose programs sit at their real hooks. Each has a report of its own. */
#ifndef WRONGPATH_ATTACHMENT_H
#define WRONGPATH_ATTACHMENT_H

#include <bpf/libbpf.h>

/* From Linux's statistics of a program. */
struct tally {
	int64_t runs, run_ns;
};

struct attachment {
	unsigned int number;
	const char *attached;		/* programs, with commas between; none for a seccomp filter */
	const char *loaded;		/* those, and what their tail calls reach */
	unsigned int sockets;		/* for each socket filter */
	bool both_ways;
	unsigned int sample_hz;		/* for a program of a perf event */
	struct bpf_object *object;
	const char *unsized_maps;
	struct tally *tallies;		/* of each loaded program, for the report */
};

/* Its folder in the job. */
const char *attachment_folder(const struct attachment *attachment);
void open_attachment_report(const struct attachment *attachment);
struct tally tally_of(int program_fd);
/* Adds an element to the open array. */
void report_attached(const char *name, int program_fd, unsigned int instructions,
		     unsigned int verified, struct tally tally);

/* A refusal is reported, and ends us. */
void load_attachment(struct attachment *attachment);
/* Adds a multiple of what each program has run so far. */
void add_tallies(struct attachment *attachment, int factor);
void report_attachment(const struct attachment *attachment);

#endif
