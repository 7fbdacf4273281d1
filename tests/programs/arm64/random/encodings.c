/*
 * The user-level instructions that the built-in engine advertises, as patterns of bits from the
 * highest down. Every word that a pattern can give is allocated, and has one defined result.
 * A pattern of more than 32 bits is several instructions, which `;` separates for the eye.
 *
 *   0 1     that bit            x       any bit             (a|b)  one of these
 *   N       a register to read  D       one to write        V      a vector register
 *   B       the base register   P       an even register to write, for a pair
 *   E       like D, but not B, T, U or the E before it      W      like V, but not the V before it
 *   T U     two registers to write, the same each time      S      a size of two bits, likewise
 */
#include "random.h"

#define SIZE_D .q_if = 3 << 22
#define FLOAT_D .q_if = 1 << 22
#define SHIFT_D .q_if = 1 << 22
#define BHS "(00|01|10)"
#define HS "(01|10)"

static const struct encoding integer[] = {
	/* ADR, ADRP; ADD and SUB; logical; MOVN, MOVZ, MOVK; bitfields; EXTR. */
	{ "x xx 10000 xxxxxxxxxxxxxxxxxxx D" },
	{ "x (00|01|10|11) 100010 x (xxxxxxxxxxxx|00000000000x) N D" },
	{ "1 xx 100100 1 xxxxxx (0xxxxx|x0xxxx|xxxxx0) N D" },
	{ "x xx 100100 0 xxxxxx (00xxxx|0xxxx0|100xxx|10xxx0|1100xx|110xx0|11100x|1110x0|111100) N D" },
	{ "1 (00|10|11) 100101 xx xxxxxxxxxxxxxxxx D" },
	{ "0 (00|10|11) 100101 0x xxxxxxxxxxxxxxxx D" },
	{ "1 (00|01|10) 100110 1 (xxxxxx|000000) (xxxxxx|111111|0xx111) N D" },
	{ "0 (00|01|10) 100110 0 (0xxxxx|000000) (0xxxxx|011111|00x111) N D" },
	{ "1 00 100111 10 N (xxxxxx|000000) N D" },
	{ "0 00 100111 00 N (0xxxxx|000000) N D" },
	/* Logical, and ADD and SUB, with a shifted or extended register. */
	{ "1 (00|01|10|11) 01010 xx x N (xxxxxx|000000) N D" },
	{ "0 (00|01|10|11) 01010 xx x N (0xxxxx|000000) N D" },
	{ "1 (00|01|10|11) 01011 (00|01|10) 0 N (xxxxxx|000000) N D" },
	{ "0 (00|01|10|11) 01011 (00|01|10) 0 N (0xxxxx|000000) N D" },
	{ "x (00|01|10|11) 01011 001 N xxx (000|001|010|011|100) N D" },
	/* ADC, SBC; CCMN, CCMP; CSEL and its kin. */
	{ "x (00|01|10|11) 11010000 N 000000 N D" },
	{ "x (0|1) 1 11010010 N xxxx (0|1) 0 N 0 xxxx" },
	{ "x (0|1) 0 11010100 N xxxx 0 (0|1) N D" },
	/* Divisions and shifts; CRC32; RBIT, REV, CLZ, CLS; multiplications. */
	{ "x 00 11010110 N (000010|000011|001000|001001|001010|001011) N D" },
	{ "0 00 11010110 N 010 x (00|01|10) N D" },
	{ "1 00 11010110 N 010 x 11 N D" },
	{ "x 10 11010110 00000 000 (000|001|010|100|101) N D" },
	{ "1 10 11010110 00000 000 011 N D" },
	{ "x 00 11011 000 N (0|1) N N D" },
	{ "1 00 11011 (0|1) 01 N (0|1) N N D" },
	{ "1 00 11011 (0|1) 10 N 0 11111 N D" },
	/* CFINV, XAFLAG, AXFLAG; RMIF; SETF8, SETF16. */
	{ "1101010100 0 00 000 0100 0000 (000|001|010) 11111" },
	{ "1 01 11010000 (xxxxxx|1111xx) 00001 N 0 xxxx" },
	{ "0 01 11010000 000000 (0|1) 0010 N 0 1101" },
};

