/* Ring buffers and perf buffers. An object may have any number of them, and usually has none. */
#ifndef WRONGPATH_BUFFERS_H
#define WRONGPATH_BUFFERS_H

#include <bpf/libbpf.h>

typedef void take_record_t(void *argument, const void *data, uint32_t bytes);

/* Gives a perf event array its buffer. A refusal is reported, and ends us. */
void open_perf_buffer(const struct bpf_map *map);
/* Before the object is closed. */
void close_buffers(const struct bpf_object *object);

/* Whether one is more than half full. Otherwise none can have turned an ordinary record away. */
bool buffers_are_crowded(const struct bpf_object *object);
/* Empties them, and forgets their records. */
void skip_records(const struct bpf_object *object);
/*
 * Empties them, counts their records, and keeps those of a buffer's first lap. In a later one, the
 * bytes that a program leaves unwritten are those of older records, and cannot be compared.
 * Returns a buffer that had no room for another record, or NULL.
 */
const struct bpf_map *keep_records(const struct bpf_object *object);
/* Hands over the records that keep_records() has kept, in order. */
void read_records(const struct bpf_map *map, take_record_t *take, void *argument);
/* Adds to the open report how many were kept, of each buffer that has had more. */
void report_wrapped_buffers(const struct bpf_object *object);

/* From now on discard_records() empties this ring buffer too, as it does every perf buffer. */
void open_ring_buffer(const struct bpf_map *map);
/* What a reader does to the buffers, without the reading. Returns one that was crowded, or NULL. */
const struct bpf_map *discard_records(void);

#endif
