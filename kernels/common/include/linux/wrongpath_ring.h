/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux's ring buffer offers a sandbox that maps its data. */
#ifndef _LINUX_WRONGPATH_RING_H
#define _LINUX_WRONGPATH_RING_H

#include <linux/bpf.h>

void *bpf_ringbuf_data(struct bpf_map *map);
/* It does not trust the record's header to say which ring that is in. */
void bpf_ringbuf_commit_to(struct bpf_map *map, void *sample, u64 flags, bool discard);

#endif /* _LINUX_WRONGPATH_RING_H */
