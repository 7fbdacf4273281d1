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

size_t hive_slot_bytes(enum bpf_prog_type type);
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
	const struct bpf_map *map;
	struct hlist_node by_map;
	struct rcu_head rcu;
};

void hive_set_up_maps(void);
const struct bpf_map_ops *hive_map_ops(const union bpf_attr *attr);
void *hive_alloc_elements(const struct bpf_map *map, u32 count, u32 element_bytes,
			  u32 *value_distance);
void *hive_alloc_values(const struct bpf_map *map, u64 bytes);
void hive_free_memory(const struct bpf_map *map);
void *hive_private_field(void *field);
void *hive_take_kptr(void *field);
bool hive_locate(const struct bpf_map *map, struct wrongpath_place *place);
/* NULL if programs reach none. */
const struct hive_values *hive_values(const struct bpf_map *map);

/* outer_maps.c */

void hive_set_up_outer_maps(void);
/* NULL for any other type of map. */
const struct bpf_map_ops *hive_outer_map_ops(enum bpf_map_type type);
/* In between, the space has the values of whichever maps @outer holds. The caller holds @outer. */
int hive_attach_inner_maps(struct hive_space *space, const struct bpf_map *outer);
void hive_detach_inner_maps(struct hive_space *space, const struct bpf_map *outer);

/* hive.c */

/* What a map's descriptor leads to. All is zero in an entry that stands for an inner map. */
struct hive_map {
	struct bpf_map *map;
	const struct hive_values *values;
	unsigned long distance;
	struct bpf_prog *const *programs;	/* NULL but in an array of programs */
};

struct hive_map hive_make_entry(struct bpf_map *map);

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
	unsigned long stack_bytes;
	const struct hive_map *map_table[HIVE_MAPS];

	struct bpf_prog_aux *aux;
	const struct bpf_verifier_ops *ops;
	const struct bpf_func_proto *perf_output;
	bool polls, has_sockets;
	bool copies_head;	/* a TC program that may load a pointer to its packet */
	bool reads_counted;	/* it may load the fields of tasks and cgroups */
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

static inline bool hive_is_tc(enum bpf_prog_type type)
{
	return type == BPF_PROG_TYPE_SCHED_CLS || type == BPF_PROG_TYPE_SCHED_ACT;
}

