/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of HIVE share. docs/reference/hive.md has the design. */
#ifndef _HIVE_H
#define _HIVE_H

#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/wrongpath_verifier.h>
#include <linux/xarray.h>

#include "lab.h"
#include "layout.h"

#define SANDBOX_NAME "HIVE"

struct hive_run;
struct lab_code;
struct xdp_buff;

/* tables.c */

/* Whole pages of vmalloc memory, with a place in the BPF space that no other region has. */
struct hive_region {
	void *start;
	size_t bytes;
	unsigned long offset;
	bool read_only;
};

/* What turns the kernel's address of a byte into a program's. */
static inline unsigned long hive_distance(const struct hive_region *region)
{
	return HIVE_SPACE + region->offset - (unsigned long)region->start;
}

/* Of an address in the BPF space or in its shadow. */
static inline unsigned long hive_offset(const void *address)
{
	return (unsigned long)address % HIVE_BYTES;
}

/* A copy of the kernel's top-level table, with an ASID. */
struct hive_tables {
	u64 ttbr;
	u64 *top;
	struct mm_struct *asid_holder;
};

const char *hive_reserve_addresses(void);
int hive_place(struct hive_region *region);
void hive_unplace(const struct hive_region *region);
/* These allocate and free the memory too. */
int hive_alloc_region(struct hive_region *region, size_t bytes, size_t hidden_bytes);
void hive_free_region(const struct hive_region *region);

int hive_open_tables(struct hive_tables *tables);
void hive_close_tables(const struct hive_tables *tables);
int hive_map_region(const struct hive_tables *tables, const struct hive_region *region);
void hive_unmap_region(const struct hive_tables *tables, const struct hive_region *region);
/* Make all of the shadow lead to one page, which is returned. */
void *hive_map_sink(const struct hive_tables *tables);

/* spaces.c */

/* For the programs of one type that one user has loaded with the same capabilities. */
struct hive_space {
	struct hive_tables tables;
	struct list_head list;
	enum bpf_prog_type type;
	kuid_t user;
	kernel_cap_t capabilities;
	u32 holders;
	struct xarray uses;		/* of each region that it has, by its offset */
	struct hive_region slots[];	/* HIVE_DEPTH for each CPU */
};

struct hive_space *hive_get_space(enum bpf_prog_type type);
void hive_put_space(struct hive_space *space);
int hive_attach(struct hive_space *space, const struct hive_region *region);
void hive_detach(struct hive_space *space, const struct hive_region *region);
/* New memory of the space's, which @hidden_bytes follow that are not. */
int hive_add_memory(struct hive_space *space, struct hive_region *region, size_t bytes,
		    size_t hidden_bytes);
/* Does nothing for a region that is all zeros. */
void hive_remove_memory(struct hive_space *space, const struct hive_region *region);

/* maps.c */

struct hive_values {
	struct hive_region region;
	/* Outside the space, and laid out as the region. Locks and timers really lie here. */
	void *twin;
	u32 first, stride, count;
};

void hive_set_up_maps(void);
const struct bpf_map_ops *hive_map_ops(const union bpf_attr *attr);
void *hive_alloc_elements(const struct bpf_map *map, u32 count, u32 element_bytes,
			  u32 *value_distance);
void *hive_alloc_values(const struct bpf_map *map, u64 bytes);
void hive_free_memory(const struct bpf_map *map);
void *hive_private_field(void *field);
bool hive_locate(const struct bpf_map *map, struct wrongpath_place *place);
/* NULL if programs reach none. */
const struct hive_values *hive_values(const struct bpf_map *map);

/* hive.c */

/* What a map's descriptor leads to. */
struct hive_map {
	struct bpf_map *map;
	const struct hive_values *values;
	unsigned long distance;
};

struct hive_callback {
	const struct hive_prog *hive;
	u32 function;
};

/* A program that sleeps cannot borrow a CPU's run and slot, so its runs take turns at these. */
struct hive_sleeper {
	struct mutex lock;	/* held for a whole run */
	struct hive_region slot;
	struct hive_run *run;
};

/* The end of the furthest field that a probe has opened, and the size of the smallest context. */
union hive_reach {
	struct {
		u16 opened, limit;
	};
	u32 both;
};

struct hive_prog {
	const char *unloaded;
	struct hive_space *space;
	const struct hive_map *map_table[HIVE_MAPS];

	struct bpf_prog_aux *aux;
	const struct bpf_verifier_ops *ops;
	const struct bpf_func_proto *perf_output;
	bool polls, has_sockets;
	u32 confined_accesses, alias_barriers, unloaded_at;
	atomic_t probes;
	union hive_reach reach;

	struct hive_region *frames;
	unsigned long frames_taken;
	struct hive_sleeper sleeper;

	u32 map_count, function_count;
	struct hive_map maps[MAX_USED_MAPS];
	struct hive_callback callbacks[];
};

static inline struct hive_prog *hive_prog(const struct bpf_prog *prog)
{
	return prog->aux->sandbox;
}

/* Gives the program its space, with its maps in it. */
int hive_adopt(struct bpf_verifier_env *env);

