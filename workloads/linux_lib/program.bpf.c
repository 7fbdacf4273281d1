#include "workload.h"

#include "callers.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct job);
} jobs SEC(".maps");

/* The length is checked, so that the verifier has no real overflow to complain of. */
#define PROGRAM(routine)							\
	SEC("socket")								\
	int run_##routine(struct __sk_buff *skb)				\
	{									\
		struct job *job = bpf_map_lookup_elem(&jobs, &(__u32){ 0 });	\
										\
		return job && job->bytes <= BUFFER_BYTES ? call_##routine(job) : 0; \
	}

FOR_EACH_ROUTINE(PROGRAM)
