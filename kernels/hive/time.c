// SPDX-License-Identifier: GPL-2.0
/* WRONGPATH_TIME: the operations of the paper's table 5, in a space of their own. */
#include <linux/stringify.h>

#include <asm/arch_timer.h>

#include "hive.h"

/* Rounds of four operations. %0 and %1 are the operands, and X10 and X11 are free. */
#define REPEAT(rounds, first, second, code) do {					\
	u64 __first = (first);								\
	u32 __left;									\
											\
	for (__left = (rounds); __left; __left--)					\
		asm volatile(".arch_extension pauth\n"					\
			     ".rept " __stringify(WRONGPATH_OPERATIONS_PER_ROUND) " / 4\n"	\
			     code "\n.endr"						\
			     : "+r" (__first) : "r" (second) : "x10", "x11", "memory");	\
} while (0)

#define TWICE(code)		code "\n" code
#define ON_FOUR_WORDS(access)	access " x10, [%0]\n" access " x11, [%0, #8]\n" \
				access " x10, [%0, #16]\n" access " x11, [%0, #24]"
#define SIGN			"pacda %0, %1"
#define CHECK			"autda %0, %1"

static u32 return_at_once(void)
{
	return 0;
}

static void repeat(enum wrongpath_timed operation, u32 rounds, struct hive_run *run)
{
	const struct hive_cpu *cpu = this_cpu_ptr(&hive_cpus);
	u64 descriptor = HIVE_DESCRIPTOR(HIVE_CONTEXT, HIVE_ONLY), offset = run->slot->offset;
	u64 calls;

	switch (operation) {
	case WRONGPATH_TIME_LDR:
		REPEAT(rounds, HIVE_SHADOW + offset, 0UL, ON_FOUR_WORDS("ldr"));
		break;
	case WRONGPATH_TIME_LDTR:
		REPEAT(rounds, HIVE_SPACE + offset, 0UL, ON_FOUR_WORDS("ldtr"));
		break;
	case WRONGPATH_TIME_STR:
		REPEAT(rounds, HIVE_SHADOW + offset, 0UL, ON_FOUR_WORDS("str"));
		break;
	case WRONGPATH_TIME_STTR:
		REPEAT(rounds, HIVE_SPACE + offset, 0UL, ON_FOUR_WORDS("sttr"));
		break;
	case WRONGPATH_TIME_PACDA:
		REPEAT(rounds, descriptor, 0UL, TWICE(TWICE(SIGN)));
		break;
	case WRONGPATH_TIME_AUTDA:
		REPEAT(rounds, descriptor, 0UL, TWICE(SIGN "\n" CHECK));
		break;
	case WRONGPATH_TIME_E0PD:
		REPEAT(rounds, cpu->tcr_outside, cpu->tcr_inside,
		       TWICE("msr tcr_el1, %0\n isb\n msr tcr_el1, %1\n isb"));
		break;
	case WRONGPATH_TIME_TABLE:
		REPEAT(rounds, cpu->sink.ttbr, run->tables->ttbr,
		       TWICE("msr ttbr1_el1, %0\n isb\n msr ttbr1_el1, %1\n isb"));
		break;
	case WRONGPATH_TIME_REGISTERS:
		for (calls = (u64)rounds * WRONGPATH_OPERATIONS_PER_ROUND; calls; calls--)
			hive_call(descriptor, 0, 0, 0, 0, NULL, run, return_at_once);
		break;
	}
}

static u64 measure(const struct wrongpath_timing *timing, struct hive_run *run)
{
	u64 start, ticks;

	guard(irqsave)();
	hive_push(run);
	start = __arch_counter_get_cntvct();
	repeat(timing->operation, timing->rounds, run);
	ticks = __arch_counter_get_cntvct() - start;
	hive_pop(run);
	return ticks;
}

int hive_time(struct wrongpath_timing *timing)
{
	struct hive_run *run __free(kfree) = hive_alloc_runs(1);
	struct hive_space *space;

	if (timing->rounds > WRONGPATH_MAX_RUNS)
		return -E2BIG;
	if (timing->operation > WRONGPATH_TIME_REGISTERS)
		return -EINVAL;
	/* There the space has no page that an unprivileged access could reach. */
	if (wrongpath_is_knocked_out())
		return -EOPNOTSUPP;
	space = run ? hive_get_space(BPF_PROG_TYPE_UNSPEC) : NULL;
	if (!space)
		return -ENOMEM;
	run->tables = &space->tables;
	run->slot = space->slots;
	timing->ticks = measure(timing, run);
	hive_put_space(space);
	return 0;
}
