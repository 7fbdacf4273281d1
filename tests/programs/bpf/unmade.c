/* Maps that the kernel does not create, and programs with and without them. */
#include "workload.h"

MAP(huge, BPF_MAP_TYPE_ARRAY, 40 << 20);
/* A trie must have BPF_F_NO_PREALLOC. */
MAP(wrong, BPF_MAP_TYPE_LPM_TRIE, 4);
MAP(small, BPF_MAP_TYPE_ARRAY, 4);

const volatile int unchecked;

#define READER(map)							\
	SEC("xdp") int reads_##map(struct xdp_md *frame)		\
	{								\
		__u32 key = 1;						\
		__u64 *value = bpf_map_lookup_elem(&map, &key);		\
									\
		return unchecked || value ? *value + 2 : 1;		\
	}

READER(huge)
READER(wrong)
READER(small)
