// SPDX-License-Identifier: GPL-2.0
/*
 * The fields of kernel objects. Linux's own whitelists say which a program may access.
 *
 * Nobody knows which accesses will meet a descriptor. So each that a whitelist would allow gets a
 * stub at its function's end, which looks the object up, accesses it as Linux would, and jumps
 * back. Only a probe opens the way there.
 */
#include <linux/btf.h>

#include "hive.h"

/* Linux's conversion, and what goes round it. */
#define MAX_STUB_INSNS	(INSN_BUF_SIZE + 8)

static bool is_plain_access(const struct bpf_insn *insn)
{
	return wrongpath_is_access(insn) && insn->code != HIVE_ORDER_CODE &&
	       BPF_MODE(insn->code) != BPF_ATOMIC;
}

static bool is_load(const struct bpf_insn *insn)
{
	return BPF_CLASS(insn->code) == BPF_LDX;
}

static u8 pointer_of(const struct bpf_insn *insn)
{
	return is_load(insn) ? insn->src_reg : insn->dst_reg;
}

/* Linux would type a pointer to a struct too, but there is no descriptor for that. */
static bool is_number_in(enum hive_type type, int offset, int bytes)
{
	struct bpf_reg_state object = { .type = PTR_TO_BTF_ID };
	enum bpf_type_flag flag;
	const char *name;
	u32 pointee;

	object.btf = bpf_get_btf_vmlinux();
	object.btf_id = hive_btf_id(type);
	return btf_struct_access(NULL, &object, offset, bytes, BPF_READ, &pointee, &flag, &name) ==
	       SCALAR_VALUE;
}

static bool is_allowed(const struct hive_prog *hive, const struct bpf_insn *insn,
		       enum hive_type type, struct bpf_insn_access_aux *field)
{
	const struct bpf_prog *prog = hive->aux->prog;
	int bytes = BPF_LDST_BYTES(insn);

	*field = (struct bpf_insn_access_aux) {
		.reg_type	= SCALAR_VALUE,
		.is_ldsx	= BPF_MODE(insn->code) == BPF_MEMSX,
	};
	if (!is_plain_access(insn) || pointer_of(insn) == BPF_REG_FP || insn->off < 0)
		return false;
	if (type == HIVE_SOCKET)
		return hive->has_sockets && is_load(insn) &&
		       bpf_sock_common_is_valid_access(insn->off, bytes, BPF_READ, field);
	if (type >= HIVE_TASK)
		return hive->reads_counted && is_load(insn) && is_number_in(type, insn->off, bytes);
	/* Only the analysis knows how much of its context a caller must give a sleepable program. */
	return type == HIVE_CONTEXT && !prog->sleepable &&
	       hive->ops->is_valid_access(insn->off, bytes, is_load(insn) ? BPF_READ : BPF_WRITE,
					  prog, field);
}

bool hive_may_be_exclusive(const struct hive_prog *hive, const struct bpf_insn *insn)
{
	struct bpf_insn_access_aux field;
	enum hive_type type;

	for (type = HIVE_CONTEXT; type <= HIVE_CGROUP; type++)
		if (is_allowed(hive, insn, type, &field))
			return true;
	return false;
}

static bool is_packet(enum bpf_reg_type type)
{
	return type == PTR_TO_PACKET || type == PTR_TO_PACKET_META || type == PTR_TO_PACKET_END;
}

/* SCALAR_VALUE if the access is none that a context allows. */
static enum bpf_reg_type from_context(const struct hive_prog *hive, const struct bpf_insn *insn)
{
	struct bpf_insn_access_aux field;

	return is_allowed(hive, insn, HIVE_CONTEXT, &field) ? field.reg_type : SCALAR_VALUE;
}

bool hive_may_load_kernel_pointer(const struct hive_prog *hive, const struct bpf_insn *insn)
{
	enum bpf_reg_type type = from_context(hive, insn);

	return type != SCALAR_VALUE && type != PTR_TO_SOCK_COMMON_OR_NULL && !is_packet(type);
}

void hive_survey_fields(const struct bpf_prog *prog)
{
	struct hive_prog *hive = hive_prog(prog);
	enum bpf_reg_type type;
	u32 i;

	for (i = 0; i < prog->len; i++) {
		type = from_context(hive, &prog->insnsi[i]);
		hive->has_sockets |= type == PTR_TO_SOCK_COMMON_OR_NULL;
		hive->copies_head |= hive_is_tc(prog->type) && is_packet(type);
	}
}

