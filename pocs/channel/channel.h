/* Flush+Reload. A sender picks one of 256 slots by loading from it. */
#ifndef WRONGPATH_CHANNEL_H
#define WRONGPATH_CHANNEL_H

#include <stdbool.h>
#include <stdint.h>

enum {
	SLOTS = 256,
	/* Two lines apart, out of reach of a core that fetches lines in pairs; in all, 8 pages. */
	SLOT_SHIFT = 7,
	CHANNEL_BYTES = SLOTS << SLOT_SHIFT,
};

/* @memory has CHANNEL_BYTES, and is shared with the sender. */
void channel_open(const uint8_t *memory);
/* Time cached and flushed slots, and set the threshold. Returns whether the two differ. */
bool channel_calibrate(void);
/* The median time of a flushed slot, less that of a cached one. */
uint64_t channel_miss_ticks(void);

void channel_flush_slot(unsigned int slot);
bool channel_reload_slot(unsigned int slot);
void channel_flush(void);
/* Reload every slot, and list the cached ones in @hits. Returns how many there are. */
unsigned int channel_reload(uint8_t hits[SLOTS]);

/* From now on, count the time of each of channel_reload()'s loads. */
void channel_record_reloads(void);
void report_calibration(void);
void report_reloads(const char *key);

#endif
