/*
 * Maps that the kernel will not create. libbpf would give up the whole object, so an array of one
 * entry stands in for each, and only the programs that use it are refused.
 */
#ifndef WRONGPATH_UNMADE_H
#define WRONGPATH_UNMADE_H

#include <bpf/libbpf.h>

struct unmade {
	const struct bpf_map *map;
	int error;
	char *reason;
	struct unmade *next;
};

/* Before the object is loaded. With NULL, this only forgets the last one's. */
void watch_maps(struct bpf_object *object);

/* The rest are about that object. This one is for a map that is to get entries. */
void refuse_if_unmade(const struct bpf_map *map);
/* These give NULL if there is none. */
const struct unmade *latest_unmade(void);
/* For code that libbpf has relocated. */
const struct unmade *find_unmade_in(const struct bpf_insn *code, size_t count);

#endif
