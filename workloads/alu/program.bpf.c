#include "workload.h"

SEC("socket")
int alu(struct __sk_buff *skb)
{
	__u64 value = load_word(skb, 0);

#pragma unroll
	for (int round = 0; round < 16; round++) {
		value ^= value >> 7;
		value = value * 40503 + round;
	}
	return value >> 32;
}
