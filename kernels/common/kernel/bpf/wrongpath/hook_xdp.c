// SPDX-License-Identifier: GPL-2.0
/* The hook of XDP programs, and a ring of frames such as a device would fill. */
#include <linux/uaccess.h>
#include <linux/wrongpath_sandbox.h>
#include <net/netdev_rx_queue.h>
#include <net/xdp.h>

#include "hook.h"

#define FNV_OFFSET	0xcbf29ce484222325
#define FNV_PRIME	0x100000001b3
/* What a program may add to a frame's end. */
#define GROWTH_BYTES	64

struct ring {
	struct xdp_buff buffers[WRONGPATH_RING_FRAMES];
	struct xdp_buff *next;
	u8 *frames;
	u32 frame_bytes;
	u8 *packets;
	u32 packet_count;
	struct bpf_net_context net_context;
};

static void close_ring(struct bench *bench)
{
	struct ring *ring = bench->input;

	wrongpath_free_frames(bench->prog, ring->frames);
	kvfree(ring->packets);
	kfree(ring);
}

static int open_ring(struct bench *bench)
{
	struct wrongpath_run *run = bench->run;
	u32 count = run->packet_count ?: 1;
	struct ring *ring;
	u8 *packets;

	if (run->packet_bytes > WRONGPATH_MAX_FRAME_BYTES ||
	    (u64)count * run->packet_bytes > WRONGPATH_MAX_PACKETS_BYTES)
		return -E2BIG;
	if (run->packet_bytes < ETH_HLEN)
		return -EINVAL;
	packets = vmemdup_user(u64_to_user_ptr(run->packet), count * run->packet_bytes);
	if (IS_ERR(packets))
		return PTR_ERR(packets);
	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	if (!ring) {
		kvfree(packets);
		return -ENOMEM;
	}

	bench->input = ring;
	ring->packets = packets;
	ring->packet_count = count;
	/* An odd number of lines, so that the frames' headers fall into different cache sets. */
	ring->frame_bytes = (ALIGN(XDP_PACKET_HEADROOM + run->packet_bytes + GROWTH_BYTES,
				   LAB_LINE_BYTES) +
			     SKB_DATA_ALIGN(sizeof(struct skb_shared_info))) | LAB_LINE_BYTES;
	ring->frames = wrongpath_alloc_frames(bench->prog,
					      WRONGPATH_RING_FRAMES * ring->frame_bytes);
	if (!ring->frames) {
		close_ring(bench);
		return -ENOMEM;
	}
	run->packets_digest = FNV_OFFSET;
	return 0;
}

static void fill_ring(struct bench *bench, u32 earlier, u32 runs)
{
	struct xdp_rxq_info *queue = &__netif_get_rx_queue(init_net.loopback_dev, 0)->xdp_rxq;
	u32 i, bytes = bench->run->packet_bytes;
	struct ring *ring = bench->input;

	for (i = 0; i < runs; i++) {
		struct xdp_buff *xdp = &ring->buffers[i];

		/* A program that moves the frame's start sees what lay before it. */
		if (xdp->data)
			memset(xdp->data_hard_start, 0, XDP_PACKET_HEADROOM);
		xdp_init_buff(xdp, ring->frame_bytes, queue);
		xdp_prepare_buff(xdp, ring->frames + i * ring->frame_bytes, XDP_PACKET_HEADROOM,
				 bytes, true);
		memcpy(xdp->data, ring->packets + (earlier + i) % ring->packet_count * bytes,
		       bytes);
	}
	ring->next = ring->buffers;
}

static u64 digest_byte(u64 digest, u8 byte)
{
	return (digest ^ byte) * FNV_PRIME;
}

static void digest_ring(struct bench *bench, u32 runs)
{
	u64 digest = bench->run->packets_digest;
	const struct ring *ring = bench->input;
	const struct xdp_buff *xdp;
	const u8 *byte;

	for (xdp = ring->buffers; xdp < ring->buffers + runs; xdp++) {
		u32 length = xdp->data_end - xdp->data;

		digest = digest_byte(digest_byte(digest, length), length >> 8);
		for (byte = xdp->data; byte < (u8 *)xdp->data_end; byte++)
			digest = digest_byte(digest, *byte);
	}
	bench->run->packets_digest = digest;
}

/* What a driver does with each frame. */
static noinline u32 xdp_hook(struct bench *bench)
{
	struct ring *ring = bench->input;

	bench->hook_runs++;
	return bpf_prog_run_xdp(bench->prog, ring->next++);
}

static void xdp_loop(struct bench *bench, u32 runs)
{
	struct ring *ring = bench->input;
	struct bpf_net_context *context = bpf_net_ctx_set(&ring->net_context);

	lab_loop(bench, runs, xdp_hook);
	bpf_net_ctx_clear(context);
}

/* A cold run takes the first frame. */
static void flush_ring(const struct bench *bench)
{
	const struct ring *ring = bench->input;

	lab_arch_flush(ring->frames, ring->frame_bytes);
	lab_arch_flush(ring->buffers, sizeof(*ring->buffers));
}

const struct lab_hook lab_xdp_hook = {
	.open		= open_ring,
	.close		= close_ring,
	.loop		= xdp_loop,
	.flush		= flush_ring,
	.batch		= WRONGPATH_RING_FRAMES,
	.fill		= fill_ring,
	.collect	= digest_ring,
};
