// SPDX-License-Identifier: GPL-2.0
/* Linux's helpers that work on an XDP frame alone. */
#include "boxed.h"
#include "contexts.h"
#include "su.h"

/* No frame with fragments gets here. */
#define xdp_buff_has_frags(...)			false
#define xdp_get_buff_len(xdp)			((u32)((xdp)->data_end - (xdp)->data))
#define bpf_xdp_frags_shrink_tail(...)		0
#define bpf_xdp_frags_increase_tail(...)	0

#include "xdp_helpers.inc"

long xdp_adjust_head(struct boxed_xdp *copy, int offset)
{
	struct xdp_buff *xdp = &copy->xdp;

	if (copy->copied_from > (long)xdp->data_hard_start &&
	    copy->copied_from > (long)min(xdp->data_meta, xdp->data) + offset)
		return beebox_su_adjust_slowly((unsigned long)copy, offset);
	return ____bpf_xdp_adjust_head(xdp, offset);
}
