// SPDX-License-Identifier: GPL-2.0
/*
 * Maps of maps. Linux's own hold the inner maps, outside any space. A space has an inner map's
 * values for as long as one of its programs uses an outer map that holds it.
 */
#include <linux/workqueue.h>

#include "../map_in_map.h"
#include "hive.h"

/* One program's use of an outer map. */
struct use {
	struct list_head list;
	const struct bpf_map *outer;
	struct hive_space *space;
};

/* An outer map's hold on an inner one, and the grace period after it. */
struct member {
	struct list_head list;
	struct bpf_map *outer, *inner;
	bool is_leaving;
	struct rcu_work leave;
};

static struct bpf_map_ops array_ops __ro_after_init, hash_ops __ro_after_init;

static LIST_HEAD(uses);
static LIST_HEAD(members);
/* For both lists. Linux lets go of an inner map where it cannot sleep, so members needs both. */
static DEFINE_MUTEX(lists_lock);
static DEFINE_SPINLOCK(members_lock);

static const struct hive_region *region_of(const struct member *member)
{
	return &hive_values(member->inner)->region;
}

/* These two stop at @end, which is NULL for the whole list. */
static void detach_member(const struct member *member, const struct use *end)
{
	const struct use *use;

	list_for_each_entry(use, &uses, list) {
		if (use == end)
			return;
		if (use->outer == member->outer)
			hive_detach(use->space, region_of(member));
	}
}

static void detach_use(const struct use *use, const struct member *end)
{
	const struct member *member;

	list_for_each_entry(member, &members, list) {
		if (member == end)
			return;
		if (use->outer == READ_ONCE(member->outer))
			hive_detach(use->space, region_of(member));
	}
}

int hive_attach_inner_maps(struct hive_space *space, const struct bpf_map *outer)
{
	struct use *use __free(kfree) = kmalloc(sizeof(*use), GFP_KERNEL_ACCOUNT);
	const struct member *member;

	if (!use)
		return -ENOMEM;
	*use = (struct use) { .outer = outer, .space = space };
	guard(mutex)(&lists_lock);
	list_for_each_entry(member, &members, list) {
		if (READ_ONCE(member->outer) == outer && hive_attach(space, region_of(member))) {
			detach_use(use, member);
			return -ENOMEM;
		}
	}
	list_add(&no_free_ptr(use)->list, &uses);
	return 0;
}

void hive_detach_inner_maps(struct hive_space *space, const struct bpf_map *outer)
{
	struct use *use;

	guard(mutex)(&lists_lock);
	list_for_each_entry(use, &uses, list)
		if (use->outer == outer && use->space == space)
			break;
	detach_use(use, NULL);
	list_del(&use->list);
	kfree(use);
}

static void remove_member(struct work_struct *work)
{
	struct member *member = container_of(to_rcu_work(work), struct member, leave);

	scoped_guard(mutex, &lists_lock) {
		detach_member(member, NULL);
		scoped_guard(spinlock_irq, &members_lock)
			list_del(&member->list);
	}
	if (member->outer)
		bpf_map_put(member->outer);
	bpf_map_put(member->inner);
	kfree(member);
}

static int add_member(struct bpf_map *outer, struct bpf_map *inner)
{
	struct member *member __free(kfree) = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	const struct use *use;

	if (!member)
		return -ENOMEM;
	*member = (struct member) { .outer = outer, .inner = inner };
	INIT_RCU_WORK(&member->leave, remove_member);
	guard(mutex)(&lists_lock);
	list_for_each_entry(use, &uses, list) {
		if (use->outer == outer && hive_attach(use->space, region_of(member))) {
			detach_member(member, use);
			return -ENOMEM;
		}
	}
	bpf_map_inc(inner);
	guard(spinlock_irq)(&members_lock);
	list_add(&no_free_ptr(member)->list, &members);
	return 0;
}

/* Only a system call comes here, before it takes any lock. */
static void *get_inner(struct bpf_map *outer, struct file *file, int fd)
{
	struct bpf_map *inner = bpf_map_fd_get_ptr(outer, file, fd);

	if (IS_ERR(inner) || !hive_values(inner) || !add_member(outer, inner))
		return inner;
	bpf_map_fd_put_ptr(outer, inner, false);
	return ERR_PTR(-ENOMEM);
}

static void start_leaving(struct bpf_map *outer, const struct bpf_map *inner)
{
	struct member *member;

	guard(spinlock_irqsave)(&members_lock);
	list_for_each_entry(member, &members, list) {
		if (member->outer != outer || member->inner != inner || member->is_leaving)
			continue;
		member->is_leaving = true;
		/* No other map may get its address meanwhile. One that is being freed has no uses. */
		if (!atomic64_inc_not_zero(&outer->refcnt))
			WRITE_ONCE(member->outer, NULL);
		queue_rcu_work(system_unbound_wq, &member->leave);
		return;
	}
}

static void put_inner(struct bpf_map *outer, void *inner, bool need_defer)
{
	start_leaving(outer, inner);
	bpf_map_fd_put_ptr(outer, inner, need_defer);
}

static void derive(struct bpf_map_ops *ops, const struct bpf_map_ops *linux_ops)
{
	*ops = *linux_ops;
	ops->map_fd_get_ptr = get_inner;
	ops->map_fd_put_ptr = put_inner;
}

void hive_set_up_outer_maps(void)
{
	derive(&array_ops, &array_of_maps_map_ops);
	derive(&hash_ops, &htab_of_maps_map_ops);
}

const struct bpf_map_ops *hive_outer_map_ops(enum bpf_map_type type)
{
	if (type == BPF_MAP_TYPE_ARRAY_OF_MAPS)
		return &array_ops;
	return type == BPF_MAP_TYPE_HASH_OF_MAPS ? &hash_ops : NULL;
}
