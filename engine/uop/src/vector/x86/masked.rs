//! The steps of masked moves and of gathers. A mask selects its negative lanes, and no access may reach a
//! page that has none of those.

use crate::integer::signed;
use crate::vector::Lanes;
use crate::vector::lanes::{lane, ones, place};

/// In the first four, the part is what runs from the first lane that the mask `c` selects to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MaskedOp {
    /// The part's address, if the whole is at `a` plus the immediate.
    Start,
    /// Its bytes, which may be none.
    Length,
    /// The selected lanes of the part `a`, each in its place, and zero elsewhere.
    Spread,
    /// The part `a`, with the selected lanes of `b` in it.
    Merge,
    /// `a` plus a signed lane of `b`. The immediate's low byte numbers the lane, and the rest scales it.
    Element,
    /// The bytes in a lane if `c` selects the one that the immediate numbers, and otherwise none.
    ElementLength,
    /// `a`, with `b` in that lane if `c` selects it.
    Insert,
}

pub fn execute(op: MaskedOp, lanes: Lanes, &[a, b, c]: &[u128; 3], imm: u64) -> u128 {
    let (bits, number) = (lanes.bits(), u32::from(imm as u8));
    let selected = lanes.build(|index| (signed(lane(c, bits, index), 64 - bits) >> 63) as u64);
    let skipped = selected.trailing_zeros() % 128;
    match op {
        MaskedOp::Start => (a as u64).wrapping_add(imm).wrapping_add((skipped / 8).into()).into(),
        MaskedOp::Length => ((128 - selected.leading_zeros() - skipped) / 8).into(),
        MaskedOp::Spread => (a << skipped) & selected,
        MaskedOp::Merge => (a & !(selected >> skipped)) | ((b & selected) >> skipped),
        MaskedOp::Element => (a as u64)
            .wrapping_add_signed(signed(lane(b, bits, number), 64 - bits).wrapping_mul(imm as i64 >> 8))
            .into(),
        MaskedOp::ElementLength => (lane(selected, bits, number) & u64::from(bits / 8)).into(),
        MaskedOp::Insert => {
            let replaced = selected & place(ones(bits), bits, number);
            ((a & !replaced) | (place(b as u64, bits, number) & replaced)) & lanes.mask()
        }
    }
}
