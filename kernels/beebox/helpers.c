// SPDX-License-Identifier: GPL-2.0
/* The helpers that are ported, and which of them are SU and which ST. */
#include "helpers.h"
#include "st.h"
#include "su.h"

#define R(n)	BIT(BPF_REG_##n)

#define HELPER_AS(name, function, ...)	{ BPF_FUNC_##name, bpf_##function, __VA_ARGS__ }
#define HELPER(name, ...)		HELPER_AS(name, name, __VA_ARGS__)
/* One that BeeBox has a function of its own for. */
#define WRAPPED(name, ...)		HELPER(name, __VA_ARGS__, .st = beebox_st_##name)

#define XDP_HELPER(name, count, more) \
	HELPER(name, count, TAKES_CONTEXT, BEEBOX_IN_STEP | (more), .su = beebox_su_bpf_##name)

#define PACKET_LOAD(name) {								\
	.own = name, .su = beebox_su_##name, .su_clean = beebox_su_clean_##name,	\
	.knocked_out = wrongpath_is_knocked_out_##name					\
}

static const struct helper helpers[] = {
	/* SU */
	HELPER(map_lookup_elem, 2, .su = beebox_su_map_lookup_elem),
	HELPER(map_update_elem, 4, .su = beebox_su_map_update_elem),
	HELPER(map_delete_elem, 2, .su = beebox_su_map_delete_elem),
	HELPER(map_lookup_percpu_elem, 3, .su = beebox_su_map_lookup_percpu_elem),
	HELPER(xdp_adjust_head, 2, TAKES_CONTEXT, BEEBOX_MOVES_START | BEEBOX_WRITES_PACKET,
	       .su = beebox_su_xdp_adjust_head),
	XDP_HELPER(xdp_adjust_meta, 2, BEEBOX_MOVES_START | BEEBOX_WRITES_PACKET),
	XDP_HELPER(xdp_adjust_tail, 2, BEEBOX_WHOLE_FRAME | BEEBOX_WRITES_PACKET),
	XDP_HELPER(xdp_store_bytes, 4, BEEBOX_WHOLE_FRAME | BEEBOX_WRITES_PACKET),
	XDP_HELPER(xdp_load_bytes, 4, BEEBOX_WHOLE_FRAME),
	XDP_HELPER(xdp_get_buff_len, 1, BEEBOX_LINEAR),
	{ BPF_FUNC_wrongpath_planted, wrongpath_planted, 4, .su = beebox_su_planted,
	  .knocked_out = wrongpath_is_knocked_out_planted },
	{ .own = beebox_su___htab_map_lookup_elem, .su = beebox_su___htab_map_lookup_elem },
	PACKET_LOAD(bpf_skb_load_helper_8),
	PACKET_LOAD(bpf_skb_load_helper_8_no_cache),
	PACKET_LOAD(bpf_skb_load_helper_16),
	PACKET_LOAD(bpf_skb_load_helper_16_no_cache),
	PACKET_LOAD(bpf_skb_load_helper_32),
	PACKET_LOAD(bpf_skb_load_helper_32_no_cache),

	/* Linux inlines these, with clean pointers only. */
	{ BPF_FUNC_get_smp_processor_id },
	{ BPF_FUNC_jiffies64 },

	/* ST, for any program */
	HELPER(ktime_get_ns, 0),
	HELPER(ktime_get_boot_ns, 0),
	HELPER(ktime_get_coarse_ns, 0),
	HELPER(ktime_get_tai_ns, 0),
	HELPER(get_numa_node_id, 0),
	HELPER_AS(get_prandom_u32, user_rnd_u32, 0),
	HELPER(csum_diff, 5, .pointers = R(1) | R(3)),
	WRAPPED(trace_printk, 5, .pointers = R(1)),
	WRAPPED(trace_vprintk, 4, .pointers = R(1) | R(3)),
	WRAPPED(snprintf, 5, .pointers = R(1) | R(3) | R(4)),
	WRAPPED(ringbuf_reserve, 3, .pointers = R(1)),
	WRAPPED(ringbuf_submit, 2, .pointers = R(1)),
	WRAPPED(ringbuf_discard, 2, .pointers = R(1)),
	WRAPPED(ringbuf_output, 4, .pointers = R(1) | R(2)),
	WRAPPED(ringbuf_query, 2, .pointers = R(1)),
	{ BPF_FUNC_tail_call, beebox_st_tail_call, 3, TAKES_CONTEXT,
	  BEEBOX_TAIL_CALLS | BEEBOX_IN_STEP, .pointers = R(2) },
	{ .own = beebox_st_nested_tail_call, .context = TAKES_CONTEXT, .pointers = R(2),
	  .takes_program = true },
	{ .own = beebox_st_lookup, .pointers = R(1) | R(2) },

	/* ST, for XDP */
	HELPER_AS(redirect, xdp_redirect, 2),
	HELPER_AS(redirect_map, xdp_redirect_map, 3, .pointers = R(1),
		  .st = beebox_st_redirect_map),
	HELPER_AS(fib_lookup, xdp_fib_lookup, 4, TAKES_CONTEXT, BEEBOX_IN_STEP, .pointers = R(2)),
	HELPER_AS(check_mtu, xdp_check_mtu, 5, READS_CONTEXT, BEEBOX_IN_STEP, .pointers = R(3)),
	HELPER_AS(perf_event_output, xdp_event_output, 5, READS_CONTEXT, BEEBOX_IN_STEP,
		  .pointers = R(2) | R(4), .st = beebox_st_xdp_event_output),

	/* ST, for socket buffers */
	HELPER(redirect, 2),
	HELPER(redirect_peer, 2),
	HELPER(redirect_neigh, 4, .pointers = R(2)),
	HELPER(get_socket_cookie, 1, TAKES_CONTEXT),
	HELPER(get_socket_uid, 1, TAKES_CONTEXT),
	HELPER(get_cgroup_classid, 1, TAKES_CONTEXT),
	HELPER(get_route_realm, 1, TAKES_CONTEXT),
	HELPER(skb_cgroup_id, 1, TAKES_CONTEXT),
	HELPER(skb_ancestor_cgroup_id, 2, TAKES_CONTEXT),
	HELPER(csum_update, 2, TAKES_CONTEXT),
	HELPER(csum_level, 2, TAKES_CONTEXT),
	HELPER(skb_get_tunnel_key, 4, TAKES_CONTEXT, .pointers = R(2)),
	HELPER(skb_set_tunnel_key, 4, TAKES_CONTEXT, .pointers = R(2)),
	HELPER(skb_get_tunnel_opt, 3, TAKES_CONTEXT, .pointers = R(2)),
	HELPER(skb_set_tunnel_opt, 3, TAKES_CONTEXT, .pointers = R(2)),
	HELPER(skb_load_bytes, 4, READS_CONTEXT, .pointers = R(3)),
	HELPER(skb_load_bytes_relative, 5, READS_CONTEXT, .pointers = R(3)),
	HELPER_AS(fib_lookup, skb_fib_lookup, 4, READS_CONTEXT, .pointers = R(2)),
	HELPER_AS(check_mtu, skb_check_mtu, 5, READS_CONTEXT, .pointers = R(3)),
	HELPER_AS(perf_event_output, skb_event_output, 5, READS_CONTEXT, .pointers = R(2) | R(4),
		  .st = beebox_st_skb_event_output),
	HELPER(skb_store_bytes, 5, CHANGES_CONTEXT, .pointers = R(3)),
	HELPER(l3_csum_replace, 5, CHANGES_CONTEXT),
	HELPER(l4_csum_replace, 5, CHANGES_CONTEXT),
	HELPER(skb_pull_data, 2, CHANGES_CONTEXT),
	HELPER(skb_adjust_room, 4, CHANGES_CONTEXT),
	HELPER(skb_change_head, 3, CHANGES_CONTEXT),
	HELPER(skb_change_tail, 3, CHANGES_CONTEXT),
	HELPER(skb_change_proto, 3, CHANGES_CONTEXT),
	HELPER(skb_change_type, 2, CHANGES_CONTEXT),
	HELPER(skb_vlan_push, 3, CHANGES_CONTEXT),
	HELPER(skb_vlan_pop, 1, CHANGES_CONTEXT),
	HELPER(skb_ecn_set_ce, 1, CHANGES_CONTEXT),
	HELPER(skb_set_tstamp, 3, CHANGES_CONTEXT),
	HELPER(get_hash_recalc, 1, CHANGES_CONTEXT),
	HELPER(set_hash, 2, CHANGES_CONTEXT),
	HELPER(set_hash_invalid, 1, CHANGES_CONTEXT),
	WRAPPED(clone_redirect, 3, CHANGES_CONTEXT, BEEBOX_NESTS, .takes_program = true),

	/* ST, the extensions of classic filters */
	{ .own = bpf_skb_get_pay_offset, .context = TAKES_CONTEXT },
	{ .own = bpf_skb_get_nlattr, .context = TAKES_CONTEXT },
	{ .own = bpf_skb_get_nlattr_nest, .context = TAKES_CONTEXT },
	{ .own = bpf_get_raw_cpu_id },
};

const struct helper *beebox_helper(u32 id)
{
	const struct helper *helper;

	for (helper = helpers; id && helper < helpers + ARRAY_SIZE(helpers); helper++)
		if (helper->id == id)
			return helper;
	return NULL;
}

const struct helper *beebox_helper_called(const struct bpf_insn *call)
{
	const struct helper *helper;

	for (helper = helpers; helper < helpers + ARRAY_SIZE(helpers); helper++)
		if (helper->own && call->imm == BPF_CALL_IMM(helper->own))
			return helper;
	return NULL;
}
