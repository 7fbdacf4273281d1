#include "buffers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lab.h"
#include "report.h"
#include "util.h"

enum { PERF_BUFFER_BYTES = 256 << 10 };

struct perf_sample {
	struct perf_event_header header;
	uint32_t bytes;
	char data[];
};

struct record {
	uint32_t bytes;				/* with its header and padding */
	bool is_discarded;
};

static struct opened {
	const struct bpf_map *map;
	struct perf_event_mmap_page *control;	/* of a perf buffer */
	int perf_fd;
	unsigned long *consumer, *producer;	/* of a ring buffer */
	const char *data;			/* a ring buffer's is mapped when it is first read */
	size_t bytes;				/* a power of two */
	uint64_t tail;				/* the bytes that were taken out, since the start */
	uint64_t records, kept_records;
	char *kept;
	size_t kept_bytes;
	struct opened *next;
} *opened;

static void *map_pages(int fd, size_t offset, size_t data_bytes, int protection)
{
	void *pages = mmap(NULL, getpagesize() + data_bytes, protection, MAP_SHARED, fd, offset);

	if (pages == MAP_FAILED)
		die("cannot map a buffer: %m");
	return pages;
}

void open_perf_buffer(const struct bpf_map *map)
{
	/* It tries to wake a reader only once in each lap. */
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
		.watermark = 1,
		.wakeup_watermark = PERF_BUFFER_BYTES,
	};
	struct opened *buffer = allocate(sizeof(*buffer));
	int only_cpu = 0, fd = syscall(SYS_perf_event_open, &event, -1, only_cpu, -1, 0);

	if (fd < 0 && errno == EACCES)
		report_refusal("loader", errno, "a perf buffer takes CAP_PERFMON");
	/* Writable, or the kernel would overwrite the oldest records. */
	*buffer = (struct opened){
		.map = map,
		.control = map_pages(MUST(fd), 0, PERF_BUFFER_BYTES, PROT_READ | PROT_WRITE),
		.perf_fd = fd,
		.bytes = PERF_BUFFER_BYTES,
		.next = opened,
	};
	buffer->data = (const char *)buffer->control + getpagesize();
	opened = buffer;
	MUST(bpf_map_update_elem(bpf_map__fd(map), &only_cpu, &fd, BPF_ANY));
}

void open_ring_buffer(const struct bpf_map *map)
{
	struct opened *buffer = allocate(sizeof(*buffer));

	*buffer = (struct opened){
		.map = map,
		.consumer = map_pages(bpf_map__fd(map), 0, 0, PROT_READ | PROT_WRITE),
		.producer = map_pages(bpf_map__fd(map), getpagesize(), 0, PROT_READ),
		.bytes = bpf_map__max_entries(map),
		.next = opened,
	};
	opened = buffer;
}

static uint64_t head_of(const struct opened *buffer)
{
	return buffer->control ? buffer->control->data_head : *buffer->producer;
}

static bool is_crowded(const struct opened *buffer)
{
	return head_of(buffer) - buffer->tail > buffer->bytes / 2;
}

const struct bpf_map *discard_records(void)
{
	const struct bpf_map *crowded = NULL;

	for (struct opened *buffer = opened; buffer; buffer = buffer->next) {
		if (is_crowded(buffer))
			crowded = buffer->map;
		buffer->tail = head_of(buffer);
		if (buffer->control)
			buffer->control->data_tail = buffer->tail;
		else
			*buffer->consumer = buffer->tail;
	}
	return crowded;
}

static struct opened *find(const struct bpf_map *map)
{
	struct opened *buffer = opened;

	while (buffer && buffer->map != map)
		buffer = buffer->next;
	return buffer;
}

/* The object's next one after @last, or its first. A ring buffer is opened if need be. */
static struct opened *next_buffer(const struct bpf_object *object, const struct opened *last)
{
	for (const struct bpf_map *map = last ? last->map : NULL;
	     (map = bpf_object__next_map(object, map));) {
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF && !find(map))
			open_ring_buffer(map);
		if (find(map))
			return find(map);
	}
	return NULL;
}

#define for_each_buffer(buffer, object) \
	for (struct opened *buffer = NULL; (buffer = next_buffer(object, buffer));)

static void unmap_pages(const void *pages, size_t data_bytes)
{
	MUST(munmap((void *)pages, getpagesize() + data_bytes));
}

