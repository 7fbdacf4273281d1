/* Appends machine code to the program. */
#include <string.h>

#include "random.h"

struct program program;

void emit(const uint8_t *bytes, size_t count)
{
	if (program.length + count > MAX_BYTES)
		fail("the program is too long");
	memcpy(&program.bytes[program.length], bytes, count);
	program.length += count;
}

void emit_number(uint64_t value, size_t bytes)
{
	emit((const uint8_t *)&value, bytes);
}

void emit_on_registers(uint8_t opcode, unsigned reg, unsigned rm)
{
	EMIT(0x48 | reg / 8 << 2 | rm / 8, opcode, 0xc0 | reg % 8 << 3 | rm % 8);
}

void emit_constant(unsigned reg, uint64_t value)
{
	EMIT(0x48 | reg / 8, 0xb8 | reg % 8); /* MOV */
	emit_number(value, 8);
}

void land_here(size_t from)
{
	int32_t distance = program.length - from;

	memcpy(&program.bytes[from - 4], &distance, 4);
}

unsigned random_register(unsigned limit)
{
	for (;;) {
		unsigned reg = random_below(limit);

		if (reg != RSP && reg < LOOP_COUNTER)
			return reg;
	}
}

void emit_comparison(void)
{
	unsigned reg = random_register(16);

	emit_on_registers(0x39, reg, random_register(16)); /* CMP */
}
