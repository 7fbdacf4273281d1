//! The group "vector by indexed element": multiplications by one lane of a register.

use super::fields::{Fields, HS, NONE, SD, integer, plain, require};
use wrongpath_uop::vector::Shape::{Long, Same};
use wrongpath_uop::vector::{Finish::*, FloatOp, IntegerOp::*, Kind, Negate, Second};
use wrongpath_uop::{Reg, Uop};

pub fn decode(f: Fields) -> Option<Uop> {
    let word = f.word;
    let multiply = |finish| integer(Multiply, !f.u, finish);
    let doubled = |finish| integer(DoubledMultiply, true, finish);
    let (kind, shape, as_vector, as_scalar) = match (word.field(15, 12), f.u) {
        (0b0000, true) => (multiply(Accumulate), Same, HS, NONE), // MLA
        (0b0001, false) => (Kind::Float(FloatOp::MultiplyAdd(Negate::Neither)), Same, SD, SD),
        (0b0010, _) => (multiply(Accumulate), Long, HS, NONE), // SMLAL, UMLAL
        (0b0011, false) => (doubled(SaturatingAccumulate), Long, HS, HS), // SQDMLAL
        (0b0100, true) => (multiply(Deduct), Same, HS, NONE),  // MLS
        (0b0101, false) => (Kind::Float(FloatOp::MultiplyAdd(Negate::Product)), Same, SD, SD),
        (0b0110, _) => (multiply(Deduct), Long, HS, NONE), // SMLSL, UMLSL
        (0b0111, false) => (doubled(SaturatingDeduct), Long, HS, HS), // SQDMLSL
        (0b1000, false) => (plain(Multiply), Same, HS, NONE), // MUL
        (0b1001, false) => (Kind::Float(FloatOp::Multiply), Same, SD, SD),
        (0b1001, true) => (Kind::Float(FloatOp::ExtendedMultiply), Same, SD, SD),
        (0b1010, _) => (multiply(Wrap), Long, HS, NONE), // SMULL, UMULL
        (0b1011, false) => (doubled(Saturate), Long, HS, HS), // SQDMULL
        (0b1100, false) => (doubled(SaturatingHigh), Same, HS, HS), // SQDMULH
        (0b1101, false) => (doubled(SaturatingRoundingHigh), Same, HS, HS), // SQRDMULH
        _ => return None,
    };
    let op = f.allow(as_vector, as_scalar)?.op(kind, shape)?.with(Second::Element);
    // The index is the top of the bits H, L and M. Where M is not in it, M extends the register's number.
    let index = ((word.field(11, 11) << 2) | word.field(21, 20)) >> (f.size - 1);
    let m = if f.size == 1 { Reg::vector(word.field(19, 16)) } else { f.m };
    require(f.size != 3 || !word.bit(21))?;
    Some(f.uop(op, f.n, m).imm(index.into()))
}
