/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The speculatively untrusted helpers. They may run on any path with any
 * arguments, so they reach memory only through the box or through clean pointers.
 */
#ifndef _BEEBOX_SU_H
#define _BEEBOX_SU_H

#include <linux/filter.h>

#include "layout.h"
#include "linux_helpers.h"

/*
 * Linux's functions, hardened, with a prefix to their names. harden/ reads this
 * list. They need the base and the frame pointer, so C cannot simply call them.
 */

DECLARE_HELPER(beebox_su_map_lookup_elem);
DECLARE_HELPER(beebox_su_map_update_elem);
DECLARE_HELPER(beebox_su_map_delete_elem);
DECLARE_HELPER(beebox_su_map_lookup_percpu_elem);
DECLARE_HELPER(beebox_su_array_map_update_elem);
DECLARE_HELPER(beebox_su_array_map_delete_elem);
DECLARE_HELPER(beebox_su___htab_map_lookup_elem);
DECLARE_HELPER(beebox_su_htab_map_lookup_elem);
DECLARE_HELPER(beebox_su_htab_map_update_elem);
DECLARE_HELPER(beebox_su_htab_map_delete_elem);
DECLARE_HELPER(beebox_su_htab_lru_map_update_elem);
DECLARE_HELPER(beebox_su_htab_lru_map_delete_elem);
DECLARE_HELPER(beebox_su_htab_percpu_map_update_elem);
DECLARE_HELPER(beebox_su_htab_lru_percpu_map_lookup_elem);
DECLARE_HELPER(beebox_su_htab_lru_percpu_map_update_elem);
DECLARE_HELPER(beebox_su_trie_lookup_elem);
DECLARE_HELPER(beebox_su_trie_update_elem);
DECLARE_HELPER(beebox_su_trie_delete_elem);
DECLARE_HELPER(beebox_su_xdp_adjust_head);
DECLARE_HELPER(beebox_su_bpf_xdp_adjust_meta);
DECLARE_HELPER(beebox_su_bpf_xdp_adjust_tail);
DECLARE_HELPER(beebox_su_bpf_xdp_get_buff_len);
DECLARE_HELPER(beebox_su_bpf_xdp_load_bytes);
DECLARE_HELPER(beebox_su_bpf_xdp_store_bytes);

/* From a copy of the packet, or from the packet itself. */
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_8);
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_16);
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_32);
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_8_no_cache);
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_16_no_cache);
DECLARE_HELPER(beebox_su_bpf_skb_load_helper_32_no_cache);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_8);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_16);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_32);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_8_no_cache);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_16_no_cache);
DECLARE_HELPER(beebox_su_clean_bpf_skb_load_helper_32_no_cache);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_8);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_16);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_32);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_8_no_cache);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_16_no_cache);
DECLARE_HELPER(wrongpath_is_knocked_out_bpf_skb_load_helper_32_no_cache);

/* Only the bpf() call uses these. */
DECLARE_HELPER(beebox_sys_hash_element_bytes);
DECLARE_HELPER(beebox_sys_hash_table_bytes);
DECLARE_HELPER(beebox_sys_hash_alloc);
DECLARE_HELPER(beebox_sys_hash_take_out);
DECLARE_HELPER(beebox_sys_htab_map_get_next_key);
DECLARE_HELPER(beebox_sys_bpf_percpu_hash_copy);
DECLARE_HELPER(beebox_sys_bpf_percpu_hash_update);
DECLARE_HELPER(beebox_sys_trie_root_bytes);
DECLARE_HELPER(beebox_sys_trie_node_bytes);
DECLARE_HELPER(beebox_sys_trie_alloc_with_pool);
DECLARE_HELPER(beebox_sys_trie_get_next_key);

/* su_others.c */

int beebox_su_copy_bits(const struct sk_buff *skb, int offset, void *boxed_to, int bytes);
int beebox_su_copy_real_bits(const struct sk_buff *boxed_skb, int offset, void *boxed_to,
			     int bytes);
long beebox_su_adjust_slowly(boxptr context, int offset);
u64 beebox_su_planted(u64 byte, u64 stale, u64 choice, u64 slow);
u64 wrongpath_is_knocked_out_planted(u64 byte, u64 stale, u64 choice, u64 slow);

#endif /* _BEEBOX_SU_H */
