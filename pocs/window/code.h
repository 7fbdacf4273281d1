/*
 * The window probe's native gadget. Each ISA's folder writes it:
 *
 *	pht				stl
 *	full barrier			full barrier
 *	chain = *chain, many times	chain = *chain, many times
 *	if (!chain) return;		*chain = harmless;
 *					source = *source;
 *	padding				padding
 *	slots[*source << SLOT_SHIFT];	slots[*source << SLOT_SHIFT];
 *
 * The last instruction before the padding is the trigger.
 */
#ifndef WRONGPATH_CODE_H
#define WRONGPATH_CODE_H

#include <stddef.h>
#include <stdint.h>

enum trigger { TRIGGER_PHT, TRIGGER_STL };

/* The padding is one instruction, repeated. Beside its place in the ROB, each holds: */
enum padding_kind {
	PADDING_NOP,		/* nothing */
	PADDING_ALU,		/* a register */
	PADDING_DEPENDENT,	/* a register, and an issue-queue entry until the chain has ended */
	PADDING_LOAD,		/* a load-queue entry; it reads *scratch */
	PADDING_STORE,		/* a store-queue entry; it writes *scratch */
};

typedef void gadget_function(const void *chain, const void *source, const uint8_t *slots,
			     const void *harmless, uint64_t *scratch);

struct gadget {
	gadget_function *call;
	uint64_t trigger_pc;
};

/* The instructions after the padding, up to and including the load that sends. */
extern const unsigned int sending_instructions;
/* Each gadget starts this much after the previous one, to give predictors new addresses. */
extern const unsigned int code_step_bytes;

void code_open(enum padding_kind kind, unsigned int max_padding, unsigned int max_links);
/* This replaces the previous gadget. */
struct gadget code_write(enum trigger trigger, unsigned int links, unsigned int padding);

#endif
