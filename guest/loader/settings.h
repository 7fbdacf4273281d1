/*
 * An object's file of settings, if it has one. Each line is one of:
 *
 *	size MAP ENTRIES -
 *	global SECTION OFFSET HEX
 *	tail MAP INDEX PROGRAM
 *	inner MAP 0 KEY_IN_HEX:HELD_MAP
 *
 * A size may be that of MAP.inner, the inner definition of a map of maps.
 */
#ifndef WRONGPATH_SETTINGS_H
#define WRONGPATH_SETTINGS_H

#include <bpf/libbpf.h>

/* Before the load. */
void set_sizes_and_globals(struct bpf_object *object, const char *folder);
/* After it: puts programs and maps into the maps that hold them. */
void fill_slots(struct bpf_object *object, const char *folder);

#endif
