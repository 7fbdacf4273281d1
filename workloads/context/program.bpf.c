#include "workload.h"

SEC("socket")
int context(struct __sk_buff *skb)
{
	return (skb->len << 16) + skb->protocol + skb->mark + skb->priority + skb->queue_mapping +
	       skb->hash;
}