static const struct encoding control[] = {
	/* MRS and MSR of NZCV; MRS of FPCR and FPSR; MSR of them, after an AND. */
	{ "1101010100 (0|1) 11 011 0100 0010 000 D" },
	{ "1101010100 1 11 011 0100 0100 00 (0|1) D" },
	{ "1001001001 101010 000100 N T; 1101010100 0 11 011 0100 0100 000 T" },
	{ "1001001001 (000000 000100|100101 000000) N T; 1101010100 0 11 011 0100 0100 001 T" },
	/* Through TPIDR_EL0, whose own value is put back and then hidden. */
	{ "1101010100 1 11 011 1101 0000 010 T; 1101010100 0 11 011 1101 0000 010 U;"
	  "1101010100 1 11 011 1101 0000 010 E; 1101010100 0 11 011 1101 0000 010 T;"
	  "110100101 00 0000000000000000 T" },
	/* NOP, YIELD, CSDB; CLREX, DSB, SSBB, PSSBB, DMB, ISB, SB. */
	{ "1101010100 0 00 011 0010 (0000 000|0000 001|0010 100) 11111" },
	{ "1101010100 0 00 011 0011 (1111 010|xx11 100|0x00 100|xx11 101|1111 110|0000 111) 11111" },
	/* BTI; DIT set, read and cleared. */
	{ "1101010100 0 00 011 0010 0100 xx0 11111" },
	{ "1101010100 0 00 011 0100 000x 010 11111; 1101010100 1 11 011 0100 0010 101 D;"
	  "1101010100 0 00 011 0100 0000 010 11111" },
	/* DC ZVA, CVAC, CVAU, CVAP, CVADP and CIVAC. */
	{ "1101010100 0 01 011 0111 (0100|1010|1011|1100|1101|1110) 001 B", .address = LINE },
};

/* The fields size, V and opc of the loads and stores of one register. */
#define ONE_GENERAL(form) \
	"(xx 1110" form "00|xx 1110" form "01|0x 1110" form "1x|10 1110" form "10)"
#define ONE_VECTOR(form) "(xx 1111" form "00|xx 1111" form "01|00 1111" form "1x)"
#define EXTENSION "(010|011|110|111) x"

static const struct encoding memory[] = {
	/* Scaled; unscaled and unprivileged; pre-indexed; post-indexed; with a register. */
	{ ONE_GENERAL("01") "(xxxxxxxxxxxx|0000000000xx) B D", .address = IMM12 },
	{ ONE_VECTOR("01") "xxxxxxxxxxxx B V", .address = IMM12 },
	{ ONE_GENERAL("00") "0 xxxxxxxxx (00|10) B D", .address = IMM9 },
	{ ONE_GENERAL("00") "0 xxxxxxxxx 11 B E", .address = IMM9 },
	{ ONE_VECTOR("00") "0 xxxxxxxxx (00|11) B V", .address = IMM9 },
	{ ONE_GENERAL("00") "0 xxxxxxxxx 01 B E", .address = BASE },
	{ ONE_VECTOR("00") "0 xxxxxxxxx 01 B V", .address = BASE },
	{ ONE_GENERAL("00") "1 E" EXTENSION "10 B D", .address = INDEXED },
	{ ONE_VECTOR("00") "1 E" EXTENSION "10 B V", .address = INDEXED },
	/* Literals, which read the code near by; PRFM, which may have any address. */
	{ "(00|01|10|11) 011 0 00 (0000000000000|1111111111111) xxxxxx D" },
	{ "(00|01|10) 011 1 00 (0000000000000|1111111111111) xxxxxx V" },
	{ "11 1110 (01 10 xxxxxxxxxxxx|00 10 0 xxxxxxxxx 00|00 10 1 N 011 x 10) N 00xxx" },
	/* Pairs, and loads of a pair that overwrite the base. */
	{ "(x0 1010 000 x|x0 1010 01x x|01 1010 01x 1) xxxxxxx E B E", .address = IMM7 },
	{ "(x0 1010 001 x|01 1010 001 1) xxxxxxx E B E", .address = BASE },
	{ "x0 1010 010 1 xxxxxxx (E B B|B B E)", .address = IMM7 },
	{ "(00|01|10) 1011 (000|010|011) x xxxxxxx V B W", .address = IMM7 },
	{ "(00|01|10) 1011 001 x xxxxxxx V B W", .address = BASE },
};

