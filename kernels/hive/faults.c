// SPDX-License-Identifier: GPL-2.0
/* What a fault or an interrupt means to a run: a probe, a look at the clock, or its end. */
#include <linux/kprobes.h>
#include <linux/moduleparam.h>
#include <linux/timekeeping.h>
#include <linux/wrongpath_inject.h>

#include <asm/patching.h>
#include <asm/wrongpath.h>

#include "access.h"
#include "hive.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "hive."

#define OVERDUE	"it ran for too long"

static unsigned int timeout_ms = 1000;
module_param(timeout_ms, uint, 0644);

/* A run's time counts from the first look at it, so a short one never reads the clock. */
static bool is_overdue(struct hive_run *run)
{
	u64 now = ktime_get_mono_fast_ns();

	if (!run->first_look_ns)
		run->first_look_ns = now;
	return now - run->first_look_ns > (u64)READ_ONCE(timeout_ms) * NSEC_PER_MSEC;
}

static void roll_back(struct hive_run *run, struct pt_regs *regs, const char *cause, u32 at)
{
	hive_condemn(run, cause, at);
	regs->regs[0] = (unsigned long)run;
	instruction_pointer_set(regs, (unsigned long)hive_roll_back);
}

/* A helper may hold a lock, so only the program's own code is cut short. */
void hive_check_time(struct hive_run *run, struct pt_regs *regs)
{
	struct lab_place place;

	if (!is_overdue(run))
		return;
	if (lab_find_place(run->prog, instruction_pointer(regs), &place))
		roll_back(run, regs, OVERDUE, place.source_index);
	else
		hive_condemn(run, OVERDUE, U32_MAX);
}

static u64 stripped(u64 pointer)
{
	asm(".arch_extension pauth\n xpacd %0" : "+r" (pointer));
	return pointer;
}

static bool in_hole(u64 address)
{
	return address - (HIVE_SPACE + HIVE_BYTES) < HIVE_BYTES;
}

/*
 * Other CPUs need not stop, since the architecture lets a NOP become a branch under them. A kprobe
 * may have come inside Linux's patching; the next use then tries again.
 */
static bool patch(unsigned long site, unsigned long stub)
{
	u32 branch = aarch64_insn_gen_branch_imm(site, stub, AARCH64_INSN_BRANCH_NOLINK);

	return le32_to_cpu(READ_ONCE(*(__le32 *)site)) == aarch64_insn_gen_nop() &&
	       !wrongpath_arm64_is_patching() && !aarch64_insn_patch_text_nosync((void *)site, branch);
}

/*
 * Point-of-use probing: if the pointer is a genuine descriptor and its type has this field, the
 * NOP before the access becomes a branch to the stub for that type. Returns why not, or NULL.
 */
static const char *probe(struct hive_run *run, struct pt_regs *regs, const struct lab_place *place)
{
	const struct bpf_insn *insn = &place->func->insnsi[place->index];
	u64 pointer = regs->regs[pointer_register(*insn)], descriptor = stripped(pointer);
	enum hive_type type = FIELD_GET(HIVE_TYPE_BITS, descriptor);
	u32 stub, reach;

	if (!in_hole(descriptor))
		return "it accessed memory that it may not";
	/* A failed AUTDA would trap on a core with FEAT_FPAC. */
	if (hive_sign(descriptor, regs->regs[HIVE_X_COUNT] | type) != pointer)
		return "it used a pointer whose signature is wrong";
	stub = hive_find_stub(place->func, place->index, type);
	reach = type == HIVE_CONTEXT ? insn->off + BPF_LDST_BYTES(insn) : 0;
	if (!stub || !hive_narrow_reach(hive_prog(run->prog), reach, U16_MAX))
		return "it accessed a field that it may not";

	instruction_pointer_set(regs, lab_native_address(place->func, stub));
	if (patch(lab_native_address(place->func, place->index), instruction_pointer(regs)))
		atomic_inc(&hive_prog(run->prog)->probes);
	return NULL;
}

/* Returns why the run ends, or NULL if it goes on. */
static const char *judge(struct hive_run *run, struct pt_regs *regs, const struct lab_place *place)
{
	const struct bpf_insn *insn;

	if (place->index < 0)
		return HIVE_TOO_DEEP;
	insn = &place->func->insnsi[place->index];

	if (hive_is_order(insn, HIVE_SIZE) &&
	    regs->regs[native_register(insn->dst_reg)] >= HIVE_SIZE_LIMIT)
		return "it gave a helper a size of 16 MiB or more";
	if (hive_is_order(insn, HIVE_POLL) || hive_is_order(insn, HIVE_SIZE)) {
		run->fuel = HIVE_FUEL;
		instruction_pointer_set(regs, instruction_pointer(regs) + AARCH64_INSN_SIZE);
		return run->fault ?: is_overdue(run) ? OVERDUE : NULL;
	}
	if (hive_is_order(insn, HIVE_ARGUMENTS))
		return "it gave a helper a bad descriptor";
	if (hive_is_privileged(insn))
		return "it used a descriptor that leads nowhere";
	return probe(run, regs, place);
}

/*
 * A helper that faults may hold locks, so it cannot be rolled back. It goes on in tables whose
 * whole shadow is one spare page, and the program finds nothing mapped when it returns.
 */
static bool sink_helper(struct hive_cpu *cpu, unsigned long address)
{
	struct hive_run *run = cpu->run;

	if (address - HIVE_SHADOW >= HIVE_BYTES + PGDIR_SIZE || run->tables == &cpu->sink)
		return false;
	hive_condemn(run, "it gave a helper memory that it may not access", U32_MAX);
	WRITE_ONCE(run->tables, &cpu->sink);
	hive_switch_to(cpu, &cpu->sink);
	return true;
}

bool wrongpath_takes_abort(unsigned long far, struct pt_regs *regs)
{
	struct hive_cpu *cpu = raw_cpu_ptr(&hive_cpus);
	struct lab_place place;
	const char *cause;

	/* A probe in the middle of a uaccess has run a program. The way back ends that. */
	if (!cpu->run)
		return cpu->entered && is_ttbr0_addr(untagged_addr(far));
	if (!lab_find_place(cpu->run->prog, instruction_pointer(regs), &place))
		return sink_helper(cpu, untagged_addr(far));

	cause = judge(cpu->run, regs, &place);
	if (cause && !wrongpath_skip_fault(regs))
		roll_back(cpu->run, regs, cause, place.source_index);
	return true;
}
NOKPROBE_SYMBOL(wrongpath_takes_abort);
