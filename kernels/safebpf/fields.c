// SPDX-License-Identifier: GPL-2.0
/*
 * Which fields of which objects a program uses.
 *
 * The sandbox's copies have the kernel's layout, so the verifier converts an access
 * to the context as it always does. Reading what it will convert it to gives the fields.
 */
#include <linux/seccomp.h>
#include <net/xdp.h>

#include "safebpf.h"

#define NO_OBJECT	U8_MAX
/* Twice the verifier's own room for one conversion. */
#define MAX_CONVERTED	64

struct reader {
	struct safebpf_fields *context;
	enum safebpf_layout layout;
	u8 objects[MAX_BPF_JIT_REG];	/* what each register points at */
	bool loads_pointer, ends_in_number;
};

static struct reader new_reader(struct bpf_prog *prog, enum safebpf_layout layout)
{
	struct reader reader = { .context = &safebpf_prog(prog)->context, .layout = layout };

	memset(reader.objects, NO_OBJECT, sizeof(reader.objects));
	return reader;
}

enum safebpf_layout safebpf_layout(const struct bpf_prog *prog)
{
	switch (prog->type) {
	case BPF_PROG_TYPE_UNSPEC:	/* a classic filter */
	case BPF_PROG_TYPE_SOCKET_FILTER:
		return SAFEBPF_SKB;
	case BPF_PROG_TYPE_SCHED_CLS:
	case BPF_PROG_TYPE_SCHED_ACT:
		return SAFEBPF_PACKET;
	case BPF_PROG_TYPE_XDP:
		return SAFEBPF_XDP;
	case BPF_PROG_TYPE_PERF_EVENT:
		return SAFEBPF_SAMPLE;
	default:
		return SAFEBPF_PLAIN;
	}
}

static bool is_skb(enum safebpf_layout layout)
{
	return layout == SAFEBPF_SKB || layout == SAFEBPF_PACKET;
}

static void need_field(struct safebpf_fields *context, u8 object, u16 offset, u8 bytes,
		       bool written)
{
	struct safebpf_field *field, *last = context->fields + context->field_count;
	struct safebpf_object *whole = &context->objects[object];
	u16 end = offset + bytes;

	/* The context is at the top of the sandbox, with its offsets as they are. */
	if (object && (!whole->end || offset < whole->start))
		whole->start = ALIGN_DOWN(offset, TAG_GRANULE);
	whole->end = max_t(u16, whole->end, ALIGN(end, TAG_GRANULE));
	context->writes |= written;

	for (field = context->fields; field < last; field++) {
		if (field->object != object || field->offset / 8 != offset / 8 ||
		    field->offset > end || field->offset + field->bytes < offset)
			continue;
		/* A neighbour that is only read must not be written back. */
		if (field->written != written && (field->offset != offset || field->bytes != bytes))
			continue;
		end = max_t(u16, end, field->offset + field->bytes);
		field->offset = min(field->offset, offset);
		field->bytes = end - field->offset;
		field->written |= written;
		return;
	}
	if (context->field_count == SAFEBPF_MAX_FIELDS)
		context->too_many = true;
	else
		context->fields[context->field_count++] =
			(struct safebpf_field) { offset, bytes, object, written };
}

static u8 need_object(struct reader *reader, u8 parent, u16 pointer)
{
	struct safebpf_fields *context = reader->context;
	u8 i;

	for (i = 1; i < context->object_count; i++)
		if (context->objects[i].parent == parent && context->objects[i].pointer == pointer)
			return i;
	if (i == SAFEBPF_MAX_OBJECTS) {
		context->too_many = true;
		return NO_OBJECT;
	}
	context->objects[context->object_count++] = (struct safebpf_object) {
		.parent		= parent,
		.pointer	= pointer,
		.is_shared_info	= is_skb(reader->layout) && pointer == offsetof(struct sk_buff, head),
	};
	return i;
}

