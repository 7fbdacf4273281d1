/* The pairs of timed loops. */
#include "macros.inc"

.macro on_four operation
	.irp register, r8, r9, r10, r11
	\operation %rcx, %\register
	.endr
.endm

/* Puts a random bit in the sign flag. */
.macro toss
	imul %r10, %r8
	add %rcx, %r8
.endm

leaf:	ret
	.p2align 6
landing:
	jmp *%r11
	.p2align 6
	jmp *%r11

/* Calls itself until ECX is 0. */
	.p2align 6
descend:
	dec %ecx
	jz 1f
	call descend
1:	ret

.macro one_of_two_targets
	toss
	mov %r8, %rax
	shr $63, %rax
	shl $6, %eax
	add $landing, %eax
	mov $1f, %r11d
	jmp *%rax
1:
.endm

	LOOP clock, 400, 50, "add %rcx, %r8"

	LOOP xor_chain, 200, 50, "xor %rcx, %r8"
	LOOP shift_chain, 200, 25, "shl $1, %r8; sub %rcx, %r8"
	LOOP adds, 400, 24, "on_four add"
	LOOP logic, 400, 12, "on_four xor; on_four and"
	LOOP nops, 400, 120, "nopl (%rax)"
	LOOP adds_and_loads, 400, 16, "on_four add; mov (%rsi), %rax; mov 8(%rsi), %rdx"
	LOOP move_chain, 400, 25, "mov %r8, %r9; mov %r9, %r8"
	LOOP move_add_chain, 200, 25, "mov %r8, %r9; add %rcx, %r9; mov %r9, %r8; add %rcx, %r8"
	LOOP multiply_chain, 100, 40, "imul %r9, %r8"
	LOOP multiply_add_chain, 100, 30, "imul %r9, %r8; add %rcx, %r8"
	LOOP multiplies, 100, 25, "on_four imul"
	LOOP multiplies_and_adds, 200, 50, "imul $3, %rcx, %r8; add %rcx, %r9; add %rcx, %r10"
	LOOP divide_32, 50, 16, "or $0x40000000, %eax; xor %edx, %edx; div %ecx", entry="mov $7, %ecx"
	LOOP divide_64, 50, 16, "or $0x40000000, %rax; xor %edx, %edx; div %rcx", entry="mov $1000, %ecx"
	LOOP float_add_chain, 100, 40, "addsd %xmm1, %xmm0", entry="pxor %xmm0, %xmm0; pxor %xmm1, %xmm1"
	LOOP float_mixed_chain, 100, 20, "mulsd %xmm1, %xmm0; subsd %xmm1, %xmm0", entry="pxor %xmm0, %xmm0; pxor %xmm1, %xmm1"

	LOOP random_branch, 16384, 1, "toss; js 1f; nop; 1:", entry=multiplier
	LOOP random_target, 16384, 1, one_of_two_targets, entry=multiplier
	LOOP jumps, 400, 32, "jmp 1f; .p2align 4; 1:"
	LOOP patterned_branch, 4096, 1, "test $3, %edi; jz 1f; add %rcx, %r9; 1: on_four add"
	LOOP calls, 400, 8, "call leaf; .p2align 4"
	LOOP calls_8_deep, 400, 1, "mov $8, %ecx; call descend"
	LOOP calls_48_deep, 100, 1, "mov $48, %ecx; call descend"
	LOOP calls_64_deep, 100, 1, "mov $64, %ecx; call descend"

	LOOP l1_chase, 128, 32, chase, PACKED, 64
	LOOP l1_chase_and_add, 128, 16, "chase; add %rax, %rsi", PACKED, 256
	LOOP loads, 400, 24, "mov (%rsi), %r8; mov 8(%rsi), %r9; mov 16(%rsi), %r10; mov 24(%rsi), %r11"
	LOOP loads_of_four_lines, 400, 24, "mov (%rsi), %r8; mov 72(%rsi), %r9; mov 144(%rsi), %r10; mov 216(%rsi), %r11"
	LOOP stores, 200, 24, "mov %r8, (%rsi); mov %r8, 8(%rsi); mov %r8, 16(%rsi); mov %r8, 24(%rsi)"
	LOOP copies, 400, 24, "mov (%rsi), %r8; mov %r8, 64(%rsi); mov 8(%rsi), %r9; mov %r9, 72(%rsi)"
	LOOP l2_chase_128k, 128, 16, chase, PACKED, 2048
	LOOP l2_chase_256k, 256, 16, chase, PACKED, 4096
	LOOP l3_chase, 32, 16, chase, EVICTED, 512
	LOOP l3_chase_and_work, 64, 4, "chase; times 16, add %rax, %rsi", EVICTED, 256
	LOOP memory_chase, 32, 16, chase, FLUSHED, 512
	LOOP memory_chase_and_work, 64, 4, "chase; times 64, add %rax, %rsi", FLUSHED, 256
	LOOP tlb_256_pages, 64, 16, chase, SPREAD, 256
	LOOP tlb_384_pages, 96, 16, chase, SPREAD, 384
	LOOP walk_6144_pages, 384, 16, chase, SPREAD, 6144
	LOOP walk_8192_pages, 512, 16, chase, SPREAD, 8192
	CAPACITY misses, 0, nop
	CAPACITY misses_and_adds, 2, add %r8, %r9

	LOOP forward, 200, 25, "mov %r8, (%rsi); mov (%rsi), %r8; add %rcx, %r8"
	LOOP forward_part, 100, 25, "mov %r8, (%rsi); movzwl 2(%rsi), %r8d; add %rcx, %r8"
	LOOP forward_fails, 50, 16, "mov %r8b, (%rsi); mov (%rsi), %r8"
	LOOP forward_from_two, 50, 16, "mov %r8d, (%rsi); mov %r8d, 4(%rsi); mov (%rsi), %r8"

	CAPACITY rob_28, 28, nopl (%rax)
	CAPACITY rob_60, 60, nopl (%rax)
	CAPACITY registers_20, 20, lea 1(%rcx), %r9
	CAPACITY registers_44, 44, lea 1(%rcx), %r9
	CAPACITY issue_queue_12, 12, lea 1(%r8), %r9
	CAPACITY issue_queue_24, 24, lea 1(%r8), %r9
	CAPACITY load_queue_12, 12, mov (%rsp), %r9
	CAPACITY load_queue_24, 24, mov (%rsp), %r9
	CAPACITY store_queue_8, 8, mov %rcx, -8(%rsp)
	CAPACITY store_queue_20, 20, mov %rcx, -8(%rsp)

	LOOP lfence_alone, 50, 16, lfence
	LOOP lfence_and_chain, 50, 8, "times 8, imul %r9, %r8; lfence"
	LOOP lfence_and_load, 50, 16, "mov (%rsi), %r8; lfence"
	LOOP lfence_and_store, 50, 16, "mov %r8, (%rsi); lfence"
	LOOP mfence_alone, 25, 16, mfence
	LOOP mfence_and_store, 25, 16, "mov %r8, (%rsi); mfence"

	END_OF_LOOPS
