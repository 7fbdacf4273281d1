#include "code.h"

#include <string.h>
#include <sys/mman.h>

#include "cache.h"
#include "channel.h"
#include "util.h"

/* rdi is the chain, rsi the source, rdx the slots, rcx the harmless pointer and r8 the scratch. */
#define MFENCE		0x0f, 0xae, 0xf0
#define LFENCE		0x0f, 0xae, 0xe8
#define FOLLOW_CHAIN	0x48, 0x8b, 0x3f		/* mov rdi, [rdi] */
#define TEST_CHAIN	0x48, 0x85, 0xff		/* test rdi, rdi */
#define SKIP_IF_NULL	0x0f, 0x84, 0, 0, 0, 0		/* jz, by a distance of 32 bits */
#define STORE_HARMLESS	0x48, 0x89, 0x0f		/* mov [rdi], rcx */
#define LOAD_SOURCE	0x48, 0x8b, 0x36		/* mov rsi, [rsi] */
#define LOAD_BYTE	0x0f, 0xb6, 0x06		/* movzx eax, byte [rsi] */
/* On some cores a shift waits for the old flags. The addition replaces the trigger's slow ones. */
#define PICK_SLOT	0x01, 0xc0, 0xc1, 0xe0, SLOT_SHIFT - 1	/* add eax, eax; shl eax */
#define LOAD_SLOT	0x0f, 0xb6, 0x04, 0x02		/* movzx eax, byte [rdx + rax] */
#define RET		0xc3

#define BYTES(...)	sizeof((uint8_t[]){ __VA_ARGS__ })
#define EMIT(...)	(next = mempcpy(next, (uint8_t[]){ __VA_ARGS__ }, BYTES(__VA_ARGS__)))

/* LEA adds without writing the flags, which would take registers of their own. */
static const struct instruction {
	uint8_t length, bytes[4];
} paddings[] = {
	[PADDING_NOP] = { 1, { 0x90 } },				/* nop */
	[PADDING_ALU] = { 4, { 0x4c, 0x8d, 0x4a, 0x01 } },		/* lea r9, [rdx + 1] */
	[PADDING_DEPENDENT] = { 4, { 0x48, 0x8d, 0x7f, 0x01 } },	/* lea rdi, [rdi + 1] */
	[PADDING_LOAD] = { 3, { 0x45, 0x8b, 0x08 } },			/* mov r9d, [r8] */
	[PADDING_STORE] = { 3, { 0x49, 0x89, 0x10 } },			/* mov [r8], rdx */
};

enum { STEP = 12, MAX_GADGETS = 256, FIXED_BYTES = 32 };

const unsigned int sending_instructions = 4;
const unsigned int code_step_bytes = STEP;

static uint8_t *buffer;
static struct instruction pad;
static unsigned int written;

void code_open(enum padding_kind kind, unsigned int max_padding, unsigned int max_links)
{
	size_t bytes = STEP * MAX_GADGETS + max_links * BYTES(FOLLOW_CHAIN);

	pad = paddings[kind];
	bytes += max_padding * pad.length;
	buffer = mmap(NULL, bytes + FIXED_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (buffer == MAP_FAILED)
		die("cannot map memory for code: %m");
}

struct gadget code_write(enum trigger trigger, unsigned int links, unsigned int padding)
{
	uint8_t *start = buffer + STEP * written++, *next = start;
	struct gadget gadget = { .call = (gadget_function *)start };
	uint32_t skipped = padding * pad.length + BYTES(LOAD_BYTE, PICK_SLOT, LOAD_SLOT);

	if (written > MAX_GADGETS)
		die("no room for another gadget");
	EMIT(MFENCE, LFENCE);
	while (links--)
		EMIT(FOLLOW_CHAIN);
	if (trigger == TRIGGER_STL) {
		EMIT(STORE_HARMLESS);
		gadget.trigger_pc = (uintptr_t)next;
		EMIT(LOAD_SOURCE);
	} else {
		EMIT(TEST_CHAIN);
		gadget.trigger_pc = (uintptr_t)next;
		EMIT(SKIP_IF_NULL);
		memcpy(next - sizeof(skipped), &skipped, sizeof(skipped));
	}
	/* A copy of fixed size is one store. The next instruction overwrites what it has too much. */
	for (; padding--; next += pad.length)
		memcpy(next, pad.bytes, sizeof(pad.bytes));
	EMIT(LOAD_BYTE, PICK_SLOT, LOAD_SLOT, RET);
	/* The instruction cache is coherent, once the stores have drained. */
	full_barrier();
	return gadget;
}
