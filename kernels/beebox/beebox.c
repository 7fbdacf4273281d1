// SPDX-License-Identifier: GPL-2.0
/* BeeBox's variants, and its place on the lab's hooks. */
#include "code.h"
#include "contexts.h"
#include "maps.h"

DEFINE_PER_CPU(u32, beebox_cpu_offset);
DEFINE_PER_CPU(const void *, beebox_context);

static const char * const variant_names[] = {
	[BEEBOX_BASIC]	= "beebox-basic",
	[BEEBOX_RC]	= "beebox-rc",
	[BEEBOX_CP]	= "beebox-cp",
	[BEEBOX_RB]	= "beebox-rb",
	[BEEBOX_BEST]	= "beebox",
};

static enum beebox_variant selected __ro_after_init;

static bool select_variant(const char *name)
{
	int cpu, variant = match_string(variant_names, ARRAY_SIZE(variant_names), name);

	if (variant < 0)
		return false;
	selected = variant;
	for_each_possible_cpu(cpu)
		per_cpu(beebox_cpu_offset, cpu) = box_cpu_offset(cpu);
	return true;
}

const char *beebox_choose(struct beebox_prog *boxed)
{
	bool is_xdp = boxed->is_xdp;
	enum beebox_variant best = is_xdp ? BEEBOX_RB : boxed->unclean ? BEEBOX_RC : BEEBOX_CP;

	boxed->variant = selected == BEEBOX_BEST ? best : selected;
	if (boxed->variant == BEEBOX_BASIC) {
		boxed->needs |= BEEBOX_PACKET | BEEBOX_DEVICE | BEEBOX_SHARED_INFO | BEEBOX_CB;
		boxed->packet_bytes = U32_MAX;
	}
	if (boxed->variant == BEEBOX_BASIC || boxed->variant == BEEBOX_RC || boxed->variant == best)
		return NULL;

	/* A pointer that is never used is a clean one. */
	if (!boxed->uses_context) {
		boxed->variant = BEEBOX_CP;
		return NULL;
	}
	if (boxed->variant == BEEBOX_RB)
		return "keeps only XDP's frames in a ring, and this program uses another context";
	return is_xdp ? "has no clean pointers for XDP" :
			"cannot keep this program's context as a clean pointer: ";
}

/* Inline, the bounds check of a load through a clean pointer would have no mask. */
static bool inlines_packet_loads(void)
{
	return selected == BEEBOX_BASIC || selected == BEEBOX_RC;
}

struct beebox_prog *beebox_adopt(struct bpf_prog *prog)
{
	struct beebox_prog *boxed = beebox_prog(prog);

	if (boxed)
		return boxed;
	boxed = kzalloc(sizeof(*boxed), GFP_KERNEL_ACCOUNT);
	if (!boxed)
		return NULL;
	boxed->box = beebox_get();
	if (!boxed->box) {
		kfree(boxed);
		return NULL;
	}
	boxed->base = boxed->box->base;
	boxed->top = boxed->box->top;
	prog->aux->sandbox = boxed;
	return boxed;
}

static void release(struct bpf_prog *prog)
{
	struct beebox_prog *boxed = beebox_prog(prog);

	if (boxed->spare_frames)
		beebox_free(boxed->box, boxed->spare_frames);
	while (boxed->proxy_count)
		beebox_put_proxy(boxed->proxies[--boxed->proxy_count]);
	kfree(boxed->proxies);
	beebox_put(boxed->box);
	kfree(boxed);
}

static u64 base_of(const struct bpf_prog *prog)
{
	return beebox_prog(prog)->base;
}

static u32 saved_registers(const struct bpf_prog *prog)
{
	const struct beebox_prog *boxed = beebox_prog(prog);

	return (boxed->clears_on_entry ? GENMASK(BPF_REG_9, BPF_REG_6) : 0) |
	       (boxed->stack_bytes ? BIT(BPF_REG_FP) : 0);
}

static int emit_access(const struct bpf_prog *prog, const struct bpf_insn *insn, void *image)
{
	struct lab_code out = { .image = image };

	beebox_emit_access(&out, *insn);
	return out.bytes;
}

static void describe(const struct bpf_prog *prog, struct wrongpath_prog *info)
{
	const struct beebox_prog *boxed = beebox_prog(prog);

	strscpy(info->sandbox, variant_names[boxed->variant]);
	info->own_memory[0].address = boxed->base;
	info->own_memory[0].bytes = BOX_BYTES;
	info->clean_accesses = boxed->clean_accesses;
	if (wrongpath_is_knocked_out())
		return;
	info->confined_accesses = boxed->confined_accesses;
	info->hardened_calls = boxed->hardened_calls;
}

static struct wrongpath_sandbox beebox = {
	.select				= select_variant,
	.has_barriers			= true,
	.maps = {
		.map_ops		= beebox_map_ops,
	},
	.passes = {
		.observe		= beebox_observe,
		.verified		= beebox_verified,
		.rewrite		= beebox_rewrite,
		.rewrite_classic	= beebox_rewrite_classic,
		.inlines_packet_loads	= inlines_packet_loads,
	},
	.cleanup = {
		.release		= release,
	},
	.jit = {
		.base			= base_of,
		.saved_registers	= saved_registers,
		.emit_entry		= beebox_emit_entry,
		.emit_exit		= beebox_emit_exit,
		.emit_access		= emit_access,
	},
	.frames = {
		.alloc_frames		= beebox_alloc_frames,
		.free_frames		= beebox_free_frames,
	},
	.driver = {
		.describe		= describe,
		.locate			= beebox_locate,
		.packet_address		= beebox_packet_address,
	},
};

static int __init register_beebox(void)
{
	wrongpath_register_sandbox(&beebox);
	return 0;
}
core_initcall(register_beebox);
