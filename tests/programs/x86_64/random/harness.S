/* Gives generated code every register, and takes them back. */

#define GENERAL(number) live_registers + 416 + 8 * number(%rip)
#define FLAGS GENERAL(16)
#define UPPER(number) live_registers + 416 + 18 * 8 + 16 * number(%rip)

	.macro	each_register action
	.set	number, 0
	.irp	name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	\action	\name
	.set	number, number + 1
	.endr
	.endm

	.macro	give name
	mov	GENERAL(number), %\name
	.endm

	.macro	take name
	mov	%\name, GENERAL(number)
	.endm

	.macro	if_extended action
	cmpb	$0, extended(%rip)
	je	1f
	.irp	index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
	\action	\index
	.endr
1:
	.endm

	.macro	give_upper index
	vinsertf128 $1, UPPER(\index), %ymm\index, %ymm\index
	.endm

	.macro	take_upper index
	vextractf128 $1, %ymm\index, UPPER(\index)
	.endm

	.text
	.global	enter_code
enter_code:
	.irp	name, rbx, rbp, r12, r13, r14, r15
	push	%\name
	.endr
	mov	%rsp, caller_stack(%rip)
	mov	%rdi, entry(%rip)
	fxrstor64 live_registers(%rip)
	if_extended give_upper
	pushq	FLAGS
	popfq
	each_register give
	jmp	*entry(%rip)

	.global	leave_code
leave_code:
	each_register take
	mov	caller_stack(%rip), %rsp
	pushfq
	popq	FLAGS
	fxsave64 live_registers(%rip)
	if_extended take_upper
	fninit
	ldmxcsr	usual_mxcsr(%rip)
	.irp	name, r15, r14, r13, r12, rbp, rbx
	pop	%\name
	.endr
	ret

	.data
	.balign	16
	.global	live_registers
live_registers:
	.skip	416 + 18 * 8 + 16 * 16
caller_stack:
	.quad	0
entry:
	.quad	0
usual_mxcsr:
	.long	0x1f80

	.section .note.GNU-stack, "", @progbits
