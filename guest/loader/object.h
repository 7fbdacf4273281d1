/*
 * A BPF object through libbpf. Its folder in the job holds the file, as "object", and may hold
 * "settings" and the entries of maps.
 */
#ifndef WRONGPATH_OBJECT_H
#define WRONGPATH_OBJECT_H

#include <bpf/libbpf.h>

/* What the kernel made of one program. */
struct load {
	const char *name;
	enum bpf_prog_type type;
	size_t instructions;
	long verified_instructions;	/* negative if it never reached the verifier */
	int fd;				/* or a negative errno */
	const struct unmade *unmade;	/* a map that it uses; the kernel was then not asked */
	const struct request *request;
};

/* Returns what libbpf is to take for the kernel's answer. */
typedef int on_load_t(const struct load *load);

/* No program is chosen yet. NULL, with errno, if libbpf does not take the file. */
struct bpf_object *open_object(const char *folder);
/* NULL, with errno, if libbpf knows no such program. */
struct bpf_program *choose_program(struct bpf_object *object, const char *name);
/* Returns 0 or an errno. */
int load_chosen(struct bpf_object *object, on_load_t *on_load);

/* All of the above for the programs named, with commas between; then it fills the maps. */
struct bpf_object *load_or_refuse(const char *folder, const char *names);

/* The latest object's maps that had no size until it was opened, with commas between. */
const char *unsized_maps(void);
/* The latest load's complaints and totals. */
const char *verifier_log(void);
/* Those that the verifier went through. */
unsigned int verified_instructions(const struct bpf_program *program);

/* These add to the open report. */
void report_refused_load(const struct load *load);
void report_libbpf_refusal(int error);

#endif
