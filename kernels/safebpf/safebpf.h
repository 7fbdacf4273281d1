/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SafeBPF, after sections 4 to 6 of Lim, Prasad, Han and Pasquier, "SafeBPF:
 * Hardware-assisted Defense-in-depth for eBPF Kernel Extensions". What its files share.
 */
#ifndef _SAFEBPF_H
#define _SAFEBPF_H

#include <linux/wrongpath_verifier.h>

#include "lab.h"
/* From the ISA's folder. */
#include "tags.h"

#define SANDBOX_NAME "SafeBPF"

struct xdp_sock;

/* safebpf.c */

enum safebpf_checks { SAFEBPF_MASKS, SAFEBPF_TAGS, SAFEBPF_ANALOGS };
enum safebpf_context { SAFEBPF_PARTIAL, SAFEBPF_FULL, SAFEBPF_IN_PLACE };

struct safebpf_variant {
	const char *name;
	enum safebpf_checks checks;
	enum safebpf_context context;
};

extern struct safebpf_variant safebpf;

/* components.c */

/* A masked access at a component's last byte reaches past it, so nothing may lie there. */
#define SAFEBPF_GUARD_BYTES	16

/* What programs may reach of a map. With masks, @bytes is a power of two and aligns @start. */
struct safebpf_component {
	void *start;
	size_t bytes;
	void *allocation;
	size_t allocated_bytes;
	struct vm_struct *area;		/* if its pages are mapped one by one */
	struct xarray outer_ids;	/* of the maps of maps that have held its map */
	void *ring;			/* Linux's header, if it is a ring buffer's */
	struct list_head among_rings;
};

/* Zeroed memory, with @header_bytes outside the sandbox just before it. NULL if there is none. */
void *safebpf_alloc(const struct bpf_map *map, u64 header_bytes, u64 bytes);
/* For a map that lies in its own header. */
int safebpf_move(const struct bpf_map *from, const struct bpf_map *to);
void *safebpf_map_ring(const struct bpf_map *map, struct page **pages, u32 header_pages);
void *safebpf_ring_of(const void *record);
void safebpf_free(const struct bpf_map *map);
/* NULL if the map's values are outside the sandbox. */
struct safebpf_component *safebpf_component(const struct bpf_map *map);

/* maps.c */

void safebpf_set_up_maps(void);
/* Whether maps like this one have components. It may be the template of inner maps. */
bool safebpf_holds(const struct bpf_map *map);
const struct bpf_map_ops *safebpf_map_ops(const union bpf_attr *attr);
void *safebpf_alloc_elements(const struct bpf_map *map, u32 count, u32 element_bytes,
			     u32 *value_distance);
void *safebpf_alloc_values(const struct bpf_map *map, u64 bytes);
bool safebpf_locate(const struct bpf_map *map, struct wrongpath_place *place);

/* inner.c */

/* The masks of the component in which an access last found its address. */
struct safebpf_slot {
	unsigned long mask, start;
};

#define SAFEBPF_SLOTS	8

struct metadata;

/* A map of maps calls this to take a reference to a new inner map. */
void *safebpf_get_inner_map(struct bpf_map *outer, struct file *file, int fd);
/* Returns once no program can reach the component through a slot. */
void safebpf_forget_inner_map(struct safebpf_component *component);
/* Before a run: the slots lead to none but this program's components. */
void safebpf_check_slots(struct metadata *meta);
/* Called by a program. It leaves the slot as it is unless one of its components has the address. */
void safebpf_find(struct safebpf_slot *slot, unsigned long address, void *data);

/* fields.c */

#define SAFEBPF_MAX_OBJECTS	5
#define SAFEBPF_MAX_FIELDS	96

/* What the context is. A PACKET is a socket buffer whose data the program may reach directly. */
enum safebpf_layout { SAFEBPF_PLAIN, SAFEBPF_SAMPLE, SAFEBPF_SKB, SAFEBPF_PACKET, SAFEBPF_XDP };

enum safebpf_layout safebpf_layout(const struct bpf_prog *prog);

/* The context, which is object 0, or something that it points at. */
struct safebpf_object {
	u8 parent;
	bool is_shared_info;	/* it lies past what the pointer points at, by the skb's end */
	u16 pointer;		/* where the parent has that pointer */
	u16 start, end;		/* of its fields */
};

