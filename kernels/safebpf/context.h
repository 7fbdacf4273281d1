/* SPDX-License-Identifier: GPL-2.0 */
/* How a run gets its context: copied in and out, or tagged where it lies. */
#ifndef _SAFEBPF_CONTEXT_H
#define _SAFEBPF_CONTEXT_H

#include "safebpf.h"
#include "xdp_frame.h"

struct metadata {
	/* Of a chain of tail calls: the program that is to run next, and how many were made. */
	const struct bpf_prog *next;
	u32 *tail_calls;
	/* Whose the slots are, and how many inner maps had been freed by then. */
	u64 slots_serial, slots_epoch;
	u32 entry_count;

	const struct safebpf_prog *safe;
	void *heap, *heap_end;
	struct {
		void *real, *copy;
	} objects[SAFEBPF_MAX_OBJECTS];

	/* What the program has of XDP's frame, or of a socket buffer's packet. */
	void *frame, *frame_copy;
	size_t frame_bytes;
	bool is_aborted;	/* the heap was too small */

	/* What is tagged in place, by pointers that have the tags to put back. */
	unsigned long frame_tag;
	u32 granule_count;
	unsigned long granules[SAFEBPF_MAX_FIELDS];

	struct safebpf_slot slots[SAFEBPF_SLOTS];
	void *context;
};

static inline void *data_of(const struct metadata *meta)
{
	return (void *)(meta + 1);
}

#define for_each_field(field, context) \
	for (field = (context)->fields; field < (context)->fields + (context)->field_count; field++)

static inline void *tagged(const struct metadata *meta, const void *pointer)
{
	return (void *)((unsigned long)pointer & ~meta->safe->tag);
}

static inline u32 bias_of(const struct metadata *meta, const struct safebpf_object *object)
{
	return object->is_shared_info ? skb_end_offset(meta->context) : 0;
}

/* An object behind a NULL pointer is NULL. */
static inline void find_objects(struct metadata *meta)
{
	const struct safebpf_fields *context = &meta->safe->context;
	u32 i;

	meta->objects[0].real = meta->context;
	for (i = 1; i < context->object_count; i++) {
		const struct safebpf_object *object = &context->objects[i];
		void *parent = meta->objects[object->parent].real;
		void *real = parent ? READ_ONCE(*(void **)(parent + object->pointer)) : NULL;

		meta->objects[i].real = real ? real + bias_of(meta, object) : NULL;
	}
}

/* From its metadata, if it has any, to as far as the program can reach. */
static inline void find_frame(struct metadata *meta, const struct xdp_buff *xdp)
{
	meta->frame = lab_frame_start(xdp);
	meta->frame_bytes = xdp->data - meta->frame +
			    lab_frame_bytes(xdp, meta->safe->context.frame_bytes);
}

static inline void copy_field(void *to, const void *from, const struct safebpf_field *field)
{
	to += field->offset;
	from += field->offset;
	if (field->bytes == sizeof(u64))
		memcpy(to, from, sizeof(u64));
	else if (field->bytes == sizeof(u32))
		memcpy(to, from, sizeof(u32));
	else if (field->bytes == sizeof(u16))
		memcpy(to, from, sizeof(u16));
	else if (field->bytes == sizeof(u8))
		memcpy(to, from, sizeof(u8));
	else
		memcpy(to, from, field->bytes);
}

/* It takes the rest of the heap. If that is too little, the run will be aborted. */
static inline void copy_frame_in(struct metadata *meta, const struct xdp_buff *real,
				 struct xdp_buff *copy)
{
	void *frame;

	find_frame(meta, real);
	meta->frame_copy = meta->heap + (unsigned long)meta->frame % TAG_GRANULE;
	frame = tagged(meta, meta->frame_copy);
	copy->data = frame + (real->data - meta->frame);
	copy->data_end = frame + (real->data_end - meta->frame);
	copy->data_meta = frame + (real->data_meta - meta->frame);
	if (unlikely(meta->frame_bytes > meta->heap_end - meta->frame_copy)) {
		meta->is_aborted = true;
		meta->frame_bytes = meta->heap_end - meta->frame_copy;
		copy->data_end = frame + meta->frame_bytes;
	}
	memcpy(meta->frame_copy, meta->frame, meta->frame_bytes);
}

