//! Operations that move bits and lanes about, and do no arithmetic.

use super::lanes::{lane, ones, place};
use super::{Second, VectorOp};
use crate::flags::Condition;
use crate::integer::signed;

/// `Second::Immediate` makes each half of `b` the immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveOp {
    And,
    AndNot,
    Or,
    OrNot,
    Xor,
    /// The bits of `a` where `c` has ones, and of `b` elsewhere.
    Blend,
    /// `a` if the condition whose table is the immediate holds for `c`, else `b`.
    Select,
    /// In every lane, the lane of `a` that the immediate numbers.
    Broadcast,
    /// The lane of `a` that the immediate numbers, sign-extended to 64 bits.
    ExtractSigned,
    /// `a`, with its lane `to` replaced by the lane of `b` that the immediate numbers.
    Insert {
        to: u8,
    },
    /// The lanes of `a` and then `b`, from the one that the immediate numbers.
    Window,
    /// Reverses the lanes of `a` inside each group of so many.
    Reverse {
        group: u8,
    },
    /// Takes a lane from each of the first so many sources in turn. That gives as many vectors, and
    /// the immediate numbers one of them.
    Zip {
        ways: u8,
    },
    /// The inverse of `Zip`.
    Unzip {
        ways: u8,
    },
    /// The even lanes of `a` and `b` in turn, or the odd ones if the immediate is 1.
    Transpose,
    /// `a` holds 16 bytes of a table, from the one that the immediate numbers. Looks up each byte
    /// of `b`, and gives the byte of `c` where that misses.
    Lookup,
    /// Each four bits of the immediate number a lane, among those of `a` and then `b`.
    Permute,
    /// The top bit of each lane of `a`, side by side.
    Signs,
}

pub fn execute(op: MoveOp, vector_op: VectorOp, sources: &[u128; 3], imm: u64) -> u128 {
    let lanes = vector_op.lanes;
    let (bits, count, number) = (lanes.bits(), lanes.count(), imm as u32);
    let [a, b, c] = *sources;
    let b = if vector_op.second == Second::Immediate { twice(imm) } else { b };
    let of = |source: u32, index| lane(sources[source as usize], bits, index);
    let end_to_end = |index| of(index >> count.ilog2(), index & (count - 1));
    let result = match op {
        MoveOp::And => a & b,
        MoveOp::AndNot => a & !b,
        MoveOp::Or => a | b,
        MoveOp::OrNot => a | !b,
        MoveOp::Xor => a ^ b,
        MoveOp::Blend => (a & c) | (b & !c),
        MoveOp::Select if Condition(imm as u16).holds(c as u64) => a,
        MoveOp::Select => b,
        MoveOp::Broadcast => twice(of(0, number) * lowest_bits(bits)),
        MoveOp::ExtractSigned => return (signed(of(0, number), 64 - bits) as u64).into(),
        MoveOp::Insert { to } => {
            (a & !place(ones(bits), bits, to.into())) | place(of(1, number), bits, to.into())
        }
        MoveOp::Window => lanes.build(|index| end_to_end(number + index)),
        MoveOp::Reverse { group } => lanes.build(|index| of(0, index ^ u32::from(group - 1))),
        MoveOp::Zip { ways } => lanes.build(|index| {
            let position = number * count + index;
            of(position % u32::from(ways), position / u32::from(ways))
        }),
        MoveOp::Unzip { ways } => lanes.build(|index| end_to_end(index * u32::from(ways) + number)),
        MoveOp::Transpose => lanes.build(|index| of(index & 1, (index & !1) + number)),
        MoveOp::Lookup => lanes.build(|index| match of(1, index).wrapping_sub(imm) {
            entry @ 0..16 => of(0, entry as u32),
            _ => of(2, index),
        }),
        MoveOp::Permute => lanes.build(|index| end_to_end((imm >> (4 * index)) as u32 & 15)),
        MoveOp::Signs if count == 16 => (byte_signs(a as u64) | (byte_signs((a >> 64) as u64) << 8)).into(),
        MoveOp::Signs => (0..count).map(|index| u128::from(of(0, index) >> (bits - 1)) << index).sum(),
    };
    result & lanes.mask()
}

/// The product gathers the eight bits in its top byte.
fn byte_signs(half: u64) -> u64 {
    ((half >> 7) & lowest_bits(8)).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

fn twice(half: u64) -> u128 {
    (u128::from(half) << 64) | u128::from(half)
}

/// A one in each lane of a 64-bit value.
fn lowest_bits(bits: u32) -> u64 {
    match bits {
        8 => 0x0101_0101_0101_0101,
        16 => 0x0001_0001_0001_0001,
        32 => 0x0000_0001_0000_0001,
        _ => 1,
    }
}
