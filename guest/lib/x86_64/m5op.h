/* The instruction by which an x86-64 guest calls its simulator, as gem5 encodes it. */
#ifndef WRONGPATH_M5OP_H
#define WRONGPATH_M5OP_H

/* An m5op does not serialise, so each one sits between two full barriers. */
#define m5op(function, a, b, c, d) __extension__({				\
	unsigned long rax, rdx = (unsigned long)(c);				\
	__asm__ volatile("mfence; lfence; .byte 0x0f, 0x04; .word %c5; mfence; lfence" \
			 : "=a"(rax), "+d"(rdx)					\
			 : "D"((unsigned long)(a)), "S"((unsigned long)(b)),	\
			   "c"((unsigned long)(d)), "i"(function)		\
			 : "memory");						\
	rax;									\
})

#endif
