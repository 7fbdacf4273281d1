/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest program that tries a sandbox. Each case runs in a process of its own and prints lines of
 * JSON, [case, key, value], which the tests of each sandbox judge.
 */
#ifndef BOXTEST_H
#define BOXTEST_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/wrongpath.h>

#define COUNT(...)	(sizeof(__VA_ARGS__) / sizeof(*(__VA_ARGS__)))
#define POINTER(p)	((__u64)(unsigned long)(p))

/* main.c */
extern int lab;
extern bool dump_code;
extern int tries;

long must(long result, const char *what);
void run_case(void (*body)(int), int argument, const char *format, ...);
void report(const char *key, const char *format, ...);
void report_text(const char *key, const char *text);
/* What is noted must be the same under every mitigation. */
void note(const char *what, __u64 value);
void note_bytes(const char *what, const void *bytes, size_t length);
__u64 hash_bytes(const void *bytes, size_t length);
/* Seeded by the case's name. */
__u64 random_word(void);
__u32 below(__u32 limit);
void randomize(void *bytes, size_t length);

/* assembler.c */
#define FP		10
#define MEMSX		0x80
#define MAY_GOTO	0xe0

extern struct bpf_insn insns[];
extern int insn_count;

int emit(int code, int dst, int src, int off, int imm);
void alu(int op, int dst, int imm);
void alu_reg(int op, int dst, int src);
void address(int dst, int base, int off);
void ldx(int size, int dst, int src, int off);
void stx(int size, int dst, int off, int src);
void st(int size, int dst, int off, int imm);
void atomic_add(int dst, int off, int src);
void constant(int dst, __u64 value);
void map_pointer(int dst, int map);
void value_pointer(int dst, int map, int off);
void copy(int dst, int dst_off, int src, int src_off, int bytes, int scratch);
void helper(int id);
void lookup(int map, int key);
void leave(int result);
void leave_with_r0(void);
/* A jump or call has no target until it is aimed, or lands on the next instruction. */
int jump(int op, int dst, int imm);
int jump_reg(int op, int dst, int src);
int may_goto(void);
int call(void);
void aim(int from, int to);
void land(int from);
int size_code(int bytes);

/* load.c. Requests return minus the errno when they fail. */
enum context {
	UNUSED,
	CLEAN,		/* only read */
	UNCLEAN,	/* spilled, written, or in a register that a subprogram saves */
};

#define FILTER		BPF_PROG_TYPE_SOCKET_FILTER
#define XDP		BPF_PROG_TYPE_XDP
#define TC		BPF_PROG_TYPE_SCHED_CLS
#define KPROBE		BPF_PROG_TYPE_KPROBE
#define TRACEPOINT	BPF_PROG_TYPE_TRACEPOINT
#define RAW_TRACEPOINT	BPF_PROG_TYPE_RAW_TRACEPOINT

/* The one value of a mapped array, by which a case talks to its programs. */
struct io {
	__u64 in[128];
	__u64 out[128];
};

#define IN(word)	((int)offsetof(struct io, in) + 8 * (word))
#define OUT(word)	((int)offsetof(struct io, out) + 8 * (word))

extern struct io *io;
extern int io_map;
extern __u64 last_output[COUNT(io->out)];
extern int output_changes;
extern char verifier_log[];

void open_io(void);
/* Notes the output and clears it. A copy stays in last_output. */
void note_output(void);
int request(enum bpf_cmd cmd, union bpf_attr *attr);
int create_map(int type, __u32 key_bytes, __u32 value_bytes, __u32 entries, __u32 flags);
int create_outer_map(int type, int inner, __u32 entries);
int element(enum bpf_cmd cmd, int map, const void *key, void *value, __u64 flags);
int set_inner_map(int outer, __u32 slot, int inner);
void wait_for_frees(void);
const char *type_name(int type);
int try_load(int type);
int try_load_as(const union bpf_attr *options);
/* These report the program, and end the case if it was refused. */
int load(int type, enum context context);
void describe(int fd, int error, const char *type, enum context context);
/* The length that a filter sees in run(). */
#define TEST_LENGTH	50
__u32 run(int program, __u32 repeat);
int possible_cpus(void);

/* sockets.c. All of them are the guest's own: on its loopback device, or local. */
struct link {
	int sender, receiver;
};

void raise_loopback(void);
int bound_socket(int type, int port);
int connect_to(int fd, int port);
struct link udp_link(void);
struct link local_link(void);
void attach(int fd, int option, int program);
int attach_classic(int fd, int option, struct sock_filter *code, int count);
/* Sends @bytes random bytes, the first @linear in the packet's head, and notes what arrives. */
int pass_packet(struct link link, size_t bytes, size_t linear);

/* maps.c */
struct map_kind {
	const char *name;
	int type;
	__u32 flags;
};

#define MAP_KINDS	10
extern const struct map_kind map_kinds[MAP_KINDS];

bool is_array(const struct map_kind *kind);
bool is_percpu(const struct map_kind *kind);
bool is_lru(const struct map_kind *kind);
int create_kind(const struct map_kind *kind, __u32 value_bytes, __u32 entries);
/* Filters that update, look up and delete. With an @outer_type they find the map in such a one. */
void load_operations(int programs[3], int map, int key_bytes, int value_bytes, int outer_type);
/* The key and the value have OPERAND_BYTES each. A lookup gives 1 if it finds the key. */
#define OPERAND_BYTES	256
int run_operation(int program, const void *key, const void *value, __u64 flags);

/* unverified.c: for programs that only a sandbox without the path analysis would take. */
/* From here on the verifier allows no more than it does a user who may load XDP. */
void drop_capabilities(void);
/* Ends the case if the program is refused. */
int load_or_end(int type);
void report_fate(int program);
/* Reports the result and the fate, and then whether another program still runs. */
void run_and_report(int program);
void run_another(void);
/* HIVE's limit on a run. On a busy host, QEMU's clock would pass a short one by itself. */
enum { SHORT_MS = 10, LONG_MS = 60000 };
void limit_time(int milliseconds);

/* typed.c: a map whose values have a lock and a timer. */
struct special {
	struct bpf_spin_lock lock;
	struct bpf_timer timer;
	__u64 count;
};

#define SPECIAL(field)	((int)offsetof(struct special, field))

/* It has entries for the keys 0 and 1. */
int create_special(int type);
/* With the types of two functions, of which the second starts at @second. */
int try_load_two_functions(int type, int second);
int load_two_functions(int type, int second, enum context context);
/* An XDP program whose second function starts at @callback. */
int load_with_callback(int callback);

/* The groups of cases, a file each. */
void instruction_cases(void);
void map_cases(void);
void map_rule_cases(void);
void filter_cases(void);
void xdp_cases(void);
void tc_cases(void);
void tracing_cases(void);
void tail_call_cases(void);
void inner_map_cases(void);
void trie_cases(void);
void buffer_cases(void);
void redirect_cases(void);
void helper_cases(void);
void printing_cases(void);
void classic_cases(void);
void refusal_cases(void);
void component_cases(void);
void user_cases(void);
void memory_cases(void);
void nesting_cases(void);
void parallel_cases(void);
void encoding_cases(void);
void property_cases(void);
void rewritten_cases(void);
void descriptor_cases(void);
void forgery_cases(void);

#endif
