#include "workload.h"

SEC("socket")
int stack(struct __sk_buff *skb)
{
	volatile __u64 slots[16];
	__u64 value = load_word(skb, 0), sum = 0;

	/* Without keep(), the compiler holds too many values at once, and spills some of its own. */
#pragma unroll
	for (int i = 0; i < 16; i++) {
		slots[i] = value++;
		keep(value);
	}
#pragma unroll
	for (int i = 0; i < 16; i++) {
		sum += slots[i];
		keep(sum);
	}
	return sum;
}
