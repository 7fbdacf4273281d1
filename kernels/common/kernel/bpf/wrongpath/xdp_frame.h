/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which part of an XDP frame a sandbox copies. Where the copy lies is each
 * sandbox's own design, and so are the three stores that point a context at it:
 * they are measured on every run, and no one form of them compiles to the code
 * of all three sandboxes.
 */
#ifndef _WRONGPATH_XDP_FRAME_H
#define _WRONGPATH_XDP_FRAME_H

#include <net/xdp.h>

/* That of its metadata, if it has any. Without support for metadata, data_meta lies past data. */
static __always_inline void *lab_frame_start(const struct xdp_buff *xdp)
{
	return min(xdp->data_meta, xdp->data);
}

/* How much of its data there is for a program that reads no more than @reach bytes. */
static __always_inline size_t lab_frame_bytes(const struct xdp_buff *xdp, u32 reach)
{
	return min_t(size_t, xdp->data_end - xdp->data, reach);
}

#endif /* _WRONGPATH_XDP_FRAME_H */
