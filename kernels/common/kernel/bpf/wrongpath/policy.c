// SPDX-License-Identifier: GPL-2.0
/*
 * The mitigation: from the command line to static keys.
 *
 * It is read early, before the core's features are enabled. A command line that
 * cannot be honoured is a panic, put off until the console is up and init has
 * yet to run.
 */
#include <linux/cpu.h>
#include <linux/moduleparam.h>
#include <linux/wrongpath_verifier.h>

#include "lab.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "wrongpath."

static char *mitigation_name = "";
module_param_named(mitigation, mitigation_name, charp, 0);

/* These define a mitigation that has no manifest in the image. */
static char *v1_name;
module_param_named(v1, v1_name, charp, 0);
static char *v4_name;
module_param_named(v4, v4_name, charp, 0);
static char *sandbox_name;
module_param_named(sandbox, sandbox_name, charp, 0);

static char *barrier_name;
module_param_named(barrier, barrier_name, charp, 0);

/* A string, since Linux boots on after a bool that it cannot parse. */
static char *knock_out_text = "0";
module_param_named(knock_out, knock_out_text, charp, 0);

struct named_mitigation {
	const char *name, *v1, *v4, *sandbox;
};

static const struct named_mitigation named_mitigations[] __initconst = {
#include "mitigations/names.h"
};

enum v4_defence {
	V4_OFF,
	V4_STOCK,
	V4_SSBD,
	V4_BARRIER,
	V4_SSBS_OR_BARRIER,
};

static const char * const v4_names[] = {
	[V4_OFF]		= "off",
	[V4_STOCK]		= "stock",
	[V4_SSBD]		= "ssbd",
	[V4_BARRIER]		= "barrier",
	[V4_SSBS_OR_BARRIER]	= "ssbs-or-barrier",
};

static const enum lab_ssbd v4_ssbd[] __initconst = {
	[V4_OFF]		= LAB_SSBD_NOWHERE,
	[V4_STOCK]		= LAB_SSBD_STOCK,
	[V4_SSBD]		= LAB_SSBD_EVERYWHERE,
	[V4_BARRIER]		= LAB_SSBD_NOWHERE,
	[V4_SSBS_OR_BARRIER]	= LAB_SSBD_STOCK,
};

/* As in wrongpath.barrier and in the driver's status. */
static const char * const lowering_names[] = LAB_LOWERING_NAMES;

DEFINE_STATIC_KEY_FALSE(wrongpath_v1_off);
DEFINE_STATIC_KEY_FALSE(wrongpath_v1_hooked);
DEFINE_STATIC_KEY_FALSE(wrongpath_v4_unmarked);
DEFINE_STATIC_KEY_FALSE(wrongpath_knock_out);
DEFINE_STATIC_KEY_FALSE(wrongpath_sandboxed);
EXPORT_SYMBOL_GPL(wrongpath_sandboxed);

const struct wrongpath_v1_defence *wrongpath_v1 __ro_after_init;
const struct wrongpath_sandbox *wrongpath_sandbox __ro_after_init;

static LIST_HEAD(v1_defences);
static LIST_HEAD(sandboxes);
static enum v4_defence v4 __ro_after_init;
static enum lab_lowering v1_lowering __ro_after_init;
static enum lab_lowering v4_lowering __ro_after_init;
static bool knock_out __ro_after_init;
static const char *refusal;

void __init wrongpath_register_v1(struct wrongpath_v1_defence *defence)
{
	list_add(&defence->list, &v1_defences);
}

void __init wrongpath_register_sandbox(struct wrongpath_sandbox *sandbox)
{
	list_add(&sandbox->list, &sandboxes);
}

enum lab_lowering lab_lowering(bool v1)
{
	if (knock_out)
		return LAB_DROPPED;
	return v1 ? v1_lowering : v4_lowering;
}

bool wrongpath_v4_barrier_is_full(void)
{
	return lab_stops_speculation(v4_lowering);
}

void lab_describe_policy(struct wrongpath_status *status)
{
	status->knock_out = knock_out;
	strscpy(status->mitigation, mitigation_name);
	strscpy(status->v1_defence, v1_name);
	strscpy(status->v4_defence, v4_name);
	strscpy(status->sandbox, sandbox_name);
	strscpy(status->v1_barrier, lowering_names[lab_lowering(true)]);
	strscpy(status->v4_barrier, lowering_names[lab_lowering(false)]);
}

static const char * __init name_the_defences(void)
{
	int i;

	if (v1_name || v4_name || sandbox_name) {
		sandbox_name = sandbox_name ?: "off";
		return v1_name && v4_name ? NULL : "wrongpath.v1 and wrongpath.v4 go together";
	}

	for (i = 0; i < ARRAY_SIZE(named_mitigations); i++) {
		if (strcmp(named_mitigations[i].name, mitigation_name))
			continue;
		v1_name = (char *)named_mitigations[i].v1;
		v4_name = (char *)named_mitigations[i].v4;
		sandbox_name = (char *)named_mitigations[i].sandbox;
		return NULL;
	}
	return "unknown mitigation";
}