/* An interrupt makes a store-exclusive fail, so CBNZ goes back to the load until it succeeds. */
#define RETRY "; 00110101 1111111111111111110 T"
#define CLREX "11010101000000110011111101011111;"

static const struct encoding atomic[] = {
	/* LDAR, STLR; LDAPR; LDAPUR, STLUR. */
	{ "S 001000 1 (0|1) 0 11111 1 11111 B D", .address = BASE, .alignment = BY_SIZE },
	{ "S 111000 101 11111 1100 00 B D", .address = BASE, .alignment = BY_SIZE },
	{ "S 011001 (00|01) 0 xxxxxxxxx 00 B D", .address = IMM9, .alignment = BY_SIZE },
	{ "(0x 011001 1x|10 011001 10) 0 xxxxxxxxx 00 B D", .address = IMM9, .alignment = 4 },
	/* Exclusives: a load alone, a store that must fail, and both. */
	{ "S 001000 010 11111 x 11111 B D", .address = BASE, .alignment = BY_SIZE },
	{ CLREX "S 001000 000 T x 11111 B E", .address = BASE, .alignment = BY_SIZE },
	{ CLREX "1x 001000 001 T x E B E", .address = BASE, .alignment = 16 },
	{ "S 001000 010 11111 x 11111 B E; S 001000 000 T x 11111 B (U|E)" RETRY, .address = BASE,
	  .alignment = BY_SIZE },
	{ "10 001000 011 11111 x E B E; 10 001000 001 T x U B E" RETRY, .address = BASE, .alignment = 8 },
	{ "11 001000 011 11111 x E B E; 11 001000 001 T x U B E" RETRY, .address = BASE, .alignment = 16 },
	/* LDADD to LDUMIN, and SWP. */
	{ "S 111000 xx 1 N (0000|0001|0010|0011|0100|0101|0110|0111|1000) 00 B D", .address = BASE,
	  .alignment = BY_SIZE },
	/* CAS and CASP; then again after a load, so that all or half of the comparison succeeds. */
	{ "S 001000 1 x 1 D x 11111 B N", .address = BASE, .alignment = BY_SIZE },
	{ "0x 001000 0 x 1 P x 11111 B P", .address = BASE, .alignment = 16 },
	{ "11 111001 01 000000000000 B T; S 001000 1 x 1 T x 11111 B N", .address = BASE,
	  .alignment = BY_SIZE },
	{ "00 1010 010 1 0000000 (00001|11111) B 00000; 00 001000 0 x 1 00000 x 11111 B P",
	  .address = BASE, .alignment = 8 },
	{ "10 1010 010 1 0000000 00001 B (00000|11111); 01 001000 0 x 1 00000 x 11111 B P",
	  .address = BASE, .alignment = 16 },
};

/* No offset; post-indexed by the size moved; post-indexed by a register. */
#define STEP(r) "(0 x" r "00000|1 x" r "11111|1 x" r "N)"

static const struct encoding structure[] = {
	/* Whole registers: LD1 and ST1; LD2 to ST4. */
	{ "0 x 001100" STEP("0") "(0010|0110|0111|1010) xx B V", .address = BASE },
	{ "0 x 001100" STEP("0") "(0000|0100|1000) xx B V", .q_if = 3 << 10, .address = BASE },
	/* One lane; all lanes. */
	{ "0 x 001101" STEP("x") "(00x x xx|01x x x0|10x x 00|10x 0 01) B V", .address = BASE },
	{ "0 x 001101 (0 1 x 00000|1 1 x 11111|1 1 x N) 11x 0 xx B V", .address = BASE },
};

