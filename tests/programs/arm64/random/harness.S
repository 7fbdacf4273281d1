/* Gives generated code every register, and takes them back. */

	.macro	each_pair op, base, kind, size, numbers:vararg
	.irp	n, \numbers
	.altmacro
	one_pair \op, \base, \kind, \size, \n, %(\n + 1)
	.noaltmacro
	.endr
	.endm

	.macro	one_pair op, base, kind, size, first, second
	\op	\kind\first, \kind\second, [\base, \first * \size]
	.endm

	.macro	general_registers op, base
	each_pair \op, \base, x, 8, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 29
	.endm

	.macro	vector_registers op, base
	each_pair \op, \base, q, 16, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
	.endm

	.macro	callee_saved op, base
	each_pair \op, \base, x, 8, 19, 21, 23, 25, 27, 29
	each_pair \op, \base, d, 8, 8, 10, 12, 14
	.endm

	.text
	.global	enter_code
enter_code:
	adr	x1, caller
	callee_saved stp, x1
	mov	x2, sp
	str	x2, [x1]

	ldp	x27, x1, [x0]
	vector_registers ldp, x1
	ldp	x1, x2, [x0, 16]
	msr	nzcv, x1
	msr	fpcr, x2
	msr	fpsr, xzr
	ldp	x28, x26, [x0, 32]
	ldr	x1, [x27, 31 * 8]
	mov	sp, x1
	general_registers ldp, x27
	mov	x27, 0
	br	x26

	.global	leave_code
leave_code:
	adr	x26, final_registers
	general_registers stp, x26
	mov	x0, sp
	str	x0, [x26, 31 * 8]
	add	x26, x26, 32 * 8
	vector_registers stp, x26
	mrs	x0, nzcv
	mrs	x1, fpcr
	mrs	x2, fpsr
	add	x26, x26, 32 * 16
	stp	x0, x1, [x26]
	str	x2, [x26, 16]

	msr	fpcr, xzr
	adr	x1, caller
	callee_saved ldp, x1
	ldr	x2, [x1]
	mov	sp, x2
	ret

	.data
	.balign	16
caller:
	.skip	32 * 8
	.global	final_registers
final_registers:
	.skip	32 * 8 + 32 * 16 + 3 * 8

	.section .note.GNU-stack, "", %progbits