/* Linux converts a whole field. Returns the count of instructions, which is 0 if it fails. */
static u32 convert(struct bpf_verifier_env *env, struct bpf_insn access, enum hive_type type,
		   int field_bytes, struct bpf_insn *out)
{
	bpf_convert_ctx_access_t linux_way = type == HIVE_CONTEXT ? env->ops->convert_ctx_access :
					     type == HIVE_SOCKET ? bpf_sock_convert_ctx_access : NULL;
	int bytes = BPF_LDST_BYTES(&access), skipped = 0;
	bool is_signed = BPF_MODE(access.code) == BPF_MEMSX;
	u32 count, real_bytes = 0;
	u8 dst = access.dst_reg;

	if (!linux_way) {
		*out = access;
		return 1;
	}
	if (bytes < field_bytes) {
		skipped = access.off % field_bytes;
		access.off -= skipped;
		access.code = BPF_LDX | BPF_MEM | bytes_to_bpf_size(field_bytes);
	}
	count = linux_way(is_load(&access) ? BPF_READ : BPF_WRITE, &access, out, env->prog,
			  &real_bytes);
	if (!count)
		return 0;

	if (bytes < field_bytes && bytes < real_bytes) {
		if (skipped)
			out[count++] = BPF_ALU64_IMM(BPF_RSH, dst, skipped * BITS_PER_BYTE);
		out[count++] = BPF_ALU32_IMM(BPF_AND, dst, GENMASK(bytes * BITS_PER_BYTE - 1, 0));
	}
	if (is_signed)
		out[count++] = BPF_MOVSX64_REG(dst, dst, bytes * BITS_PER_BYTE);
	return count;
}

/* A field that points somewhere must not give the program a kernel address. */
static u32 hide_pointer(enum bpf_reg_type loaded, u8 reg, struct bpf_insn *out)
{
	if (loaded == SCALAR_VALUE)
		return 0;
	if (loaded != PTR_TO_SOCK_COMMON_OR_NULL) {
		out[0] = HIVE_ORDER(HIVE_MOVE_PACKET, reg, 0, 0);
		return 1;
	}
	out[0] = BPF_JMP_IMM(BPF_JEQ, reg, 0, 2);
	out[1] = HIVE_ORDER(HIVE_KEEP_SOCKET, reg, 0, 0);
	out[2] = HIVE_ORDER(HIVE_DESCRIBE, reg, HIVE_SOCKET, HIVE_ONLY);
	return 3;
}

/* For the access at @site, to lie at @start. Returns its length, which is 0 if there is none. */
static u32 make_stub(struct bpf_verifier_env *env, u32 site, enum hive_type type, u32 start,
		     struct bpf_insn *stub)
{
	struct bpf_insn access = env->prog->insnsi[site];
	struct bpf_insn_access_aux field;
	u32 i, count;

	if (!is_allowed(hive_prog(env->prog), &access, type, &field))
		return 0;

	stub[0] = HIVE_ORDER(HIVE_STUB, pointer_of(&access), type, 0);
	if (is_load(&access))
		access.src_reg = HIVE_OBJECT;
	else
		access.dst_reg = HIVE_OBJECT;
	count = 1 + convert(env, access, type, field.ctx_field_size, stub + 1);
	if (count == 1)
		return 0;
	for (i = 1; i < count; i++)
		if (is_load(&stub[i]))
			stub[i].imm = 1;
	count += hide_pointer(field.reg_type, access.dst_reg, stub + count);
	stub[count] = BPF_JMP32_A(site - (start + count));
	return count + 1;
}

/* Returns how many instructions they have. Without @out it only counts. */
static u32 make_stubs(struct bpf_verifier_env *env, u32 first, u32 end, struct bpf_insn *out)
{
	struct bpf_insn stub[MAX_STUB_INSNS];
	u32 site, count, total = 0;
	enum hive_type type;

	for (site = first; site < end; site++) {
		for (type = HIVE_CONTEXT; type <= HIVE_CGROUP; type++) {
			count = make_stub(env, site, type, end + total, stub);
			if (out)
				memcpy(out + total, stub, count * sizeof(*stub));
			total += count;
		}
	}
	return total;
}

static int add_to_function(struct bpf_verifier_env *env, u32 number)
{
	u32 first = env->subprog_info[number].start, end = env->subprog_info[number + 1].start;
	u32 count = make_stubs(env, first, end, NULL);
	struct bpf_insn *patch __free(kvfree) = NULL;

	if (!count)
		return 0;
	patch = kvcalloc(1 + count, sizeof(*patch), GFP_KERNEL_ACCOUNT);
	if (!patch)
		return -ENOMEM;
	patch[0] = env->prog->insnsi[end - 1];
	make_stubs(env, first, end, patch + 1);
	return min(wrongpath_replace(env, &env->prog, end - 1, patch, 1 + count), 0);
}

int hive_add_stubs(struct bpf_verifier_env *env)
{
	int err = 0;
	u32 i;

	for (i = 0; i < env->subprog_cnt && !err; i++)
		err = add_to_function(env, i);
	return err;
}

/* A probe may come at any time, so there is no lock. */
bool hive_narrow_reach(struct hive_prog *hive, u32 opened, u32 limit)
{
	union hive_reach old = { .both = READ_ONCE(hive->reach.both) }, new;

	do {
		new.opened = max_t(u32, old.opened, opened);
		new.limit = min_t(u32, old.limit, limit);
		if (new.opened > new.limit)
			return false;
	} while (!try_cmpxchg(&hive->reach.both, &old.both, new.both));
	return true;
}

u32 hive_find_stub(const struct bpf_prog *func, u32 site, enum hive_type type)
{
	const struct bpf_insn *insn;
	u32 idx, stub = 0;

	for (idx = site + 1; idx < func->len; idx++) {
		insn = &func->insnsi[idx];
		if (hive_is_order(insn, HIVE_STUB))
			stub = insn->src_reg == type ? idx : 0;
		else if (stub && insn->code == (BPF_JMP32 | BPF_JA) && idx + insn->imm == site)
			return stub;
	}
	return 0;
}
