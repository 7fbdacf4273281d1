/* SPDX-License-Identifier: GPL-2.0 */
/*
 * BeeBox, after sections 5 and 6 of Jin, Gaidis and Kemerlis, "BeeBox: Hardening
 * BPF against Transient Execution Attacks". What its files share.
 */
#ifndef _BEEBOX_H
#define _BEEBOX_H

#include <linux/maple_tree.h>
#include <linux/wrongpath_verifier.h>

#include "lab.h"
#include "layout.h"

#define SANDBOX_NAME "BeeBox"

/* box.c */

#define BOX_BYTES		SZ_4G
/* The paper's figure: four nested runs, each with a context and a packet. */
#define BOX_STACK_BYTES		(280 * SZ_1K)
/* The most that a context and its packet take of that. */
#define BEEBOX_MAX_CONTEXT_BYTES	(78 * SZ_1K)
/* For runs inside a helper: as many as there can be tail calls, and the usual ones below them. */
#define BOX_DEEP_STACK_BYTES	((MAX_TAIL_CALL_CNT / 3 + 1) * BOX_STACK_BYTES)

struct box {
	unsigned long base;
	boxptr __percpu *top;	/* the next program's frame pointer */
	boxptr deep_stacks;	/* or 0, until a program needs them */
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
void beebox_hold(struct box *box);
void beebox_put(struct box *box);
bool beebox_add_deep_stacks(struct box *box);
/* Whole zeroed pages, or 0. */
boxptr beebox_alloc(struct box *box, u64 bytes);
boxptr beebox_alloc_percpu(struct box *box, u64 bytes);
/* An area with the same pages as a part of the kernel's virtual memory, or 0. */
boxptr beebox_share(struct box *box, const void *memory, u64 bytes);
/* An area without pages, or 0; and zeroed pages for its first @bytes, where it lacks them. */
boxptr beebox_reserve(struct box *box, u64 bytes);
bool beebox_populate(struct box *box, boxptr start, u64 bytes);
void beebox_free(struct box *box, boxptr start);
/* Those that have pages. */
u64 beebox_area_bytes(struct box *box, boxptr start);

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
#define BEEBOX_METADATA		BIT(4)
#define BEEBOX_QDISC		BIT(5)
#define BEEBOX_TIMES		BIT(6)
/* What it does. */
#define BEEBOX_WRITES_PACKET	BIT(7)
#define BEEBOX_MOVES_START	BIT(8)
#define BEEBOX_LINEAR		BIT(9)	/* counts on a frame without fragments */
#define BEEBOX_ANY_BYTE		BIT(10)	/* has helpers reach all of a frame, or move its end */
#define BEEBOX_WHOLE_FRAME	(BEEBOX_LINEAR | BEEBOX_ANY_BYTE)
#define BEEBOX_IN_STEP		BIT(11)	/* see struct beebox_run */
#define BEEBOX_TAIL_CALLS	BIT(12)
#define BEEBOX_NESTS		BIT(13)	/* has a helper run other programs */

/* The paper's limit for a reduced copy. */
#define BEEBOX_MAX_FIELDS	16

struct beebox_field {
	u16 offset, bytes;
};

typedef u32 program_entry(const struct bpf_prog *prog, const void *context);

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
	bool is_xdp;
	u64 written_fields;	/* a bit for each word of struct __sk_buff */
	program_entry *enter;	/* runs it alone, without the programs that it tail-calls */

	struct box *box;
	boxptr spare_frames;
	struct beebox_proxy **proxies;
	u32 proxy_count;

	/* How the verifier would convert its accesses to the context, and how it does. */
	const struct bpf_verifier_ops *linux_ops;
	struct bpf_verifier_ops ops;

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
const char *beebox_choose(struct beebox_prog *boxed);

DECLARE_PER_CPU(u32, beebox_cpu_offset);
/* The running program's real context, while it has a copy. */
DECLARE_PER_CPU(const void *, beebox_context);

/* st_programs.c: for a program that makes tail calls. */
program_entry beebox_enter_chain;

/* observe.c, verify.c, flow.c, rewrite.c */

/* In a load's imm, which is otherwise 0. Every access without it is confined. */
#define BEEBOX_CLEAN		1

static inline bool calls_subprogram(const struct bpf_insn *call)
{
	return call->src_reg == BPF_PSEUDO_CALL;
}

static inline bool is_helper_call(const struct bpf_insn *insn, enum bpf_func_id id)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm == id;
}

int beebox_observe(struct bpf_verifier_env *env);
int beebox_verified(struct bpf_verifier_env *env);
int beebox_follow_registers(struct bpf_verifier_env *env);
int beebox_rewrite(struct bpf_verifier_env *env);
int beebox_rewrite_classic(struct bpf_prog **prog, bool seccomp);

/* frames.c */

void beebox_size_frames(struct beebox_prog *boxed, const struct bpf_prog *prog, u32 depth,
			u32 functions);
/*
 * Makes room for runs inside a helper. Returns this CPU's top, which the caller
 * must put back, or 0 if there is no room.
 */
boxptr beebox_descend(struct box *box);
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