/* Whether the kernel reads and writes the program's packet at an address of its own. */
static inline bool hive_shares_packet(const struct bpf_prog *prog)
{
	return prog->type == BPF_PROG_TYPE_XDP || hive_prog(prog)->copies_head;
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
#define HIVE_FORMAT_BYTES	SZ_1K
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

	/* Between runs these are zero. Each union is tested or cleared in one piece. */
	void *lock;
	union {
		struct {
			u8 record_count, reference_count;
			bool has_next;
		};
		u32 unfinished;
	};
	union {
		struct {
			u8 dynptr_count, inner_count, target_count, tail_calls;
		};
		u32 counts;
	};

	u32 fault_at;
	bool lost_writes;		/* to the head, for want of memory */
	void *head;			/* where the copy of skb->data lies, if there is one */
	const struct bpf_prog *next;	/* of a tail call */
	struct hive_record {
		void *in_ring;
		u32 start, bytes;	/* in the slot */
	} records[HIVE_RECORDS];
	struct hive_dynptr {
		const void *place;
		struct bpf_dynptr_kern real;
	} dynptrs[HIVE_DYNPTRS];
	const void *references[HIVE_COUNTED_TYPES][HIVE_OBJECTS];
	struct hive_map inner_maps[HIVE_INNER_MAPS];
	char format[HIVE_FORMAT_BYTES];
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
/* In between, a helper may access user memory, and must not access the shadow. */
void hive_step_out(void);
void hive_step_in(struct hive_run *run);
u32 hive_enter(const struct bpf_prog *prog, const void *context);
u32 hive_enter_tc(const struct bpf_prog *prog, const void *context);
u32 hive_enter_xdp(const struct bpf_prog *prog, const void *context);
u32 hive_enter_sleeper(const struct bpf_prog *prog, const void *context);
void hive_call_back(void *callback, struct bpf_map *map, void *value);
/* Calls the main function of run->prog, with the run's context, on this frame. */
u64 hive_start(struct hive_run *run, u64 frame);
/* Once the program has returned: unloads it if it has failed, or has left anything unfinished. */
bool hive_unload_if_failed(struct hive_run *run);
/* The first cause counts. @at is an instruction as loaded, or U32_MAX. */
void hive_condemn(struct hive_run *run, const char *cause, u32 at);
/* For a helper that holds nothing yet: roll the run back, and unload its program. */
void __noreturn hive_abandon(const char *cause);

/* call.c */

u64 hive_call(u64 r1, u64 r2, u64 r3, u64 count, u64 frame, const struct hive_map *const *maps,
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

/* heads.c */

/* Linux's helpers all have this type. */
typedef u64 (*hive_function_t)(u64 r1, u64 r2, u64 r3, u64 r4, u64 r5);

#define HIVE_LONG_HEAD	"its packet's head grew beyond 64 KiB"

/* Makes a copy of the head, or gives it up, as run->prog needs. False if it does not fit. */
bool hive_fit_head(struct hive_run *run);
void hive_return_head(struct hive_run *run);
u64 hive_read_packet(u64 skb, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped);
u64 hive_change_packet(u64 skb, u64 r2, u64 r3, u64 r4, u64 r5, hive_function_t wrapped);
u64 hive_load_bytes(u64 skb, u64 offset, u64 to, u64 bytes, u64 r5, hive_function_t wrapped);
u64 hive_store_bytes(u64 skb, u64 offset, u64 from, u64 bytes, u64 flags, hive_function_t wrapped);
u64 hive_pull_data(u64 skb, u64 bytes, u64 r3, u64 r4, u64 r5, hive_function_t wrapped);
u64 hive_replace_checksum(u64 skb, u64 offset, u64 from, u64 to, u64 flags,
			  hive_function_t wrapped);

/* tail_calls.c */

#define HIVE_TOO_DEEP	"its calls nest too deeply"

/* True if the caller is to return, and leave the rest to run->next. */
u64 hive_tail_call(u64 context, const struct hive_map *entry, u32 index);
/* Runs run->next, and those that it calls in turn, on this frame. Returns the last one's result. */
u64 hive_follow_tail_calls(struct hive_run *run, u64 frame);
/* The same as a helper, for a subprogram. */
u64 hive_continue_in_callee(u64 frame);

/* encodings.c, admit.c, rewrite.c */

bool hive_is_well_formed(const struct bpf_insn *insn);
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
	HIVE_WRAP,		/* HIVE_X_WRAPPED = the function that a call with this imm has */
};

enum hive_argument {
	HIVE_IS_NUMBER,
	HIVE_IS_MEMORY,
	HIVE_IS_SIZE,
	HIVE_IS_CONTEXT,
	HIVE_IS_MAP,
	HIVE_IS_COUNT,		/* not the program's: the count of runs, to sign a result with */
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
/* Whether it would then load a pointer that no descriptor can stand for. */
bool hive_may_load_kernel_pointer(const struct hive_prog *hive, const struct bpf_insn *insn);
/* Sets has_sockets and copies_head. */
void hive_survey_fields(const struct bpf_prog *prog);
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
	void *wrapped;		/* NULL, or its sixth argument */
	u32 arguments;
};

/* libbpf puts a call of this in place of an access to a field that the kernel lacks. */
#define HIVE_UNRELOCATED	0xbad2310

/* False if HIVE does not cover it. @id is a helper's that the program may call, or a kfunc's. */
bool hive_find_helper(const struct bpf_prog *prog, u32 id, struct hive_helper *helper);
/* An id beyond those of the helpers, or 0 if HIVE does not cover it. */
u32 hive_kfunc_id(const char *name);
/* Abandons a run that holds a lock, or is condemned already. */
void hive_check_run(void);

/* map_helpers.c */

#define HIVE_WRONG_MAP	"it gave a helper a map of the wrong type"

extern const struct hive_map hive_inner_entries[HIVE_INNER_MAPS];

/* The run's map whose values hold these bytes of the shadow, or NULL. */
const struct hive_map *hive_map_at(const void *address, size_t bytes);
/* Returns the map as an argument for Linux's helper, or abandons the run. */
u64 hive_expect_map(const struct hive_map *entry, enum bpf_map_type type);
u64 hive_map_lookup_elem(const struct hive_map *entry, void *key);
u64 hive_map_lookup_percpu_elem(const struct hive_map *entry, void *key, u32 cpu);
u64 hive_map_update_elem(const struct hive_map *entry, void *key, void *value, u64 flags);
u64 hive_map_delete_elem(const struct hive_map *entry, void *key);
u64 hive_redirect_map(const struct hive_map *entry, u64 key, u64 flags);
u64 hive_perf_event_output(u64 context, const struct hive_map *entry, u64 flags, u64 data,
			   u64 bytes);
u64 hive_current_task_under_cgroup(const struct hive_map *entry, u64 index);
u64 hive_skb_under_cgroup(u64 skb, const struct hive_map *entry, u64 index);

/* reads.c */

/* The kernel's own address of memory that the run may write. Abandons it if there is none. */
u64 hive_writable(const void *address, size_t bytes);
/* Where a helper outside the space finds what a program's number points at, or 0. */
u64 hive_readable(u64 address);
/* The arguments must not point into the shadow. */
u64 hive_call_outside(hive_function_t function, u64 r1, u64 r2, u64 r3, u64 r4, u64 r5);
u64 hive_probe_read_kernel(u64 to, u64 bytes, u64 from);
u64 hive_probe_read_kernel_str(u64 to, u64 bytes, u64 from);
u64 hive_read_user(const void *to, u64 bytes, u64 from, u64 r4, u64 r5, hive_function_t wrapped);
u64 hive_read_either(const void *to, u64 bytes, u64 from, u64 r4, u64 r5, hive_function_t wrapped);
u64 hive_get_stack(u64 context, const void *to, u64 bytes, u64 flags, u64 r5,
		   hive_function_t wrapped);
u64 hive_get_stackid(u64 context, const struct hive_map *entry, u64 flags, u64 r4, u64 r5,
		     hive_function_t wrapped);
u64 hive_wrongpath_pread(u64 fd, const void *buffer, u64 bytes, u64 offset);

/* formats.c */

u64 hive_trace_printk(const char *format, u64 bytes, u64 r3, u64 r4, u64 r5,
		      hive_function_t wrapped);
u64 hive_trace_vprintk(const char *format, u64 bytes, const u64 *values, u64 value_bytes, u64 r5,
		       hive_function_t wrapped);
u64 hive_snprintf(const void *to, u64 bytes, const char *format, const u64 *values, u64 value_bytes,
		  hive_function_t wrapped);

/* references.c */

/* Linux's own kfuncs. */
struct task_struct *bpf_task_from_pid(s32 pid);
void bpf_task_release(struct task_struct *task);
struct cgroup *bpf_cgroup_from_id(u64 id);
void bpf_cgroup_release(struct cgroup *cgroup);

u32 hive_btf_id(enum hive_type type);
/* The type that a map's field refers to, or 0 if it is no kptr that HIVE covers. */
enum hive_type hive_kptr_type(const struct btf_field *field);
u64 hive_kptr_xchg(void *field, u64 descriptor, u64 count);
u64 hive_task_from_pid(u64 pid, u64 count);
u64 hive_task_release(u64 descriptor);
u64 hive_cgroup_from_id(u64 id, u64 count);
u64 hive_cgroup_release(u64 descriptor);
void hive_drop_references(struct hive_run *run);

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
HIVE_USES(bpf_skb_under_cgroup);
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

/* Where the field that @address names really lies. Abandons the run if there is none of @type. */
void *hive_real_field(const void *address, enum btf_field_type type, const struct hive_map **owner,
		      const struct btf_field **field);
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