/* switch.c */

struct hive_cpu {
	const struct hive_tables *entered;	/* NULL while user memory is in reach */
	struct hive_run *run;			/* the innermost */
	u32 depth, first_slot;
	struct hive_run *runs;
	const struct hive_tables *installed;	/* in TTBR1 */
	u64 tcr_inside, tcr_outside;
	struct hive_tables sink;
	void *sink_page;
};

DECLARE_PER_CPU(struct hive_cpu, hive_cpus);

const char *hive_set_up_cpus(void);
void hive_switch_to(struct hive_cpu *cpu, const struct hive_tables *tables);
void hive_leave(bool synchronize);
/* Afterwards no CPU has them in TTBR1. */
void hive_uninstall(const struct hive_tables *tables);

/* run.c */

#define HIVE_RECORDS	8
#define HIVE_DYNPTRS	32
/* Polls between two looks at the clock. */
#define HIVE_FUEL	SZ_16K

struct hive_run {
	const void *contexts[HIVE_OBJECTS];
	const void *sockets[HIVE_OBJECTS];
	unsigned long entry_sp;
	long fuel;
	unsigned long frame_distance;

	const struct bpf_prog *prog;
	const struct hive_tables *tables;
	const struct hive_region *slot;
	struct hive_run *outer;
	u64 first_look_ns;
	const char *fault;

	/* Between runs these are zero. */
	void *lock;
	u32 record_count, dynptr_count;

	u32 fault_at;
	struct hive_record {
		void *in_ring;
		u32 start, bytes;	/* in the slot */
	} records[HIVE_RECORDS];
	struct hive_dynptr {
		const void *place;
		struct bpf_dynptr_kern real;
	} dynptrs[HIVE_DYNPTRS];
};

static inline struct hive_run *hive_current(void)
{
	return __this_cpu_read(hive_cpus.run);
}

static inline u64 hive_sign(u64 descriptor, u64 modifier)
{
	asm volatile(".arch_extension pauth\n pacda %0, %1" : "+r" (descriptor) : "r" (modifier));
	return descriptor;
}

struct hive_run *hive_alloc_runs(u32 count);
/* Make a run this CPU's innermost, and undo that. Preemption is off in between. */
void hive_push(struct hive_run *run);
void hive_pop(struct hive_run *run);
u32 hive_enter(const struct bpf_prog *prog, const void *context);
u32 hive_enter_xdp(const struct bpf_prog *prog, const void *context);
u32 hive_enter_sleeper(const struct bpf_prog *prog, const void *context);
void hive_call_back(void *callback, struct bpf_map *map, void *value);
/* The first cause counts. @at is an instruction as loaded, or U32_MAX. */
void hive_condemn(struct hive_run *run, const char *cause, u32 at);
/* For a helper that holds nothing yet: roll the run back, and unload its program. */
void __noreturn hive_abandon(const char *cause);

/* call.c */

u32 hive_call(u64 r1, u64 r2, u64 r3, u64 count, u64 frame, const struct hive_map *const *maps,
	      struct hive_run *run, void *function);
/* Return from the run's hive_call(). */
void __noreturn hive_roll_back(struct hive_run *run);

/* faults.c */

void hive_check_time(struct hive_run *run, struct pt_regs *regs);

/* frames.c */

void *hive_alloc_frames(const struct bpf_prog *prog, size_t bytes);
bool hive_free_frames(const struct bpf_prog *prog, void *frames);
/* False if the frame does not fit into @place. */
bool hive_copy_frame_in(struct xdp_buff *copy, const struct xdp_buff *real, void *place);
void hive_copy_frame_out(struct xdp_buff *real, const struct xdp_buff *copy);

/* admit.c, rewrite.c */

int hive_admit(struct bpf_verifier_env *env);
int hive_rewrite(struct bpf_verifier_env *env);

/* gem5's core matches a load with older stores by their virtual addresses, and so misses aliases. */
static inline bool hive_fences_aliases(void)
{
	return lab_host == WRONGPATH_HOST_GEM5;
}

/* @kind is 0 for a helper. */
static inline bool hive_is_call(const struct bpf_insn *insn, int kind)
{
	return insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == kind;
}

/* The rewrite's orders to the JIT: stores without a mode, with the order in off. */
enum hive_order {
	HIVE_NOTHING,
	HIVE_HELPER,		/* stands for a call of the helper imm, until the rewrite */
	HIVE_ARGUMENTS,		/* imm has each one's enum hive_argument */
	HIVE_SIZE,		/* trap if dst is HIVE_LARGE_SIZE or more */
	HIVE_CLEAR,		/* R1 to R5 */
	HIVE_DESCRIBE,		/* dst = the signed descriptor of type src and index imm */
	HIVE_POLL,
	HIVE_FENCE,		/* where memory changes hands between two of its addresses */
	HIVE_STUB,		/* a stub's start: HIVE_OBJECT = what dst, of type src, describes */
	HIVE_KEEP_SOCKET,	/* put dst into the table of sockets */
	HIVE_MOVE_PACKET,	/* turn dst from the kernel's address into the program's */
};

