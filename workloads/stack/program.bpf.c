#include "workload.h"

SEC("socket")
int stack(struct __sk_buff *skb)
{
	volatile __u64 slots[16];
	__u64 first = load_word(skb, 0), sum = 0;

#pragma unroll
	for (int i = 0; i < 16; i++)
		slots[i] = first ^ i;
#pragma unroll
	for (int i = 0; i < 16; i++)
		sum += slots[i];
	return sum;
}