void close_buffers(const struct bpf_object *object)
{
	for_each_buffer(buffer, object) {
		struct opened **link = &opened;

		if (buffer->control) {
			unmap_pages(buffer->control, buffer->bytes);
			close(buffer->perf_fd);
		} else {
			unmap_pages(buffer->consumer, 0);
			unmap_pages(buffer->producer, 0);
			if (buffer->data)
				unmap_pages(buffer->data - getpagesize(), buffer->bytes);
		}
		while (*link != buffer)
			link = &(*link)->next;
		*link = buffer->next;
	}
}

bool buffers_are_crowded(const struct bpf_object *object)
{
	for_each_buffer(buffer, object)
		if (is_crowded(buffer))
			return true;
	return false;
}

static void empty(struct opened *buffer)
{
	buffer->tail = head_of(buffer);
	/* A ring's reader stays a word behind. If it caught up, the next record would wake it. */
	if (buffer->control)
		buffer->control->data_tail = buffer->tail;
	else if (buffer->tail)
		*buffer->consumer = buffer->tail - BPF_RINGBUF_HDR_SZ;
}

void skip_records(const struct bpf_object *object)
{
	for_each_buffer(buffer, object)
		empty(buffer);
}

/* Records are aligned, so the buffer's end never splits a header. */
static struct record record_at(const struct opened *buffer, const void *start)
{
	const struct perf_event_header *sample = start;
	uint32_t header = *(const uint32_t *)start;

	if (buffer->control && sample->type != PERF_RECORD_SAMPLE)
		die("buffer %s has lost records", bpf_map__name(buffer->map));
	if (buffer->control)
		return (struct record){ sample->size, false };
	if (header & BPF_RINGBUF_BUSY_BIT)
		die("buffer %s holds a record that was never submitted", bpf_map__name(buffer->map));
	return (struct record){
		roundup(BPF_RINGBUF_HDR_SZ + (header & ~BPF_RINGBUF_DISCARD_BIT), 8),
		header & BPF_RINGBUF_DISCARD_BIT,
	};
}

/* Returns whether there was room for another record. */
static bool keep(struct opened *buffer)
{
	size_t page = getpagesize(), kept_before = buffer->kept_bytes, largest = 0;
	uint64_t head = head_of(buffer), used = head - buffer->tail;
	struct record record;

	/* The consumer's page comes first, then the producer's, then the data. */
	if (!buffer->data)
		buffer->data = map_pages(bpf_map__fd(buffer->map), page, buffer->bytes, PROT_READ) + page;
	for (uint64_t at = buffer->tail; at < head; at += record.bytes) {
		record = record_at(buffer, buffer->data + (at & (buffer->bytes - 1)));
		largest = MAX(largest, record.bytes);
		buffer->records += !record.is_discarded;
		if (at + record.bytes <= buffer->bytes) {
			buffer->kept_records = buffer->records;
			buffer->kept_bytes = at + record.bytes;
		}
	}
	buffer->kept = buffer->kept ?: allocate(buffer->bytes);
	memcpy(buffer->kept + kept_before, buffer->data + kept_before,
	       buffer->kept_bytes - kept_before);
	empty(buffer);
	return used + largest + BPF_RINGBUF_HDR_SZ < buffer->bytes;
}

const struct bpf_map *keep_records(const struct bpf_object *object)
{
	const struct bpf_map *full = NULL;

	for_each_buffer(buffer, object)
		if (head_of(buffer) != buffer->tail && !keep(buffer))
			full = buffer->map;
	return full;
}

void read_records(const struct bpf_map *map, take_record_t *take, void *argument)
{
	const struct opened *buffer = find(map);
	struct record record;

	for (size_t at = 0; at < buffer->kept_bytes; at += record.bytes) {
		const void *start = buffer->kept + at;
		const struct perf_sample *sample = start;

		record = record_at(buffer, start);
		if (buffer->control)
			take(argument, sample->data, sample->bytes);
		else if (!record.is_discarded)
			take(argument, start + BPF_RINGBUF_HDR_SZ, *(const uint32_t *)start);
	}
}

void report_wrapped_buffers(const struct bpf_object *object)
{
	report_object("wrapped");
	for_each_buffer(buffer, object) {
		if (buffer->kept_records == buffer->records)
			continue;
		report_object(bpf_map__name(buffer->map));
		report_number("records", buffer->records);
		report_number("compared", buffer->kept_records);
		report_end();
	}
	report_end();
}