enum hive_argument {
	HIVE_IS_NUMBER,
	HIVE_IS_MEMORY,
	HIVE_IS_SIZE,
	HIVE_IS_CONTEXT,
	HIVE_IS_MAP,
};

#define HIVE_ARGUMENT_BITS	3
#define HIVE_ORDER_CODE		(BPF_STX | BPF_IMM | BPF_DW)
#define HIVE_ORDER(order, dst, src, imm) BPF_RAW_INSN(HIVE_ORDER_CODE, dst, src, order, imm)

static inline bool hive_is_order(const struct bpf_insn *insn, enum hive_order order)
{
	return insn->code == HIVE_ORDER_CODE && insn->off == order;
}

/*
 * A stub's accesses are privileged. Its stores go through a register that only the JIT has, and
 * its loads have an imm. Constant blinding keeps both marks.
 */
#define HIVE_OBJECT	15

static inline bool hive_is_privileged(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LDX ? insn->imm : insn->dst_reg == HIVE_OBJECT;
}

/* fields.c */

/* Whether an access would be allowed if its pointer were an exclusive one. */
bool hive_may_be_exclusive(const struct hive_prog *hive, const struct bpf_insn *insn);
int hive_add_stubs(struct bpf_verifier_env *env);
/* Raises the one and lowers the other, unless they would cross. */
bool hive_narrow_reach(struct hive_prog *hive, u32 opened, u32 limit);
/* The index in @func of the stub for the access at @site, or 0. */
u32 hive_find_stub(const struct bpf_prog *func, u32 site, enum hive_type type);

/* jit.c */

int hive_emit_entry(const struct bpf_prog *prog, void *image);
int hive_emit_exit(const struct bpf_prog *prog, void *image);
int hive_emit_access(const struct bpf_prog *prog, const struct bpf_insn *insn, void *image);

/* helpers.c */

struct hive_helper {
	void *function;
	u32 arguments;
};

/* libbpf puts a call of this in place of an access to a field that the kernel lacks. */
#define HIVE_UNRELOCATED	0xbad2310

void hive_unrelocated(void);
/* False if HIVE does not cover it. */
bool hive_find_helper(u32 id, const struct bpf_func_proto *proto, struct hive_helper *helper);
/* The program's map whose values hold these bytes of the shadow, or NULL. */
const struct hive_map *hive_map_at(const void *address, size_t bytes);
/* These abandon the run: the second if it holds a lock, or is condemned already. */
void hive_expect_map(const struct hive_map *entry, enum bpf_map_type type);
void hive_check_run(void);

/* Linux's own helpers. */
#define HIVE_USES(name)	u64 name(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5)
HIVE_USES(bpf_current_task_under_cgroup);
HIVE_USES(bpf_dynptr_data);
HIVE_USES(bpf_dynptr_from_mem);
HIVE_USES(bpf_dynptr_read);
HIVE_USES(bpf_dynptr_write);
HIVE_USES(bpf_probe_read_kernel);
HIVE_USES(bpf_probe_read_kernel_str);
HIVE_USES(bpf_ringbuf_discard);
HIVE_USES(bpf_ringbuf_output);
HIVE_USES(bpf_ringbuf_query);
HIVE_USES(bpf_ringbuf_reserve);
HIVE_USES(bpf_ringbuf_submit);
HIVE_USES(bpf_spin_lock);
HIVE_USES(bpf_spin_unlock);
HIVE_USES(bpf_timer_cancel);
HIVE_USES(bpf_timer_init);
HIVE_USES(bpf_timer_set_callback);
HIVE_USES(bpf_timer_start);

/* records.c */

u64 hive_ringbuf_reserve(const struct hive_map *entry, u64 bytes, u64 flags);
u64 hive_ringbuf_submit(const void *record, u64 flags);
u64 hive_ringbuf_discard(const void *record, u64 flags);
u64 hive_ringbuf_output(const struct hive_map *entry, u64 data, u64 bytes, u64 flags);
u64 hive_ringbuf_query(const struct hive_map *entry, u64 flags);
void hive_discard_records(struct hive_run *run);

/* special_fields.c */

u64 hive_spin_lock(const void *lock);
u64 hive_spin_unlock(const void *lock);
void hive_drop_lock(struct hive_run *run);
u64 hive_timer_init(const void *timer, const struct hive_map *entry, u64 flags);
u64 hive_timer_set_callback(const void *timer, u64 descriptor);
u64 hive_timer_start(const void *timer, u64 ns, u64 flags);
u64 hive_timer_cancel(const void *timer);

/* dynptrs.c */

u64 hive_dynptr_from_mem(u64 data, u64 bytes, u64 flags, void *place);
u64 hive_dynptr_read(u64 to, u64 bytes, const void *place, u64 offset, u64 flags);
u64 hive_dynptr_write(const void *place, u64 offset, u64 from, u64 bytes, u64 flags);
u64 hive_dynptr_data(const void *place, u64 offset, u64 bytes);

/* time.c */

int hive_time(struct wrongpath_timing *timing);

#endif /* _HIVE_H */
