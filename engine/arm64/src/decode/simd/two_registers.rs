//! The group "two-register miscellaneous".

use super::fields::{ALL, B, BH, BHS, D, Fields, HSD, NONE, S, integer, movement, plain};
use super::float_scalar::{ROUNDINGS, from_integer, round_to_fit, sign_change, to_integer};
use wrongpath_uop::vector::Shape::{Long, LongPairs, Narrow, Same};
use wrongpath_uop::vector::{Finish::*, FloatOp, IntegerOp::*, Kind, MoveOp, Rounding, Second};
use wrongpath_uop::{Reg, Uop};

pub fn decode(f: Fields) -> Option<Uop> {
    let opcode = f.word.field(16, 12);
    let signed = |op, finish| integer(op, true, finish);
    let by_u = |op, finish| integer(op, !f.u, finish);
    let reverse = |bits: u32| Kind::Move(MoveOp::Reverse { group: (bits / f.bits()) as u8 });
    // Many are an operation of two operands, with zero for one of them.
    let (first, second) = ([f.n, Reg::ZERO], [Reg::ZERO, f.n]);
    let (kind, shape, [a, b], as_vector, as_scalar) = match (opcode, f.u) {
        (0b00000, false) => (reverse(64), Same, first, BHS, NONE), // REV64
        (0b00000, true) => (reverse(32), Same, first, BH, NONE),   // REV32
        (0b00001, false) => (reverse(16), Same, first, B, NONE),   // REV16
        (0b00010, _) => (by_u(Add, Wrap), LongPairs, first, BHS, NONE), // SADDLP, UADDLP
        (0b00011, _) => (by_u(MixedAdd, Saturate), Same, [f.d, f.n], ALL, ALL), // SUQADD, USQADD
        (0b00100, false) => (plain(LeadingSigns), Same, first, BHS, NONE), // CLS
        (0b00100, true) => (plain(LeadingZeros), Same, first, BHS, NONE), // CLZ
        (0b00101, false) => (plain(CountOnes), Same, first, B, NONE), // CNT
        (0b00101, true) => return not_or_reverse_bits(f.allow(BH, NONE)?),
        (0b00110, _) => (by_u(Add, Accumulate), LongPairs, first, BHS, NONE), // SADALP, UADALP
        (0b00111, false) => (signed(Distance, Saturate), Same, first, ALL, ALL), // SQABS
        (0b00111, true) => (signed(Subtract, Saturate), Same, second, ALL, ALL), // SQNEG
        (0b01000, false) => (signed(Greater, Wrap), Same, first, ALL, D),     // CMGT
        (0b01000, true) => (signed(AtLeast, Wrap), Same, first, ALL, D),      // CMGE
        (0b01001, false) => (plain(Equal), Same, first, ALL, D),              // CMEQ
        (0b01001, true) => (signed(AtLeast, Wrap), Same, second, ALL, D),     // CMLE
        (0b01010, false) => (signed(Greater, Wrap), Same, second, ALL, D),    // CMLT
        (0b01011, false) => (signed(Distance, Wrap), Same, first, ALL, D),    // ABS
        (0b01011, true) => (plain(Subtract), Same, second, ALL, D),           // NEG
        (0b10010, false) => (plain(Add), Narrow, first, BHS, NONE),           // XTN
        (0b10010, true) => (signed(Add, SaturateUnsigned), Narrow, first, BHS, BHS), // SQXTUN
        (0b10011, true) => return shift_long(f.allow(BHS, NONE)?),
        (0b10100, _) => (by_u(Add, Saturate), Narrow, first, BHS, BHS), // SQXTN, UQXTN
        (0b10110 | 0b10111, _) => return change_precision(f),
        _ => return float(f.float()),
    };
    Some(f.uop(f.allow(as_vector, as_scalar)?.op(kind, shape)?, a, b))
}

fn not_or_reverse_bits(f: Fields) -> Option<Uop> {
    Some(match f.size {
        0 => movement(MoveOp::OrNot, f.bytes()).to(f.d).of([Reg::ZERO, f.n]),
        _ => f.uop(f.sized(0).op(plain(ReverseBits), Same)?, f.n, Reg::ZERO),
    })
}

