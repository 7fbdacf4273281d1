/* What a workload's BPF C needs. */
#ifndef WRONGPATH_WORKLOAD_H
#define WRONGPATH_WORKLOAD_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* A socket filter reads its packet with these, in network byte order, and needs no stack. */
unsigned long long load_half(void *skb, unsigned long long offset) asm("llvm.bpf.load.half");
unsigned long long load_word(void *skb, unsigned long long offset) asm("llvm.bpf.load.word");

/* Hide a value from the compiler, so that the work on it stays as it is written. */
#define keep(value) asm volatile("" : "+r"(value))

/* A map from 32-bit keys to 64-bit values. */
#define MAP(name, map_type, entries)		\
	struct {				\
		__uint(type, map_type);		\
		__uint(max_entries, entries);	\
		__type(key, __u32);		\
		__type(value, __u64);		\
	} name SEC(".maps")

char program_license[] SEC("license") = "Dual BSD/GPL";

#endif
