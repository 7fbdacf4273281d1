#include "channel.h"

#include <stdio.h>

#include "cache.h"
#include "random.h"
#include "report.h"
#include "util.h"

/* A slower load, such as one that an interrupt held up, counts as the slowest. */
enum { HISTOGRAM_TICKS = 65536, CALIBRATION_ROUNDS = 4 };

struct histogram {
	uint32_t samples, slowest;
	uint16_t counts[HISTOGRAM_TICKS];
};

static const uint8_t *slots;
static uint8_t order[SLOTS];
static uint32_t times[SLOTS];
static struct histogram cached, flushed, reloads;
static uint32_t threshold, miss_ticks;
static bool usable, recording;

static void add_sample(struct histogram *histogram, uint32_t ticks)
{
	if (ticks >= HISTOGRAM_TICKS)
		ticks = HISTOGRAM_TICKS - 1;
	if (ticks > histogram->slowest)
		histogram->slowest = ticks;
	if (!++histogram->counts[ticks])
		die("too many reloads to count");
	histogram->samples++;
}

static uint32_t samples_up_to(const struct histogram *histogram, uint32_t ticks)
{
	uint32_t samples = 0;

	for (uint32_t i = 0; i <= ticks; i++)
		samples += histogram->counts[i];
	return samples;
}

static uint32_t median(const struct histogram *histogram)
{
	uint32_t ticks = 0;

	for (uint32_t seen = histogram->counts[0]; 2 * seen < histogram->samples;)
		seen += histogram->counts[++ticks];
	return ticks;
}

static const uint8_t *slot_address(unsigned int slot)
{
	return slots + (slot << SLOT_SHIFT);
}

void channel_open(const uint8_t *memory)
{
	slots = memory;
	for (unsigned int i = 0; i < SLOTS; i++) {
		unsigned int j = random_below(i + 1);

		order[i] = order[j];
		order[j] = i;
	}
}

/*
 * The order is shuffled, so that a prefetcher finds no stride, and differs from one call to the
 * next, so that whatever it does fetch is not the same slot twice.
 */
static void time_slots(void)
{
	unsigned int twist = random_below(SLOTS);

	for (unsigned int i = 0; i < SLOTS; i++) {
		unsigned int slot = order[i] ^ twist;

		times[slot] = time_load(slot_address(slot));
	}
}

bool channel_calibrate(void)
{
	uint32_t hit, miss;

	/* The first pass warms the code and the TLB, and leaves every slot cached. */
	time_slots();
	for (unsigned int round = 0; round < CALIBRATION_ROUNDS; round++) {
		for (unsigned int i = round % 2; i < SLOTS; i += 2)
			channel_flush_slot(order[i]);
		time_slots();
		for (unsigned int i = 0; i < SLOTS; i++)
			add_sample(i % 2 == round % 2 ? &flushed : &cached, times[order[i]]);
	}
	hit = median(&cached);
	miss = median(&flushed);
	threshold = (hit + miss) / 2;
	usable = 10 * samples_up_to(&cached, threshold) >= 9 * cached.samples &&
		 10 * samples_up_to(&flushed, threshold) <= flushed.samples;
	miss_ticks = usable ? miss - hit : 0;
	return usable;
}

uint64_t channel_miss_ticks(void)
{
	return miss_ticks;
}

void channel_flush_slot(unsigned int slot)
{
	flush_line(slot_address(slot));
}

bool channel_reload_slot(unsigned int slot)
{
	return time_load(slot_address(slot)) <= threshold;
}

void channel_flush(void)
{
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		channel_flush_slot(slot);
	full_barrier();
}

unsigned int channel_reload(uint8_t hits[SLOTS])
{
	unsigned int count = 0;

	time_slots();
	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		if (times[slot] <= threshold)
			hits[count++] = slot;
		if (recording)
			add_sample(&reloads, times[slot]);
	}
	return count;
}

void channel_record_reloads(void)
{
	recording = true;
}

static void report_histogram(const char *key, const struct histogram *histogram)
{
	report_object(key);
	for (uint32_t ticks = 0; ticks <= histogram->slowest; ticks++) {
		char text[16];

		if (!histogram->counts[ticks])
			continue;
		snprintf(text, sizeof(text), "%u", ticks);
		report_number(text, histogram->counts[ticks]);
	}
	report_end();
}

void report_calibration(void)
{
	report_object("calibration");
	report_number("counter_hz", counter_hz());
	report_number("threshold_ticks", threshold);
	report_bool("usable", usable);
	report_histogram("hit", &cached);
	report_histogram("miss", &flushed);
	report_end();
}

void report_reloads(const char *key)
{
	report_histogram(key, &reloads);
}
