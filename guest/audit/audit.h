/* What the two front ends of an audit share. Neither knows where a gadget is. */
#ifndef WRONGPATH_AUDIT_H
#define WRONGPATH_AUDIT_H

#include <linux/bpf.h>
#include <linux/wrongpath.h>
#include <stdbool.h>
#include <stdint.h>

/* The engine counts what is read from here as input. All packets and map values pass through. */
extern struct input_buffer {
	_Alignas(8) uint8_t packet[WRONGPATH_MAX_PACKET_BYTES + 1];
	volatile uint16_t packet_bytes;
	_Alignas(8) uint8_t key[512];
	_Alignas(8) uint8_t value[8192];
} input;

enum order {
	AUDIT_INPUT = 3,	/* starts the audit */
	AUDIT_CODE,
	AUDIT_OWN_STORE,
	AUDIT_VALUES,
	AUDIT_NESTING,
	AUDIT_ZEROS,		/* whether zeros at a chosen address count: in helpers, and in the program */
	AUDIT_PROGRESS,		/* returns how many of the program's instructions have run */
	AUDIT_OWN_MEMORY,	/* addresses at which a sandbox keeps nothing secret from the program */
};

uint64_t tell_engine(enum order order, uint64_t address, uint64_t bytes);

struct packet {
	const uint8_t *data;
	uint32_t bytes;
};

struct subject {
	struct wrongpath_run run;	/* all but the packet and the counts */
	struct packet *packets;
	unsigned int packet_count;
	bool fixed_length;
	void (*before_run)(const void *argument);	/* may be NULL */
	const void *argument;
};

/* For the program, and for each that a tail call may reach. @code is NULL for a filter. */
void add_program(int fd, const char *name, const struct bpf_insn *code, unsigned int count);
/* @words: SEED GENERATED_INPUTS NESTING. It adds to the open report. */
void audit(struct subject *subject, char **words);
/* The programs as they were loaded. */
void report_loaded(void);

#endif
