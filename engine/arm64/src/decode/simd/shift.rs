//! The group "shift by immediate", which includes conversions to and from fixed point.

use super::fields::{ALL, BHS, D, Fields, HSD, NONE, SD, integer, plain};
use super::float_scalar::{from_integer, to_integer};
use wrongpath_uop::vector::Shape::{Long, Narrow, Same};
use wrongpath_uop::vector::{Finish::*, IntegerOp::*, Kind, Rounding, Second};
use wrongpath_uop::{Reg, Uop};

pub fn decode(f: Fields) -> Option<Uop> {
    let f = f.sized(f.word.field(22, 19).ilog2());
    let opcode = f.word.field(15, 11);
    let left = i64::from(f.word.field(22, 16) - f.bits());
    // A shift right is a negative shift left.
    let right = left - i64::from(f.bits());
    let by_u = |op, finish| integer(op, !f.u, finish);
    let to_unsigned = |op| integer(op, true, SaturateUnsigned);
    let floats = if f.word.has.fp16 { HSD } else { SD };
    let (kind, shape, amount, as_vector, as_scalar) = match (opcode, f.u) {
        (0b00000, _) => (by_u(Shift, Wrap), Same, right, ALL, D), // SSHR, USHR
        (0b00010, _) => (by_u(Shift, Accumulate), Same, right, ALL, D), // SSRA, USRA
        (0b00100, _) => (by_u(RoundingShift, Wrap), Same, right, ALL, D), // SRSHR, URSHR
        (0b00110, _) => (by_u(RoundingShift, Accumulate), Same, right, ALL, D), // SRSRA, URSRA
        (0b01000, true) => (plain(ShiftInsert), Same, right, ALL, D), // SRI
        (0b01010, false) => (plain(Shift), Same, left, ALL, D),   // SHL
        (0b01010, true) => (plain(ShiftInsert), Same, left, ALL, D), // SLI
        (0b01100, true) => (to_unsigned(Shift), Same, left, ALL, ALL), // SQSHLU
        (0b01110, _) => (by_u(Shift, Saturate), Same, left, ALL, ALL), // SQSHL, UQSHL
        (0b10000, false) => (plain(Shift), Narrow, right, BHS, NONE), // SHRN
        (0b10000, true) => (to_unsigned(Shift), Narrow, right, BHS, BHS), // SQSHRUN
        (0b10001, false) => (plain(RoundingShift), Narrow, right, BHS, NONE), // RSHRN
        (0b10001, true) => (to_unsigned(RoundingShift), Narrow, right, BHS, BHS), // SQRSHRUN
        (0b10010, _) => (by_u(Shift, Saturate), Narrow, right, BHS, BHS), // SQSHRN, UQSHRN
        (0b10011, _) => (by_u(RoundingShift, Saturate), Narrow, right, BHS, BHS), // SQRSHRN, UQRSHRN
        (0b10100, _) => (by_u(Shift, Wrap), Long, left, BHS, NONE), // SSHLL, USHLL
        (0b11100, _) => (Kind::Float(from_integer(f.u)), Same, -right, floats, floats),
        (0b11111, _) => (Kind::Float(to_integer(f.u, Rounding::TowardZero)), Same, -right, floats, floats),
        _ => return None,
    };
    let op = f.allow(as_vector, as_scalar)?.op(kind, shape)?.with(Second::Immediate);
    Some(f.uop(op, f.n, Reg::ZERO).imm(amount as u64))
}