static bool points_at_packet(u16 offset)
{
	u16 in_cb = offset - offsetof(struct sk_buff, cb);

	return offset == offsetof(struct sk_buff, data) ||
	       in_cb == offsetof(struct bpf_skb_data_end, data_meta) ||
	       in_cb == offsetof(struct bpf_skb_data_end, data_end);
}

static bool is_pointer(enum safebpf_layout layout, u8 object, u16 offset)
{
	if (layout == SAFEBPF_XDP)
		return true;
	if (layout == SAFEBPF_PLAIN || object)
		return false;
	/* A classic filter passes the packet's address on to a helper. */
	return layout == SAFEBPF_SAMPLE || (layout == SAFEBPF_PACKET && points_at_packet(offset)) ||
	       offset == offsetof(struct sk_buff, dev) || offset == offsetof(struct sk_buff, sk) ||
	       offset == offsetof(struct sk_buff, head);
}

/* A load of 8 bytes. Returns the object that it points at, if any. */
static u8 read_word(struct reader *reader, u8 object, u16 offset)
{
	if (!is_pointer(reader->layout, object, offset))
		return NO_OBJECT;

	reader->loads_pointer = true;
	reader->ends_in_number = false;
	if (reader->layout == SAFEBPF_XDP && !object &&
	    offset <= offsetof(struct xdp_buff, data_meta)) {
		reader->context->has_frame = true;
		return NO_OBJECT;
	}
	if (reader->layout == SAFEBPF_PACKET && points_at_packet(offset)) {
		reader->context->has_packet = true;
		return NO_OBJECT;
	}
	return need_object(reader, object, offset);
}

/* A conversion's branches only skip instructions, so it can be read in a line. */
static void read_all(struct reader *reader, const struct bpf_insn *insn, u32 count)
{
	for (; count--; insn++) {
		bool is_load = BPF_CLASS(insn->code) == BPF_LDX;
		u8 object, loaded = NO_OBJECT;

		if (!wrongpath_is_access(insn))
			continue;
		object = reader->objects[is_load ? insn->src_reg : insn->dst_reg];
		if (!object && !is_load && reader->layout == SAFEBPF_PACKET &&
		    insn->off == SKB_BF_MONO_TC_OFFSET) {
			/* The byte's other bits are the kernel's, so it is not copied back whole. */
			reader->context->clears_tstamp_type = true;
		} else if (object != NO_OBJECT) {
			need_field(reader->context, object, insn->off, BPF_LDST_BYTES(insn),
				   !is_load);
			reader->ends_in_number = true;
			if (is_load && BPF_SIZE(insn->code) == BPF_DW)
				loaded = read_word(reader, object, insn->off);
		}
		if (is_load)
			reader->objects[insn->dst_reg] = loaded;
	}
}

/* An access of @bytes at @offset in what the program sees. */
static struct reader need(struct bpf_prog *prog, const struct bpf_verifier_ops *ops,
			  bool of_socket, int offset, int bytes, bool written)
{
	bpf_convert_ctx_access_t convert = of_socket ? bpf_sock_convert_ctx_access :
						       ops->convert_ctx_access;
	struct reader reader = new_reader(prog, safebpf_layout(prog));
	struct bpf_insn access, converted[MAX_CONVERTED];
	bool cb_access = prog->cb_access;
	int size = bytes_to_bpf_size(bytes);
	u32 target_bytes;

	access = written ? BPF_STX_MEM(size, BPF_REG_1, BPF_REG_2, offset) :
			   BPF_LDX_MEM(size, BPF_REG_2, BPF_REG_1, offset);
	reader.objects[BPF_REG_1] = of_socket ? read_word(&reader, 0, offsetof(struct sk_buff, sk)) :
						0;
	reader.loads_pointer = false;
	if (convert)
		read_all(&reader, converted, convert(written ? BPF_WRITE : BPF_READ, &access,
						     converted, prog, &target_bytes));
	else
		read_all(&reader, &access, 1);
	/* The conversion notes this, and it makes the hook save and clear the bytes. */
	prog->cb_access = cb_access;
	return reader;
}