/* It lies within one aligned word of 8 bytes. */
struct safebpf_field {
	u16 offset;
	u8 bytes;
	u8 object : 7;
	u8 written : 1;
};

/* What a program uses of its context, in the kernel's own layout. */
struct safebpf_fields {
	u8 object_count, field_count;
	bool writes, too_many;
	bool has_frame, has_packet;	/* XDP's, or a socket buffer's */
	bool writes_frame;		/* either of them */
	bool clears_tstamp_type;
	u32 frame_bytes;		/* that it may reach */
	struct safebpf_object objects[SAFEBPF_MAX_OBJECTS];
	struct safebpf_field fields[SAFEBPF_MAX_FIELDS];
};

struct safebpf_site;

/* These note what an access needs. */
void safebpf_need_access(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site);
void safebpf_need_classic(struct bpf_prog *prog, bool seccomp);
void safebpf_need_all(struct bpf_prog *prog, const struct bpf_verifier_ops *ops);

/* A program's own */

/* A set of components, one in each byte from the lowest. Others are 2 plus a map's index. */
#define SAFEBPF_PRIVATE		1
#define SAFEBPF_FIRST_MAP	2
#define SAFEBPF_COMPONENTS	(SAFEBPF_FIRST_MAP + MAX_USED_MAPS)
/* The numbers from here on stand for whichever component a slot has. */
#define SAFEBPF_FIRST_SLOT	SAFEBPF_COMPONENTS

/* What a lookup returns. The entries of the last two lie in the kernel's own objects. */
enum safebpf_result { SAFEBPF_VALUE, SAFEBPF_MAP, SAFEBPF_DEVICE, SAFEBPF_SOCKET };

/* What the verifier has shown of one instruction as loaded. */
struct safebpf_site {
	u32 components;		/* that an access, or the key of a lookup, may lie in */
	bool needs_slot;	/* they are too many, or one is an inner map's */
	u8 outside;		/* the number of a map that it reaches, and that has no component */
	/* A bit for each argument that on some path points into one of these. */
	u8 into_context, into_packet, into_socket, elsewhere;
	u8 into_kernel;		/* likewise for a typed kernel object, which is elsewhere too */
	u8 rebased_arguments;	/* plain ones, which are to point into the real context */
	u8 results;		/* of a lookup, a bit for each */
	bool is_call;		/* of a helper, even if that is inlined later */
	u16 helper;
	bool takes_context, takes_record, returns_pointer;
	bool loads_pointer;	/* from the context */
	bool ends_in_number;	/* and then loads a number through it */
};

struct safebpf_prog {
	/* What each run reads. */
	u32 data_bytes;
	bool copies, tags_in_place, switches, checks;
	unsigned long tag;	/* the bits that its pointers lack */
	struct safebpf_fields context;

	bool unclones;		/* in place of the prologue that Linux gives a packet's writer */
	bool copies_entries, calls_tail;
	u32 slot_users;		/* how many accesses */
	u32 abort_verdict;
	u64 serial;

	bool manages, nests;
	u32 confined_accesses;
	struct safebpf_site *sites;	/* until it is rewritten */
	u32 map_count;
	const struct safebpf_component *components[SAFEBPF_COMPONENTS];
	u32 outer_ids[SAFEBPF_COMPONENTS];	/* 0 but for a map of maps */
};

static inline struct safebpf_prog *safebpf_prog(const struct bpf_prog *prog)
{
	return prog->aux->sandbox;
}

/* Gives the program its part, unless it has it. */
struct safebpf_prog *safebpf_adopt(struct bpf_prog *prog);
/* Once it is rewritten. */
void safebpf_finish(struct bpf_prog *prog);

/* pool.c */

/* The paper's half page. A program that may reach a packet gets a whole one. */
#define SAFEBPF_DATA_BYTES	SZ_2K
#define SAFEBPF_LARGE_DATA_BYTES SZ_4K
/* The verifier's limit for all frames together, and what its own rewrites add. */
#define SAFEBPF_STACK_BYTES	(MAX_BPF_STACK + MAX_CALL_FRAMES * 16)

