/*
 *	if (index < length)
 *		send(array[array[index]]);
 *
 * The secret picks a line of the array, whose bytes are all equal: the channel learns nothing.
 */
#include "gadget.h"

void emit_gadget(void)
{
	const enum reg index = R1, length = R2, pointer = R3, byte = R4, again = R6;

	load_input(index, INPUT_INDEX);
	load_array(pointer);
	load_array(again);
	load_slowly(length);
	jump_if(index, BPF_JGE, length, &done);

	alu(BPF_ADD, pointer, index);
	load(BPF_B, byte, pointer, 0);
	alu(BPF_ADD, again, byte);
	load(BPF_B, byte, again, 0);
	send_byte(byte, R5);
}
