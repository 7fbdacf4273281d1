/* SPDX-License-Identifier: GPL-2.0 */
/* What WRONGPATH_RUN needs of each type of program: its input, and the hook that runs it. */
#ifndef _WRONGPATH_HOOK_H
#define _WRONGPATH_HOOK_H

#include "lab.h"

struct bench;

/**
 * struct lab_hook - how one type of program is run
 * @open: sets the bench's input from the request
 * @close: frees it
 * @loop: runs the program, and adds up its results
 * @flush: optional; takes the input out of the caches
 * @batch: the most runs that one @fill allows; 0 if the input never changes
 * @fill: makes the input for some runs, of which @earlier have gone before
 * @finish: optional; follows those runs, outside their region
 * @collect: optional; takes note of what they left, if they were measured
 */
struct lab_hook {
	int (*open)(struct bench *bench);
	void (*close)(struct bench *bench);
	void (*loop)(struct bench *bench, u32 runs);
	void (*flush)(const struct bench *bench);
	u32 batch;
	int (*fill)(struct bench *bench, u32 earlier, u32 runs);
	void (*finish)(struct bench *bench, u32 runs);
	void (*collect)(struct bench *bench, u32 runs);
};

struct lab_cold {
	u8 *evict;
	struct bpf_prog **callees;
	u32 callee_count;
};

struct bench {
	const struct bpf_prog *prog;
	void *input;
	u32 hook_runs;
	u32 retval;
	u64 retval_sum;
	void (*leave)(bool synchronize);	/* the sandbox's, if it is to follow each run */
	const struct lab_hook *hook;
	struct wrongpath_run *run;
	struct lab_cold cold;
	int err;
};

/*
 * The body of a @loop, around a hook that the compiler does not inline. There are two loops, so
 * that a program with nothing to leave pays for no test, as on Linux's own way out.
 */
static __always_inline void lab_loop(struct bench *bench, u32 runs, u32 (*hook)(struct bench *))
{
	void (*leave)(bool synchronize) = bench->leave;
	u32 retval = bench->retval;
	u64 sum = 0;

	if (leave) {
		while (runs--) {
			retval = hook(bench);
			sum += retval;
			/* The exception return that would follow is no cost of the sandbox's. */
			leave(false);
		}
	} else {
		while (runs--) {
			retval = hook(bench);
			sum += retval;
		}
	}
	bench->retval = retval;
	bench->retval_sum += sum;
}

extern const struct lab_hook lab_socket_hook, lab_capture_hook, lab_seccomp_hook;
extern const struct lab_hook lab_tc_hook, lab_xdp_hook, lab_kprobe_hook, lab_tracepoint_hook;

bool lab_is_plain_kprobe(const struct bpf_prog *prog);
void lab_flush_skb(const struct sk_buff *skb);

/* cold.c */

/* It is to be closed even after an error. */
int lab_open_cold(struct bench *bench);
void lab_close_cold(struct bench *bench);
void lab_make_cold(const struct bench *bench);

/* packets.c */

struct lab_packets {
	u8 *bytes;
	u16 *lengths;	/* NULL if each fills its stride */
	u32 count, stride;
};

/* @packets starts as zeros, and is to be freed even after an error. */
int lab_read_packets(struct lab_packets *packets, struct wrongpath_run *run);
void lab_free_packets(const struct lab_packets *packets);
/* The frame of the run with this number, and its length. */
const u8 *lab_packet(const struct lab_packets *packets, u32 run, u32 *bytes);
void lab_digest_frame(struct wrongpath_run *run, const u8 *frame, u32 bytes);

#endif /* _WRONGPATH_HOOK_H */
