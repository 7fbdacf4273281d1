/* Legacy maps of seven words, as aya and iproute2 write them. Like aya's objects, it names no licence. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct legacy {
	__u32 type, key_size, value_size, max_entries, flags, id, pinning;
};

struct legacy calls SEC("maps") = { BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 8, .id = 3, .pinning = 2 };
struct legacy table SEC("maps") = { BPF_MAP_TYPE_HASH, 2, 4, 8 };
struct legacy array SEC("maps/array") = { BPF_MAP_TYPE_ARRAY, 4, 8, 6 };

SEC("3/5") int callee(struct xdp_md *frame)
{
	__u16 key = 9;
	__u32 index = 5, *from_table = bpf_map_lookup_elem(&table, &key);
	__u64 *from_array = bpf_map_lookup_elem(&array, &index);

	return from_table && from_array ? *from_table + *from_array : 0;
}

SEC("xdp") int entry(struct xdp_md *frame)
{
	bpf_tail_call(frame, &calls, 5);
	return 1;
}

SEC("kprobe") int needs_the_gpl(void *context)
{
	return !bpf_get_current_task();
}
