// SPDX-License-Identifier: GPL-2.0
/* SafeBPF's variants, and its place on the lab's hooks. */
#include <linux/pkt_cls.h>

#include "code.h"
#include "safebpf.h"

static const struct safebpf_variant variants[] = {
	{ "safebpf-sfi",		SAFEBPF_MASKS,		SAFEBPF_PARTIAL },
	{ "safebpf-sfi-full",		SAFEBPF_MASKS,		SAFEBPF_FULL },
#ifdef CONFIG_ARM64
	{ "safebpf-mte",		SAFEBPF_TAGS,		SAFEBPF_PARTIAL },
	{ "safebpf-mte-full",		SAFEBPF_TAGS,		SAFEBPF_FULL },
	{ "safebpf-mte-min",		SAFEBPF_TAGS,		SAFEBPF_IN_PLACE },
	{ "safebpf-analog",		SAFEBPF_ANALOGS,	SAFEBPF_PARTIAL },
	{ "safebpf-analog-full",	SAFEBPF_ANALOGS,	SAFEBPF_FULL },
#endif
};

struct safebpf_variant safebpf __ro_after_init;

static const char *set_up(void)
{
	if (safebpf.checks == SAFEBPF_TAGS && !tags_enable())
		return "the core has no MTE";
	/* One CPU would take the tag off a device that a program on another still reads. */
	if (safebpf.context == SAFEBPF_IN_PLACE && num_possible_cpus() > 1)
		return "it tags shared objects in place, and so takes one CPU only";
	safebpf_set_up_maps();
	return safebpf_set_up_sandboxes() ? "no memory for the sandboxes" : NULL;
}

static bool select_variant(const char *name)
{
	const char *refusal;
	int i;

	for (i = 0; i < ARRAY_SIZE(variants); i++) {
		if (strcmp(variants[i].name, name))
			continue;
		safebpf = variants[i];
		refusal = set_up();
		if (refusal)
			panic("%s: %s", name, refusal);
		return true;
	}
	return false;
}

struct safebpf_prog *safebpf_adopt(struct bpf_prog *prog)
{
	static atomic64_t serials;
	enum safebpf_layout layout = safebpf_layout(prog);
	struct safebpf_prog *safe = safebpf_prog(prog);
	bool in_place = safebpf.context == SAFEBPF_IN_PLACE;
	u32 omitted;

	if (safe)
		return safe;
	safe = kzalloc(sizeof(*safe), GFP_KERNEL_ACCOUNT);
	if (!safe)
		return NULL;

	omitted = lab_get_jit().first_omitted_part ?: U32_MAX;
	safe->manages = omitted > WRONGPATH_PART_MANAGEMENT;
	safe->copies = omitted > WRONGPATH_PART_CONTEXT && !in_place;
	safe->tags_in_place = omitted > WRONGPATH_PART_TAGGING && in_place;
	safe->switches = omitted > WRONGPATH_PART_CHECK_SWITCHES && safebpf.checks == SAFEBPF_TAGS;
	safe->checks = omitted > WRONGPATH_PART_CHECKS && !wrongpath_is_knocked_out();
	safe->tag = safe->switches ? TAG_BITS : 0;
	safe->data_bytes = layout == SAFEBPF_XDP || layout == SAFEBPF_PACKET ?
			   SAFEBPF_LARGE_DATA_BYTES : SAFEBPF_DATA_BYTES;
	/* To the other types, 0 means that the packet or the event is dropped. */
	if (prog->type == BPF_PROG_TYPE_SCHED_CLS || prog->type == BPF_PROG_TYPE_SCHED_ACT)
		safe->abort_verdict = TC_ACT_SHOT;
	safe->serial = atomic64_inc_return(&serials);
	safe->context.object_count = 1;
	prog->aux->sandbox = safe;
	return safe;
}

static void release(struct bpf_prog *prog)
{
	kvfree(safebpf_prog(prog)->sites);
	kfree(safebpf_prog(prog));
	prog->aux->sandbox = NULL;
}

