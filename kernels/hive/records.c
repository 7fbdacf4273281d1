// SPDX-License-Identifier: GPL-2.0
/*
 * Ring buffers. The kernel trusts the headers between their records, so no page of one is in a
 * space. A program fills a stand-in in its slot, which is copied when it submits the record.
 */
#include "hive.h"

static u64 ring_of(const struct hive_map *entry)
{
	return hive_expect_map(entry, BPF_MAP_TYPE_RINGBUF);
}

u64 hive_ringbuf_reserve(const struct hive_map *entry, u64 bytes, u64 flags)
{
	struct hive_run *run = hive_current();
	struct hive_record *record = &run->records[run->record_count];
	u32 start = HIVE_TALL_STACK_BYTES;
	u64 in_ring;

	if (run->record_count == HIVE_RECORDS)
		hive_abandon("it reserved over 8 records at once");
	in_ring = bpf_ringbuf_reserve(ring_of(entry), bytes, flags, 0, 0);
	if (!in_ring)
		return 0;

	/* An empty record, too, has an address of its own. */
	if (run->record_count)
		start = round_up(record[-1].start + max(record[-1].bytes, 1), 8);
	*record = (struct hive_record) { (void *)in_ring, start, bytes };
	run->record_count++;
	if (start + bytes > HIVE_COPY_OFFSET)
		hive_abandon("it reserved over 16 KiB of records at once");
	return HIVE_SPACE + run->slot->offset + start;
}

/* The others stay in the order of their addresses. */
static struct hive_record take(struct hive_run *run, const void *address)
{
	struct hive_record taken, *record, *end = run->records + run->record_count;

	for (record = run->records; record < end; record++) {
		if (hive_offset(address) != run->slot->offset + record->start)
			continue;
		taken = *record;
		memmove(record, record + 1, (end - record - 1) * sizeof(*record));
		run->record_count--;
		return taken;
	}
	hive_abandon("it gave up a record that it had not reserved");
}

u64 hive_ringbuf_submit(const void *address, u64 flags)
{
	struct hive_run *run = hive_current();
	struct hive_record record = take(run, address);

	memcpy(record.in_ring, run->slot->start + record.start, record.bytes);
	return bpf_ringbuf_submit((unsigned long)record.in_ring, flags, 0, 0, 0);
}

u64 hive_ringbuf_discard(const void *address, u64 flags)
{
	return bpf_ringbuf_discard((unsigned long)take(hive_current(), address).in_ring, flags,
				   0, 0, 0);
}

u64 hive_ringbuf_output(const struct hive_map *entry, u64 data, u64 bytes, u64 flags)
{
	return bpf_ringbuf_output(ring_of(entry), data, bytes, flags, 0);
}

u64 hive_ringbuf_query(const struct hive_map *entry, u64 flags)
{
	return bpf_ringbuf_query(ring_of(entry), flags, 0, 0, 0);
}

void hive_discard_records(struct hive_run *run)
{
	while (run->record_count)
		bpf_ringbuf_discard((unsigned long)run->records[--run->record_count].in_ring,
				    0, 0, 0, 0);
}
