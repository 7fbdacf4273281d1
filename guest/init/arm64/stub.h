/* The stub's two ways out, on arm64. It shares no file with the agent, so that it never changes. */
#ifndef WRONGPATH_STUB_H
#define WRONGPATH_STUB_H

static inline long system_call(long number, long a, long b, long c, long d)
{
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x8 __asm__("x8") = number;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
	return x0;
}

/* gem5's m5op. It does not serialise, so it sits between two full barriers. */
static inline __attribute__((always_inline)) long simulator_call(int function, long a, long b,
								 long c)
{
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;

	__asm__ volatile("dsb sy; isb; .inst 0xff000110 | (%3 << 16); dsb sy; isb"
			 : "+r"(x0), "+r"(x1)
			 : "r"(x2), "i"(function)
			 : "memory");
	return x0;
}

#endif