static const struct encoding scalar_float[] = {
	/* FMOV, FABS, FNEG, FSQRT, FRINT; FCVT. */
	{ "000 11110 0x 1 00 (0000|0001|0010|0011|1000|1001|1010|1011|1100|1110|1111) 10000 V V" },
	{ "000 11110 (00 1 0001 01|00 1 0001 11|01 1 0001 00|01 1 0001 11|11 1 0001 00|11 1 0001 01)"
	  "10000 V V" },
	/* FMUL to FNMUL; FMADD to FNMSUB. */
	{ "000 11110 0x 1 V (0000|0001|0010|0011|0100|0101|0110|0111|1000) 10 V V" },
	{ "000 11111 (00|01) (0|1) V (0|1) V V V" },
	/* FCMP; FCCMP; FCSEL; FMOV of a constant. */
	{ "000 11110 0x 1 (V 001000 V x0|00000 001000 V x1) 000" },
	{ "000 11110 0x 1 V xxxx 01 V (0|1) xxxx" },
	{ "000 11110 0x 1 V xxxx 11 V V" },
	{ "000 11110 0x 1 xxxxxxxx 100 00000 V" },
	/* To and from general registers: integers, fixed point, and FMOV. */
	{ "(0|1) 00 11110 0x 1 (00 00|01 00|10 00|11 00|00 10) (0|1) 000000 V D" },
	{ "(0|1) 00 11110 0x 1 00 01 (0|1) 000000 N V" },
	{ "(1 00 11110 0x 0 11 00x x|0 00 11110 0x 0 11 00x 1) xxxxx V D" },
	{ "(1 00 11110 0x 0 00 01x x|0 00 11110 0x 0 00 01x 1) xxxxx N V" },
	{ "(0 00 11110 00 1 00|1 00 11110 01 1 00|1 00 11110 10 1 01) (110 000000 V D|111 000000 N V)" },
	/* FRINT32Z to FRINT64X. */
	{ "000 11110 0x 1 0100 (00|01|10|11) 10000 V V" },
	/* FJCVTZS. QEMU before 9.1 gets Z wrong after a flush to zero, so FPCR is cleared, or CMP follows. */
	{ "1101010100 0 11 011 0100 0100 000 11111; 0 00 11110 01 1 11 110 000000 V D" },
	{ "0 00 11110 01 1 11 110 000000 V D; 1 11 01011 000 N 000000 N 11111" },
};

static const struct encoding simd_float[] = {
	/* Three same. */
	{ "0 x 0 01110 0x 1 V 11 (000|001|010|011|100|110|111) 1 V V", FLOAT_D },
	{ "0 x 0 01110 1x 1 V 11 (000|001|010|110|111) 1 V V", FLOAT_D },
	{ "0 x 1 01110 0x 1 V 11 (000|010|011|100|101|110|111) 1 V V", FLOAT_D },
	{ "0 x 1 01110 1x 1 V 11 (000|010|100|101|110) 1 V V", FLOAT_D },
	{ "01 0 11110 (0x 1 V 11011|0x 1 V 11100|0x 1 V 11111|1x 1 V 11111) 1 V V" },
	{ "01 1 11110 (0x 1 V 11100|0x 1 V 11101|1x 1 V 11010|1x 1 V 11100|1x 1 V 11101) 1 V V" },
	/* Two registers. */
	{ "0 x (0|1) 01110 0x 10000 (11000|11001|11010|11011|11100|11101) 10 V V", FLOAT_D },
	{ "0 x (0|1) 01110 1x 10000 (01100|01101|01111|11001|11010|11011|11101) 10 V V", FLOAT_D },
	{ "0 x 0 01110 1x 10000 (01110|11000) 10 V V", FLOAT_D },
	{ "0 x 1 01110 1x 10000 11111 10 V V", FLOAT_D },
	{ "01 (0|1) 11110 0x 10000 (11010|11011|11100|11101) 10 V V" },
	{ "01 (0|1) 11110 1x 10000 (01100|01101|11010|11011|11101) 10 V V" },
	{ "01 0 11110 1x 10000 (01110|11111) 10 V V" },
	/* FCVTN, FCVTL; FCVTXN. */
	{ "0 x 0 01110 (00|01) 10000 (10110|10111) 10 V V" },
	{ "(0 x 1 0|01 1 1) 1110 01 10000 10110 10 V V" },
	/* Across lanes; scalar pairwise. */
	{ "0 1 1 01110 (00|10) 11000 (01100|01111) 10 V V" },
	{ "01 1 11110 (0x 11000 01100|1x 11000 01100|0x 11000 01101|0x 11000 01111|1x 11000 01111) 10 V V" },
	/* Fixed point. */
	{ "0 x x 011110 (01xx|1xxx) xxx (11100|11111) 1 V V", SHIFT_D },
	{ "01 x 111110 (01xx|1xxx) xxx (11100|11111) 1 V V" },
	/* By element: FMLA, FMLS, FMUL; FMULX. */
	{ "(0 x 0 0|01 0 1) 1111 (10 x|11 0) V (0001|0101|1001) x 0 V V", FLOAT_D },
	{ "(0 x 1 0|01 1 1) 1111 (10 x|11 0) V 1001 x 0 V V", FLOAT_D },
	/* FRINT32Z to FRINT64X; FCMLA, FCADD; FCMLA by element. */
	{ "0 x (0|1) 01110 0x 10000 (11110|11111) 10 V V", FLOAT_D },
	{ "0 x 1 01110 1x 0 V 1 (1000|1001|1010|1011|1100|1110) 1 V V", FLOAT_D },
	{ "0 1 1 01111 10 0 V 0 (00|01|10|11) 1 x 0 V V" },
};

