/* The instructions of a carrier, and of the program that tail-calls one. */
#include <stddef.h>

#include "carrier.h"

enum { R0, R1, R2, R3, R4, R5, CONTEXT, FOUND, ORDERS, FP = 10 };
enum { KEY_SLOT = -8, RECORD_BYTES = 40 };

#define ORDER(name) offsetof(struct wrongpath_orders, name)

static void add(struct program *program, struct bpf_insn instruction)
{
	program->instructions[program->length++] = instruction;
}

static void add_load(struct program *program, int size, int to, int base, int offset)
{
	add(program, (struct bpf_insn){ BPF_LDX | BPF_MEM | size, to, base, offset, 0 });
}

static void add_store(struct program *program, int base, int offset, int from)
{
	add(program, (struct bpf_insn){ BPF_STX | BPF_MEM | BPF_DW, base, from, offset, 0 });
}

static void add_move(struct program *program, int to, int from)
{
	add(program, (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0 });
}

static void add_map(struct program *program, int to, int kind, int map_fd)
{
	add(program, (struct bpf_insn){ BPF_LD | BPF_IMM | BPF_DW, to, kind, 0, map_fd });
	add(program, (struct bpf_insn){ 0 });
}

static void add_constant(struct program *program, int operation, int to, int constant)
{
	add(program, (struct bpf_insn){ BPF_ALU64 | operation | BPF_K, to, 0, 0, constant });
}

static void add_call(struct program *program, enum bpf_func_id helper)
{
	add(program, (struct bpf_insn){ BPF_JMP | BPF_CALL, 0, 0, 0, helper });
}

static void add_exit(struct program *program)
{
	add_constant(program, BPF_MOV, R0, 0);
	add(program, (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT });
}

/* The program ends unless the helper returns a pointer, which then goes into @to. */
static void add_call_for(struct program *program, int to, enum bpf_func_id helper)
{
	add_call(program, helper);
	add(program, (struct bpf_insn){ BPF_JMP | BPF_JNE | BPF_K, R0, 0, 2, 0 });
	add_exit(program);
	add_move(program, to, R0);
}

/* In the map that R1 has. */
static void add_lookup(struct program *program, int to)
{
	add_move(program, R2, FP);
	add_constant(program, BPF_ADD, R2, KEY_SLOT);
	add_call_for(program, to, BPF_FUNC_map_lookup_elem);
}

static void find_in_map(struct program *program, enum pointer pointer, int map_fd)
{
	add_map(program, R1, BPF_PSEUDO_MAP_FD, map_fd);
	if (pointer == RING_POINTER) {
		add_constant(program, BPF_MOV, R2, RECORD_BYTES);
		add_constant(program, BPF_MOV, R3, 0);
		add_call_for(program, FOUND, BPF_FUNC_ringbuf_reserve);
		return;
	}
	if (pointer == INNER_ARRAY_POINTER || pointer == INNER_HASH_POINTER)
		add_lookup(program, R1);
	add_lookup(program, FOUND);
}

static void find_packet(struct program *program, enum hook hook)
{
	int data = hook == XDP ? offsetof(struct xdp_md, data) : offsetof(struct __sk_buff, data);

	add_load(program, BPF_W, FOUND, CONTEXT, data);
	/* In both contexts the data's end comes next. */
	add_load(program, BPF_W, R2, CONTEXT, data + sizeof(__u32));
	add_move(program, R1, FOUND);
	add_constant(program, BPF_ADD, R1, WRONGPATH_CARRIED_BYTES);
	add(program, (struct bpf_insn){ BPF_JMP | BPF_JLE | BPF_X, R1, R2, 2, 0 });
	add_exit(program);
}

/*
 * All that the result depends on is in registers at the carrying load, so a store that a mask sends
 * elsewhere cannot change it.
 */
unsigned int assemble_carrier(struct program *program, const struct carrier *carrier, int orders_fd,
			      int map_fd)
{
	static const int fields[HOOKS] = {
		[FILTER] = offsetof(struct __sk_buff, len),
		[TC] = offsetof(struct __sk_buff, len),
		[XDP] = offsetof(struct xdp_md, data),
		[KPROBE] = 0,
		[TRACEPOINT] = 8,
	};
	static const int bases[POINTERS] = {
		[STACK_POINTER] = FP, [CONTEXT_POINTER] = CONTEXT, [ARRAY_POINTER] = ORDERS,
	};
	int field = fields[carrier->hook], base = bases[carrier->pointer] ?: FOUND;
	unsigned int site;

	add_move(program, CONTEXT, R1);
	add(program, (struct bpf_insn){ BPF_ST | BPF_MEM | BPF_DW, FP, 0, KEY_SLOT, 0 });
	if (carrier->pointer == PACKET_POINTER)
		find_packet(program, carrier->hook);
	else if (has_own_map(carrier->pointer))
		find_in_map(program, carrier->pointer, map_fd);
	/* In an sk_buff, this is the field that the edge's canary lies beside. */
	add_load(program, BPF_W, R1, CONTEXT, field);

	add_map(program, ORDERS, BPF_PSEUDO_MAP_VALUE, orders_fd);
	add_load(program, BPF_DW, R0, ORDERS, ORDER(token));
	add_load(program, BPF_DW, R2, ORDERS, ORDER(target));
	add_load(program, BPF_DW, R3, ORDERS, ORDER(movable));
	add_load(program, BPF_DW, R4, ORDERS, ORDER(base));
	add_load(program, BPF_DW, R5, ORDERS, ORDER(value));
	site = program->length;
	add_load(program, BPF_W, R1, base, base == FP ? KEY_SLOT : base == CONTEXT ? field : 0);
	add_store(program, ORDERS, ORDER(token), R0);
	add_store(program, ORDERS, ORDER(movable), R3);
	add_store(program, ORDERS, ORDER(value), R5);
	if (carrier->pointer == RING_POINTER) {
		add_move(program, R1, FOUND);
		add_constant(program, BPF_MOV, R2, BPF_RB_NO_WAKEUP);
		add_call(program, BPF_FUNC_ringbuf_submit);
	}
	add_exit(program);
	return site;
}

void assemble_caller(struct program *program, int table_fd)
{
	add_map(program, R2, BPF_PSEUDO_MAP_FD, table_fd);
	add_constant(program, BPF_MOV, R3, 0);
	add_call(program, BPF_FUNC_tail_call);
	add_exit(program);
}
