#include "code.h"

#include <sys/mman.h>

#include "channel.h"
#include "util.h"

/* x0 is the chain, x1 the source, x2 the slots, x3 the harmless pointer and x4 the scratch. */
#define DSB_SY		0xd5033f9f
#define ISB		0xd5033fdf
#define FOLLOW_CHAIN	0xf9400000			/* ldr x0, [x0] */
#define SKIP_IF_NULL(n)	(0xb4000000 | (n) << 5)		/* cbz x0, . + 4 * n */
#define STORE_HARMLESS	0xf9000003			/* str x3, [x0] */
#define LOAD_SOURCE	0xf9400021			/* ldr x1, [x1] */
#define LOAD_BYTE	0x39400021			/* ldrb w1, [x1] */
#define PICK_SLOT	(0x8b010041 | SLOT_SHIFT << 10)	/* add x1, x2, x1, lsl SLOT_SHIFT */
#define RET		0xd65f03c0

static const uint32_t paddings[] = {
	[PADDING_NOP] = 0xd503201f,		/* nop */
	[PADDING_ALU] = 0x91000445,		/* add x5, x2, 1 */
	[PADDING_DEPENDENT] = 0x91000400,	/* add x0, x0, 1 */
	[PADDING_LOAD] = 0xf940009f,		/* ldr xzr, [x4] */
	[PADDING_STORE] = 0xf9000082,		/* str x2, [x4] */
};

enum { STEP = 3, MAX_GADGETS = 256, FIXED_INSTRUCTIONS = 8 };

const unsigned int sending_instructions = 3;
const unsigned int code_step_bytes = STEP * sizeof(uint32_t);

static uint32_t *buffer, pad;
static unsigned int written;

void code_open(enum padding_kind kind, unsigned int max_padding, unsigned int max_links)
{
	size_t words = STEP * MAX_GADGETS + max_links + max_padding + FIXED_INSTRUCTIONS;

	pad = paddings[kind];
	buffer = mmap(NULL, words * sizeof(*buffer), PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (buffer == MAP_FAILED)
		die("cannot map memory for code: %m");
}

struct gadget code_write(enum trigger trigger, unsigned int links, unsigned int padding)
{
	uint32_t *start = buffer + STEP * written++, *next = start;
	struct gadget gadget = { .call = (gadget_function *)start };

	if (written > MAX_GADGETS)
		die("no room for another gadget");
	*next++ = DSB_SY;
	*next++ = ISB;
	while (links--)
		*next++ = FOLLOW_CHAIN;
	if (trigger == TRIGGER_STL)
		*next++ = STORE_HARMLESS;
	gadget.trigger_pc = (uintptr_t)next;
	*next++ = trigger == TRIGGER_STL ? LOAD_SOURCE :
					   SKIP_IF_NULL(1 + padding + sending_instructions);
	while (padding--)
		*next++ = pad;
	*next++ = LOAD_BYTE;
	*next++ = PICK_SLOT;
	*next++ = LOAD_BYTE;
	*next++ = RET;
	__builtin___clear_cache((char *)start, (char *)next);
	return gadget;
}
