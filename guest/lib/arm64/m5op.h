/* The instruction by which an arm64 guest calls its simulator, as gem5 encodes it. */
#ifndef WRONGPATH_M5OP_H
#define WRONGPATH_M5OP_H

/* An m5op does not serialise, so each one sits between two full barriers. */
#define m5op(function, a, b, c, d) __extension__({				\
	register unsigned long x0 __asm__("x0") = (unsigned long)(a);		\
	register unsigned long x1 __asm__("x1") = (unsigned long)(b);		\
	register unsigned long x2 __asm__("x2") = (unsigned long)(c);		\
	register unsigned long x3 __asm__("x3") = (unsigned long)(d);		\
	__asm__ volatile("dsb sy; isb; .inst 0xff000110 | (%4 << 16); dsb sy; isb" \
			 : "+r"(x0), "+r"(x1)					\
			 : "r"(x2), "r"(x3), "i"(function)			\
			 : "memory");						\
	x0;									\
})

#endif
