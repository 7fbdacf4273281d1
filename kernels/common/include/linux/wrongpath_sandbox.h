/* SPDX-License-Identifier: GPL-2.0 */
/* The lab's hooks for a sandbox, and what a sandbox builds on. */
#ifndef _LINUX_WRONGPATH_SANDBOX_H
#define _LINUX_WRONGPATH_SANDBOX_H

#include <linux/filter.h>
#include <linux/slab.h>
#include <linux/wrongpath.h>

struct wrongpath_prog;
struct wrongpath_timing;

/* Where the data of a map lies. */
struct wrongpath_place {
	void *start;		/* of an array, its first value */
	size_t bytes;
	unsigned long base;	/* what the sandbox adds to a program's pointers */
	unsigned long tag;	/* the bits in which those differ from the kernel's */
	/* The part of its allocation that lies past the data and outside the sandbox, if any. */
	void *slack, *slack_end;
};

/**
 * struct wrongpath_sandbox_maps - where the data of maps lies
 * @map_ops: the operations for a new map, or NULL for Linux's own.
 * @alloc_elements: optional. Zeroed memory for a hash map's elements, and as much
 *	again in the sandbox, @value_distance further on, for their values. A map with
 *	BPF_F_NO_PREALLOC gets all its elements in this way too.
 * @alloc_values: with the former. Zeroed memory for the values of a per-CPU array,
 *	a per-CPU hash map or a trie. The map decides where in it each value lies.
 * @map_ring: optional. Maps a ring buffer, whose data pages come twice.
 * @ring_of: with the former. What that returned, given the address of a record.
 * @free_memory: with any of the three that give memory, and undoes it.
 */
struct wrongpath_sandbox_maps {
	const struct bpf_map_ops *(*map_ops)(const union bpf_attr *attr);
	void *(*alloc_elements)(const struct bpf_map *map, u32 count, u32 element_bytes,
				u32 *value_distance);
	void *(*alloc_values)(const struct bpf_map *map, u64 bytes);
	void *(*map_ring)(const struct bpf_map *map, struct page **pages, u32 header_pages);
	void *(*ring_of)(const void *record);
	void (*free_memory)(const struct bpf_map *map);
};

/**
 * struct wrongpath_sandbox_admission - doing without the verifier's full-path analysis
 * @admit: takes the place of that analysis.
 * @private_field: where a lock or a timer really lies, given its place in a map's
 *	value, which programs can write.
 * @take_kptr: empties a kptr that really lies elsewhere, and returns what it held.
 * @call_back: runs a timer's callback, for the value in which the timer really lies.
 * @takes_context: a tracing program is to get contexts of this size, and must never
 *	read past them. False if it has done so with a larger one.
 *
 * A sandbox that relies on the analysis leaves this whole table empty.
 */
struct wrongpath_sandbox_admission {
	int (*admit)(struct bpf_verifier_env *env);
	void *(*private_field)(void *field);
	void *(*take_kptr)(void *field);
	void (*call_back)(void *callback, struct bpf_map *map, void *value);
	bool (*takes_context)(const struct bpf_prog *prog, u32 bytes);
};

/**
 * struct wrongpath_sandbox_passes - studying and rewriting a program as it is loaded
 * @observe: only with the full-path analysis. Before the verifier checks an
 *	instruction, on every path.
 * @verified: likewise. Once it has accepted the program, and before its own rewrites.
 * @rewrite: after those.
 * @rewrite_classic: the one pass over a classic filter, after its conversion.
 * @inlines_packet_loads: whether that conversion may load from the packet inline.
 *
 * One of these, or the admission, must set aux->sandbox or fail: the JIT asks the
 * sandbox about those programs only.
 */
struct wrongpath_sandbox_passes {
	int (*observe)(struct bpf_verifier_env *env);
	int (*verified)(struct bpf_verifier_env *env);
	int (*rewrite)(struct bpf_verifier_env *env);
	int (*rewrite_classic)(struct bpf_prog **prog, bool seccomp);
	bool (*inlines_packet_loads)(void);
};

/**
 * struct wrongpath_sandbox_cleanup - what is left to do after a program, and after a run
 * @release: a program that has aux->sandbox is being freed.
 * @leave: optional. What the sandbox puts off after a run, until the kernel
 *	returns to user space or ends an interrupt. The lab driver calls it after
 *	each run, with interrupts off. With @synchronize it also does what it
 *	would have left to the exception return.
 */
