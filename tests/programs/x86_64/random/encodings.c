/*
 * The user-level instructions that the built-in engine advertises, as patterns of bytes. Whatever a
 * pattern can give has one defined result, but for the flags that it lists. `;` separates instructions.
 *
 *   (a|b)      one of these                  L      sometimes LOCK
 *   A V Y      operands of 1, 2 or 4 to 8 bytes, with the prefixes for that;  B Q  of 1, and of 8
 *   0f         that byte                     00w    with bit 0 set unless the operands are bytes
 *   50r c0s    plus a general register, or an x87 one               40c    plus a condition
 *   /gG        ModRM, with its two operands: g general, b byte, x XMM, q MMX, or a digit. A capital may
 *              be memory too, and m must be. X and M are mostly aligned, and may fault if they are not.
 *   ib iz iv   an immediate: a byte, the operands' size up to 4 bytes, or their full size
 *   #1 #i #l   a count: one, an immediate, or CL
 */
#include "random.h"

#define MULTIPLY (SF | ZF | AF | PF)
#define BIT (OF | SF | AF | PF)
#define BUT_C1 (C0 | C2 | C3)
#define SHIFTS "(4|5|7)"
#define ROTATES "(0|1|2|3)"

static const struct encoding integer[] = {
	/* ADD, ADC, SBB, SUB; OR, AND, XOR; CMP and TEST. */
	{ "A L (00|10|18|28)w /gG" },
	{ "A (02|12|1a|2a|38|3a)w /gG" },
	{ "A L 80w /(0|2|3|5)G iz" },
	{ "V L 83 /(0|2|3|5)G ib" },
	{ "A (04|14|1c|2c|3c)w iz" },
	{ "A 80w /7G iz" },
	{ "A L (08|20|30)w /gG", AF },
	{ "A (0a|22|32|84)w /gG", AF },
	{ "A L 80w /(1|4|6)G iz", AF },
	{ "V L 83 /(1|4|6)G ib", AF },
	{ "A (0c|24|34|a8)w iz", AF },
	{ "A f6w /0G iz", AF },
	/* INC, DEC; NOT, NEG; MUL, IMUL; DIV, IDIV. */
	{ "A L few /(0|1)G" },
	{ "A L f6w /(2|3)G" },
	{ "A f6w /(4|5)G", MULTIPLY },
	{ "V (0f af /gG|69 /gG iz|6b /gG ib)", MULTIPLY },
	{ "A f6w /(6|7)G", FLAGS, DIVISION },
	/* CMOVcc, SETcc; CLC, STC, CMC, SAHF, LAHF; CBW, CWD and their kin. */
	{ "V 0f 40c /gG" },
	{ "B 0f 90c /0G" },
	{ "(f8|f9|f5|9e|9f)" },
	{ "V (98|99)" },
};

static const struct encoding bits[] = {
	{ "A d0w /" SHIFTS "G #1", 0, SHIFT },
	{ "A c0w /" SHIFTS "G #i", 0, SHIFT },
	{ "A d2w /" SHIFTS "G #l", 0, SHIFT },
	{ "A d0w /" ROTATES "G #1", 0, ROTATE },
	{ "A c0w /" ROTATES "G #i", 0, ROTATE },
	{ "A d2w /" ROTATES "G #l", 0, ROTATE },
	{ "V 0f (a4|ac) /gG #i", 0, DOUBLE_SHIFT },
	{ "V 0f (a5|ad) /gG #l", 0, DOUBLE_SHIFT },
	/* BT, BTS, BTR, BTC; BSF, BSR; POPCNT; BSWAP. */
	{ "V 0f a3 /gG", BIT, BIT_STRING },
	{ "V L 0f (ab|b3|bb) /gG", BIT, BIT_STRING },
	{ "V 0f ba /4G ib", BIT },
	{ "V L 0f ba /(5|6|7)G ib", BIT },
	{ "V 0f (bc|bd) /gG", FLAGS & ~ZF },
	{ "V f3 0f b8 /gG" },
	{ "Y 0f c8r" },
};

static const struct encoding memory[] = {
	/* MOV; MOVZX, MOVSX, MOVSXD; LEA; MOVNTI. */
	{ "A 88w /g(G|m)" },
	{ "A 8aw /g(G|m)" },
	{ "A c6w /0G iz" },
	{ "(B b0r|V b8r) iv" },
	{ "V 0f (b6|be) /gB" },
	{ "Y 0f (b7|bf) /gG" },
	{ "Q 63 /gG" },
	{ "V 8d /gm" },
	{ "Y 0f c3 /gm" },
	/* PUSH and POP; through [RSP], of RSP itself, and with LEAVE. */
	{ "(50r|ff /6G|6a ib|68 iz|9c); (58r|8f /0G)" },
	{ "50r; ff 34 24; 8f 44 24 f0; 58r; 54; 5c" },
	{ "55; 48 89 e5; 50r; c9" },
	/* PREFETCH, CLFLUSH, NOP; the fences, PAUSE. */
	{ "0f (18 /0m|18 /1m|18 /2m|18 /3m|ae /7m|1f /0G)" },
	{ "(0f ae e8|0f ae f0|0f ae f8|f3 90|90)" },
};

