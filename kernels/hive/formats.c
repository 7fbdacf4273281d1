// SPDX-License-Identifier: GPL-2.0
/*
 * bpf_printk and its kin. Linux reads a format twice, so it gets a copy. A value may point at the
 * program's memory, the kernel's or the user's, so the helper runs outside the space.
 */
#include <linux/ctype.h>

#include "hive.h"

/* False if there is no end within @bytes. */
static bool copy_format(char *copy, const char *format, u64 bytes)
{
	size_t length = strnlen(format, min_t(u64, bytes, HIVE_FORMAT_BYTES));

	if (length == bytes)
		return false;
	if (length == HIVE_FORMAT_BYTES)
		hive_abandon("it gave a helper a format of 1 KiB or more");
	memcpy(copy, format, length);
	copy[length] = '\0';
	return true;
}

/* Translates those that Linux reads through: of %s, %pks, %pi4 and the like. */
static void translate(const char *format, u64 *values, u32 count)
{
	while (count && (format = strchr(format, '%'))) {
		if (*++format == '%') {
			format++;
			continue;
		}
		format += strspn(format, "+- 0123456789");
		if (*format == 's' || (*format == 'p' && (format[1] == 'k' || tolower(format[1]) == 'i')))
			*values = hive_readable(*values);
		values++;
		count--;
	}
}

u64 hive_trace_printk(const char *format, u64 bytes, u64 r3, u64 r4, u64 r5,
		      hive_function_t wrapped)
{
	char *copy = hive_current()->format;
	u64 values[] = { r3, r4, r5 };

	if (!copy_format(copy, format, bytes))
		return -EINVAL;
	translate(copy, values, ARRAY_SIZE(values));
	return hive_call_outside(wrapped, (unsigned long)copy, HIVE_FORMAT_BYTES, values[0],
				 values[1], values[2]);
}

/* Linux refuses what this does. */
static bool copy_both(const char *format, u64 format_bytes, u64 *to, const u64 *values, u64 bytes)
{
	char *copy = hive_current()->format;

	if (bytes > MAX_BPRINTF_VARARGS * sizeof(*values) || !copy_format(copy, format, format_bytes))
		return false;
	memcpy(to, values, bytes);
	translate(copy, to, bytes / sizeof(*values));
	return true;
}

u64 hive_trace_vprintk(const char *format, u64 bytes, const u64 *values, u64 value_bytes, u64 r5,
		       hive_function_t wrapped)
{
	u64 copies[MAX_BPRINTF_VARARGS];

	if (!copy_both(format, bytes, copies, values, value_bytes))
		return -EINVAL;
	return hive_call_outside(wrapped, (unsigned long)hive_current()->format, HIVE_FORMAT_BYTES,
				 (unsigned long)copies, value_bytes, 0);
}

u64 hive_snprintf(const void *to, u64 bytes, const char *format, const u64 *values, u64 value_bytes,
		  hive_function_t wrapped)
{
	u64 copies[MAX_BPRINTF_VARARGS];

	if (!copy_both(format, U64_MAX, copies, values, value_bytes))
		return -EINVAL;
	return hive_call_outside(wrapped, hive_writable(to, bytes), bytes,
				 (unsigned long)hive_current()->format, (unsigned long)copies,
				 value_bytes);
}
