//! The group "modified immediate": MOVI, MVNI, ORR, BIC and FMOV.

use super::fields::{Fields, move_op, require, vector};
use wrongpath_uop::Uop;
use wrongpath_uop::vector::{Lanes, MoveOp, Second};

pub fn decode(f: Fields) -> Option<Uop> {
    let word = f.word;
    require(!f.scalar)?;
    let byte = u64::from((word.field(18, 16) << 5) | word.field(9, 5));
    let mode = word.field(15, 12);
    let value = match (mode, f.u) {
        (15, false) if word.bit(11) => repeat(expand_float(byte, f.half()?.bits()), 16),
        _ if word.bit(11) => return None,
        (0..8, _) => repeat(byte << (8 * (mode >> 1)), 32),
        (8..12, _) => repeat(byte << (8 * ((mode >> 1) & 1)), 16),
        (12, _) => repeat((byte << 8) | 0xff, 32),
        (13, _) => repeat((byte << 16) | 0xffff, 32),
        (14, false) => repeat(byte, 8),
        (14, true) => (0..8).map(|bit| (((byte >> bit) & 1) * 0xff) << (8 * bit)).sum(),
        (_, false) => repeat(expand_float(byte, 32), 32),
        (_, true) if f.q => expand_float(byte, 64),
        _ => return None,
    };
    let uop = |op, value| with_constant(op, f.bytes(), value).to(f.d);
    Some(match (mode < 12 && mode & 1 == 1, f.u) {
        (true, false) => uop(MoveOp::Or, value).of([f.d]),
        (true, true) => uop(MoveOp::AndNot, value).of([f.d]),
        (false, true) if mode < 14 => uop(MoveOp::Or, !value),
        (false, _) => uop(MoveOp::Or, value),
    })
}

/// A logical operation whose second operand has `value` in each half.
pub fn with_constant(op: MoveOp, lanes: Lanes, value: u64) -> Uop {
    vector(move_op(op, lanes).with(Second::Immediate)).imm(value)
}

/// The value in every lane of 64 bits.
pub fn repeat(value: u64, bits: u32) -> u64 {
    (0..64 / bits).map(|lane| value << (bits * lane)).sum()
}

/// The number that eight bits encode: a sign, three bits of exponent and four of fraction.
pub fn expand_float(byte: u64, bits: u32) -> u64 {
    let (fraction_bits, bias) = match bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    };
    let exponent = bias - 3 + (((byte >> 4) & 7) ^ 4);
    ((byte >> 7) << (bits - 1)) | (exponent << fraction_bits) | ((byte & 15) << (fraction_bits - 4))
}
