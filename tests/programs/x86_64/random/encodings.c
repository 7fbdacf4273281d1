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
 *   W?x E?x    a VEX prefix, always or mostly: of 256 bits or not (1, 0, ?), and its register (x, g, -)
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

/* Beyond the baseline. What QEMU 7.2 gets wrong is left to ../extensions.c. */

static const struct encoding bmi[] = {
	/* ANDN, BZHI; BEXTR; BLSR, BLSMSK, BLSI; PDEP, PEXT, MULX; the shifts; RORX. */
	{ "W0g Y 0f 38 (f2|f5) /gG", AF | PF },
	{ "W0g Y 0f 38 f7 /gG", AF | PF | SF },
	{ "b8 " SMALL_COUNT " " SMALL_COUNT " 00 00; c4 e2 (78|f8) f7 d1", AF | PF | SF },
	{ "W0g Y 0f 38 f3 /(1|2)G", AF | PF },
	{ "W0g Y 0f 38 f3 /3G", AF | PF | CF }, /* QEMU 7.2 inverts this carry. */
	{ "W0g Y (f2 0f 38 f5|f3 0f 38 f5|f2 0f 38 f6) /gG" },
	{ "W0g Y (66|f2|f3) 0f 38 f7 /gG" },
	{ "W0- Y f2 0f 3a f0 /gG ib" },
	/* TZCNT, LZCNT; MOVBE; CRC32. */
	{ "V f3 0f (bc|bd) /gG", BIT },
	{ "V 0f 38 (f0|f1) /gm" },
	{ "(Y f2 0f 38 f0 /gB|V f2 0f 38 f1 /gG)" },
};

static const struct encoding avx_integer[] = {
	{ "W?x 66 0f " LANE_OPERATIONS " /xX" },
	{ "W?x 66 0f " LANE_OPERATIONS " /xx" },
	{ "W?x 66 0f " LANE_SHIFTS " /xX" },
	{ "b8 " SMALL_COUNT " 00 00 00; 66 0f 6e c0; W?x 66 0f " LANE_SHIFTS " (c8|d0|c0)" },
	{ "W?x 66 0f (71 /2|71 /4|71 /6|72 /2|72 /4|72 /6|73 /2|73 /3|73 /6|73 /7)x " SMALL_COUNT },
	/* SSSE3; SSE4.1 and PCMPGTQ; PABS, PMOVSX, PMOVZX, PTEST, VTEST. */
	{ "E?x 66 0f 38 (00s|00s|00s|08|09|0a|0b) /xX" },
	{ "E?x 66 0f 38 (28|29|2b|37|38|39|3a|3b|3c|3d|3e|3f|40) /xX" },
	{ "E?- 66 0f 38 (1c|1d|1e|20|21|22|23|24|25|30|31|32|33|34|35) /xX" },
	{ "(E?- 66 0f 38 17|W?- 66 0f 38 0e|W?- 66 0f 38 0f) /xX" },
	/* PHMINPOSUW, MPSADBW; the shifts of each lane. */
	{ "(E0- 66 0f 38 41 /xX|E?x 66 0f 3a 42 /xX ib)" },
	{ "W?x (Y 66 0f 38 45|66 0f 38 46|Y 66 0f 38 47) /xX" },
};

