/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's own helpers, which it declares nowhere. */
#ifndef _BEEBOX_LINUX_HELPERS_H
#define _BEEBOX_LINUX_HELPERS_H

#include <linux/types.h>

#define DECLARE_HELPER(name)	u64 name(u64, u64, u64, u64, u64)

DECLARE_HELPER(bpf_clone_redirect);
DECLARE_HELPER(bpf_csum_diff);
DECLARE_HELPER(bpf_csum_level);
DECLARE_HELPER(bpf_csum_update);
DECLARE_HELPER(bpf_get_cgroup_classid);
DECLARE_HELPER(bpf_get_hash_recalc);
DECLARE_HELPER(bpf_get_numa_node_id);
DECLARE_HELPER(bpf_get_route_realm);
DECLARE_HELPER(bpf_get_socket_cookie);
DECLARE_HELPER(bpf_get_socket_uid);
DECLARE_HELPER(bpf_ktime_get_boot_ns);
DECLARE_HELPER(bpf_ktime_get_coarse_ns);
DECLARE_HELPER(bpf_ktime_get_ns);
DECLARE_HELPER(bpf_ktime_get_tai_ns);
DECLARE_HELPER(bpf_l3_csum_replace);
DECLARE_HELPER(bpf_l4_csum_replace);
DECLARE_HELPER(bpf_map_delete_elem);
DECLARE_HELPER(bpf_map_lookup_elem);
DECLARE_HELPER(bpf_map_lookup_percpu_elem);
DECLARE_HELPER(bpf_map_update_elem);
DECLARE_HELPER(bpf_redirect);
DECLARE_HELPER(bpf_redirect_neigh);
DECLARE_HELPER(bpf_redirect_peer);
DECLARE_HELPER(bpf_ringbuf_discard);
DECLARE_HELPER(bpf_ringbuf_output);
DECLARE_HELPER(bpf_ringbuf_query);
DECLARE_HELPER(bpf_ringbuf_reserve);
DECLARE_HELPER(bpf_ringbuf_submit);
DECLARE_HELPER(bpf_set_hash);
DECLARE_HELPER(bpf_set_hash_invalid);
DECLARE_HELPER(bpf_skb_adjust_room);
DECLARE_HELPER(bpf_skb_ancestor_cgroup_id);
DECLARE_HELPER(bpf_skb_cgroup_id);
DECLARE_HELPER(bpf_skb_change_head);
DECLARE_HELPER(bpf_skb_change_proto);
DECLARE_HELPER(bpf_skb_change_tail);
DECLARE_HELPER(bpf_skb_change_type);
DECLARE_HELPER(bpf_skb_check_mtu);
DECLARE_HELPER(bpf_skb_ecn_set_ce);
DECLARE_HELPER(bpf_skb_event_output);
DECLARE_HELPER(bpf_skb_fib_lookup);
DECLARE_HELPER(bpf_skb_get_nlattr);
DECLARE_HELPER(bpf_skb_get_nlattr_nest);
DECLARE_HELPER(bpf_skb_get_pay_offset);
DECLARE_HELPER(bpf_skb_get_tunnel_key);
DECLARE_HELPER(bpf_skb_get_tunnel_opt);
DECLARE_HELPER(bpf_skb_load_bytes);
DECLARE_HELPER(bpf_skb_load_bytes_relative);
DECLARE_HELPER(bpf_skb_load_helper_8);
DECLARE_HELPER(bpf_skb_load_helper_8_no_cache);
DECLARE_HELPER(bpf_skb_load_helper_16);
DECLARE_HELPER(bpf_skb_load_helper_16_no_cache);
DECLARE_HELPER(bpf_skb_load_helper_32);
DECLARE_HELPER(bpf_skb_load_helper_32_no_cache);
DECLARE_HELPER(bpf_skb_pull_data);
DECLARE_HELPER(bpf_skb_set_tstamp);
DECLARE_HELPER(bpf_skb_set_tunnel_key);
DECLARE_HELPER(bpf_skb_set_tunnel_opt);
DECLARE_HELPER(bpf_skb_store_bytes);
DECLARE_HELPER(bpf_skb_vlan_pop);
DECLARE_HELPER(bpf_skb_vlan_push);
DECLARE_HELPER(bpf_snprintf);
DECLARE_HELPER(bpf_trace_printk);
DECLARE_HELPER(bpf_trace_vprintk);
DECLARE_HELPER(bpf_xdp_adjust_head);
DECLARE_HELPER(bpf_xdp_adjust_meta);
DECLARE_HELPER(bpf_xdp_adjust_tail);
DECLARE_HELPER(bpf_xdp_check_mtu);
DECLARE_HELPER(bpf_xdp_event_output);
DECLARE_HELPER(bpf_xdp_fib_lookup);
DECLARE_HELPER(bpf_xdp_get_buff_len);
DECLARE_HELPER(bpf_xdp_load_bytes);
DECLARE_HELPER(bpf_xdp_redirect);
DECLARE_HELPER(bpf_xdp_redirect_map);
DECLARE_HELPER(bpf_xdp_store_bytes);
DECLARE_HELPER(wrongpath_planted);

#endif /* _BEEBOX_LINUX_HELPERS_H */