static inline void copy_frame_out(const struct metadata *meta)
{
	if (meta->safe->context.writes_frame)
		memcpy(meta->frame, meta->frame_copy, meta->frame_bytes);
}

/* Returns the context's copy. The heap has room only for the span of each object's fields. */
static inline void *copy_in(struct metadata *meta)
{
	const struct safebpf_fields *context = &meta->safe->context;
	const struct safebpf_field *field;
	u32 i;

	find_objects(meta);
	for (i = 0; i < context->object_count; i++) {
		meta->objects[i].copy = meta->heap - context->objects[i].start;
		meta->heap += context->objects[i].end - context->objects[i].start;
	}
	for_each_field(field, context)
		if (meta->objects[field->object].real)
			copy_field(meta->objects[field->object].copy,
				   meta->objects[field->object].real, field);
	for (i = 1; i < context->object_count; i++) {
		const struct safebpf_object *object = &context->objects[i];

		*(void **)(meta->objects[object->parent].copy + object->pointer) =
			meta->objects[i].real ?
			tagged(meta, meta->objects[i].copy - bias_of(meta, object)) : NULL;
	}
	if (context->has_frame)
		copy_frame_in(meta, meta->context, meta->objects[0].copy);
	return tagged(meta, meta->objects[0].copy);
}

static inline void copy_out(const struct metadata *meta)
{
	const struct safebpf_fields *context = &meta->safe->context;
	const struct safebpf_field *field;

	if (context->has_frame)
		copy_frame_out(meta);
	if (!context->writes)
		return;
	for_each_field(field, context)
		if (field->written && meta->objects[field->object].real)
			copy_field(meta->objects[field->object].real,
				   meta->objects[field->object].copy, field);
}

static inline void tag_frame(struct metadata *meta, const struct xdp_buff *xdp)
{
	find_frame(meta, xdp);
	meta->frame_tag = tags_load(meta->frame) & TAG_FIELD;
	tags_set_range(meta->frame, meta->frame_bytes, SANDBOX_TAG);
}

static inline void untag_frame(const struct metadata *meta)
{
	tags_set_range(meta->frame, meta->frame_bytes, meta->frame_tag);
}

/* A granule that has the tag already is another field's, or an interrupted program's. */
static inline void tag_in_place(struct metadata *meta)
{
	const struct safebpf_fields *context = &meta->safe->context;
	const struct safebpf_field *field;
	u32 count = 0;

	find_objects(meta);
	for_each_field(field, context) {
		void *real = meta->objects[field->object].real;
		unsigned long granule;

		if (!real)
			continue;
		granule = tags_load(real + field->offset);
		if ((granule & TAG_FIELD) == SANDBOX_TAG)
			continue;
		meta->granules[count++] = granule;
		tags_store((granule & ~TAG_FIELD) | SANDBOX_TAG);
	}
	meta->granule_count = count;
	if (context->has_frame)
		tag_frame(meta, meta->context);
}

static inline void untag_in_place(const struct metadata *meta)
{
	u32 i;

	if (meta->safe->context.has_frame)
		untag_frame(meta);
	for (i = 0; i < meta->granule_count; i++)
		tags_store(meta->granules[i]);
}

/* Returns the context as the program is to have it. */
static __always_inline void *take_context(struct metadata *meta)
{
	if (meta->safe->copies)
		return copy_in(meta);
	if (meta->safe->tags_in_place)
		tag_in_place(meta);
	return tagged(meta, meta->context);
}

static __always_inline void return_context(const struct metadata *meta)
{
	if (meta->safe->copies)
		copy_out(meta);
	if (meta->safe->tags_in_place)
		untag_in_place(meta);
}

#endif /* _SAFEBPF_CONTEXT_H */
