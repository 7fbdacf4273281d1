#include "workload.h"

SEC("socket")
int tiny(struct __sk_buff *skb)
{
	return 1;
}
