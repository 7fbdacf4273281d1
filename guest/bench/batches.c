#include "batches.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "buffers.h"
#include "lab.h"
#include "sim.h"
#include "util.h"

#define FNV_PRIME 0x100000001b3

/* Each that is tried takes a copy of the object. The larger ones keep the driver's regions whole. */
static const unsigned int sizes[] = { 2048, 512, 128, WRONGPATH_RING_FRAMES, 8, 1 };
static unsigned int size;

static struct turn {
	const struct bpf_object *object;
	bool is_timed, is_crowded;
} turn;

unsigned int batch_runs(void)
{
	return size;
}

void shrink_batches(const struct wrongpath_run *run)
{
	const unsigned int *next = sizes;

	while (*next > 1 && *next >= (size ?: run->warmup_runs + run->runs))
		next++;
	size = *next;
}

void begin_batches(const struct bpf_object *object, bool is_timed)
{
	turn = (struct turn){ object, is_timed, false };
}

/* What does not fit in a single run would be lost to the quickest of readers, too. */
static void drain(void)
{
	const struct bpf_map *full;

	if (!turn.is_timed) {
		turn.is_crowded |= size != 1 && buffers_are_crowded(turn.object);
		skip_records(turn.object);
	} else if ((full = keep_records(turn.object)) && size != 1) {
		die("buffer %s is full, since the timed runs wrote far more than the untimed ones: "
		    "ask for fewer runs", bpf_map__name(full));
	}
}

unsigned int next_batch(unsigned int left)
{
	if (!size || !left)
		return left;
	drain();
	return turn.is_crowded ? 0 : MIN(left, size);
}

bool end_batches(void)
{
	if (turn.object)
		drain();
	return !turn.is_crowded;
}

/* The items, and then their first @more again. */
static uint64_t extended(uint64_t items, size_t item_bytes, size_t count, size_t more)
{
	char *longer = allocate((count + more) * item_bytes);

	memcpy(longer, (void *)(uintptr_t)items, count * item_bytes);
	memcpy(longer + count * item_bytes, longer, more * item_bytes);
	return (uintptr_t)longer;
}

/* A job has one set of frames. In this copy of it, those of any batch follow each other. */
static struct frames {
	uint64_t bytes, lengths;
} frames;

static void line_up_frames(const struct wrongpath_run *run)
{
	unsigned int count = run->packet_count, more = MIN(count, size);

	if (!count || frames.bytes)
		return;
	frames.bytes = extended(run->packet, run->packet_bytes, count, more);
	frames.lengths = extended(run->packet_lengths, sizeof(uint16_t), count, more);
}

/* The request for these of the runs. The driver would start at the first frame again. */
static struct wrongpath_run part_of(const struct wrongpath_run *all, unsigned int earlier,
				    unsigned int runs)
{
	struct wrongpath_run part = *all;

	part.flags &= ~WRONGPATH_RUN_SWITCH_CORE;
	part.warmup_runs = 0;
	part.runs = runs;
	part.earlier_path = all->counts.path;
	if (all->packet_count) {
		size_t first = earlier % all->packet_count;

		part.packet = frames.bytes + first * all->packet_bytes;
		part.packet_lengths = frames.lengths + first * sizeof(uint16_t);
		part.packet_count = MIN(runs, all->packet_count);
	}
	return part;
}

static void add_results(struct wrongpath_run *all, const struct wrongpath_run *part)
{
	all->retval = part->retval;
	all->retval_sum += part->retval_sum;
	all->hook_runs += part->hook_runs;
	all->regions += part->regions;
	all->counts.v1 += part->counts.v1;
	all->counts.v4 += part->counts.v4;
	all->counts.path = part->counts.path;
	all->packets_digest = all->packets_digest * FNV_PRIME + part->packets_digest;
}

void drive_in_batches(struct wrongpath_run *run)
{
	bool switches = run->flags & WRONGPATH_RUN_SWITCH_CORE;
	struct wrongpath_run part;
	unsigned int done, runs;

	line_up_frames(run);
	/* Only once, since each switch empties the caches. */
	if (switches)
		sim_switch_core();
	for (done = 0; (runs = next_batch(run->warmup_runs - done)); done += runs) {
		part = part_of(run, done, runs);
		part.flags &= ~WRONGPATH_RUN_COLD;
		part.region = part.evict_bytes = 0;
		MUST(ioctl(LAB_FD, WRONGPATH_RUN, &part));
	}
	for (done = 0; (runs = next_batch(run->runs - done)); done += runs) {
		part = part_of(run, run->warmup_runs + done, runs);
		MUST(ioctl(LAB_FD, WRONGPATH_RUN, &part));
		add_results(run, &part);
	}
	if (switches)
		sim_switch_core();
}