/* The same in half precision, group by group. */
static const struct encoding half[] = {
	{ "000 11110 11 1 00 (0000|0001|0010|0011|1000|1001|1010|1011|1100|1110|1111) 10000 V V" },
	{ "000 11110 11 1 V (0000|0001|0010|0011|0100|0101|0110|0111|1000) 10 V V" },
	{ "000 11111 11 (0|1) V (0|1) V V V" },
	{ "000 11110 11 1 (V 001000 V x0|00000 001000 V x1) 000" },
	{ "000 11110 11 1 (V xxxx 01 V x xxxx|V xxxx 11 V V|xxxxxxxx 100 00000 V)" },
	{ "(0|1) 00 11110 11 1 (00 00|01 00|10 00|11 00|00 10) (0|1) 000000 V D" },
	{ "(0|1) 00 11110 11 1 00 01 (0|1) 000000 N V" },
	{ "(1 00 11110 11 0 11 00x x|0 00 11110 11 0 11 00x 1) xxxxx V D" },
	{ "(1 00 11110 11 0 00 01x x|0 00 11110 11 0 00 01x 1) xxxxx N V" },
	{ "x 00 11110 11 1 00 (110 000000 V D|111 000000 N V)" },
	{ "0 x 0 01110 010 V 00 (000|001|010|011|100|110|111) 1 V V" },
	{ "0 x 0 01110 110 V 00 (000|001|010|110|111) 1 V V" },
	{ "0 x 1 01110 010 V 00 (000|010|011|100|101|110|111) 1 V V" },
	{ "0 x 1 01110 110 V 00 (000|010|100|101|110) 1 V V" },
	{ "01 0 11110 (010 V 00011|010 V 00100|010 V 00111|110 V 00111) 1 V V" },
	{ "01 1 11110 (010 V 00100|010 V 00101|110 V 00010|110 V 00100|110 V 00101) 1 V V" },
	{ "0 x (0|1) 01110 0 111100 (11000|11001|11010|11011|11100|11101) 10 V V" },
	{ "0 x (0|1) 01110 1 111100 (01100|01101|01111|11001|11010|11011|11101) 10 V V" },
	{ "0 x (0 01110 1 111100 01110|0 01110 1 111100 11000|1 01110 1 111100 11111) 10 V V" },
	{ "01 (0|1) 11110 0 111100 (11010|11011|11100|11101) 10 V V" },
	{ "01 (0|1) 11110 1 111100 (01100|01101|11010|11011|11101) 10 V V" },
	{ "01 0 11110 1 111100 (01110|11111) 10 V V" },
	{ "(0 x 0 0|01 0 1) 1110 (00|10) 11000 (01100|01111) 10 V V" },
	{ "01 0 11110 00 11000 01101 10 V V" },
	{ "(0 x x 0|01 1 1) 11110 001x xxx (11100|11111) 1 V V" },
	/* QEMU before 9.1 extends the sign of this FCVTZS, so FMOV follows. */
	{ "01 0 111110 001x xxx (11100|11111) 1 V T; 000 11110 11 1 000000 10000 T T" },
	{ "(0 x 0 0|01 0 1) 1111 00 x V (0001|0101|1001) x 0 V V" },
	{ "(0 x 1 0|01 1 1) 1111 00 x V 1001 x 0 V V" },
	{ "0 x 0 0111100000 xxx 1111 11 xxxxx V" },
	{ "0 x 1 01110 01 0 V 1 (1000|1001|1010|1011|1100|1110) 1 V V" },
	{ "0 (1 1 01111 01 x V 0 xx 1 x|0 1 01111 01 x V 0 xx 1 0) 0 V V" },
	/* FMLAL and FMLSL; by element. */
	{ "0 x (0 01110 00 1 V 11101|0 01110 10 1 V 11101|1 01110 00 1 V 11001|1 01110 10 1 V 11001) 1 V V" },
	{ "0 x (0 01111 10 x V 0000|0 01111 10 x V 0100|1 01111 10 x V 1000|1 01111 10 x V 1100) x 0 V V" },
};

