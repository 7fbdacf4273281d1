/* SPDX-License-Identifier: GPL-2.0 */
/* For cases whose programs may be of several types: what they run on, and how they use it. */
#ifndef HOOKS_H
#define HOOKS_H

#include "boxtest.h"

#define LOOPBACK_INDEX	1
#define TCX_INGRESS	46
#define TCX_EGRESS	47
/* Places in a frame with IPv4 and UDP. */
#define ETHER_TYPE	12
#define PAYLOAD		42

#define SKB(field)	((int)offsetof(struct __sk_buff, field))

/* Words of the input. Those from FREE_WORD on, and of the output too, are each case's own. */
enum { DELTA, SECOND_DELTA, PLACE, ACTION, FREE_WORD = 32 };

/* hooks.c */
#define HOOK_TYPES	6
extern const int hook_types[HOOK_TYPES];
/* The type of this case's programs. It starts as XDP. */
extern int hook;

bool is_tracing(int type);
/* Runs @body with @hook set, as the case GROUP/TYPE/NAME. */
void run_hooked_case(void (*body)(int), int argument, int type, const char *group,
		     const char *name);
/* Runs the program once on a random input, and notes its result and all that it left. */
void fire(int program);
/* Its calls hit the probes that fire() attaches to. It fails, since it names no file. */
void call_probed(const void *buffer, __u64 count, __u64 position);
/* Where the kernel keeps an argument of a function, or its result, among the saved registers. */
int argument_offset(int index);
int result_offset(void);
/* These last until the case ends. */
void attach_to_loopback(int program, int attach_type);
void attach_to_tracepoint(int program, const char *event);
void attach_to_kprobe(int program, const char *function, bool on_return);
void attach_to_raw_tracepoint(int program, const char *name);
int open_in_tracefs(const char *path, int flags);
void write_file(int fd, const char *text);

/* frames.c: BPF_PROG_TEST_RUN. Each notes the result, the packet, the context and the output. */
/* An XDP program, on random bytes. */
void run_on_frame(int program, __u32 bytes, __u32 metadata, __u32 repeat);
/* A filter or a TC program, on a packet of some protocol with @linear bytes in its head. */
void run_on_skb(int program, __u32 bytes, __u32 linear, __u32 repeat);

/* accesses.c: parts of programs. All but the first need R6 and R7 as that sets them. */
/* R6 = the context, R7 = the input and output. */
void keep_context(void);
/* R8 = the data. Returns the jump that is taken unless @bytes of it are there. */
int need_bytes(int bytes);
/* Those of the metadata and the data, in two words. */
void output_lengths(int word);
void emit_header_writes(void);
/* Inverts the two bytes at the input's PLACE. */
void emit_far_write(void);
void emit_metadata(void);
/* For any type: outputs one of two sets of the context's fields, in up to four words. */
void output_fields(int set, int word);
/* For any type: reads its packet, if it has one, and writes it, if it may. */
void emit_packet_use(void);
/* Stores the register in the output. */
void output(int word, int reg);

#endif