/* The real context lies this far from the data's start, in the metadata. */
#define SAFEBPF_CONTEXT_OFFSET	(-(int)sizeof(void *))
/* And the slots lie before it. */
#define SAFEBPF_SLOT_OFFSET(number) \
	(SAFEBPF_CONTEXT_OFFSET - \
	 (int)sizeof(struct safebpf_slot) * (SAFEBPF_FIRST_SLOT + SAFEBPF_SLOTS - (number)))
/* Copies of the entries of redirect maps lie between the heap and the stack. */
#define SAFEBPF_ENTRIES		32
#define SAFEBPF_ENTRIES_BYTES	(SAFEBPF_ENTRIES * sizeof(u64))

int safebpf_set_up_sandboxes(void);
/* For a program in whose runs others may nest. */
int safebpf_deepen_sandboxes(void);

/* run.c */

/* The first is for programs without a socket buffer's packet, tail calls, slots or entries. */
u32 safebpf_enter(const struct bpf_prog *prog, const void *context);
u32 safebpf_enter_any(const struct bpf_prog *prog, const void *context);
/*
 * Called by a main function and by a subprogram in place of a tail call. Unless they return 0,
 * the caller is to return the low half of that.
 */
u64 safebpf_tail_call(u64 context, struct bpf_array *programs, u32 index);
u64 safebpf_nested_tail_call(u64 context, struct bpf_array *programs, u32 index);

/* calls.c */

/* Called by a program in place of @helper, and with its other arguments. */
u64 safebpf_call_with_frame(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5);
u64 safebpf_call_reading_skb(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5);
u64 safebpf_call_changing_skb(u64 helper, u64 r2, u64 r3, u64 r4, u64 r5);
/* Called with the result of a lookup. They return what the program gets in its place. */
void *safebpf_copy_device(const struct bpf_devmap_val *entry);
void *safebpf_copy_socket(const struct xdp_sock *socket);

/* observe.c, verify.c, rewrite.c */

static inline bool safebpf_calls_helper(const struct bpf_insn *insn)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg;
}

int safebpf_observe(struct bpf_verifier_env *env);
int safebpf_verified(struct bpf_verifier_env *env);
int safebpf_rewrite(struct bpf_verifier_env *env);
int safebpf_rewrite_classic(struct bpf_prog **prog, bool seccomp);

/*
 * The rewrite's orders to the JIT. Each is a load with an imm, which no real one
 * has, and the order in off. The first two follow the access that they are about,
 * since constant blinding puts instructions before it. An access without either
 * is to the private data.
 */
enum safebpf_order {
	SAFEBPF_IS_IN,		/* imm has the components */
	SAFEBPF_IS_HELPERS,	/* an inlined helper's access to the kernel's own data */
	SAFEBPF_FIND,		/* before an access at dst + (s16)imm, whose slot is imm >> 16 */
	SAFEBPF_SWAP_CONTEXT,	/* dst = the real context */
	SAFEBPF_REBASE,		/* dst moves from the context's copy to the real one */
	SAFEBPF_TAG,		/* dst gets the sandbox's tag, unless it is NULL */
	SAFEBPF_UNTAG,
	SAFEBPF_CHECKS_OFF,
	SAFEBPF_CHECKS_ON,
};

#define SAFEBPF_ORDER(order, dst, imm) \
	BPF_RAW_INSN(BPF_LDX | BPF_MEM | BPF_DW, dst, 0, order, imm)

static inline bool safebpf_is_order(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LDX && insn->imm;
}

/* Each ISA's jit.c */

struct lab_code;

/* An access that is neither masked nor stood in for has no @components. */
void safebpf_emit_access(struct lab_code *out, const struct safebpf_prog *safe,
			 struct bpf_insn insn, u32 components);
void safebpf_emit_order(struct lab_code *out, const struct safebpf_prog *safe,
			struct bpf_insn order);
/* The main function's second argument is its private data. Set the base and the frame pointer. */
void safebpf_emit_open_stack(struct lab_code *out, u32 data_bytes);
/* A subprogram saves its caller's registers on the kernel's stack. */
void safebpf_emit_open_frame(struct lab_code *out, const struct bpf_prog *prog);
void safebpf_emit_close_frame(struct lab_code *out, const struct bpf_prog *prog);

#endif /* _SAFEBPF_H */