static const struct encoding simd_integer[] = {
	/* Three same. */
	{ "0 x (0|1) 01110" BHS "1 V (00000|00010|00100|01100|01101|01110|01111|10010|10100|10101) 1 V V" },
	{ "0 x (0|1) 01110 xx 1 V (00001|00101|00110|00111|01000|01001|01010|01011|10000|10001) 1 V V",
	  SIZE_D },
	{ "0 x (0|1) 01110 (00|01|10|11) 1 V 00011 1 V V" },
	{ "0 x (0 01110 0x|0 01110 10|1 01110 00) 1 V 10011 1 V V" },
	{ "0 x 0 01110 (00|01|10|11) 1 V 10111 1 V V", SIZE_D },
	{ "(0 x x 0|01 x 1) 1110" HS "1 V 10110 1 V V" },
	{ "01 (0|1) 11110 xx 1 V (00001|00101|01001|01011) 1 V V" },
	{ "01 (0|1) 11110 11 1 V (00110|00111|01000|01010|10000|10001) 1 V V" },
	/* Three different. */
	{ "0 x (0|1) 01110" BHS "1 V (0000|0001|0010|0011|0100|0101|0110|0111|1000|1010|1100) 00 V V" },
	{ "(0 x 0 0|01 0 1) 1110" HS "1 V (1001|1011|1101) 00 V V" },
	{ "0 x 0 01110 00 1 V 1110 00 V V" },
	/* Two registers. */
	{ "0 x (0 01110 0x|0 01110 10|1 01110 0x) 10000 00000 10 V V" },
	{ "0 x (0 01110 00 10000 00001|0 01110 00 10000 00101|1 01110 0x 10000 00101) 10 V V" },
	{ "0 x (0|1) 01110" BHS "10000 (00010|00100|00110|10010|10100) 10 V V" },
	{ "0 x (0|1) 01110 xx 10000 (00011|00111|01000|01001|01011) 10 V V", SIZE_D },
	{ "0 x 0 01110 xx 10000 01010 10 V V", SIZE_D },
	{ "0 x 1 01110" BHS "10000 10011 10 V V" },
	{ "0 x (0|1) 01110 10 10000 11100 10 V V" },
	{ "01 (0|1) 11110 xx 10000 (00011|00111) 10 V V" },
	{ "01 (0|1) 11110 11 10000 (01000|01001|01011) 10 V V" },
	{ "01 0 11110 11 10000 01010 10 V V" },
	{ "01 (0|1) 11110" BHS "10000 10100 10 V V" },
	{ "01 1 11110" BHS "10000 10010 10 V V" },
	/* Across lanes; ADDP. */
	{ "0 (x x 01110 0x|1 x 01110 10) 11000 (00011|01010|11010) 10 V V" },
	{ "0 (x 0 01110 0x|1 0 01110 10|1 0 11110 11) 11000 11011 10 V V" },
	/* Shifts by a constant. */
	{ "0 x (0|1) 011110 (0001|001x|01xx|1xxx) xxx (00000|00010|00100|00110|01010|01110) 1 V V", SHIFT_D },
	{ "0 x 1 011110 (0001|001x|01xx|1xxx) xxx (01000|01100) 1 V V", SHIFT_D },
	{ "0 x (0|1) 011110 (0001|001x|01xx) xxx (10000|10001|10010|10011|10100) 1 V V" },
	{ "01 (0|1) 111110 (1xxx xxx|1000 000) (00000|00010|00100|00110|01010) 1 V V" },
	{ "01 1 111110 (1xxx xxx|1000 000) 01000 1 V V" },
	{ "01 (0|1) 111110 (0001|001x|01xx|1xxx) xxx 01110 1 V V" },
	{ "01 1 111110 (0001|001x|01xx|1xxx) xxx 01100 1 V V" },
	{ "01 (0|1) 111110 (0001|001x|01xx) xxx (10010|10011) 1 V V" },
	{ "01 1 111110 (0001|001x|01xx) xxx (10000|10001) 1 V V" },
	/* By element. */
	{ "0 x 0 01111" HS "x V (0010|0011|0110|0111|1000|1010|1011|1100|1101) x 0 V V" },
	{ "0 x 1 01111" HS "x V (0000|0010|0100|0110|1010) x 0 V V" },
	{ "01 0 11111" HS "x V (0011|0111|1011|1100|1101) x 0 V V" },
	/* SQRDMLAH and SQRDMLSH, then SDOT and UDOT; each also by element. */
	{ "(0 x 1 0|01 1 1) 1110" HS "0 V 1 (0000|0001) 1 V V" },
	{ "(0 x 1 0|01 1 1) 1111" HS "x V (1101|1111) x 0 V V" },
	{ "0 x (0|1) (01110 10 0 V 1 0010 1|01111 10 x V 1110 x 0) V V" },
};

