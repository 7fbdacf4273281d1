/*
 * Store bypass inside a helper, which is the lab's own:
 *
 *	local = stale;
 *	*late = byte;		// late is &local, but the core finds that out slowly
 *	return *local;		// the load passes that store, and gets the stale value
 *	...
 *	send(what it returned);
 */
#include <linux/wrongpath.h>

#include "gadget.h"

void emit_gadget(void)
{
	const enum reg byte = R1, stale = R2, choice = R3, slow = R4;

	/* Each attack takes a fresh copy of the helper's code. A harmless run has no stale value. */
	load_input(choice, INPUT_ATTACKS);
	alu_constant(BPF_AND, choice, WRONGPATH_PLANTED_COPIES - 1);
	load_input(R5, INPUT_IS_ATTACK);
	alu_constant(BPF_MUL, R5, WRONGPATH_PLANTED_STALE);
	alu(BPF_OR, choice, R5);

	load_array(byte);
	load_input(stale, INPUT_ADDRESS);
	load_slowly(slow);
	call(WRONGPATH_PLANTED_HELPER);

	move(byte, R0);
	alu_constant(BPF_AND, byte, 0xff);
	send_byte(byte, R2);
}
