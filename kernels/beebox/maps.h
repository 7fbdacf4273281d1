/* SPDX-License-Identifier: GPL-2.0 */
/* BeeBox's maps: those that lie in a box, and those that only have a proxy there. */
#ifndef _BEEBOX_MAPS_H
#define _BEEBOX_MAPS_H

#include "beebox.h"
#include "map_plan.h"

/* maps.c */

/* The kernel's part of a map in a box. */
struct beebox_map {
	struct bpf_map map;
	struct box *box;
	boxptr area, percpu_area, pool_area;
	boxptr boxed;		/* the programs' struct bpf_map */
	boxptr values;		/* of an array; the first CPU's, if each has its own */
	u32 pool_bytes;		/* of that area, of which not all may have pages yet */
	u32 pool_margin_bytes;	/* that updates may take before any of them adds pages */
	struct xarray inner;	/* of a map of maps */
};

/* A type of map, and the SU helpers for it. */
struct beebox_kind {
	const struct bpf_map_ops *ops;
	const void *lookup, *update, *delete;
};

static inline struct beebox_map *beebox_map(const struct bpf_map *map)
{
	return container_of(map, struct beebox_map, map);
}

static inline void *unbox_in(const struct bpf_map *map, boxptr pointer)
{
	return unbox(beebox_map(map)->box->base, pointer);
}

/* These two also take an inner map's template, which is a bare struct bpf_map. */
bool beebox_has_ported(const struct bpf_map *map);
const struct beebox_kind *beebox_kind(const struct bpf_map *map);
/* The SU helper for a call of one of the operations of @map, or NULL for any other call. */
const void *beebox_map_helper(const struct bpf_insn *call, const struct bpf_map *map);
const struct bpf_map_ops *beebox_map_ops(const union bpf_attr *attr);
struct bpf_map *beebox_map_alloc(union bpf_attr *attr, u64 bytes, u64 percpu_bytes);
void beebox_map_free(struct bpf_map *map);
u64 beebox_map_bytes(const struct bpf_map *map);
bool beebox_locate(const struct bpf_map *map, struct wrongpath_place *place);

/* array.c, hash.c, maps_of_maps.c, trie.c */

extern const struct bpf_map_ops beebox_array_ops, beebox_percpu_array_ops;
extern const struct bpf_map_ops beebox_hash_ops, beebox_percpu_hash_ops, beebox_trie_ops;
extern const struct bpf_map_ops beebox_array_of_maps_ops, beebox_hash_of_maps_ops;

struct bpf_map *beebox_array_alloc(union bpf_attr *attr);
void *beebox_array_lookup(struct bpf_map *map, void *key);
int beebox_array_next_key(struct bpf_map *map, void *key, void *next_key);
int beebox_array_gen_lookup(struct bpf_map *map, struct bpf_insn *insns);
/* Adapts Linux's inline lookup in a per-CPU map. Returns its new length. */
int beebox_box_cpu_offset(struct bpf_insn *insns, int count);

struct bpf_map *beebox_hash_alloc(union bpf_attr *attr);
void *beebox_hash_lookup(struct bpf_map *map, void *key);
int beebox_hash_next_key(struct bpf_map *map, void *key, void *next_key);
int beebox_hash_gen_lookup(struct bpf_map *map, struct bpf_insn *insns);

/* operate.c */

/* Where the plan, and later the copies of arguments, lie in a map's per-CPU area. */
#define ARGUMENTS_AT	(MAP_PERCPU_BYTES + SU_LOCALS_BYTES)

/* Runs hardened code that takes only numbers. */
u64 beebox_compute(struct bpf_map *map, const void *function, u64 first, u64 second);
/* A plan that gives the map an area of @bytes, or NULL. */
struct map_plan *beebox_plan(struct bpf_map *map, const union bpf_attr *attr, u64 bytes);
int beebox_build(struct bpf_map *map, const void *function);
/* Its third argument is a copy of @in, or is copied to @out if it succeeds. */
long beebox_operate(struct bpf_map *map, const void *function, const void *key, const void *in,
		    void *out, u32 bytes, u64 flags);
void *beebox_find(struct bpf_map *map, const void *function, const void *key);
long beebox_update(struct bpf_map *map, void *key, void *value, u64 flags);
int beebox_grow_and_update(struct bpf_map *map, void *key, void *value, u64 flags);
long beebox_delete(struct bpf_map *map, void *key);

/* pool.c. Growing and filling may sleep, and do nothing to a map without a pool. */

int beebox_make_pools(struct bpf_map *map, struct map_plan *plan, u64 objects, u32 object_bytes,
		      u32 delay, u32 percpu_bytes);
/* Gives the pool enough pages for one more update. */
int beebox_grow_pool(struct bpf_map *map);
/* Gives it all its pages. */
int beebox_fill_pool(struct bpf_map *map);

/* proxies.c */

/* What stands in a box for a map that stays the kernel's. */
struct beebox_proxy {
	struct bpf_map *map;
	struct box *box;
	boxptr area;
	refcount_t users;
	struct rcu_work removal;
};

/* Whether programs may use such a map. It may be a template. */
bool beebox_takes_by_proxy(const struct bpf_map *map);
/* May sleep. NULL without memory. */
struct beebox_proxy *beebox_get_proxy(struct box *box, struct bpf_map *map);
void beebox_put_proxy(struct beebox_proxy *proxy);
/* For a running program: the proxy at an address in its box, if that has one of @types. */
const struct beebox_proxy *beebox_proxy_at(const void *address, u64 types);

#define MAP_TYPE(name)	BIT_ULL(BPF_MAP_TYPE_##name)
#define LOOKUP_MAPS	(MAP_TYPE(DEVMAP) | MAP_TYPE(DEVMAP_HASH) | MAP_TYPE(XSKMAP))
#define REDIRECT_MAPS	(LOOKUP_MAPS | MAP_TYPE(CPUMAP))

/* The area of one of the LOOKUP_MAPS holds copies of the entries that programs have found. */
struct boxed_entry {
	u64 owner;	/* its key plus one */
	u64 value;
};

static inline u64 boxed_entry_count(const struct bpf_map *map)
{
	return map->map_type == BPF_MAP_TYPE_DEVMAP_HASH ? 2ULL * map->max_entries :
							   map->max_entries;
}

#endif /* _BEEBOX_MAPS_H */