static const struct encoding avx_move[] = {
	/* The moves of SSE2; MOVSLDUP, MOVDDUP, MOVSHDUP, LDDQU, MOVNTDQA. */
	{ "W?- (0f 10|0f 11|66 0f 10|0f 28|66 0f 29|66 0f 6f|66 0f 7f|f3 0f 6f|f3 0f 7f) /xX" },
	{ "(W0x f2 0f 10 /xx|W0x f3 0f 11 /xx|W0- f2 0f 11 /xm|W0- f3 0f 10 /xm)" },
	{ "W0- (f3 0f 7e /xX|66 0f d6 /xX|Y 66 0f 6e /xG|Y 66 0f 7e /xG|0f 13 /xm|66 0f 17 /xm)" },
	{ "W0x (0f 12 /xX|0f 16 /xX|66 0f 12 /xm|66 0f 16 /xm)" },
	{ "W?- (0f 2b|66 0f 2b|66 0f e7) /xM" },
	{ "E?- (f3 0f 12 /xX|f2 0f 12 /xX|f3 0f 16 /xX|f2 0f f0 /xm|66 0f 38 2a /xM)" },
	/* Logic, interleaving and shuffles; PALIGNR; the blends. */
	{ "W?x (0f|66 0f) (14|15|54|55|56|57) /xX" },
	{ "W?x (66 0f 6c /xX|66 0f 6d /xX|0f c6 /xX ib|66 0f c6 /xX ib)" },
	{ "W?- (66 0f 70|f2 0f 70|f3 0f 70|66 0f 3a 04|66 0f 3a 05) /xX ib" },
	{ "E?x 66 0f 3a 0f /xX (00|01|07|08|0f|10|11|1f|20|ff)" },
	{ "(E?x 66 0f 3a 0c|E?x 66 0f 3a 0d|E?x 66 0f 3a 0e|W?x 66 0f 3a 02|E0x 66 0f 3a 21) /xX ib" },
	{ "66 0f 38 (10|14|15) /xX" },
	{ "W?x 66 0f 3a (4a|4b|4c) /xX ib" },
	/* Single lanes; the sign masks; broadcasts. */
	{ "E0x Y 66 0f (3a 20|3a 22|c4) /xG ib" },
	{ "E0- (66 0f 3a 14|66 0f 3a 15|Y 66 0f 3a 16|66 0f 3a 17) /xG ib" },
	{ "W?- (0f 50|66 0f 50|66 0f d7) /gx" },
	{ "(W?- 66 0f 38 18|W1- 66 0f 38 19) /xX" },
	{ "(W?- 66 0f 38 58 /xX|W?- 66 0f 38 59 /xX|W?- 66 0f 38 78 /xX|W?- 66 0f 38 79 /xX)" },
	{ "W1- 66 0f 38 (1a|5a) /xm" },
	/* Across the halves; VPERMIL by a register; VZEROUPPER, VZEROALL. */
	{ "W1x 66 0f 3a (06|46|18|38) /xX ib" },
	{ "W1- (66 0f 3a 19|66 0f 3a 39|Q 66 0f 3a 00|Q 66 0f 3a 01) /xX ib" },
	{ "(W1x 66 0f 38 16|W1x 66 0f 38 36|W?x 66 0f 38 0c|W?x 66 0f 38 0d) /xX" },
	{ "(c5 f8 77|c5 f8 77|c5 f8 77|c5 fc 77)" },
};

/* Each gather has its mask in YMM3, and indices that a shift has made small. */
#define GATHER(map, opcodes) "c4 " map " (61|65|e1|e5) " opcodes

static const struct encoding masked[] = {
	{ "W?x (66 0f 38 2c|66 0f 38 2d|Y 66 0f 38 8c) /xm" },
	{ "W?x (66 0f 38 2e|66 0f 38 2f|Y 66 0f 38 8e) /xm" },
	{ "c5 ed 72 e2 1d; " GATHER("c2", "(90|92)") " 4c (17|57|97|d7) (20|3b)" },
	{ "c4 c1 2d 73 d2 3d; " GATHER("02", "(91|93)") " 4c (17|57|97|d7) (20|3b)" },
	{ "c5 ed 72 e2 1d; 65 " GATHER("e2", "(90|92)") " 0c (15|55|95|d5) 3e 00 00 00" },
};

