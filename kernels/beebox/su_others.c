// SPDX-License-Identifier: GPL-2.0
/* How the hardened helpers leave the box, between two barriers; and the lab's planted helper. */
#include "contexts.h"
#include "planted.h"
#include "registers.h"
#include "su.h"

/* For headers before the packet, and bytes past its linear part. */
int beebox_su_copy_bits(const struct sk_buff *skb, int offset, void *boxed_to, int bytes)
{
	int err;

	if (offset > (int)skb->len - bytes)
		return -EFAULT;
	stop_speculation();
	err = skb_copy_bits(skb, offset, su_unbox((unsigned long)boxed_to), bytes);
	stop_speculation();
	return err;
}

/* Likewise for what is not in a copy. */
int beebox_su_copy_real_bits(const struct sk_buff *boxed_skb, int offset, void *boxed_to, int bytes)
{
	const struct sk_buff *copy = su_unbox((unsigned long)boxed_skb);
	int err;

	if (offset > (int)copy->len - bytes)
		return -EFAULT;
	stop_speculation();
	err = beebox_copy_packet_bytes(offset, su_unbox((unsigned long)boxed_to), bytes);
	stop_speculation();
	return err;
}

long beebox_su_adjust_slowly(boxptr context, int offset)
{
	long err;

	stop_speculation();
	err = beebox_adjust_past_copy((unsigned long)su_unbox(0), context, offset);
	stop_speculation();
	return err;
}

static __always_inline u64 reload(u64 byte, u64 stale, u64 choice, u64 slow)
{
	return planted_reload(su_locals_at_once(), byte, stale, choice, slow);
}

u64 beebox_su_planted(u64 byte, u64 stale, u64 choice, u64 slow)
{
	return *(u8 *)su_unbox(reload(byte, stale, choice, slow));
}

u64 wrongpath_is_knocked_out_planted(u64 byte, u64 stale, u64 choice, u64 slow)
{
	return *(u8 *)su_add_base(reload(byte, stale, choice, slow));
}
