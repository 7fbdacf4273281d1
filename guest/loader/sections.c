#include "sections.h"

#include <stdio.h>
#include <string.h>

#include "util.h"

struct type {
	enum bpf_prog_type program;
	enum bpf_attach_type attach;
};

/* Sections that are older or newer than this libbpf. The first that matches counts. */
static const struct {
	const char *prefix, *known;
} aliases[] = {
	{ "socket", "socket" },
	{ "xdp_devmap", "xdp/devmap" },
	{ "xdp_cpumap", "xdp/cpumap" },
	{ "xdp", "xdp" },
	{ "classifier", "tc" },
	{ "tcx/", "tc" },
	{ "netkit/", "tc" },
};

/* Other loaders let any name follow a section that they know, as in "tc/entry". */
static bool find_type(const char *section, struct type *type)
{
	char *name = strdupa(section);

	for (char *end = name + strlen(name); end; end = strrchr(name, '/')) {
		*end = 0;
		if (!libbpf_prog_type_by_name(name, &type->program, &type->attach))
			return true;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strncmp(section, aliases[i].prefix, strlen(aliases[i].prefix)))
			return !libbpf_prog_type_by_name(aliases[i].known, &type->program, &type->attach);
	return false;
}

/* A tail call in a section such as "2/7" has the type of the object's entry. */
static bool find_entry_type(struct bpf_object *object, const char *section, struct type *type)
{
	struct bpf_program *other;
	int id, slot;

	if (sscanf(section, "%i/%i", &id, &slot) == 2)
		bpf_object__for_each_program(other, object)
			if (find_type(bpf_program__section_name(other), type))
				return true;
	return false;
}

void give_type(struct bpf_object *object, struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program);
	struct type type;

	if (bpf_program__type(program) != BPF_PROG_TYPE_UNSPEC)
		return;
	if (find_type(section, &type) || find_entry_type(object, section, &type)) {
		MUST(bpf_program__set_type(program, type.program));
		MUST(bpf_program__set_expected_attach_type(program, type.attach));
	}
}
