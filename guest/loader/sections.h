/* The type of a program whose section this libbpf does not know. */
#ifndef WRONGPATH_SECTIONS_H
#define WRONGPATH_SECTIONS_H

#include <bpf/libbpf.h>

/* It stays without one if no other loader would know the section either. */
void give_type(struct bpf_object *object, struct bpf_program *program);

#endif
