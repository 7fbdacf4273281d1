// SPDX-License-Identifier: GPL-2.0
/* Ring buffers and perf buffers, which user space reads through its own mappings. */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "hooks.h"

#define PAGE		4096
#define RECORD_BYTES	248
#define RUNS		40
/* The reader stops for these runs, so that the buffer fills. */
#define IS_STALLED(run)	((run) >= 8 && (run) < 34)

/* Words of the input, and of the output. */
enum { LENGTH = FREE_WORD, CHOICE, RECORD, RESULT = FREE_WORD };

static int map;

static void *map_pages(int fd, int pages, int first, int rights)
{
	void *at = mmap(NULL, pages * PAGE, rights, MAP_SHARED, fd, first * PAGE);

	must(at == MAP_FAILED ? -1 : 0, "map a buffer");
	return at;
}

static void run_with_reader(int (*drain)(void))
{
	int records = 0, program;

	output(RESULT, 0);
	leave(1);
	program = load(hook, CLEAN);
	for (int run = 0; run < RUNS; run++) {
		randomize(&io->in[LENGTH], 16 + RECORD_BYTES);
		fire(program);
		if (!IS_STALLED(run))
			records += drain();
	}
	report("records", "%d", records);
}

/* Two registers get the record's address and a length. */
static void pass_record(int reg, bool from_stack)
{
	if (from_stack)
		copy(FP, -RECORD_BYTES, 7, IN(RECORD), RECORD_BYTES, 0);
	address(reg, from_stack ? FP : 7, from_stack ? -RECORD_BYTES : IN(RECORD));
	ldx(BPF_DW, reg + 1, 7, IN(LENGTH));
	alu(BPF_AND, reg + 1, 127);
	alu(BPF_ADD, reg + 1, RECORD_BYTES - 127);
}

static __u64 *consumer, *producer;

static int drain_ring(void)
{
	const __u8 *data = (__u8 *)producer + PAGE;
	int records = 0;

	while (*consumer < *producer) {
		const __u32 *header = (__u32 *)(data + *consumer % PAGE);
		__u32 bytes = *header & ~(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

		note("header", *header);
		if (!(*header & BPF_RINGBUF_DISCARD_BIT)) {
			note_bytes("record", header + 2, bytes);
			records++;
		}
		*consumer += BPF_RINGBUF_HDR_SZ + (bytes + 7) / 8 * 8;
	}
	return records;
}

static void emit_output(int from_stack)
{
	pass_record(2, from_stack);
	map_pointer(1, map);
	alu(BPF_MOV, 4, 0);
	helper(BPF_FUNC_ringbuf_output);
}

static void emit_inner_output(int unused)
{
	int outer = must(create_outer_map(BPF_MAP_TYPE_ARRAY_OF_MAPS, map, 1), "nest maps");

	must(set_inner_map(outer, 0, map), "set an inner map");
	lookup(outer, 0);
	alu_reg(BPF_MOV, 1, 0);
	pass_record(2, false);
	alu(BPF_MOV, 4, 0);
	helper(BPF_FUNC_ringbuf_output);
}

/* Returns the jump that is taken if the ring is full. */
static int reserve(int reg, int bytes)
{
	map_pointer(1, map);
	alu(BPF_MOV, 2, bytes);
	alu(BPF_MOV, 3, 0);
	helper(BPF_FUNC_ringbuf_reserve);
	alu_reg(BPF_MOV, reg, 0);
	return jump(BPF_JEQ, 0, 0);
}

static void release(int reg, int id)
{
	alu_reg(BPF_MOV, 1, reg);
	alu(BPF_MOV, 2, 0);
	helper(id);
	alu(BPF_MOV, 0, 1);
}

/* With @another, a second record is reserved and submitted while the first is held. */
static void emit_reserve(int another)
{
	int full = reserve(9, RECORD_BYTES), discarded, done;

	copy(9, 0, 7, IN(RECORD), RECORD_BYTES, 0);
	if (another) {
		int no_second = reserve(8, 13);

		copy(8, 0, 9, 16, 13, 0);
		release(8, BPF_FUNC_ringbuf_submit);
		land(no_second);
	}
	/* A helper writes into the record. */
	if (is_tracing(hook)) {
		address(1, 9, 8);
		alu(BPF_MOV, 2, 16);
		helper(BPF_FUNC_get_current_comm);
	}
	ldx(BPF_B, 0, 7, IN(CHOICE));
	discarded = jump(BPF_JLT, 0, 64);
	release(9, BPF_FUNC_ringbuf_submit);
	done = jump(BPF_JA, 0, 0);
	land(discarded);
	release(9, BPF_FUNC_ringbuf_discard);
	land(done);
	land(full);
}

static void emit_query(int unused)
{
	emit_output(false);
	for (int what = BPF_RB_AVAIL_DATA; what <= BPF_RB_PROD_POS; what++) {
		map_pointer(1, map);
		alu(BPF_MOV, 2, what);
		helper(BPF_FUNC_ringbuf_query);
		output(what, 0);
	}
}

static const struct {
	const char *name;
	void (*emit)(int argument);
	int argument;
} ring_uses[] = {
	{ "reserve", emit_reserve, false },
	{ "output_from_stack", emit_output, true },
	{ "output_from_map", emit_output, false },
	{ "two_records", emit_reserve, true },
	{ "query", emit_query },
	{ "inner_ring", emit_inner_output },
};

static void use_ring(int index)
{
	map = must(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, PAGE, 0), "create a ring");
	consumer = map_pages(map, 1, 0, PROT_READ | PROT_WRITE);
	producer = map_pages(map, 3, 1, PROT_READ);
	keep_context();
	ring_uses[index].emit(ring_uses[index].argument);
	run_with_reader(drain_ring);
}