static const char * __init read_command_line(void)
{
	const char *error = name_the_defences();
	int choice;

	if (error)
		return error;
	if (kstrtobool(knock_out_text, &knock_out))
		return "wrongpath.knock_out must be 0 or 1";

	choice = match_string(v4_names, ARRAY_SIZE(v4_names), v4_name);
	if (choice < 0)
		return "unknown v4 defence";
	v4 = choice;

	if (cpu_mitigations_off() &&
	    (v4 != V4_OFF || strcmp(v1_name, "off") || strcmp(sandbox_name, "off")))
		return "mitigations=off contradicts it";
	return NULL;
}

static int __init set_up_core(void)
{
	refusal = read_command_line();
	if (!refusal)
		lab_arch_set_ssbd(knock_out ? LAB_SSBD_NOWHERE : v4_ssbd[v4]);
	return 0;
}
early_initcall(set_up_core);

static const char * __init set_up_v1(void)
{
	struct wrongpath_v1_defence *defence;

	if (!strcmp(v1_name, "reject"))
		return NULL;
	if (!strcmp(v1_name, "off")) {
		static_branch_enable(&wrongpath_v1_off);
		return NULL;
	}
	list_for_each_entry(defence, &v1_defences, list) {
		if (strcmp(defence->name, v1_name))
			continue;
		wrongpath_v1 = defence;
		static_branch_enable(&wrongpath_v1_hooked);
		return NULL;
	}
	return "unknown v1 defence";
}

static const char * __init set_up_sandbox(void)
{
	struct wrongpath_sandbox *sandbox;

	if (!strcmp(sandbox_name, "off"))
		return NULL;
	list_for_each_entry(sandbox, &sandboxes, list) {
		if (!sandbox->select(sandbox_name))
			continue;
		wrongpath_sandbox = sandbox;
		static_branch_enable(&wrongpath_sandboxed);
		return NULL;
	}
	return "unknown sandbox";
}

static const char * __init set_up_v4(bool *needs_barriers)
{
	bool has_ssbd = lab_arch_features() & LAB_SSBD_FEATURE;
	bool wants_ssbd = v4_ssbd[v4] != LAB_SSBD_NOWHERE;
	bool marks = v4 == V4_BARRIER || v4 == V4_SSBS_OR_BARRIER ||
		     (v4 == V4_STOCK && !bpf_jit_bypass_spec_v4());

	if (v4 == V4_SSBD && !has_ssbd)
		return "the core has no " LAB_SSBD_NAME;
	if (lab_arch_store_bypass_disabled() != (has_ssbd && wants_ssbd && !knock_out))
		return "the core's store-bypass control is not as it was set";

	if (wrongpath_skips_analysis() && (marks || strcmp(v1_name, "off")))
		return "its defences rest on the analysis that its sandbox skips";

	if (!marks)
		static_branch_enable(&wrongpath_v4_unmarked);
	*needs_barriers = marks && !(has_ssbd && wants_ssbd);
	return NULL;
}

static const char * __init choose_barriers(bool for_v1, bool for_v4)
{
	bool has_optional = lab_arch_features() & LAB_OPTIONAL_FEATURE;
	int v1_choice = has_optional ? LAB_OPTIONAL_BARRIER : LAB_BASE_BARRIER;
	int v4_choice = LAB_WEAK_BARRIER ?: LAB_BASE_BARRIER;

	if (barrier_name) {
		v1_choice = match_string(lowering_names, ARRAY_SIZE(lowering_names), barrier_name);
		v4_choice = v1_choice;
		if (v1_choice <= LAB_DROPPED)
			return "unknown barrier instruction";
		if (v1_choice == LAB_OPTIONAL_BARRIER && !has_optional)
			return "the core has no " LAB_OPTIONAL_NAME;
		if (v1_choice == LAB_WEAK_BARRIER && for_v1)
			return LAB_WEAK_NAME " is no barrier against Spectre v1";
	}
	v1_lowering = for_v1 ? v1_choice : LAB_DROPPED;
	v4_lowering = for_v4 ? v4_choice : LAB_DROPPED;
	return NULL;
}

static int __init set_up_defences(void)
{
	bool v1_barriers, v4_barriers = false;

	refusal = refusal ?: set_up_v1();
	refusal = refusal ?: set_up_sandbox();
	refusal = refusal ?: set_up_v4(&v4_barriers);
	v1_barriers = wrongpath_v1 || (wrongpath_sandbox && wrongpath_sandbox->has_barriers);
	refusal = refusal ?: choose_barriers(v1_barriers, v4_barriers);
	if (refusal)
		panic("wrongpath.mitigation=%s: %s", mitigation_name, refusal);

	if (knock_out)
		static_branch_enable(&wrongpath_knock_out);
	return 0;
}
late_initcall_sync(set_up_defences);
