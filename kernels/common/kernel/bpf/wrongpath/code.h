/* SPDX-License-Identifier: GPL-2.0 */
/* Native code that the lab or a mitigation adds to the JIT's. */
#ifndef _WRONGPATH_CODE_H
#define _WRONGPATH_CODE_H

#include <linux/string.h>
#include <linux/types.h>
#include <linux/unaligned.h>

struct lab_code {
	u8 *image;	/* NULL while the JIT only measures */
	int bytes;
};

static inline void lab_emit(struct lab_code *out, const u8 *bytes, int count)
{
	if (out->image)
		memcpy(out->image + out->bytes, bytes, count);
	out->bytes += count;
}

/* The low @count bytes of @value, least significant first. */
static inline void lab_emit_number(struct lab_code *out, u64 value, int count)
{
	u8 bytes[sizeof(value)];

	put_unaligned_le64(value, bytes);
	lab_emit(out, bytes, count);
}

#endif /* _WRONGPATH_CODE_H */
