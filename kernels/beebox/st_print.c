// SPDX-License-Identifier: GPL-2.0
/*
 * The ST helpers that take a format. It says which of the values are pointers, so they
 * work on copies of both, in which those pointers have become addresses in the box.
 */
#include "linux_helpers.h"
#include "st.h"

struct message {
	char *format;
	u32 format_bytes;
	u64 values[MAX_BPRINTF_VARARGS];
	char short_format[128];
};

/* Of the conversions that Linux takes, these read memory: %s, %pks, %pus, %pi4 and the like. */
static void unbox_values(struct message *message, unsigned long base, u32 count)
{
	const char *next = message->format;
	u32 i = 0;

	while (i < count && (next = strchr(next, '%'))) {
		if (*++next == '%') {
			next++;
			continue;
		}
		next += strspn(next, "+- 0123456789");
		if (*next == 's' || (*next == 'p' && next[1] && strchr("kuiI", next[1])))
			message->values[i] = (unsigned long)unbox(base, message->values[i]);
		i++;
	}
}

static int open_message(struct message *message, const char *format, u32 format_bytes,
			const u64 *values, u32 bytes)
{
	size_t length = strnlen(format, format_bytes);

	if (length == format_bytes || bytes % sizeof(u64) || bytes > sizeof(message->values))
		return -EINVAL;
	message->format_bytes = length + 1;
	message->format = length < sizeof(message->short_format) ? message->short_format :
			  kmalloc(length + 1, GFP_ATOMIC | __GFP_NOWARN);
	if (!message->format)
		return -ENOMEM;
	memcpy(message->format, format, length);
	message->format[length] = '\0';
	memcpy(message->values, values, bytes);
	unbox_values(message, round_down((unsigned long)format, BOX_BYTES), bytes / sizeof(u64));
	return 0;
}

static u64 close_message(struct message *message, u64 result)
{
	if (message->format != message->short_format)
		kfree(message->format);
	return result;
}

u64 beebox_st_trace_printk(const char *format, u32 format_bytes, u64 first, u64 second, u64 third)
{
	const u64 values[] = { first, second, third };
	struct message copy;
	long err = open_message(&copy, format, format_bytes, values, sizeof(values));

	return err ?: close_message(&copy, bpf_trace_printk((unsigned long)copy.format,
							    copy.format_bytes, copy.values[0],
							    copy.values[1], copy.values[2]));
}

u64 beebox_st_trace_vprintk(const char *format, u32 format_bytes, const u64 *values, u32 bytes)
{
	struct message copy;
	long err = open_message(&copy, format, format_bytes, values, bytes);

	return err ?: close_message(&copy, bpf_trace_vprintk((unsigned long)copy.format,
							     copy.format_bytes,
							     (unsigned long)copy.values, bytes, 0));
}

u64 beebox_st_snprintf(u64 text, u32 text_bytes, const char *format, const u64 *values, u32 bytes)
{
	struct message copy;
	long err = open_message(&copy, format, U32_MAX, values, bytes);

	return err ?: close_message(&copy, bpf_snprintf(text, text_bytes,
							(unsigned long)copy.format,
							(unsigned long)copy.values, bytes));
}
