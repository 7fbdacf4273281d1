/*
 * Every indirect branch onto every kind of instruction, from and to plain and guarded pages; then the system
 * instructions of ARMv8.5, allowed and not. All run at EL0 and EL1, and each prints the exception that ends it.
 */
#include "bare.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define BIT(position) (1ul << (position))
#define RAM 0x40000000ul
#define SVC 0xd4000001

/* Each GiB: the devices, RAM, and two views of RAM that both levels may run. */
enum { PLAIN = 2, GUARDED };

static uint64_t *const table = (void *)0x40400000;
static volatile uint32_t *const code = (void *)0x40408000;

/* BR X0, X16 and X17; BLR X0 and X16; RET; BRAAZ X0 and X16; BLRAAZ; RETAA; B. */
static const uint32_t branches[] = { 0xd61f0000, 0xd61f0200, 0xd61f0220, 0xd63f0000, 0xd63f0200, 0xd65f03c0,
				     0xd61f081f, 0xd61f0a1f, 0xd63f081f, 0xd65f0bff, 0x14000004 };
/* NOP; BTI, and with C, J and JC; PACIASP, PACIBSP and PACIAZ; BRK; UDF. */
static const uint32_t landings[] = { 0xd503201f, 0xd503241f, 0xd503245f, 0xd503249f, 0xd50324df,
				     0xd503233f, 0xd503237f, 0xd503231f, 0xd4200000, 0 };
static const uint32_t system_words[] = {
	0xd5380002, 0xd53800a2, 0xd5380602, 0xd5380742, 0xd5390022, /* MRS of ID registers */
	0xd5381002, 0xd538a4e2, 0xd5385302,			    /* SCTLR, LORID, ERRIDR */
	0xd503415f, 0xd503405f, 0xd500401f, 0xd503221f,		    /* MSR DIT; CFINV; ESB */
	0xd50b7380, 0xd50b73a0, 0xd50b73e0,			    /* CFP, DVP, CPP */
	0xd50b7c20, 0xd50b7d20,					    /* DC CVAP, CVADP */
	0xd508811f, 0xd5088621, 0xd5087900,			    /* TLBI VMALLE1OS, RVAE1; AT S1E1RP */
};

static uint64_t view(uint64_t gib, const volatile void *place)
{
	return gib << 30 | ((uint64_t)place - RAM);
}

static void run(uint32_t first, uint32_t landing, uint64_t from, uint64_t to, uint64_t pstate)
{
	uint64_t target = view(to, &code[4]);
	struct state state = { target, 0, 0, 0, target, target, target, 0, view(from, code), 0x3c0 | pstate };

	code[0] = first;
	code[4] = landing;
	asm volatile("dc cvau, %0; dsb sy; ic iallu; dsb sy; isb" : : "r"(code) : "memory");
	enter(&state);
	print_field("first", first);
	print_field("landing", landing);
	print_field("esr", GET(esr_el1));
	print_field("elr", state.pc);
	print_field("spsr", state.pstate);
	print("\n");
}

static void at_level(uint64_t pstate)
{
	for (unsigned to = 0; to < COUNT(landings); to++) {
		for (unsigned from = 0; from < COUNT(branches); from++)
			for (int pages = 0; pages < 4; pages++)
				run(branches[from], landings[to], PLAIN + pages / 2, PLAIN + pages % 2, pstate);
		/* The return from an exception sets BTYPE too. */
		for (uint64_t type = 0; type < 4; type++)
			run(landings[to], SVC, GUARDED, GUARDED, pstate | type << 10);
	}
	for (unsigned i = 0; i < COUNT(system_words); i++)
		run(system_words[i], SVC, PLAIN, PLAIN, pstate | (i & 1) << 24);
}

int main(void)
{
	/* None; BT0, EnRCTX and UCI; BT1. */
	static const uint64_t controls[] = { 0, BIT(35) | BIT(10) | BIT(26), BIT(36) };

	table[0] = 0x401;
	table[1] = RAM | 0x405;
	table[PLAIN] = RAM | 0x4c5;
	table[GUARDED] = table[PLAIN] | BIT(50);
	SET(mair_el1, 0xff00);
	SET(tcr_el1, 2ul << 30 | 25 << 16 | 25);
	SET(ttbr0_el1, table);
	code[1] = code[5] = SVC;
	for (unsigned i = 0; i < COUNT(controls); i++) {
		SET(sctlr_el1, 0x30d00801 | controls[i]);
		at_level(0);
		at_level(4);
	}
	return 0;
}
