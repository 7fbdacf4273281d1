// SPDX-License-Identifier: GPL-2.0
/* The hooks that take Ethernet frames in socket buffers: traffic control's, and a packet socket's. */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/skbuff.h>
#include <net/net_namespace.h>
#include <net/tcx.h>

#include "hook.h"

struct queue {
	struct sk_buff *buffers[WRONGPATH_RING_FRAMES];
	struct sk_buff **next;
	struct lab_packets packets;
	struct bpf_net_context net_context;
};

static void close_queue(struct bench *bench)
{
	struct queue *queue = bench->input;
	u32 i;

	for (i = 0; i < WRONGPATH_RING_FRAMES; i++)
		consume_skb(queue->buffers[i]);
	lab_free_packets(&queue->packets);
	kfree(queue);
}

static int open_queue(struct bench *bench)
{
	struct queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	int err;

	if (!queue)
		return -ENOMEM;
	bench->input = queue;
	err = lab_read_packets(&queue->packets, bench->run);
	if (err)
		close_queue(bench);
	return err;
}

/* As the loopback device hands it on, with the Ethernet header put back. */
static struct sk_buff *receive(const u8 *frame, u32 bytes)
{
	struct sk_buff *skb = alloc_skb(NET_SKB_PAD + NET_IP_ALIGN + bytes, GFP_ATOMIC | __GFP_ZERO);
	struct net_device *device = init_net.loopback_dev;

	if (!skb)
		return NULL;
	skb_reserve(skb, NET_SKB_PAD + NET_IP_ALIGN);
	skb_put_data(skb, frame, bytes);
	skb->protocol = eth_type_trans(skb, device);
	/* A capture's frames were for the host that took it. */
	if (skb->pkt_type == PACKET_OTHERHOST)
		skb->pkt_type = PACKET_HOST;
	skb->skb_iif = device->ifindex;
	skb_reset_network_header(skb);
	skb_reset_transport_header(skb);
	skb_reset_mac_len(skb);
	/* Linux takes the outer tag off before any hook but XDP's. */
	if (eth_type_vlan(skb->protocol) && skb->len >= VLAN_HLEN + sizeof(__be16)) {
		skb = skb_vlan_untag(skb);
		if (!skb)
			return NULL;
	}
	tcx_set_ingress(skb, true);
	__skb_push(skb, skb->mac_len);
	return skb;
}

/* A helper may have changed anything in a buffer, so each is used once. */
static int fill_queue(struct bench *bench, u32 earlier, u32 runs)
{
	struct queue *queue = bench->input;
	const u8 *frame;
	u32 i, bytes;

	for (i = 0; i < runs; i++) {
		consume_skb(queue->buffers[i]);
		frame = lab_packet(&queue->packets, earlier + i, &bytes);
		queue->buffers[i] = receive(frame, bytes);
		if (!queue->buffers[i])
			return -ENOMEM;
	}
	queue->next = queue->buffers;
	return 0;
}

static void digest_queue(struct bench *bench, u32 runs)
{
	const struct queue *queue = bench->input;
	u32 i;

	for (i = 0; i < runs; i++)
		lab_digest_frame(bench->run, queue->buffers[i]->data, skb_headlen(queue->buffers[i]));
}

/* A cold run takes the first buffer. */
static void flush_queue(const struct bench *bench)
{
	const struct queue *queue = bench->input;

	lab_flush_skb(queue->buffers[0]);
}

/* What tcx does to run each of a device's programs. */
static noinline u32 tc_hook(struct bench *bench)
{
	struct queue *queue = bench->input;
	struct sk_buff *skb = *queue->next++;

	bench->hook_runs++;
	bpf_compute_data_pointers(skb);
	return bpf_prog_run(bench->prog, skb);
}

static void tc_loop(struct bench *bench, u32 runs)
{
	struct queue *queue = bench->input;
	struct bpf_net_context *context = bpf_net_ctx_set(&queue->net_context);

	lab_loop(bench, runs, tc_hook);
	bpf_net_ctx_clear(context);
}

const struct lab_hook lab_tc_hook = {
	.open		= open_queue,
	.close		= close_queue,
	.loop		= tc_loop,
	.flush		= flush_queue,
	.batch		= WRONGPATH_RING_FRAMES,
	.fill		= fill_queue,
	.collect	= digest_queue,
};

/* What a packet socket does to run its filter. */
static noinline u32 capture_hook(struct bench *bench)
{
	struct queue *queue = bench->input;

	bench->hook_runs++;
	return bpf_prog_run_clear_cb(bench->prog, *queue->next++);
}

static void capture_loop(struct bench *bench, u32 runs)
{
	lab_loop(bench, runs, capture_hook);
}

const struct lab_hook lab_capture_hook = {
	.open		= open_queue,
	.close		= close_queue,
	.loop		= capture_loop,
	.flush		= flush_queue,
	.batch		= WRONGPATH_RING_FRAMES,
	.fill		= fill_queue,
};
