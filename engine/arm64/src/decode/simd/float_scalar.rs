//! Scalar floating point: arithmetic, comparisons, conversions and moves.

use super::fields::{movement, require, vector};
use super::immediate::{expand_float, repeat, with_constant};
use crate::decode::word::Word;
use crate::regs::NZCV;
use wrongpath_uop::flags::Condition;
use wrongpath_uop::vector::{FloatOp, Kind, Lanes, MoveOp, Negate, Rounding, Second, Shape, VectorOp};
use wrongpath_uop::{Reg, Uop};

/// In the order of the mnemonics' letters N, P, M and Z.
pub const ROUNDINGS: [Rounding; 4] =
    [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::TowardZero];

pub fn decode(word: Word, out: &mut Vec<Uop>) -> Option<Uop> {
    require(!word.bit(29))?;
    if !word.bit(24) && !word.bit(21) {
        return fixed_point(word);
    }
    if !word.bit(24) && word.field(15, 10) == 0 {
        return general_register(word, out);
    }
    require(!word.bit(31))?;
    if !word.bit(24) && word.field(20, 17) == 0b0001 && word.field(14, 10) == 0b10000 {
        return change_precision(word);
    }
    let bits = arithmetic_bits(word)?;
    let [d, n, m] = [0, 5, 16].map(|low| word.vector(low));
    if word.bit(24) {
        let negate = match (word.bit(21), word.bit(15)) {
            (false, false) => Negate::Neither, // FMADD
            (false, true) => Negate::Product,  // FMSUB
            (true, false) => Negate::Both,     // FNMADD
            (true, true) => Negate::Addend,    // FNMSUB
        };
        return Some(scalar(FloatOp::MultiplyAdd(negate), bits).to(d).of([n, m, word.vector(10)]));
    }
    let compare = || scalar(FloatOp::Compare { signalling: word.bit(4) }, bits).to(NZCV);
    Some(match word.field(11, 10) {
        0b01 => compare().of([n, m, NZCV]).imm(FloatOp::only_if(word.condition(12), word.field(3, 0))),
        0b10 => scalar(two_sources(word)?, bits).to(d).of([n, m]),
        0b11 => movement(MoveOp::Select, Lanes::scalar(bits))
            .to(d)
            .of([n, m, NZCV])
            .imm(word.condition(12).0.into()),
        _ if word.bit(12) && word.field(9, 5) == 0 => {
            with_constant(MoveOp::Or, Lanes::scalar(bits), expand_float(word.field(20, 13).into(), bits))
                .to(d)
        }
        _ if word.field(15, 12) == 0b0010 && word.field(2, 0) == 0 => {
            let always = FloatOp::only_if(Condition::when(|_| true), 0);
            compare().of([n, if word.bit(3) { Reg::ZERO } else { m }]).imm(always)
        }
        _ if word.field(14, 12) == 0b100 => one_source(word, bits)?.to(d).of([n]),
        _ => return None,
    })
}

/// The width that a type field names.
fn precision(field: u32) -> Option<u32> {
    [Some(32), Some(64), None, Some(16)][field as usize]
}

/// Without FP16, half precision is only for conversions between precisions.
fn arithmetic_bits(word: Word) -> Option<u32> {
    precision(word.field(23, 22)).filter(|&bits| bits != 16 || word.has.fp16)
}

fn scalar(op: FloatOp, bits: u32) -> Uop {
    vector(conversion(op, bits, bits))
}

fn conversion(op: FloatOp, from_bits: u32, to_bits: u32) -> VectorOp {
    let shape = match 4 * to_bits / from_bits {
        1 => Shape::VeryNarrow,
        2 => Shape::Narrow,
        4 => Shape::Same,
        8 => Shape::Long,
        _ => Shape::VeryLong,
    };
    VectorOp::new(Kind::Float(op), Lanes::scalar(to_bits)).shaped(shape)
}

pub fn to_integer(unsigned: bool, rounding: Rounding) -> FloatOp {
    if unsigned { FloatOp::ToUnsigned(rounding) } else { FloatOp::ToSigned(rounding) }
}

pub fn from_integer(unsigned: bool) -> FloatOp {
    if unsigned { FloatOp::FromUnsigned } else { FloatOp::FromSigned }
}

/// FNEG or FABS, which touch only the sign, even of a NaN.
pub fn sign_change(negate: bool, lanes: Lanes) -> Uop {
    let signs = repeat(1 << (lanes.bits() - 1), lanes.bits());
    with_constant(if negate { MoveOp::Xor } else { MoveOp::AndNot }, lanes, signs)
}