static const struct encoding atomic[] = {
	/* XCHG, XADD; CMPXCHG, CMPXCHG8B, CMPXCHG16B. */
	{ "A L 86w /gG", 0, SWAP },
	{ "V 90r" },
	{ "A L 0f c0w /gG" },
	{ "A L 0f b0w /gG", 0, COMPARE_SWAP },
	{ "0f c7 /1m", 0, COMPARE_SWAP },
	{ "Q (f0|) 0f c7 /1M", 0, COMPARE_SWAP },
};

static const struct encoding string[] = {
	/* MOVS, STOS, LODS; CMPS, SCAS. */
	{ "A (f3|f3|) (a4|aa|ac)w", 0, STRING },
	{ "A (f3|f2|) (a6|ae)w", 0, STRING },
};

/* Each skips, or repeats, a BSWAP EAX. */
static const struct encoding control[] = {
	{ "70c 02; 0f c8" },
	{ "0f 80c 02 00 00 00; 0f c8" },
	/* JRCXZ, JECXZ; LOOP. */
	{ "(e3|67 e3) 02; 0f c8" },
	{ "b9 (01|02|05) 00 00 00; 0f c8; e2 fc" },
	/* Through RDX: JMP; CALL, and POP. */
	{ "48 8d 15 04 00 00 00; ff e2; 0f c8" },
	{ "48 8d 15 04 00 00 00; ff d2; 0f c8; 58r" },
	/* CALL through the stack, and RET 8. */
	{ "48 8d 15 06 00 00 00; 52; ff 14 24; eb 05; 0f c8; c2 08 00" },
};

#define LANE_OPERATIONS                                                                              \
	"(60|61|62|63|64|65|66|67|68|69|6a|6b|74|75|76|d4|d5|d8|d9|da|db|dc|dd|de|df|e0|e3|e4|e5|e8|e9|" \
	"ea|eb|ec|ed|ee|ef|f4|f5|f6|f8|f9|fa|fb|fc|fd|fe)"
#define LANE_SHIFTS "(d1|d2|d3|e1|e2|f1|f2|f3)"
#define SMALL_COUNT "(00|01|07|0f|10|1f|20|3f|40|41|ff)"

static const struct encoding sse_integer[] = {
	{ "66 0f " LANE_OPERATIONS " /xX" },
	{ "66 0f " LANE_OPERATIONS " /xx" },
	{ "66 0f " LANE_SHIFTS " /xX" },
	/* By a count that MOVD puts in XMM0. */
	{ "b8 " SMALL_COUNT " 00 00 00; 66 0f 6e c0; 66 0f " LANE_SHIFTS " (c8|d0|c0)" },
	{ "66 0f (71 /2|71 /4|71 /6|72 /2|72 /4|72 /6|73 /2|73 /3|73 /6|73 /7)x ib" },
};

static const struct encoding sse_move[] = {
	/* MOVUPS, MOVSS, MOVAPS and their kin; MOVDQA, MOVDQU; MOVQ, MOVD; non-temporal stores. */
	{ "(|66|f2|f3) 0f (10|11) /xX" },
	{ "(|66) 0f (28|29) /xX" },
	{ "(66|f3) 0f (6f|7f) /xX" },
	{ "(f3 0f 7e|66 0f d6) /xX" },
	{ "Y 66 0f (6e|7e) /xG" },
	{ "(0f 2b|66 0f 2b|66 0f e7) /xM" },
	/* The halves; logic; interleaving; shuffles. */
	{ "(|66) 0f (12|13|16|17) /xm" },
	{ "0f (12|16) /xx" },
	{ "(|66) 0f (14|15|54|55|56|57) /xX" },
	{ "66 0f (6c|6d) /xX" },
	{ "(0f c6|66 0f c6|66 0f 70|f2 0f 70|f3 0f 70) /xX ib" },
	/* PINSRW, PEXTRW; the sign masks; MASKMOVDQU, after LEA RDI. */
	{ "Y 66 0f (c4 /xG|c5 /gx) ib" },
	{ "Y (0f 50|66 0f 50|66 0f d7) /gx" },
	{ "49 8d 7f (00|07|39); 66 0f f7 /xx; 0f ae f8" },
};

static const struct encoding sse_float[] = {
	/* SQRT, ADD, MUL, SUB, MIN, DIV, MAX; CMP; COMIS, UCOMIS. */
	{ "(|66|f2|f3) 0f (51|58|59|5c|5d|5e|5f) /xX" },
	{ "(|66|f2|f3) 0f (58|59|5c|5e) /xx" },
	{ "(|66|f2|f3) 0f c2 /xX 00s" },
	{ "(|66) 0f (2e|2f) /xX" },
	/* The conversions. */
	{ "(|66|f2|f3) 0f 5a /xX" },
	{ "(0f 5b|66 0f 5b|f3 0f 5b|66 0f e6|f2 0f e6|f3 0f e6) /xX" },
	{ "Y (f2|f3) 0f (2a /xG|2c /gX|2d /gX)" },
};

