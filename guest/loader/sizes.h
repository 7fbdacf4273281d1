/*
 * The sizes of maps before they are made. This libbpf crashes if it is asked to set that of an
 * inner definition, so those are kept here, and applied as it creates the map.
 */
#ifndef WRONGPATH_SIZES_H
#define WRONGPATH_SIZES_H

#include <bpf/libbpf.h>

/* Before an object is opened. */
void forget_sizes(void);
void set_entries(struct bpf_map *map, uint32_t entries);
/* Of the map with this name, for which libbpf knows of so many @entries. */
uint32_t entries_of(const char *name, uint32_t entries);

#endif
