//! x86's operations on the bits of one word: BMI1, BMI2 and LZCNT.

use crate::flags::{CARRY, ZERO};
use crate::integer::{result_flags, unsigned};

/// Each works on `b`. What it needs of `a`, it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitsOp {
    /// `!a & b`.
    AndNot,
    LeadingZeros,
    TrailingZeros,
    KeepLowest,
    ClearLowest,
    /// Ones up to and with the lowest one.
    MaskLowest,
    /// The field whose start and length are the two low bytes of `a`.
    Field,
    /// The bits below the position in the low byte of `a`.
    Below,
    /// Spreads the low bits of `a` over the places where `b` has ones.
    Deposit,
    /// Packs the bits of `a` from those places.
    Extract,
}

fn below(value: u64, position: u8) -> u64 {
    value & !u64::MAX.checked_shl(position.into()).unwrap_or(0)
}

/// Each one of a mask: its rank among them, and its position.
fn ones_of(mask: u64) -> impl Iterator<Item = (usize, u32)> {
    (0..64).filter(move |position| (mask >> position) & 1 != 0).enumerate()
}

/// The result, and the flags.
pub(crate) fn execute(op: BitsOp, a: u64, b: u64, spare: u32) -> (u64, u64) {
    let (b, width) = (unsigned(b, spare), 64 - spare);
    let (result, carry) = match op {
        BitsOp::AndNot => (!a & b, false),
        BitsOp::LeadingZeros => ((b.leading_zeros() - spare).into(), b == 0),
        BitsOp::TrailingZeros => (b.trailing_zeros().min(width).into(), b == 0),
        BitsOp::KeepLowest => (b & b.wrapping_neg(), b != 0),
        BitsOp::ClearLowest => (b & b.wrapping_sub(1), b == 0),
        BitsOp::MaskLowest => (b ^ b.wrapping_sub(1), b == 0),
        BitsOp::Field => {
            let field = below(b.checked_shr((a as u8).into()).unwrap_or(0), (a >> 8) as u8);
            return (field, ZERO * u64::from(field == 0));
        }
        BitsOp::Below => (below(b, a as u8), u32::from(a as u8) >= width),
        BitsOp::Deposit => (ones_of(b).map(|(rank, position)| ((a >> rank) & 1) << position).sum(), false),
        BitsOp::Extract => (ones_of(b).map(|(rank, position)| ((a >> position) & 1) << rank).sum(), false),
    };
    (result, result_flags(result, spare) | (CARRY * u64::from(carry)))
}
