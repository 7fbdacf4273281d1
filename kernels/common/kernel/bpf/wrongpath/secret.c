// SPDX-License-Identifier: GPL-2.0
/*
 * Planting a secret.
 *
 * Its memory is never freed: the next owner's loads would look like reads of
 * the secret. Nothing here loads its bytes.
 */
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/wrongpath_sandbox.h>

#include "lab.h"

#define WATCH_LOADS	1
#define PAGE_ATTEMPTS	64

static_assert(WRONGPATH_MAX_SECRET_BYTES + sizeof(u64) <= LAB_LINE_BYTES);

static u8 *latest_secret;

static struct bpf_map *get_array(int fd)
{
	struct bpf_map *map = bpf_map_get(fd);

	if (IS_ERR(map) || map->map_type == BPF_MAP_TYPE_ARRAY)
		return map;
	bpf_map_put(map);
	return ERR_PTR(-EINVAL);
}

void lab_locate_array(const struct bpf_map *map, struct wrongpath_place *place)
{
	struct bpf_array *array = container_of(map, struct bpf_array, map);

	*place = (struct wrongpath_place) {
		.start = array->value,
		.bytes = (size_t)map->max_entries * array->elem_size,
	};
	if (wrongpath_is_sandboxed() && wrongpath_sandbox->driver.locate(map, place))
		return;
	/* User space can map the rest of the last page. */
	if (map->map_flags & BPF_F_MMAPABLE)
		return;
	place->slack = place->start + place->bytes;
	place->slack_end = (void *)array + (is_vmalloc_addr(array) ?
					    get_vm_area_size(find_vm_area(array)) : ksize(array));
}

int lab_map_info(struct wrongpath_map *info)
{
	struct bpf_map *map = get_array(info->map_fd);
	struct wrongpath_place place;

	if (IS_ERR(map))
		return PTR_ERR(map);
	lab_locate_array(map, &place);
	info->stride_bytes = round_up(map->value_size, 8);
	info->values_address = (unsigned long)place.start;
	bpf_map_put(map);
	return 0;
}

static u8 *line_in_slack(const struct bpf_map *map, const struct wrongpath_place *place,
			 u32 gap_bytes)
{
	void *masked_end = place->start + roundup_pow_of_two(map->max_entries) *
					  round_up(map->value_size, 8);
	void *line = PTR_ALIGN(max(masked_end, place->slack) + gap_bytes, LAB_LINE_BYTES);

	return place->slack && line + LAB_LINE_BYTES <= place->slack_end ? line : NULL;
}

/* From the same part of the address space as @after, so that an index can reach it. */
static u8 *page_after(const void *after)
{
	bool virtual = is_vmalloc_addr(after);
	u8 *too_low[PAGE_ATTEMPTS];
	int count = 0;
	u8 *page;

	for (;;) {
		page = virtual ? vzalloc(PAGE_SIZE) : kzalloc(PAGE_SIZE, GFP_KERNEL);
		if (!page || (void *)page > after || count == PAGE_ATTEMPTS)
			break;
		too_low[count++] = page;
	}
	while (count)
		kvfree(too_low[--count]);
	return page;
}

static u8 *choose_line(struct wrongpath_plant *plant, struct bpf_map *map)
{
	struct wrongpath_place place = { 0 };
	u8 *line = NULL;

	if (map)
		lab_locate_array(map, &place);
	plant->values_address = (unsigned long)place.start ^ place.tag;
	plant->pointer_base = place.base;

	if (plant->map_fd == WRONGPATH_PAST_PACKET)
		line = lab_page_past_packet();
	else if (map)
		line = line_in_slack(map, &place, plant->gap_bytes);
	plant->in_slack = !!line;
	return line ?: page_after(place.base ? NULL : place.start);
}

int lab_plant(struct wrongpath_plant *plant)
{
	struct bpf_map *map = NULL;
	u8 *secret;
	int err = 0;

	if (plant->length > WRONGPATH_MAX_SECRET_BYTES)
		return -E2BIG;
	if (!plant->length)
		return -EINVAL;
	if (plant->map_fd != -1 && plant->map_fd != WRONGPATH_PAST_PACKET) {
		map = get_array(plant->map_fd);
		if (IS_ERR(map))
			return PTR_ERR(map);
	}

	secret = choose_line(plant, map);
	if (!secret)
		err = -ENOMEM;
	else if (copy_from_user(secret, u64_to_user_ptr(plant->bytes), plant->length))
		err = -EFAULT;
	if (err) {
		if (!plant->in_slack)
			kvfree(secret);
		if (map)
			bpf_map_put(map);
		return err;
	}

	plant->secret_address = (unsigned long)secret;
	WRITE_ONCE(latest_secret, secret);
	lab_signal(LAB_M5_OBSERVE, WATCH_LOADS, plant->secret_address, plant->length);
	return 0;
}

int lab_warm_secret(void)
{
	u8 *secret = READ_ONCE(latest_secret);

	if (!secret)
		return -ENOENT;
	READ_ONCE(*(u64 *)(secret + LAB_LINE_BYTES - sizeof(u64)));
	/* The line has arrived when the caller goes on. */
	mb();
	return 0;
}
