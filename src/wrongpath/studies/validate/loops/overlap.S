/* Misses that never overlap, and misses with COUNT times FILLER between them. */
#include "macros.inc"

	LOOP clock, 400, 50, "add %rcx, %r8"
	LOOP apart, 32, 16, chase, FLUSHED, 512
	CAPACITY filled, COUNT, FILLER

	END_OF_LOOPS
