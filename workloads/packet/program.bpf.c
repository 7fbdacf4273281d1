#include "workload.h"

SEC("socket")
int packet(struct __sk_buff *skb)
{
	__u64 sum = 0;

#pragma unroll
	for (int offset = 0; offset < 150; offset += 2) {
		sum += load_half(skb, offset);
		keep(sum);
	}
	return sum;
}
