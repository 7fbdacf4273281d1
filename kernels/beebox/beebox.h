/* SPDX-License-Identifier: GPL-2.0 */
/*
 * BeeBox, after sections 5 and 6 of Jin, Gaidis and Kemerlis, "BeeBox: Hardening
 * BPF against Transient Execution Attacks". What its files share.
 */
#ifndef _BEEBOX_H
#define _BEEBOX_H

#include <linux/maple_tree.h>
#include <linux/wrongpath_verifier.h>
#include <net/xdp.h>

#include "lab.h"
#include "layout.h"

#define SANDBOX_NAME "BeeBox"

/* box.c */

#define BOX_BYTES		SZ_4G
/* The paper's figure: four nested runs, each with a context and a packet. */
#define BOX_STACK_BYTES		(280 * SZ_1K)

struct box {
	unsigned long base;
	boxptr __percpu *top;	/* the next program's frame pointer */
	/* private: */
	kuid_t user;
	unsigned int references;
	struct list_head list;
	struct vm_struct *reservation;
	struct maple_tree areas;
	boxptr stacks;
};

/* The caller's own. */
struct box *beebox_get(void);
void beebox_put(struct box *box);
/* Whole zeroed pages, or 0. */
boxptr beebox_alloc(struct box *box, u64 bytes);
boxptr beebox_alloc_percpu(struct box *box, u64 bytes);
void beebox_free(struct box *box, boxptr start);
u64 beebox_area_bytes(struct box *box, boxptr start);

/* maps.c */

/* The kernel's part of a map. */
struct beebox_map {
	struct bpf_map map;
	struct box *box;
	boxptr area, percpu_area;
	boxptr boxed;		/* the programs' struct bpf_map */
	boxptr values;		/* of an array; the first CPU's, if each has its own */
	struct bpf_map **inner;	/* of an array of maps */
};

static inline struct beebox_map *beebox_map(const struct bpf_map *map)
{
	return container_of(map, struct beebox_map, map);
}

static inline void *unbox_in(const struct bpf_map *map, boxptr pointer)
{
	return unbox(beebox_map(map)->box->base, pointer);
}

/* Also true of an array of maps' template, which is a bare struct bpf_map. */
bool beebox_has_ported(const struct bpf_map *map);
const struct bpf_map_ops *beebox_map_ops(const union bpf_attr *attr);
struct bpf_map *beebox_map_alloc(union bpf_attr *attr, u64 bytes, u64 percpu_bytes);
void beebox_map_free(struct bpf_map *map);
u64 beebox_map_bytes(const struct bpf_map *map);
bool beebox_locate(const struct bpf_map *map, struct wrongpath_place *place);

/* array.c, array_of_maps.c, hash.c */

extern const struct bpf_map_ops beebox_array_ops, beebox_percpu_array_ops;
extern const struct bpf_map_ops beebox_array_of_maps_ops, beebox_hash_ops, beebox_lru_ops;

struct bpf_map *beebox_array_alloc(union bpf_attr *attr);
void *beebox_array_lookup(struct bpf_map *map, void *key);
int beebox_array_next_key(struct bpf_map *map, void *key, void *next_key);
int beebox_array_gen_lookup(struct bpf_map *map, struct bpf_insn *insns);

/* beebox.c */

enum beebox_variant {
	BEEBOX_BASIC,
	BEEBOX_RC,
	BEEBOX_CP,
	BEEBOX_RB,
	BEEBOX_BEST,
};

/* What a program has of its context, beyond the plain fields. */
#define BEEBOX_PACKET		BIT(0)
#define BEEBOX_DEVICE		BIT(1)
#define BEEBOX_SHARED_INFO	BIT(2)
#define BEEBOX_CB		BIT(3)
#define BEEBOX_WRITES_PACKET	BIT(4)

/* The paper's limit for a reduced copy. */
#define BEEBOX_MAX_FIELDS	16

struct beebox_field {
	u16 offset, bytes;
};

struct beebox_prog {
	/* What each run reads. */
	unsigned long base;
	boxptr __percpu *top;
	enum beebox_variant variant;
	u32 needs;
	u32 packet_bytes;	/* that it may read */
	u32 headroom_bytes;	/* that it is likely to add to the packet's start */
	u32 field_count;
	struct beebox_field fields[BEEBOX_MAX_FIELDS];

	struct box *box;
	boxptr spare_frames;

	bool uses_context;
	const char *unclean;	/* why its context cannot be a clean pointer */
	bool clears_on_entry, clears_after_calls;
	u32 frame_bytes;	/* from a function's frame pointer to its callee's */
	u32 stack_bytes;	/* all its frames; 0 if it needs no frame pointer */

	u32 confined_accesses, clean_accesses, hardened_calls;
};

static inline struct beebox_prog *beebox_prog(const struct bpf_prog *prog)
{
	return prog->aux->sandbox;
}