void safebpf_need_access(struct bpf_verifier_env *env, u32 idx, struct safebpf_site *site)
{
	const struct bpf_insn_aux_data *aux = &env->insn_aux_data[idx];
	const struct bpf_insn *insn = &env->prog->insnsi[idx];
	int offset = insn->off, bytes = BPF_LDST_BYTES(insn);
	struct reader reader;

	/* The verifier widens a narrow load to its field. */
	if (bytes < aux->ctx_field_size) {
		bytes = aux->ctx_field_size;
		offset = ALIGN_DOWN(offset, bytes);
	}
	reader = need(env->prog, env->ops, aux->ptr_type != PTR_TO_CTX, offset, bytes,
		      BPF_CLASS(insn->code) != BPF_LDX);
	site->loads_pointer = reader.loads_pointer;
	site->ends_in_number = reader.ends_in_number;
}

static bool is_visible(struct bpf_prog *prog, const struct bpf_verifier_ops *ops, bool of_socket,
		       int offset, int bytes, enum bpf_access_type type)
{
	bool is_valid, tstamp_type_access = prog->tstamp_type_access;
	struct bpf_insn_access_aux info = { };

	if (offset % bytes)
		return false;
	is_valid = of_socket ? bpf_sock_common_is_valid_access(offset, bytes, type, &info) :
			       ops->is_valid_access(offset, bytes, type, prog, &info);
	/* The check notes this, and it changes what the program's time stamps mean. */
	prog->tstamp_type_access = tstamp_type_access;
	return is_valid && bytes >= info.ctx_field_size;
}

/* No context shows a field past the end of the registers. */
static void need_visible(struct bpf_prog *prog, const struct bpf_verifier_ops *ops, bool of_socket)
{
	int offset, bytes;

	for (offset = 0; offset < max(sizeof(struct pt_regs), sizeof(struct __sk_buff));
	     offset += bytes ?: 4) {
		for (bytes = 8; bytes >= 2; bytes /= 2)
			if (is_visible(prog, ops, of_socket, offset, bytes, BPF_READ))
				break;
		if (bytes < 2)
			bytes = 0;
		else
			need(prog, ops, of_socket, offset, bytes,
			     is_visible(prog, ops, of_socket, offset, bytes, BPF_WRITE));
	}
}

/* Where it ends depends on the tracepoint. Linux checks only the program's reach against that. */
static void need_event(struct bpf_prog *prog)
{
	u32 offset = prog->type == BPF_PROG_TYPE_TRACEPOINT ? sizeof(struct pt_regs *) : 0;
	u32 end = prog->aux->max_ctx_offset;

	for (; offset < end; offset += 8)
		need_field(&safebpf_prog(prog)->context, 0, offset, min(end - offset, 8U), false);
}

void safebpf_need_all(struct bpf_prog *prog, const struct bpf_verifier_ops *ops)
{
	if (safebpf_layout(prog) == SAFEBPF_PLAIN && prog->type != BPF_PROG_TYPE_KPROBE)
		need_event(prog);
	else
		need_visible(prog, ops, false);
	if (is_skb(safebpf_layout(prog)))
		need_visible(prog, ops, true);
}

/* A converted filter keeps its context in one register, which nothing else writes. */
void safebpf_need_classic(struct bpf_prog *prog, bool seccomp)
{
	struct reader reader = new_reader(prog, seccomp ? SAFEBPF_PLAIN : SAFEBPF_SKB);
	int offset;

	reader.objects[BPF_REG_CTX] = 0;
	read_all(&reader, prog->insnsi, prog->len);
	if (safebpf.context != SAFEBPF_FULL)
		return;
	if (!seccomp)
		safebpf_need_all(prog, &sk_filter_verifier_ops);
	for (offset = 0; seccomp && offset < sizeof(struct seccomp_data); offset += 8)
		need_field(reader.context, 0, offset, 8, false);
}