static struct perf_event_mmap_page *control;

static int drain_samples(void)
{
	const __u8 *data = (__u8 *)control + PAGE;
	int samples = 0;

	while (control->data_tail < control->data_head) {
		const struct perf_event_header *header = (void *)(data + control->data_tail % PAGE);
		__u8 record[PAGE];

		for (int i = 0; i < header->size; i++)
			record[i] = data[(control->data_tail + i) % PAGE];
		note("type", header->type);
		if (header->type == PERF_RECORD_SAMPLE) {
			note_bytes("sample", record, header->size);
			samples++;
		}
		control->data_tail += header->size;
	}
	return samples;
}

enum { FROM_STACK, FROM_MAP, WITH_PACKET, BY_INDEX };

static void perf(int how)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_RAW,
	};
	int fd = must(syscall(SYS_perf_event_open, &event, -1, 0, -1, 0), "open an event");

	control = map_pages(fd, 2, 0, PROT_READ | PROT_WRITE);
	map = must(create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 2, 0), "create a map");
	must(element(BPF_MAP_UPDATE_ELEM, map, &(__u32){ 0 }, &fd, BPF_ANY), "set an event");
	keep_context();
	if (how == WITH_PACKET)
		emit_packet_use();
	pass_record(4, how != FROM_MAP);
	constant(3, BPF_F_CURRENT_CPU);
	if (how >= WITH_PACKET) {
		/* The flags have the number of the packet's bytes, above the index. */
		ldx(BPF_DW, 0, 7, IN(CHOICE));
		alu(BPF_AND, 0, how == BY_INDEX ? 3 : 127);
		alu(BPF_LSH, 0, how == BY_INDEX ? 0 : 32);
		alu_reg(how == BY_INDEX ? BPF_MOV : BPF_OR, 3, 0);
	}
	alu_reg(BPF_MOV, 1, 6);
	map_pointer(2, map);
	helper(BPF_FUNC_perf_event_output);
	run_with_reader(drain_samples);
}

void buffer_cases(void)
{
	for (int i = 0; i < HOOK_TYPES; i++) {
		int type = hook_types[i];

		for (int use = 0; use < (type == XDP ? COUNT(ring_uses) : 2); use++)
			run_hooked_case(use_ring, use, type, "ring", ring_uses[use].name);
		run_hooked_case(perf, FROM_STACK, type, "perf", "from_stack");
		if (!is_tracing(type))
			run_hooked_case(perf, WITH_PACKET, type, "perf", "with_packet");
	}
	run_hooked_case(perf, FROM_MAP, XDP, "perf", "from_map");
	run_hooked_case(perf, BY_INDEX, XDP, "perf", "by_index");
}
