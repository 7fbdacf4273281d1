/* A bounds check that can be bypassed, in a program that only a tail call reaches. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u8[256]);
} table SEC(".maps");

SEC("xdp") int callee(struct xdp_md *context)
{
	__u8 *bytes = bpf_map_lookup_elem(&table, &(__u32){ 0 });
	__u64 index;

	if (!bytes)
		return XDP_ABORTED;
	index = *(volatile __u64 *)bytes;
	return index < 200 ? bytes[bytes[index + 8] & 127] & 1 : XDP_PASS;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__array(values, int (struct xdp_md *));
} next SEC(".maps") = { .values = { callee } };

SEC("xdp") int caller(struct xdp_md *context)
{
	bpf_tail_call(context, &next, 0);
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "GPL";
