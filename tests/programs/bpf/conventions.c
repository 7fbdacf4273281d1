/* As Cilium and bpf2go write objects. libbpf alone takes none of these maps. */
#include "workload.h"

struct event {
	__u64 length;
};

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 16);
	__uint(key_size, 4);
	__uint(value_size, 4);
	__uint(pinning, 16);
} calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
	__type(value, struct event);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(value, struct event);
} samples SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CPUMAP);
	__uint(max_entries, 256);
	__uint(key_size, 4);
	__uint(value_size, 4);
} cpus SEC(".maps");

#define TAIL(slot) SEC("tc/tail") __attribute__((btf_decl_tag("tail:calls/" #slot)))

TAIL(15) static int last(struct __sk_buff *skb)
{
	return 15;
}

TAIL(2) static int middle(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &calls, 15);
	return 2;
}

SEC("tc/entry") int entry(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &calls, 2);
	return 1;
}

SEC("tc/entry") int records(struct __sk_buff *skb)
{
	struct event event = { skb->len };

	return 7 + bpf_ringbuf_output(&ring, &event, sizeof(event), 0) +
	       bpf_perf_event_output(skb, &samples, BPF_F_CURRENT_CPU, &event, sizeof(event));
}

SEC("xdp/entry") int steers(struct xdp_md *frame)
{
	return bpf_redirect_map(&cpus, 0, XDP_PASS);
}