/// FRINT32Z, FRINT32X, FRINT64Z or FRINT64X.
pub fn round_to_fit(word: Word, wide: bool, by_control: bool, lanes: Lanes) -> Option<Uop> {
    require(word.has.frintts && lanes.bits() != 16)?;
    let op = FloatOp::RoundToFit((!by_control).then_some(Rounding::TowardZero));
    Some(vector(VectorOp::new(Kind::Float(op), lanes).with(Second::Immediate)).imm(32 << u32::from(wide)))
}

fn one_source(word: Word, bits: u32) -> Option<Uop> {
    let op = match word.field(20, 15) {
        0 => return Some(movement(MoveOp::Or, Lanes::scalar(bits))), // FMOV
        opcode @ (1 | 2) => return Some(sign_change(opcode == 2, Lanes::scalar(bits))),
        3 => FloatOp::SquareRoot,
        opcode @ 8..12 => FloatOp::Round(Some(ROUNDINGS[opcode as usize - 8])),
        12 => FloatOp::Round(Some(Rounding::NearestAway)),
        14 => FloatOp::RoundExact,
        15 => FloatOp::Round(None),
        16..20 => return round_to_fit(word, word.bit(16), word.bit(15), Lanes::scalar(bits)),
        _ => return None,
    };
    Some(scalar(op, bits))
}

fn two_sources(word: Word) -> Option<FloatOp> {
    use FloatOp::*;
    let ops =
        [Multiply, Divide, Add, Subtract, Maximum, Minimum, MaximumNumber, MinimumNumber, NegatedMultiply];
    ops.get(word.field(15, 12) as usize).copied()
}

/// FCVT.
fn change_precision(word: Word) -> Option<Uop> {
    let (from, to) = (precision(word.field(23, 22))?, precision(word.field(16, 15))?);
    require(from != to)?;
    Some(vector(conversion(FloatOp::Convert(None), from, to)).to(word.vector(0)).of([word.vector(5)]))
}

/// A conversion to or from a general register that holds so many bits of fraction.
fn convert_general(word: Word, op: FloatOp, fraction_bits: u32) -> Option<Uop> {
    let (float, general) = (arithmetic_bits(word)?, word.width());
    let uop = |from, to| vector(conversion(op, from, to).with(Second::Immediate)).imm(fraction_bits.into());
    Some(match op {
        FloatOp::FromSigned | FloatOp::FromUnsigned => {
            uop(general, float).to(word.vector(0)).of([word.source(5)])
        }
        _ => uop(float, general).to(word.dest(0)).of([word.vector(5)]),
    })
}

fn fixed_point(word: Word) -> Option<Uop> {
    let fraction_bits = 64 - word.field(15, 10);
    require(fraction_bits <= word.width())?;
    let op = match word.field(20, 17) {
        0b0001 => from_integer(word.bit(16)),
        0b1100 => to_integer(word.bit(16), Rounding::TowardZero),
        _ => return None,
    };
    convert_general(word, op, fraction_bits)
}

fn general_register(word: Word, out: &mut Vec<Uop>) -> Option<Uop> {
    if word.matches(0xffff_fc00, 0x1e7e_0000) && word.has.jscvt {
        // FJCVTZS.
        let uop = |flags| vector(conversion(FloatOp::ToWrapped { flags }, 64, 32)).of([word.vector(5)]);
        out.push(uop(false).to(word.dest(0)));
        return Some(uop(true).to(NZCV));
    }
    let op = match (word.field(20, 19), word.field(18, 17)) {
        (mode, 0b00) => to_integer(word.bit(16), ROUNDINGS[mode as usize]),
        (0, 0b01) => from_integer(word.bit(16)),
        (0, 0b10) => to_integer(word.bit(16), Rounding::NearestAway),
        (_, 0b11) => return move_general(word),
        _ => return None,
    };
    convert_general(word, op, 0)
}

/// FMOV between a general register and the bottom, or the upper half, of a vector register.
fn move_general(word: Word) -> Option<Uop> {
    let (bits, upper) = match (word.width(), word.field(23, 22), word.field(20, 19)) {
        (32, 0, 0) | (64, 1, 0) => (word.width(), false),
        (_, 3, 0) => (arithmetic_bits(word)?, false),
        (64, 2, 1) => (64, true),
        _ => return None,
    };
    let (d, one_lane) = (word.vector(0), movement(MoveOp::Broadcast, Lanes::scalar(bits)));
    Some(match (word.bit(16), upper) {
        (false, _) => one_lane.to(word.dest(0)).of([word.vector(5)]).imm(upper.into()),
        (true, false) => one_lane.to(d).of([word.source(5)]),
        (true, true) => movement(MoveOp::Insert { to: 1 }, Lanes::new(64, 2)).to(d).of([d, word.source(5)]),
    })
}
