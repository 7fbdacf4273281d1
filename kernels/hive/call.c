// SPDX-License-Identifier: GPL-2.0
/* The way into a program's code, and the two ways out. */
#include <linux/stringify.h>

#include "hive.h"

#define SOCKETS_OFFSET	128
#define ENTRY_SP_OFFSET	256

static_assert(offsetof(struct hive_run, sockets) == SOCKETS_OFFSET);
static_assert(offsetof(struct hive_run, entry_sp) == ENTRY_SP_OFFSET);

#define NUMBER(value)	"#" __stringify(value)
#define X(name)		"x" __stringify(HIVE_X_##name)

/* The saved registers are all that a rollback needs. Those that a program can name start at 0. */
asm(
"	.pushsection .kprobes.text, \"ax\"\n"
"	.balign	16\n"
"	.global	hive_call, hive_roll_back\n"
"	.type	hive_call, %function\n"
"hive_call:\n"
"	stp	x29, x30, [sp, #-96]!\n"
"	mov	x29, sp\n"
"	stp	x19, x20, [sp, #16]\n"
"	stp	x21, x22, [sp, #32]\n"
"	stp	x23, x24, [sp, #48]\n"
"	stp	x25, x26, [sp, #64]\n"
"	stp	x27, x28, [sp, #80]\n"
"	str	x29, [x6, " NUMBER(ENTRY_SP_OFFSET) "]\n"
"	mov	" X(COUNT) ", x3\n"
"	mov	x25, x4\n"
"	mov	" X(MAPS) ", x5\n"
"	mov	" X(RUN) ", x6\n"
"	add	" X(SOCKETS) ", x6, " NUMBER(SOCKETS_OFFSET) "\n"
"	mov	" X(PREFIX) ", " NUMBER(HIVE_SHADOW >> HIVE_BITS | -1 << 24) "\n"
"	mov	x10, x7\n"
"	.irp	number, 3, 4, 7, 19, 20, 21, 22\n"
"	mov	x\\number, #0\n"
"	.endr\n"
"	blr	x10\n"
"1:	ldp	x19, x20, [sp, #16]\n"
"	ldp	x21, x22, [sp, #32]\n"
"	ldp	x23, x24, [sp, #48]\n"
"	ldp	x25, x26, [sp, #64]\n"
"	ldp	x27, x28, [sp, #80]\n"
"	ldp	x29, x30, [sp], #96\n"
"	ret\n"
"	.size	hive_call, . - hive_call\n"
"	.type	hive_roll_back, %function\n"
"hive_roll_back:\n"
"	ldr	x10, [x0, " NUMBER(ENTRY_SP_OFFSET) "]\n"
"	mov	sp, x10\n"
"	b	1b\n"
"	.size	hive_roll_back, . - hive_roll_back\n"
"	.popsection\n"
);
