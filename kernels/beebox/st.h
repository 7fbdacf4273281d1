/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The speculatively trusted helpers that are BeeBox's own. A program calls them between two
 * barriers. They get the real context, and each other pointer as a native address in the box.
 */
#ifndef _BEEBOX_ST_H
#define _BEEBOX_ST_H

#include "beebox.h"

typedef u64 helper_function(u64, u64, u64, u64, u64);

/* run.c */

/* For the running program, which must be in step. */
void beebox_flush_run(void);
void beebox_refresh_run(void);

/* These call a helper on the real context, which it reads, or changes too. */

u64 beebox_st_read(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth);
u64 beebox_st_change(helper_function *helper, u64 second, u64 third, u64 fourth, u64 fifth);

/* st_maps.c */

u64 beebox_st_lookup(const void *map, u32 *key);
u64 beebox_st_redirect_map(const void *map, u64 key, u64 flags);
u64 beebox_st_skb_event_output(u64 skb, const void *map, u64 flags, u64 data, u64 bytes);
u64 beebox_st_xdp_event_output(u64 xdp, const void *map, u64 flags, u64 data, u64 bytes);
u64 beebox_st_ringbuf_reserve(const void *map, u64 bytes, u64 flags);
u64 beebox_st_ringbuf_submit(const void *record, u64 flags);
u64 beebox_st_ringbuf_discard(const void *record, u64 flags);
u64 beebox_st_ringbuf_output(const void *map, const void *data, u64 bytes, u64 flags);
u64 beebox_st_ringbuf_query(const void *map, u64 flags);

/* st_print.c */

u64 beebox_st_trace_printk(const char *format, u32 format_bytes, u64 first, u64 second, u64 third);
u64 beebox_st_trace_vprintk(const char *format, u32 format_bytes, const u64 *values, u32 bytes);
u64 beebox_st_snprintf(u64 text, u32 text_bytes, const char *format, const u64 *values, u32 bytes);

/* st_programs.c. A tail call gives 0 if it fails, and else a value for its function to return. */

u64 beebox_st_tail_call(const void *context, const void *map, u32 index);
u64 beebox_st_nested_tail_call(const void *context, const void *map, u32 index,
			       const struct beebox_prog *boxed);
u64 beebox_st_clone_redirect(u64 skb, u64 ifindex, u64 flags, const struct beebox_prog *boxed);

#endif /* _BEEBOX_ST_H */
