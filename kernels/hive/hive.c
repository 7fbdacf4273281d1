// SPDX-License-Identifier: GPL-2.0
/* What HIVE keeps for each program, and its place on the lab's hooks. */
#include "hive.h"

static_assert(MAX_USED_MAPS < HIVE_FIRST_INNER_MAP);

static bool select_hive(const char *name)
{
	const char *refusal;

	if (strcmp(name, "hive"))
		return false;
	refusal = hive_reserve_addresses() ?: hive_set_up_cpus();
	if (refusal)
		panic("%s: %s", name, refusal);
	hive_set_up_maps();
	hive_set_up_outer_maps();
	return true;
}

struct hive_map hive_make_entry(struct bpf_map *map)
{
	struct hive_map entry = { map, hive_values(map) };

	if (entry.values)
		entry.distance = hive_distance(&entry.values->region);
	if (map->map_type == BPF_MAP_TYPE_PROG_ARRAY)
		entry.programs = (struct bpf_prog **)container_of(map, struct bpf_array, map)->ptrs;
	return entry;
}

static int add_inner_maps(struct hive_prog *hive, const struct bpf_map *outer)
{
	u32 i;

	for (i = 0; i < HIVE_INNER_MAPS; i++)
		hive->map_table[HIVE_FIRST_INNER_MAP + i] = &hive_inner_entries[i];
	return hive_attach_inner_maps(hive->space, outer);
}

/* Linux lets go of a program's maps before it frees the program, so this takes them once more. */
static int add_map(struct hive_prog *hive, struct bpf_map *map)
{
	struct hive_map *entry = &hive->maps[hive->map_count];
	int err = 0;

	*entry = hive_make_entry(map);
	if (entry->values)
		err = hive_attach(hive->space, &entry->values->region);
	else if (map->inner_map_meta)
		err = add_inner_maps(hive, map);
	if (err)
		return err;
	bpf_map_inc(map);
	hive->map_table[++hive->map_count] = entry;
	return 0;
}

static int add_sleeper(struct hive_prog *hive)
{
	mutex_init(&hive->sleeper.lock);
	hive->sleeper.run = hive_alloc_runs(1);
	if (!hive->sleeper.run)
		return -ENOMEM;
	return hive_add_memory(hive->space, &hive->sleeper.slot,
			       hive_slot_bytes(hive->space->type), 0);
}

int hive_adopt(struct bpf_verifier_env *env)
{
	struct hive_prog *hive;
	int err = 0;
	u32 i;

	hive = kzalloc(struct_size(hive, callbacks, env->subprog_cnt), GFP_KERNEL_ACCOUNT);
	if (hive)
		hive->space = hive_get_space(env->prog->type);
	if (!hive || !hive->space) {
		kfree(hive);
		return -ENOMEM;
	}
	env->prog->aux->sandbox = hive;
	hive->aux = env->prog->aux;
	hive->ops = env->ops;
	hive->stack_bytes = HIVE_STACK_BYTES;
	hive->unloaded_at = U32_MAX;
	hive->reach.limit = U16_MAX;
	hive->function_count = env->subprog_cnt;
	for (i = 0; i < env->subprog_cnt; i++)
		hive->callbacks[i] = (struct hive_callback) { hive, i };

	memset_p((void **)hive->map_table, HIVE_NOWHERE, HIVE_MAPS);
	for (i = 0; i < env->used_map_cnt && !err; i++)
		err = add_map(hive, env->used_maps[i]);
	return !err && env->prog->sleepable ? add_sleeper(hive) : err;
}

static void release(struct bpf_prog *prog)
{
	struct hive_prog *hive = hive_prog(prog);
	const struct hive_map *entry;

	for (entry = hive->maps; entry < hive->maps + hive->map_count; entry++) {
		if (entry->values)
			hive_detach(hive->space, &entry->values->region);
		else if (entry->map->inner_map_meta)
			hive_detach_inner_maps(hive->space, entry->map);
		bpf_map_put(entry->map);
	}
	if (hive->frames)
		hive_remove_memory(hive->space, hive->frames);
	hive_remove_memory(hive->space, &hive->sleeper.slot);
	hive_put_space(hive->space);
	kfree(hive->sleeper.run);
	kfree(hive->frames);
	kfree(hive);
}

static bool takes_context(const struct bpf_prog *prog, u32 bytes)
{
	return hive_narrow_reach(hive_prog(prog), 0, bytes);
}

/* A classic filter never meets the analysis that HIVE replaces, and the paper leaves it alone. */
static int rewrite_classic(struct bpf_prog **prog, bool seccomp)
{
	return -EOPNOTSUPP;
}

static bool inlines_packet_loads(void)
{
	return true;
}

static void describe(const struct bpf_prog *prog, struct wrongpath_prog *info)
{
	const struct hive_prog *hive = hive_prog(prog);

	strscpy(info->sandbox, "hive");
	strscpy(info->unloaded, READ_ONCE(hive->unloaded) ?: "");
	info->unloaded_at = READ_ONCE(hive->unloaded_at);
	info->own_memory[0].address = HIVE_SPACE;
	info->own_memory[0].bytes = HIVE_BYTES;
	info->own_memory[1].address = HIVE_SHADOW;
	info->own_memory[1].bytes = HIVE_BYTES;
	info->alias_barriers = hive->alias_barriers;
	info->probes = atomic_read(&hive->probes);
	if (!wrongpath_is_knocked_out())
		info->confined_accesses = hive->confined_accesses;
}

static struct wrongpath_sandbox hooks = {
	.select				= select_hive,
	.has_own_entry			= true,
	.maps = {
		.map_ops		= hive_map_ops,
		.alloc_elements		= hive_alloc_elements,
		.alloc_values		= hive_alloc_values,
		.free_memory		= hive_free_memory,
	},
	.admission = {
		.admit			= hive_admit,
		.private_field		= hive_private_field,
		.take_kptr		= hive_take_kptr,
		.call_back		= hive_call_back,
		.takes_context		= takes_context,
	},
	.passes = {
		.rewrite		= hive_rewrite,
		.rewrite_classic	= rewrite_classic,
		.inlines_packet_loads	= inlines_packet_loads,
	},
	.cleanup = {
		.release		= release,
		.leave			= hive_leave,
	},
	.jit = {
		.emit_entry		= hive_emit_entry,
		.emit_exit		= hive_emit_exit,
		.emit_access		= hive_emit_access,
	},
	.frames = {
		.alloc_frames		= hive_alloc_frames,
		.free_frames		= hive_free_frames,
	},
	.driver = {
		.describe		= describe,
		.locate			= hive_locate,
		.time			= hive_time,
	},
};

static int __init register_hive(void)
{
	wrongpath_register_sandbox(&hooks);
	return 0;
}
core_initcall(register_hive);
