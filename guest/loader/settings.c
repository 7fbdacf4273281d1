#include "settings.h"

#include <bpf/bpf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "unmade.h"
#include "util.h"

typedef void apply_t(struct bpf_object *object, struct bpf_map *map, uint32_t number,
		     const char *word);

static struct bpf_map *find(struct bpf_object *object, const char *name)
{
	struct bpf_map *map = bpf_object__find_map_by_name(object, name), *outer;

	if (map)
		return map;
	bpf_object__for_each_map(outer, object)
		if ((map = bpf_map__inner_map(outer)) && !strcmp(name, bpf_map__name(map)))
			return map;
	die("libbpf has made no map of %s", name);
}

static void for_each(struct bpf_object *object, const char *folder, const char *wanted,
		     apply_t *apply)
{
	char path[PATH_MAX], *kind, *name, *word;
	uint32_t number;
	FILE *file;

	snprintf(path, sizeof(path), "%s/settings", folder);
	file = fopen(path, "re");
	if (!file)
		return;
	while (fscanf(file, "%ms %ms %u %ms", &kind, &name, &number, &word) == 4) {
		if (!strcmp(kind, wanted))
			apply(object, find(object, name), number, word);
		free(kind);
		free(name);
		free(word);
	}
	fclose(file);
}

static void set_size(struct bpf_object *, struct bpf_map *map, uint32_t entries, const char *)
{
	MUST(bpf_map__set_max_entries(map, entries));
}

static void decode(unsigned char *data, const char *hex)
{
	for (; *hex; hex += 2)
		*data++ = strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16);
}

static void set_global(struct bpf_object *, struct bpf_map *map, uint32_t offset, const char *hex)
{
	size_t bytes = 0;
	unsigned char *data = (void *)bpf_map__initial_value(map, &bytes);

	if (!data || offset + strlen(hex) / 2 > bytes)
		die("%s has no variable at offset %u", bpf_map__name(map), offset);
	decode(data + offset, hex);
}

static void set_tail_call(struct bpf_object *object, struct bpf_map *map, uint32_t index,
			  const char *name)
{
	int fd = bpf_program__fd(bpf_object__find_program_by_name(object, name));

	refuse_if_unmade(map);
	if (bpf_map_update_elem(bpf_map__fd(map), &index, &fd, BPF_ANY))
		die("map %s does not take %s, which must be of its callers' type: %m",
		    bpf_map__name(map), name);
}

static void set_inner_map(struct bpf_object *object, struct bpf_map *map, uint32_t, const char *word)
{
	char *name = strdupa(word), *hex = strsep(&name, ":");
	unsigned char key[strlen(hex) / 2];
	struct bpf_map *inner = find(object, name);
	int fd = bpf_map__fd(inner);

	refuse_if_unmade(map);
	refuse_if_unmade(inner);
	decode(key, hex);
	if (bpf_map_update_elem(bpf_map__fd(map), key, &fd, BPF_ANY))
		die("map %s does not take %s, which must be like its inner definition: %m",
		    bpf_map__name(map), name);
}

void set_sizes_and_globals(struct bpf_object *object, const char *folder)
{
	for_each(object, folder, "size", set_size);
	for_each(object, folder, "global", set_global);
}

void fill_slots(struct bpf_object *object, const char *folder)
{
	for_each(object, folder, "tail", set_tail_call);
	for_each(object, folder, "inner", set_inner_map);
}
