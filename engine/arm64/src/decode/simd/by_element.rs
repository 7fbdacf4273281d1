//! The group "vector by indexed element": multiplications by one lane of a register.

use super::fields::{Fields, HS, NONE, S, SD, integer, plain, require};
use wrongpath_uop::vector::Shape::{Long, Same};
use wrongpath_uop::vector::{Finish::*, FloatOp, IntegerOp::*, Kind, Negate, Second, VectorOp};
use wrongpath_uop::{Reg, Uop};

pub fn decode(f: Fields) -> Option<Uop> {
    let word = f.word;
    let multiply = |finish| integer(Multiply, !f.u, finish);
    let doubled = |finish| integer(DoubledMultiply, true, finish);
    let (kind, shape, as_vector, as_scalar) = match (word.field(15, 12), f.u) {
        (0b0000 | 0b0100, false) | (0b1000 | 0b1100, true) if f.size == 2 => {
            return with_element(f.sized(1), f.long_multiply_add(word.bit(14), f.u)?);
        }
        (0b0001, false) => return float(f, FloatOp::MultiplyAdd(Negate::Neither)),
        (0b0101, false) => return float(f, FloatOp::MultiplyAdd(Negate::Product)),
        (0b1001, false) => return float(f, FloatOp::Multiply),
        (0b1001, true) => return float(f, FloatOp::ExtendedMultiply),
        (0b0001 | 0b0011 | 0b0101 | 0b0111, true) if word.has.fcma => return complex(f),
        (0b0000, true) => (multiply(Accumulate), Same, HS, NONE), // MLA
        (0b0010, _) => (multiply(Accumulate), Long, HS, NONE),    // SMLAL, UMLAL
        (0b0011, false) => (doubled(SaturatingAccumulate), Long, HS, HS), // SQDMLAL
        (0b0100, true) => (multiply(Deduct), Same, HS, NONE),     // MLS
        (0b0110, _) => (multiply(Deduct), Long, HS, NONE),        // SMLSL, UMLSL
        (0b0111, false) => (doubled(SaturatingDeduct), Long, HS, HS), // SQDMLSL
        (0b1000, false) => (plain(Multiply), Same, HS, NONE),     // MUL
        (0b1010, _) => (multiply(Wrap), Long, HS, NONE),          // SMULL, UMULL
        (0b1011, false) => (doubled(Saturate), Long, HS, HS),     // SQDMULL
        (0b1100, false) => (doubled(SaturatingHigh), Same, HS, HS), // SQDMULH
        (0b1101, false) => (doubled(SaturatingRoundingHigh), Same, HS, HS), // SQRDMULH
        (0b1101, true) if word.has.rdm => (doubled(HighAccumulate), Same, HS, HS), // SQRDMLAH
        (0b1110, _) if word.has.dotprod => (f.dot_product(), Same, S, NONE),
        (0b1111, true) if word.has.rdm => (doubled(HighDeduct), Same, HS, HS), // SQRDMLSH
        _ => return None,
    };
    with_element(f, f.allow(as_vector, as_scalar)?.op(kind, shape)?)
}

fn float(f: Fields, op: FloatOp) -> Option<Uop> {
    let f = if f.size == 0 { f.half()? } else { f.allow(SD, SD)? };
    with_element(f, f.op(Kind::Float(op), Same)?)
}

/// FCMLA, whose element is a pair of lanes.
fn complex(f: Fields) -> Option<Uop> {
    let kind = Kind::Float(FloatOp::ComplexMultiplyAdd { quarters: f.word.field(14, 13) as u8 });
    let op = f.allow(HS, NONE)?.float_as_sized()?.op(kind, Same)?;
    require(op.lanes.count() >= 4 && (f.q || !f.word.bit(11)))?;
    with_element(f.sized(f.size + 1), op)
}

/// The size is the element's.
fn with_element(f: Fields, op: VectorOp) -> Option<Uop> {
    let word = f.word;
    // The index is the top of the bits H, L and M. Where M is not in it, M extends the register's number.
    let index = ((word.field(11, 11) << 2) | word.field(21, 20)) >> (f.size - 1);
    let m = if f.size == 1 { Reg::vector(word.field(19, 16)) } else { f.m };
    require(f.size != 3 || !word.bit(21))?;
    Some(f.uop(op.with(Second::Element), f.n, m).imm(index.into()))
}
