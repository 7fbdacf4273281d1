/* What libbpf looks up in the running kernel, beside programs that ask for what is not there. */
#include "workload.h"

extern int CONFIG_HZ __kconfig;
extern _Bool CONFIG_BPF_JIT __kconfig;
extern _Bool CONFIG_UNHEARD __kconfig __weak;
extern int CONFIG_DEMANDED __kconfig;
extern unsigned int LINUX_KERNEL_VERSION __kconfig;
extern const void vfs_read __ksym;
extern const void init_task __ksym;
extern void bpf_rcu_read_lock(void) __ksym;
extern void bpf_rcu_read_unlock(void) __ksym;
extern int unheard(void) __ksym;
extern int undefined(void);

SEC("tc") int options(struct __sk_buff *skb)
{
	return (LINUX_KERNEL_VERSION & ~255) << 8 | CONFIG_HZ << 2 | CONFIG_BPF_JIT << 1 | CONFIG_UNHEARD;
}

SEC("tc") int address(struct __sk_buff *skb)
{
	return (long)&vfs_read;
}

SEC("tc") int variable(struct __sk_buff *skb)
{
	return (long)&init_task;
}

SEC("tc") int function(struct __sk_buff *skb)
{
	bpf_rcu_read_lock();
	bpf_rcu_read_unlock();
	return 0;
}

SEC("tc") int missing_option(struct __sk_buff *skb)
{
	return CONFIG_DEMANDED;
}

static __attribute__((noinline)) int inner(void)
{
	return unheard() + 1;
}

static __attribute__((noinline)) int outer(void)
{
	return inner() + 1;
}

SEC("tc") int missing_function(struct __sk_buff *skb)
{
	return outer();
}

SEC("tc") int not_linked(struct __sk_buff *skb)
{
	return undefined();
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__array(values, int(void *));
} calls SEC(".maps") = { .values = { (void *)missing_option } };

SEC("tc") int bad_callee(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &calls, 0);
	return 0;
}
