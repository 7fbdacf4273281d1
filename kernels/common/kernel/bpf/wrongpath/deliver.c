// SPDX-License-Identifier: GPL-2.0
/* The packet of WRONGPATH_DELIVER, and the page after it. Both stay for good. */
#include <linux/mutex.h>
#include <linux/skbuff.h>
#include <linux/wrongpath_sandbox.h>

#include "lab.h"

static struct sk_buff *skb;
static DEFINE_MUTEX(skb_lock);

static int allocate_once(void)
{
	unsigned long pages;

	if (skb)
		return 0;
	pages = __get_free_pages(GFP_KERNEL | __GFP_ZERO, 1);
	if (!pages)
		return -ENOMEM;
	skb = __build_skb((void *)pages, PAGE_SIZE);
	if (!skb) {
		free_pages(pages, 1);
		return -ENOMEM;
	}
	lab_set_headers(skb, ETH_P_IP);
	return 0;
}

u8 *lab_page_past_packet(void)
{
	guard(mutex)(&skb_lock);
	return allocate_once() ? NULL : skb->head + PAGE_SIZE;
}

static int deliver_to(const struct bpf_prog *prog, struct wrongpath_deliver *request)
{
	const void *address;
	u32 left;
	int err;

	guard(mutex)(&skb_lock);
	err = allocate_once();
	if (err)
		return err;
	__skb_trim(skb, 0);
	if (copy_from_user(skb_put(skb, request->packet_bytes), u64_to_user_ptr(request->packet),
			   request->packet_bytes))
		return -EFAULT;

	guard(rcu)();
	guard(preempt)();
	for (left = request->runs; left; left--) {
		if (left == 1)
			lab_arch_flush(&skb->len, sizeof(skb->len));
		request->retval = bpf_prog_run_save_cb(prog, skb);
	}
	address = prog->aux->sandbox && wrongpath_sandbox->driver.packet_address ?
		  wrongpath_sandbox->driver.packet_address(prog, skb) : skb->data;
	request->packet_address = (unsigned long)address;
	return 0;
}

int lab_deliver(struct wrongpath_deliver *request)
{
	struct lab_program program;
	int err;

	if (request->runs > WRONGPATH_MAX_RUNS ||
	    request->packet_bytes > WRONGPATH_MAX_DELIVERED_BYTES)
		return -E2BIG;
	err = lab_get_program(request->prog_fd, &program);
	if (err)
		return err;
	err = lab_is_socket_filter(&program) ? deliver_to(program.prog, request) : -EOPNOTSUPP;
	lab_put_program(&program);
	return err;
}