static inline bool beebox_copies(const struct beebox_prog *boxed)
{
	return boxed->variant != BEEBOX_CP;
}

/* Gives the program its user's box, unless it has it. */
struct beebox_prog *beebox_adopt(struct bpf_prog *prog);
/* Returns why the mitigation's variant does not take the program, or NULL. */
const char *beebox_choose(struct beebox_prog *boxed, bool is_xdp);

DECLARE_PER_CPU(u32, beebox_cpu_offset);
/* The running program's real context, while it has a copy. */
DECLARE_PER_CPU(const void *, beebox_context);

/* context_skb.c, context_xdp.c */

/* The most that a context and its packet take of the stack. */
#define BEEBOX_MAX_CONTEXT_BYTES	(78 * SZ_1K)

/* Take @bytes of this CPU's stack, until the caller puts @top back. */
static __always_inline boxptr beebox_push(boxptr *top, u32 bytes)
{
	boxptr start = *top - ALIGN(bytes, LAB_LINE_BYTES);

	/* The room between is for the locals of the program's helpers. */
	WRITE_ONCE(*top, start - SU_LOCALS_BYTES);
	barrier();
	return start;
}

/* An XDP program's context, in the kernel's own layout. A copy of the frame follows it. */
struct boxed_xdp {
	struct xdp_buff xdp;
	boxptr copied_from;	/* the headroom before this is not in the box yet */
	struct xdp_rxq_info queue;
	struct net_device device;
};

long beebox_adjust_past_copy(unsigned long base, boxptr context, int offset);
int beebox_copy_packet_bytes(int offset, void *to, int bytes);

/* These return false for a field that cannot be in the box. */
bool beebox_need_skb_field(struct beebox_prog *boxed, u32 visible_offset);
bool beebox_need_xdp_field(struct beebox_prog *boxed, u32 visible_offset);
void beebox_need_skb_member(struct beebox_prog *boxed, u32 offset);

u32 beebox_enter_skb(const struct bpf_prog *prog, const void *context);
u32 beebox_enter_seccomp(const struct bpf_prog *prog, const void *context);
u32 beebox_enter_xdp(const struct bpf_prog *prog, const void *context);
const void *beebox_packet_address(const struct bpf_prog *prog, const struct sk_buff *skb);
void *beebox_alloc_frames(const struct bpf_prog *prog, size_t bytes);
bool beebox_free_frames(const struct bpf_prog *prog, void *frames);

/* verify.c, flow.c, rewrite.c */

/* In a load's imm, which is otherwise 0. Every access without it is confined. */
#define BEEBOX_CLEAN		1

static inline bool calls_subprogram(const struct bpf_insn *call)
{
	return call->src_reg == BPF_PSEUDO_CALL;
}

int beebox_observe(struct bpf_verifier_env *env);
int beebox_verified(struct bpf_verifier_env *env);
int beebox_follow_registers(struct bpf_verifier_env *env);
int beebox_rewrite(struct bpf_verifier_env *env);
int beebox_rewrite_classic(struct bpf_prog **prog, bool seccomp);

/* helpers.c */

#define BEEBOX_MAX_CALL_INSNS	20

/* How many arguments a helper takes, and whether the first is the context. False if unported. */
bool beebox_helper_signature(u32 id, u32 *arguments, bool *takes_context);
bool beebox_is_packet_load(const struct bpf_insn *call);
/* The instructions that replace a call of a kernel function. Returns their number, or 0. */
int beebox_harden_call(const struct beebox_prog *boxed, struct bpf_insn call,
		       struct bpf_insn *insns);

/* frames.c */

void beebox_size_frames(struct beebox_prog *boxed, const struct bpf_prog *prog, u32 depth,
			u32 functions);
int beebox_emit_entry(const struct bpf_prog *prog, void *image);
int beebox_emit_exit(const struct bpf_prog *prog, void *image);

/* Each ISA's jit.c. Registers are BPF's. */

struct lab_code;

void beebox_emit_access(struct lab_code *out, struct bpf_insn insn);
void beebox_emit_clear(struct lab_code *out, int reg);
/* Point the frame pointer at this CPU's top, and lower that; and put it back. */
void beebox_emit_open_stack(struct lab_code *out, boxptr __percpu *top, u32 bytes);
void beebox_emit_close_stack(struct lab_code *out, boxptr __percpu *top);
/* Save the return address and lower the frame pointer; and undo that. */
void beebox_emit_open_frame(struct lab_code *out, u32 bytes);
void beebox_emit_close_frame(struct lab_code *out, u32 bytes);

struct beebox_registers {
	u64 base, frame;
};

/* Calls a hardened function as a program would. */
u64 beebox_call(u64 first, u64 second, u64 third, u64 fourth,
		const struct beebox_registers *registers, const void *function);

#endif /* _BEEBOX_H */