void safebpf_finish(struct bpf_prog *prog)
{
	struct safebpf_prog *safe = safebpf_prog(prog);

	if (!safe->manages) {
		release(prog);
		return;
	}
	kvfree(safe->sites);
	safe->sites = NULL;
	prog->enter = safebpf_layout(prog) == SAFEBPF_PACKET || safe->calls_tail ||
		      safe->slot_users || safe->copies_entries ? safebpf_enter_any : safebpf_enter;
}

/* A classic filter's packet is not in the sandbox, so only a helper can read it. */
static bool inlines_packet_loads(void)
{
	u32 omitted = lab_get_jit().first_omitted_part;

	/* Those calls count as a cost of the context. */
	return omitted && omitted <= (safebpf.context == SAFEBPF_IN_PLACE ? WRONGPATH_PART_TAGGING :
									    WRONGPATH_PART_CONTEXT);
}

/* Not 0, so that the JIT saves the register. Each run has its own base. */
static u64 base_of(const struct bpf_prog *prog)
{
	return 1;
}

static u32 saved_registers(const struct bpf_prog *prog)
{
	return BIT(BPF_REG_FP);
}

static int emit_entry(const struct bpf_prog *prog, void *image)
{
	struct lab_code out = { .image = image };

	if (bpf_is_subprog(prog))
		safebpf_emit_open_frame(&out, prog);
	else
		safebpf_emit_open_stack(&out, safebpf_prog(prog)->data_bytes);
	return out.bytes;
}

static int emit_exit(const struct bpf_prog *prog, void *image)
{
	struct lab_code out = { .image = image };

	if (bpf_is_subprog(prog))
		safebpf_emit_close_frame(&out, prog);
	return out.bytes;
}

/* No program ends in an access. */
static u32 components_of(const struct safebpf_prog *safe, const struct bpf_insn *access)
{
	const struct bpf_insn *next = access + 1;
	int order = safebpf_is_order(next) ? next->off : -1;

	if (!safe->checks || safebpf.checks == SAFEBPF_TAGS || order == SAFEBPF_IS_HELPERS)
		return 0;
	return order == SAFEBPF_IS_IN ? next->imm : SAFEBPF_PRIVATE;
}

static int emit_access(const struct bpf_prog *prog, const struct bpf_insn *insn, void *image)
{
	const struct safebpf_prog *safe = safebpf_prog(prog);
	struct lab_code out = { .image = image };

	if (safebpf_is_order(insn))
		safebpf_emit_order(&out, safe, *insn);
	else
		safebpf_emit_access(&out, safe, *insn, components_of(safe, insn));
	return out.bytes;
}

static void *alloc_frames(const struct bpf_prog *prog, size_t bytes)
{
	return NULL;
}

static bool free_frames(const struct bpf_prog *prog, void *frames)
{
	return false;
}

static void describe(const struct bpf_prog *prog, struct wrongpath_prog *info)
{
	const struct safebpf_prog *safe = safebpf_prog(prog);

	strscpy(info->sandbox, safebpf.name);
	if (safe->checks && safebpf.checks != SAFEBPF_ANALOGS)
		info->confined_accesses = safe->confined_accesses;
}

static struct wrongpath_sandbox hooks = {
	.select				= select_variant,
	.has_parts			= true,
	.maps = {
		.map_ops		= safebpf_map_ops,
		.alloc_elements		= safebpf_alloc_elements,
		.alloc_values		= safebpf_alloc_values,
		.map_ring		= safebpf_map_ring,
		.ring_of		= safebpf_ring_of,
		.free_memory		= safebpf_free,
	},
	.passes = {
		.observe		= safebpf_observe,
		.verified		= safebpf_verified,
		.rewrite		= safebpf_rewrite,
		.rewrite_classic	= safebpf_rewrite_classic,
		.inlines_packet_loads	= inlines_packet_loads,
	},
	.cleanup = {
		.release		= release,
	},
	.jit = {
		.base			= base_of,
		.saved_registers	= saved_registers,
		.emit_entry		= emit_entry,
		.emit_exit		= emit_exit,
		.emit_access		= emit_access,
	},
	.frames = {
		.alloc_frames		= alloc_frames,
		.free_frames		= free_frames,
	},
	.driver = {
		.describe		= describe,
		.locate			= safebpf_locate,
	},
};

static int __init register_safebpf(void)
{
	wrongpath_register_sandbox(&hooks);
	return 0;
}
core_initcall(register_safebpf);
