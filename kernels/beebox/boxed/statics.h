/* SPDX-License-Identifier: GPL-2.0 */
/* Static functions of Linux's that another of these files calls. harden/ finds them. */
#ifndef _BEEBOX_STATICS_H
#define _BEEBOX_STATICS_H

#include <linux/bpf.h>

struct bpf_lru_node;

void *array_map_lookup_elem(struct bpf_map *map, void *key);
void *percpu_array_map_lookup_elem(struct bpf_map *map, void *key);
void *array_of_map_lookup_elem(struct bpf_map *map, void *key);
void *htab_map_lookup_elem(struct bpf_map *map, void *key);
void *htab_lru_map_lookup_elem(struct bpf_map *map, void *key);
void *htab_percpu_map_lookup_elem(struct bpf_map *map, void *key);
void *htab_lru_percpu_map_lookup_elem(struct bpf_map *map, void *key);
void *htab_of_map_lookup_elem(struct bpf_map *map, void *key);
void *trie_lookup_elem(struct bpf_map *map, void *key);
void *percpu_array_map_lookup_percpu_elem(struct bpf_map *map, void *key, u32 cpu);
void *htab_percpu_map_lookup_percpu_elem(struct bpf_map *map, void *key, u32 cpu);
void *htab_lru_percpu_map_lookup_percpu_elem(struct bpf_map *map, void *key, u32 cpu);
long array_map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long htab_map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long htab_lru_map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long htab_percpu_map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long htab_lru_percpu_map_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long trie_update_elem(struct bpf_map *map, void *key, void *value, u64 flags);
long array_map_delete_elem(struct bpf_map *map, void *key);
long htab_map_delete_elem(struct bpf_map *map, void *key);
long htab_lru_map_delete_elem(struct bpf_map *map, void *key);
long trie_delete_elem(struct bpf_map *map, void *key);
bool htab_lru_map_delete_node(void *map, struct bpf_lru_node *node);
void *memcpy_orig(void *to, const void *from, size_t bytes);

#endif /* _BEEBOX_STATICS_H */
