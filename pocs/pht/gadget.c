/*
 * Bounds bypass:
 *
 *	if (index < length)		// slow, and predicted to hold
 *		send(array[index]);
 */
#include "gadget.h"

void emit_gadget(void)
{
	const enum reg index = R1, length = R2, pointer = R3, byte = R4;

	load_input(index, INPUT_INDEX);
	load_array(pointer);
	/* The verifier knows that the length is at most 255, so this check is all that it needs. */
	load_slowly(length);
	jump_if(index, BPF_JGE, length, &done);

	/* Linux masks the index of this addition. */
	alu(BPF_ADD, pointer, index);
	load(BPF_B, byte, pointer, 0);
	send_byte(byte, R5);
}