static const struct encoding avx_float[] = {
	/* ADD, MUL, SUB, DIV; ADDSUB, HADD, HSUB; the dot products. */
	{ "(W?x|W0x f3) 0f (58|59|5c|5e) /xX", 0, SINGLE_NANS },
	{ "(W?x 66|W0x f2) 0f (58|59|5c|5e) /xX", 0, DOUBLE_NANS },
	{ "E?x f2 0f (d0|7c|7d) /xX", 0, SINGLE_NANS },
	{ "E?x 66 0f (d0|7c|7d) /xX", 0, DOUBLE_NANS },
	{ "E?x 66 0f 3a 40 /xX ib", 0, SINGLE_NANS },
	{ "E0x 66 0f 3a 41 /xX ib", 0, DOUBLE_NANS },
	/* MIN, MAX; SQRT; CMP; COMIS, UCOMIS; ROUND. */
	{ "(W?x|W?x 66|W0x f2|W0x f3) 0f (5d|5f) /xX" },
	{ "(W?-|W?- 66|W0x f2|W0x f3) 0f 51 /xX" },
	{ "(W?x|W?x 66|W0x f2|W0x f3) 0f c2 /xX (00c|10c)" },
	{ "W0- (|66) 0f (2e|2f) /xX" },
	{ "(E?- 66 0f 3a 08|E?- 66 0f 3a 09|E0x 66 0f 3a 0a|E0x 66 0f 3a 0b) /xX 00c" },
	/* The conversions, with F16C's. */
	{ "(W?-|W?- 66|W0x f2|W0x f3) 0f 5a /xX" },
	{ "W?- (0f 5b|66 0f 5b|f3 0f 5b|66 0f e6|f2 0f e6|f3 0f e6) /xX" },
	{ "Y (f2|f3) (W0x 0f 2a /xG|W0- 0f 2c /gX|W0- 0f 2d /gX)" },
	{ "W?- 66 0f (38 13 /xX|3a 1d /xX 00s)" },
};

static const struct encoding fused[] = {
	{ "W?x Y 66 0f 38 (96|97|98|9a|9c|9e|a6|a7|a8|aa|ac|ae|b6|b7|b8|ba|bc|be) /xX", 0, SIZED_NANS },
	{ "W0x Y 66 0f 38 (99|9b|9d|9f|a9|ab|ad|af|b9|bb|bd|bf) /xX", 0, SIZED_NANS },
};

static const struct encoding crypto[] = {
	{ "E0x 66 0f (38 dc /xX|38 dd /xX|38 de /xX|38 df /xX|3a 44 /xX ib)" },
	{ "E0- 66 0f (38 db /xX|3a df /xX ib)" },
};

#define MODE "(00c|10c|20c|30c|40c|50c|60c|70c)"

static const struct encoding text[] = {
	{ "E0- 66 0f 3a (60|61|62|63) /xX " MODE },
	/* With short lengths in EAX and EDX. */
	{ "b8 (00c|10) 00 00 00; ba (00c|11) 00 00 00; E0- 66 0f 3a (60|61) /xX " MODE },
};

#define GROUP(name, share, extended_share, floating) \
	{ #name, name, ARRAY_SIZE(name), { share, extended_share }, floating }

const struct group groups[] = {
	GROUP(integer, 22, 8, false),	 GROUP(bits, 12, 0, false),	  GROUP(memory, 20, 10, false),
	GROUP(atomic, 4, 0, false),	 GROUP(string, 3, 4, false),	  GROUP(control, 3, 1, false),
	GROUP(sse_integer, 6, 2, false), GROUP(sse_move, 7, 3, false),	  GROUP(sse_float, 6, 0, true),
	GROUP(mmx, 1, 0, false),	 GROUP(x87, 5, 0, true),	  GROUP(float_state, 0, 0, true),
	GROUP(bmi, 0, 8, false),	 GROUP(avx_integer, 0, 12, false), GROUP(avx_move, 0, 19, false),
	GROUP(masked, 0, 6, false),	 GROUP(avx_float, 0, 9, true),	  GROUP(fused, 0, 3, true),
	GROUP(crypto, 0, 2, false),	 GROUP(text, 0, 2, false),
};
const size_t group_count = ARRAY_SIZE(groups), baseline_group_count = 12;
