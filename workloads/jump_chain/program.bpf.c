#include "workload.h"

/*
 * Each jump compares the same length with a higher bound, so only 24 paths are possible. With
 * mispredictions there are 2^23, and each has its own sum, so the verifier can merge none.
 */
SEC("socket")
int jump_chain(struct __sk_buff *skb)
{
	__u64 length = skb->len, sum = 0;

#pragma unroll
	for (int i = 0; i < 23; i++)
		asm volatile("if %1 > %2 goto +1; %0 += %3"
			     : "+r"(sum) : "r"(length), "i"(20 + 4 * i), "i"(1 << i));
	return sum;
}