static const struct encoding crypto[] = {
	/* AES; PMULL; SHA1 and SHA256. */
	{ "01001110 00 10100 001 (00|01|10|11) 10 V V" },
	{ "0 (0|1) 0 01110 11 1 V 1110 00 V V" },
	{ "01011110 000 V 0 (000|001|010|011|100|101|110) 00 V V" },
	{ "01011110 00 10100 000 (00|01|10) 10 V V" },
	/* EOR3, BCAX, SM3SS1; SM3TT; SHA512H to SM4EKEY; XAR; SHA512SU0, SM4E. */
	{ "11001110 0 (00|01|10) V 0 V V V" },
	{ "11001110 010 V 10 xx (00|01|10|11) V V" },
	{ "11001110 011 V 1 (00000|00001|00010|00011|10000|10001|10010) V V" },
	{ "11001110 100 V xxxxxx V V" },
	{ "11001110 110 00000 10000 (0|1) V V" },
};

#define LANE "(xxxx1|xxx10|xx100|x1000)"

static const struct encoding simd_move[] = {
	/* MOVI, MVNI, ORR, BIC; FMOV. */
	{ "0 x (0|1) 0111100000 xxx (0xx0|0xx1|10x0|10x1|110x|1110) 01 xxxxx V" },
	{ "0 (x 0|1 1) 0111100000 xxx 1111 01 xxxxx V" },
	/* DUP; INS; SMOV; UMOV. */
	{ "0 (x 0 01110000 xxxx1|x 0 01110000 xxx10|x 0 01110000 xx100|1 0 01110000 x1000)"
	  "(0 0000 1 V|0 0001 1 N) V" },
	{ "01 0 11110000" LANE "0 0000 1 V V" },
	{ "0 1 0 01110000" LANE "0 0011 1 N V" },
	{ "0 1 1 01110000" LANE "0 xxxx 1 V V" },
	{ "0 (x 0 01110000 xxxx1|x 0 01110000 xxx10|1 0 01110000 xx100) 0 0101 1 V D" },
	{ "0 0 0 01110000 (xxxx1|xxx10|xx100) 0 0111 1 V D" },
	{ "0 1 0 01110000 x1000 0 0111 1 V D" },
	/* UZP, TRN, ZIP; EXT. */
	{ "0 x 0 01110 xx 0 V 0 (0|1) (01|10|11) 10 V V", SIZE_D },
	{ "0 (0 1 01110 000 V 0 0|1 1 01110 000 V 0 x) xxx 0 V V" },
	/* TBL and TBX; then again after a USHR, so that most indices are in the table. */
	{ "0 x 0 01110 000 V 0 xx (0|1) 00 V V" },
	{ "0 1 1 011110 0001 (110|101) 00000 1 V T; 0 x 0 01110 000 T 0 (00|01|10|11) (0|1) 00 V V" },
};

#define GROUP(name, ...) { #name, name, ARRAY_SIZE(name), __VA_ARGS__ }

const struct group groups[] = {
	GROUP(integer, .share = 23),
	GROUP(control, .share = 3),
	GROUP(memory, .share = 28),
	GROUP(atomic, .share = 6),
	GROUP(structure, .share = 4),
	GROUP(scalar_float, .share = 6, .floating = true),
	GROUP(simd_float, .share = 3, .floating = true),
	GROUP(simd_integer, .share = 4),
	GROUP(simd_move, .share = 4),
	GROUP(half, .share = 2, .floating = true, .halves = true),
	GROUP(crypto, .share = 2),
};
const size_t group_count = ARRAY_SIZE(groups);
