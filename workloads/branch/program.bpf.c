#include "workload.h"

SEC("socket")
int branch(struct __sk_buff *skb)
{
	__u64 bits = load_word(skb, 0);
	/* All 64 bits are unknown to the verifier, so it can merge the paths after each branch. */
	__u64 value = load_word(skb, 4) << 32 | load_word(skb, 8);

#pragma unroll
	for (int i = 0; i < 32; i++) {
		if (bits & 1) {
			value += 2 * i + 1;
			keep(value);
		} else {
			value ^= 0x5bd1 << i / 2;
		}
		bits >>= 1;
		keep(bits);
	}
	return value;
}
