/* The stub's two ways out, on x86-64. It shares no file with the agent, so that it never changes. */
#ifndef WRONGPATH_STUB_H
#define WRONGPATH_STUB_H

static inline long system_call(long number, long a, long b, long c, long d)
{
	register long r10 __asm__("r10") = d;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10)
			 : "rcx", "r11", "memory");
	return number;
}

/* gem5's m5op. It does not serialise, so it sits between two full barriers. */
static inline __attribute__((always_inline)) long simulator_call(int function, long a, long b,
								 long c)
{
	long result;

	__asm__ volatile("mfence; lfence; .byte 0x0f, 0x04; .word %c4; mfence; lfence"
			 : "=a"(result), "+d"(c)
			 : "D"(a), "S"(b), "i"(function)
			 : "memory");
	return result;
}

#endif
