/* What libbpf's objects may hold, in programs that every barrier mitigation accepts. */
#include "workload.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__type(key, __u32);
	__type(value, __u64);
} pinned SEC(".maps");

const volatile __u32 step = 3;
__u64 total;

static __attribute__((noinline)) int scaled(int value)
{
	return value * step;
}

__attribute__((noinline)) int global(int value)
{
	total += value;
	return 1;
}

SEC("xdp") int callee(struct xdp_md *context)
{
	return XDP_PASS;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 2);
	__uint(key_size, 4);
	__array(values, int(void *));
} next SEC(".maps") = { .values = { [1] = (void *)callee } };

SEC("xdp") int caller(struct xdp_md *context)
{
	bpf_tail_call(context, &next, 1);
	return XDP_DROP;
}

SEC("tc") int calls(struct __sk_buff *skb)
{
	return global(scaled(skb->len));
}

SEC("tracepoint/sched/sched_switch") int lookup(void *context)
{
	__u32 key = 1;

	return !!bpf_map_lookup_elem(&pinned, &key);
}