struct wrongpath_sandbox_cleanup {
	void (*release)(struct bpf_prog *prog);
	void (*leave)(bool synchronize);
};

/**
 * struct wrongpath_sandbox_jit - the native code that confines a program
 * @base: unless the sandbox has its own entry. The value of the base register.
 * @saved_registers: likewise. A set of BPF registers that the main function must
 *	save, beside those that it names.
 * @emit_entry: the end of the main function's prologue, or all of a subprogram's.
 * @emit_exit: the start of that epilogue, or a subprogram's up to its return.
 * @emit_access: a load or a store; of an atomic operation, only the address.
 *
 * The emitters return their length in bytes, and only measure if given NULL.
 */
struct wrongpath_sandbox_jit {
	u64 (*base)(const struct bpf_prog *prog);
	u32 (*saved_registers)(const struct bpf_prog *prog);
	int (*emit_entry)(const struct bpf_prog *prog, void *image);
	int (*emit_exit)(const struct bpf_prog *prog, void *image);
	int (*emit_access)(const struct bpf_prog *prog, const struct bpf_insn *insn, void *image);
};

/**
 * struct wrongpath_sandbox_frames - the memory in which a device hands frames to XDP
 * @alloc_frames: zeroed memory in the sandbox for an XDP program's frames, NULL
 *	if they are to be outside, or an error.
 * @free_frames: false if they were outside.
 */
struct wrongpath_sandbox_frames {
	void *(*alloc_frames)(const struct bpf_prog *prog, size_t bytes);
	bool (*free_frames)(const struct bpf_prog *prog, void *frames);
};

/**
 * struct wrongpath_sandbox_driver - the answers to the lab driver's requests
 * @describe: fills in the sandbox's part of WRONGPATH_PROG_INFO.
 * @locate: false for a map that is not the sandbox's.
 * @packet_address: optional. Where a socket filter that runs now reads this
 *	packet, if that is not where it lies.
 * @time: optional. Serves WRONGPATH_TIME.
 */
struct wrongpath_sandbox_driver {
	void (*describe)(const struct bpf_prog *prog, struct wrongpath_prog *info);
	bool (*locate)(const struct bpf_map *map, struct wrongpath_place *place);
	const void *(*packet_address)(const struct bpf_prog *prog, const struct sk_buff *skb);
	int (*time)(struct wrongpath_timing *timing);
};

/**
 * struct wrongpath_sandbox - memory that programs cannot reach out of
 * @list: private
 * @select: at boot, with the value of "sandbox" in a manifest. True if it is
 *	this sandbox's.
 * @has_barriers: whether it inserts v1 barriers.
 * @has_parts: whether it heeds first_omitted_part of struct wrongpath_jit.
 * @has_own_entry: whether prog->enter saves the registers, so that the main
 *	function is emitted as a subprogram is. On arm64 only.
 * @maps: when a map is created or freed.
 * @admission: optional. In place of the verifier's analysis.
 * @passes: when a program is loaded.
 * @cleanup: when a program is freed, or has run.
 * @jit: when a program is compiled.
 * @frames: when a device sets up its frames for XDP.
 * @driver: when the lab driver is asked.
 *
 * A callback is required unless its table says otherwise.
 */
struct wrongpath_sandbox {
	struct list_head list;
	bool (*select)(const char *name);
	bool has_barriers, has_parts, has_own_entry;

	struct wrongpath_sandbox_maps maps;
	struct wrongpath_sandbox_admission admission;
	struct wrongpath_sandbox_passes passes;
	struct wrongpath_sandbox_cleanup cleanup;
	struct wrongpath_sandbox_jit jit;
	struct wrongpath_sandbox_frames frames;
	struct wrongpath_sandbox_driver driver;
};

/* Call from a core_initcall. */
void wrongpath_register_sandbox(struct wrongpath_sandbox *sandbox);

/* NULL unless the mitigation has one. */
extern const struct wrongpath_sandbox *wrongpath_sandbox;

static inline bool wrongpath_is_sandboxed(void)
{
	return static_branch_unlikely(&wrongpath_sandboxed);
}

static inline const struct bpf_map_ops *wrongpath_map_ops(const union bpf_attr *attr)
{
	return wrongpath_is_sandboxed() ? wrongpath_sandbox->maps.map_ops(attr) : NULL;
}

