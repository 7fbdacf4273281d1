/* Programs that a trampoline calls. */
#include "workload.h"

extern _Bool CONFIG_FUNCTION_TRACER __kconfig __weak;

/* A store to a new slot of the stack gets a barrier. */
SEC("fentry/udp_sendmsg") int enters(void *context)
{
	volatile __u64 slot = 1;

	return slot - 1;
}

SEC("fexit/udp_sendmsg") int leaves(void *context)
{
	return 0;
}

SEC("fmod_ret/bpf_modify_return_test") int modifies(void *context)
{
	return 0;
}

/* It drops every frame, unless it is told that the kernel has the tracer. */
SEC("tc") int asks(struct __sk_buff *skb)
{
	return CONFIG_FUNCTION_TRACER ? 0 : 2;
}