/// SHLL.
fn shift_long(f: Fields) -> Option<Uop> {
    Some(f.uop(f.op(plain(Shift), Long)?.with(Second::Immediate), f.n, Reg::ZERO).imm(f.bits().into()))
}

fn change_precision(f: Fields) -> Option<Uop> {
    let (rounding, shape) = match (f.word.bit(12), f.u, f.size, f.scalar) {
        (false, false, 0 | 1, false) => (None, Narrow),       // FCVTN
        (false, true, 1, _) => (Some(Rounding::Odd), Narrow), // FCVTXN
        (true, false, 0 | 1, false) => (None, Long),          // FCVTL
        _ => return None,
    };
    Some(f.uop(f.sized(f.size + 1).op(Kind::Float(FloatOp::Convert(rounding)), shape)?, f.n, Reg::ZERO))
}

pub fn float(f: Fields) -> Option<Uop> {
    let (opcode, high) = (f.word.field(16, 12), f.word.bit(23));
    let rounding = ROUNDINGS[(2 * (opcode & 1) + u32::from(high)) as usize];
    let uop = |f: Fields, kind| Some(f.uop(f.op(kind, Same)?, f.n, Reg::ZERO));
    let swapped = |op| Some(f.uop(f.op(Kind::Float(op), Same)?, Reg::ZERO, f.n));
    let (op, as_vector, as_scalar) = match (opcode, high, f.u) {
        (0b01100, true, false) => (FloatOp::Greater, HSD, HSD),
        (0b01100, true, true) => (FloatOp::AtLeast, HSD, HSD),
        (0b01101, true, false) => (FloatOp::Equal, HSD, HSD),
        (0b01101, true, true) => return swapped(FloatOp::AtLeast), // FCMLE
        (0b01110, true, false) => return swapped(FloatOp::Greater), // FCMLT
        (0b01111, true, negate) => {
            let lanes = f.allow(HSD, NONE)?.op(Kind::Move(MoveOp::Xor), Same)?.lanes;
            return Some(sign_change(negate, lanes).to(f.d).of([f.n]));
        }
        (0b11000 | 0b11001, _, false) => (FloatOp::Round(Some(rounding)), HSD, NONE),
        (0b11000, false, true) => (FloatOp::Round(Some(Rounding::NearestAway)), HSD, NONE),
        (0b11001, false, true) => (FloatOp::RoundExact, HSD, NONE),
        (0b11001, true, true) => (FloatOp::Round(None), HSD, NONE),
        (0b11010 | 0b11011, _, unsigned) => (to_integer(unsigned, rounding), HSD, HSD),
        (0b11100, false, unsigned) => (to_integer(unsigned, Rounding::NearestAway), HSD, HSD),
        (0b11100, true, false) => return uop(f.allow(S, NONE)?, plain(ReciprocalEstimate)), // URECPE
        (0b11100, true, true) => return uop(f.allow(S, NONE)?, plain(ReciprocalRootEstimate)), // URSQRTE
        (0b11101, false, unsigned) => (from_integer(unsigned), HSD, HSD),
        (0b11101, true, false) => (FloatOp::ReciprocalEstimate, HSD, HSD),
        (0b11101, true, true) => (FloatOp::ReciprocalRootEstimate, HSD, HSD),
        (0b11110 | 0b11111, false, by_control) => {
            let lanes = f.allow(HSD, NONE)?.op(Kind::Move(MoveOp::Or), Same)?.lanes;
            return Some(round_to_fit(f.word, opcode & 1 != 0, by_control, lanes)?.to(f.d).of([f.n]));
        }
        (0b11111, true, false) => (FloatOp::ReciprocalExponent, NONE, HSD),
        (0b11111, true, true) => (FloatOp::SquareRoot, HSD, NONE),
        _ => return None,
    };
    uop(f.allow(as_vector, as_scalar)?, Kind::Float(op))
}