static const struct encoding mmx[] = {
	{ "0f " LANE_OPERATIONS " /qQ" },
	{ "0f " LANE_OPERATIONS " /qq; 0f 77" },
	{ "b8 " SMALL_COUNT " 00 00 00; 0f 6e c0; 0f " LANE_SHIFTS " (c8|d0|c0)" },
	{ "0f (71 /2|71 /4|71 /6|72 /2|72 /4|72 /6|73 /2|73 /6)q ib" },
	{ "(0f 6f /qQ|0f 7f /qQ|0f e7 /qm|Y 0f 6e /qG|Y 0f 7e /qG|f3 0f d6 /xq|f2 0f d6 /qx)" },
	{ "(0f 70 /qQ ib|0f c4 /qG ib|0f c5 /gq ib|0f d7 /gq)" },
	{ "(|66) 0f (2a /xq|2c /qX|2d /qX)" },
	{ "49 8d 7f (00|07|39); 0f f7 /qq; 0f ae f8" },
};

static const struct encoding x87[] = {
	/* FADD, FMUL, FSUB, FDIV, the reversed ones, and those that pop or take integers. */
	{ "(d8|dc|de) (c0|c8|e0|e8|f0|f8)s", BUT_C1 },
	{ "d8 (c1|c9|e1|e9|f1|f9)", BUT_C1 },
	{ "(d8|dc|da|de) /(0|1|4|5|6|7)m", BUT_C1 },
	/* FCHS, FABS, FXTRACT, FSQRT, FRNDINT, FSCALE; FPREM, FPREM1. */
	{ "d9 (e0|e1|f4|fa|fc|fd)", BUT_C1 },
	{ "d9 (f5|f8)" },
	/* Loads; constants; stores. */
	{ "(d9 /0m|dd /0m|db /5m|df /0m|db /0m|df /5m|d9 c0s)", BUT_C1 },
	{ "d9 (e8|e9|ea|eb|ec|ed|ee)", BUT_C1 },
	{ "(d9|dd|db|df) /(2|3)m", BUT_C1 },
	{ "(db /7m|df /7m|dd d0s|dd d8s)", BUT_C1 },
	/* FXCH, FINCSTP, FDECSTP; FCMOVcc, FFREE, FNOP. */
	{ "d9 (c8s|f6|f7)", BUT_C1 },
	{ "(da|db) (c0|c8|d0|d8)s", CODES },
	{ "(dd c0s|df c0s|d9 d0)", CODES },
	/* FCOM, FUCOM, FTST, FXAM, then FNSTSW; FCOMI, FUCOMI. */
	{ "(d8 d0s|d8 d8s|de d9|dd e0s|dd e8s|da e9|d9 e4|d9 e5); (df e0|dd /7m)" },
	{ "(d8|dc|da|de) /(2|3)m" },
	{ "(db|df) (e8|f0)s", C1 },
};

#define CLEAR_POINTERS "49 c7 47 0c 00 00 00 00; 49 c7 47 14 00 00 00 00"
#define MASK_EXCEPTIONS "66 41 81 0f 3f 02"

/* Most work on [R15]. No exception is unmasked, and the last instruction's pointers are wiped. */
static const struct encoding float_state[] = {
	/* STMXCSR; LDMXCSR. */
	{ "0f ae /3m" },
	{ "41 81 27 ff ff 00 00; 41 81 0f 80 1f 00 00; 41 0f ae 17", AF },
	/* FNSTCW, FNCLEX, FWAIT, EMMS; FNINIT; FLDCW. */
	{ "(d9 /7m|db e2|9b|0f 77)", CODES },
	{ "db e3" },
	{ MASK_EXCEPTIONS "; 41 d9 2f", AF | CODES },
	/* FNSTENV, FNSAVE; FLDENV, FRSTOR. */
	{ "41 d9 37; " CLEAR_POINTERS, CODES },
	{ "41 dd 37; " CLEAR_POINTERS },
	{ MASK_EXCEPTIONS "; 41 (d9|dd) 27", AF },
};

#define GROUP(name, share, floating) { #name, name, ARRAY_SIZE(name), share, floating }

const struct group groups[] = {
	GROUP(integer, 22, false),     GROUP(bits, 12, false),	     GROUP(memory, 20, false),
	GROUP(atomic, 4, false),       GROUP(string, 3, false),	     GROUP(control, 3, false),
	GROUP(sse_integer, 6, false),  GROUP(sse_move, 7, false),    GROUP(sse_float, 6, true),
	GROUP(mmx, 1, false),	       GROUP(x87, 5, true),	     GROUP(float_state, 0, true),
};
const size_t group_count = ARRAY_SIZE(groups);
