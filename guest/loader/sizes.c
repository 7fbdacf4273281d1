#include "sizes.h"

#include <string.h>

#include "util.h"

static struct size {
	char *name;
	uint32_t entries;
	struct size *next;
} *sizes;

void forget_sizes(void)
{
	sizes = NULL;
}

void set_entries(struct bpf_map *map, uint32_t entries)
{
	const char *name = bpf_map__name(map), *suffix = strrchr(name, '.');
	struct size *size;

	if (!suffix || strcmp(suffix, ".inner")) {
		MUST(bpf_map__set_max_entries(map, entries));
		return;
	}
	size = allocate(sizeof(*size));
	*size = (struct size){ strdup(name), entries, sizes };
	sizes = size;
}

uint32_t entries_of(const char *name, uint32_t entries)
{
	for (const struct size *size = sizes; size && name; size = size->next)
		if (!strcmp(name, size->name))
			return size->entries;
	return entries;
}
