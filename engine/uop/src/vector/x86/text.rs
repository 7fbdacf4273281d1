//! SSE4.2's comparisons of strings. The immediate is the instruction's, with [`TextOp::EXPLICIT`] above it.

use crate::flags::{CARRY, NEGATIVE, OVERFLOW, ZERO};
use crate::integer::signed;
use crate::status;
use crate::vector::Lanes;
use crate::vector::lanes::lane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextOp {
    /// The magnitudes of the scalars `a` and `b`, up to 16, in a byte each.
    Lengths,
    /// Of the set or pattern `a` with the text `b`: FLAGS, and from bit 16 a bit for each lane of the text,
    /// and from bit 32 the number of the first or last that has a one.
    Compare,
    /// Those bits, from such a result in `a`: as they are, or each as a whole lane.
    Mask,
}

impl TextOp {
    /// The strings have the [`TextOp::Lengths`] in `c`. Otherwise each ends at a zero.
    pub const EXPLICIT: u64 = 1 << 8;
}

const SIGNED: u64 = 1 << 1;
const NEGATED: u64 = 1 << 4;
/// The lanes past the text's end are not negated.
const ONLY_VALID: u64 = 1 << 5;
/// Of an index. For a mask, the same bit asks for whole lanes.
const LAST: u64 = 1 << 6;

pub fn execute(op: TextOp, lanes: Lanes, &[a, b, c]: &[u128; 3], imm: u64) -> u128 {
    let length = |value| u128::from(signed(value as u64, 64 - lanes.bits()).unsigned_abs().min(16));
    match op {
        TextOp::Lengths => length(a) | (length(b) << 8),
        TextOp::Compare => compare(lanes, [a, b], c, imm).into(),
        TextOp::Mask if imm & LAST == 0 => (a >> 16) & 0xffff,
        TextOp::Mask => lanes.build(|index| ((a as u64 >> (16 + index)) & 1).wrapping_neg()),
    }
}

fn compare(lanes: Lanes, strings: [u128; 2], lengths: u128, imm: u64) -> u64 {
    let (bits, count) = (lanes.bits(), lanes.count() as usize);
    let spare = if imm & SIGNED == 0 { 0 } else { 64 - bits };
    let elements: [[i64; 16]; 2] = strings
        .map(|string| std::array::from_fn(|at| signed(lane(string, bits, (at % count) as u32), spare)));
    let [set, text] = [0, 1].map(|side| {
        let all = &elements[side][..count];
        let length = match imm & TextOp::EXPLICIT {
            0 => all.iter().position(|&element| element == 0).unwrap_or(count),
            _ => count.min(lane(lengths, 8, side as u32) as usize),
        };
        &all[..length]
    });
    let matches = |at: usize| match (imm >> 2) & 3 {
        0 => text.get(at).is_some_and(|element| set.contains(element)),
        1 => text
            .get(at)
            .is_some_and(|element| set.chunks_exact(2).any(|ends| (ends[0]..=ends[1]).contains(element))),
        2 => text.get(at) == set.get(at),
        // What hangs over the register's end counts as matched.
        _ => (at..count).zip(set).all(|(place, wanted)| text.get(place) == Some(wanted)),
    };
    let is_negated = |at| imm & NEGATED != 0 && (imm & ONLY_VALID == 0 || at < text.len());
    let found: u64 = (0..count).map(|at| u64::from(matches(at) != is_negated(at)) << at).sum();
    let index = match found {
        0 => count as u32,
        _ if imm & LAST == 0 => found.trailing_zeros(),
        _ => found.ilog2(),
    };
    let facts = [
        (CARRY, found != 0),
        (ZERO, text.len() < count),
        (NEGATIVE, set.len() < count),
        (OVERFLOW, found & 1 != 0),
    ];
    let flags = facts.map(|(flag, holds)| flag * u64::from(holds)).iter().sum();
    status::pack(flags) | (found << 16) | (u64::from(index) << 32)
}