/* Whether a map of Linux's own gets its memory from the sandbox. */
static inline bool wrongpath_provides_memory(const struct bpf_map *map)
{
	if (!wrongpath_is_sandboxed())
		return false;
	switch (map->map_type) {
	case BPF_MAP_TYPE_RINGBUF:
		return wrongpath_sandbox->maps.map_ring;
	case BPF_MAP_TYPE_HASH:
	case BPF_MAP_TYPE_LRU_HASH:
	case BPF_MAP_TYPE_PERCPU_HASH:
	case BPF_MAP_TYPE_LRU_PERCPU_HASH:
	case BPF_MAP_TYPE_LPM_TRIE:
		return wrongpath_sandbox->maps.alloc_elements;
	default:
		return false;
	}
}

static inline bool wrongpath_skips_analysis(void)
{
	return wrongpath_is_sandboxed() && wrongpath_sandbox->admission.admit;
}

static inline void *wrongpath_private_field(void *field)
{
	if (wrongpath_skips_analysis())
		return wrongpath_sandbox->admission.private_field(field);
	return field;
}

static inline void *wrongpath_take_kptr(void *field)
{
	if (wrongpath_skips_analysis())
		return wrongpath_sandbox->admission.take_kptr(field);
	return xchg((void **)field, NULL);
}

static inline bool wrongpath_takes_context(const struct bpf_prog *prog, u32 bytes)
{
	if (wrongpath_skips_analysis())
		return wrongpath_sandbox->admission.takes_context(prog, bytes);
	return prog->aux->max_ctx_offset <= bytes;
}

static inline int wrongpath_observe(struct bpf_verifier_env *env)
{
	return wrongpath_is_sandboxed() ? wrongpath_sandbox->passes.observe(env) : 0;
}

static inline bool wrongpath_inlines_packet_loads(void)
{
	return !wrongpath_is_sandboxed() || wrongpath_sandbox->passes.inlines_packet_loads();
}

static inline bool wrongpath_is_knocked_out(void)
{
	return static_branch_unlikely(&wrongpath_knock_out);
}

static inline void wrongpath_release(struct bpf_prog *prog)
{
	if (prog->aux->sandbox && !prog->is_func)
		wrongpath_sandbox->cleanup.release(prog);
}

static inline bool wrongpath_is_access(const struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code);

	return class == BPF_LDX || class == BPF_STX ||
	       (class == BPF_ST && BPF_MODE(insn->code) == BPF_MEM);
}

/* Zeroed memory for frames that a device hands to an XDP program. @prog may be NULL. */
static inline void *wrongpath_alloc_frames(const struct bpf_prog *prog, size_t bytes)
{
	void *frames = NULL;

	if (wrongpath_is_sandboxed() && prog)
		frames = wrongpath_sandbox->frames.alloc_frames(prog, bytes);
	if (IS_ERR(frames))
		return NULL;
	return frames ?: kzalloc(bytes, GFP_USER);
}

static inline void wrongpath_free_frames(const struct bpf_prog *prog, void *frames)
{
	if (!wrongpath_is_sandboxed() || !prog ||
	    !wrongpath_sandbox->frames.free_frames(prog, frames))
		kfree(frames);
}

/* Whether any instruction has this register as an operand. */
bool wrongpath_names(const struct bpf_prog *prog, int reg);
/* Replace one instruction. @env is NULL for a classic filter. Returns @count, or an error. */
int wrongpath_replace(struct bpf_verifier_env *env, struct bpf_prog **prog, u32 idx,
		      const struct bpf_insn *insns, u32 count);
/* The operations of a per-CPU array whose values all come from maps.alloc_values. */
void wrongpath_set_up_percpu_array(struct bpf_map_ops *ops);
const char *wrongpath_map_type_name(const struct bpf_map *map);
const char *wrongpath_prog_type_name(const struct bpf_prog *prog);

/* The lab's passes over a classic filter, before and after its conversion. */
int wrongpath_begin_classic(struct bpf_prog *prog, bool *traced);
int wrongpath_finish_classic(struct bpf_prog **prog, bool seccomp);
/* An instruction that adds @place to the hash of a counting copy's path. */
struct bpf_insn wrongpath_path_mark(u32 place);

extern const struct bpf_func_proto wrongpath_planted_proto, wrongpath_pread_proto;
extern const struct bpf_func_proto wrongpath_empty_protos[];

#endif /* _LINUX_WRONGPATH_SANDBOX_H */
