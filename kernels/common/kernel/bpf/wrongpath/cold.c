// SPDX-License-Identifier: GPL-2.0
/* Emptying the caches before a cold run. */
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/wrongpath_sandbox.h>

#include "hook.h"

static int get_callees(struct lab_cold *cold, const struct wrongpath_run *run)
{
	const s32 __user *fds = u64_to_user_ptr(run->callee_fds);
	struct bpf_prog *prog;
	s32 fd;

	cold->callees = kcalloc(run->callee_count, sizeof(*cold->callees),
				GFP_KERNEL | __GFP_NOWARN);
	if (!cold->callees)
		return -ENOMEM;
	while (cold->callee_count < run->callee_count) {
		if (get_user(fd, fds + cold->callee_count))
			return -EFAULT;
		prog = bpf_prog_get(fd);
		if (IS_ERR(prog))
			return PTR_ERR(prog);
		cold->callees[cold->callee_count++] = prog;
	}
	return 0;
}

int lab_open_cold(struct bench *bench)
{
	const struct wrongpath_run *run = bench->run;

	if (!(run->flags & WRONGPATH_RUN_COLD))
		return 0;
	if (run->evict_bytes) {
		bench->cold.evict = vmalloc(run->evict_bytes);
		if (!bench->cold.evict)
			return -ENOMEM;
	}
	return get_callees(&bench->cold, run);
}

void lab_close_cold(struct bench *bench)
{
	struct lab_cold *cold = &bench->cold;

	while (cold->callee_count)
		bpf_prog_put(cold->callees[--cold->callee_count]);
	kfree(cold->callees);
	vfree(cold->evict);
}

static void flush_code(const struct bpf_prog *prog)
{
	u32 i;

	lab_arch_flush(prog, sizeof(*prog));
	lab_arch_flush(prog->bpf_func, prog->jited_len);
	for (i = 1; i < prog->aux->real_func_cnt; i++)
		lab_arch_flush(prog->aux->func[i]->bpf_func, prog->aux->func[i]->jited_len);
}

static void flush_maps(const struct bpf_prog *prog)
{
	struct wrongpath_place place;
	const struct bpf_map *map;
	u32 i;

	for (i = 0; i < prog->aux->used_map_cnt; i++) {
		map = prog->aux->used_maps[i];
		lab_arch_flush(map, sizeof(*map));
		if (map->map_type == BPF_MAP_TYPE_ARRAY) {
			lab_locate_array(map, &place);
			lab_arch_flush(place.start, place.bytes);
		}
	}
}

void lab_make_cold(const struct bench *bench)
{
	const struct lab_cold *cold = &bench->cold;
	u32 i;

	for (i = 0; i < bench->run->evict_bytes; i += LAB_LINE_BYTES)
		READ_ONCE(cold->evict[i]);
	for (i = 0; i < cold->callee_count; i++) {
		flush_maps(cold->callees[i]);
		flush_code(cold->callees[i]);
	}
	flush_maps(bench->prog);
	if (bench->hook->flush)
		bench->hook->flush(bench);
	flush_code(bench->prog);
	lab_arch_flush_icache_and_tlbs();
}
