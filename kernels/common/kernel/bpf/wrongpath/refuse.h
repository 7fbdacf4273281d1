/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a sandbox refuses a program that it cannot protect, and the checks that
 * several make. The sandbox's own header defines SANDBOX_NAME.
 *
 * The checks are macros for the reason that pass.h gives.
 */
#ifndef _WRONGPATH_REFUSE_H
#define _WRONGPATH_REFUSE_H

#include <linux/wrongpath_verifier.h>

/* For func_id_name(). */
#include "../disasm.h"

/* Writes a sentence about the sandbox into the verifier's log, and gives the load's error. */
#define refuse(env, format, ...) \
	(bpf_log(&(env)->log, SANDBOX_NAME " " format "\n", ##__VA_ARGS__), -EOPNOTSUPP)

/* The same, with the map's name at the end. */
#define refuse_map(env, map, format, ...) \
	refuse(env, format " (map '%s')", ##__VA_ARGS__, (map)->name)

/* Goes through the indices of env->used_maps, for as long as @err is 0. */
#define lab_for_each_map(env, idx, err) \
	for ((idx) = 0; (idx) < (env)->used_map_cnt && !(err); (idx)++)

/* Whether its values hold locks, timers or kernel pointers. */
#define lab_has_special_fields(map)	(!IS_ERR_OR_NULL((map)->record))

/* Whether it allocates each element when that is inserted, and so outside any sandbox. */
#define lab_allocates_late(map)		((map)->map_flags & BPF_F_NO_PREALLOC)

/* What follows the name of such a map's type in a refusal. */
#define lab_allocation_note(map)	(lab_allocates_late(map) ? " with BPF_F_NO_PREALLOC" : "")

/* Either lets an XDP program reach the kernel's memory beyond its frame. */
#define lab_has_fragments_or_device(prog) \
	((prog)->aux->xdp_has_frags || bpf_prog_is_dev_bound((prog)->aux))

#endif /* _WRONGPATH_REFUSE_H */
