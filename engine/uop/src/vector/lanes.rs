//! How a value divides into lanes, and which lanes of the sources meet in each lane of a result.

use super::VectorOp;

/// So many lanes of 8, 16, 32 or 64 bits, from bit 0 up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes(u8);

impl Lanes {
    pub const fn new(bits: u32, count: u32) -> Lanes {
        assert!(matches!(bits, 8 | 16 | 32 | 64) && count > 0 && bits * count <= 128);
        Lanes(((count << 2) | (bits / 8).ilog2()) as u8)
    }

    pub const fn scalar(bits: u32) -> Lanes {
        Lanes::new(bits, 1)
    }

    /// As many lanes as fill `total_bits`.
    pub const fn filling(bits: u32, total_bits: u32) -> Lanes {
        Lanes::new(bits, total_bits / bits)
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        8 << (self.0 & 3)
    }

    #[inline(always)]
    pub const fn count(self) -> u32 {
        (self.0 >> 2) as u32
    }

    #[inline(always)]
    pub const fn total_bits(self) -> u32 {
        self.bits() * self.count()
    }

    /// Ones in every lane.
    #[inline(always)]
    pub(super) const fn mask(self) -> u128 {
        u128::MAX >> (128 - self.total_bits())
    }

    /// The value whose lane `i` is the low bits of `lane(i)`.
    #[inline(always)]
    pub(super) fn build(self, mut lane: impl FnMut(u32) -> u64) -> u128 {
        (0..self.count()).fold(0, |value, index| value | place(lane(index), self.bits(), index))
    }
}

/// How the sources' lanes line up with the result's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Same,
    /// The lanes of `a` and `b` are half as wide as the result's.
    Long,
    /// The same, and they come from the upper 64 bits.
    LongUpper,
    /// Only the lanes of `b` are half as wide.
    Wide,
    WideUpper,
    /// The lanes of `a` and `b` are twice as wide as the result's.
    Narrow,
    /// The same, and the result goes above the lower 64 bits of `c`.
    NarrowUpper,
    /// The lanes of `a` and then of `b`, twice as wide as the result's, each alone.
    NarrowBoth,
    /// The sources' lanes are a quarter as wide as the result's.
    VeryLong,
    /// The sources' lanes are four times as wide as the result's.
    VeryNarrow,
    /// Each two neighbouring lanes of `a`, then of `b`.
    Pairs,
    /// Each two neighbouring lanes of `a`, which are half as wide as the result's.
    LongPairs,
    /// Neighbouring lanes of `a`, then neighbouring results, until one is left.
    Across,
}

impl Shape {
    /// The width of the two operands that give a lane of so many bits.
    #[inline(always)]
    pub(super) fn operand_bits(self, bits: u32) -> (u32, u32) {
        match self {
            Shape::Same | Shape::Pairs | Shape::Across => (bits, bits),
            Shape::Long | Shape::LongUpper | Shape::LongPairs => (bits / 2, bits / 2),
            Shape::Wide | Shape::WideUpper => (bits, bits / 2),
            Shape::Narrow | Shape::NarrowUpper | Shape::NarrowBoth => (bits * 2, bits * 2),
            Shape::VeryLong => (bits / 4, bits / 4),
            Shape::VeryNarrow => (bits * 4, bits * 4),
        }
    }
}

/// Where each lane finds its second operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Second {
    /// In the lane of `b` that the shape gives it.
    Lanes,
    /// In the one lane of `b` that the immediate numbers.
    Element,
    Immediate,
    /// In the lower 64 bits of `b`, as a count of bits that stops at 64.
    Count,
}

#[inline(always)]
pub fn ones(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The nearest integer that a lane can hold.
#[inline(always)]
pub fn clamp(value: i128, bits: u32, signed: bool) -> i128 {
    let highest = i128::from(ones(bits) >> u32::from(signed));
    value.min(highest).max(if signed { !highest } else { 0 })
}

#[inline(always)]
pub fn lane(value: u128, bits: u32, index: u32) -> u64 {
    let position = bits * index;
    let half = if position < 64 { value as u64 } else { (value >> 64) as u64 };
    (half >> (position % 64)) & ones(bits)
}

/// The value that is zero but for this lane.
#[inline(always)]
pub fn place(lane: u64, bits: u32, index: u32) -> u128 {
    u128::from(lane & ones(bits)) << (bits * index)
}

/// Gives each lane of the result by calling `operate` on its three operands, zero-extended.
#[inline(always)]
pub fn map(op: VectorOp, sources: &[u128; 3], imm: u64, mut operate: impl FnMut([u64; 3]) -> u64) -> u128 {
    let VectorOp { lanes, shape, second, .. } = op;
    let (bits, count) = (lanes.bits(), lanes.count());
    let (a_bits, b_bits) = shape.operand_bits(bits);
    let [a, b, c] = *sources;
    if shape == Shape::Across {
        return reduce(lanes, a, &mut operate);
    }
    let shared = match second {
        Second::Lanes => None,
        Second::Element => Some(lane(b, b_bits, imm as u32)),
        Second::Immediate => Some(imm),
        Second::Count => Some((b as u64).min(64)),
    };
    let mut result = 0;
    for index in 0..count {
        let pair = |value, first| (lane(value, a_bits, first), lane(value, a_bits, first + 1));
        let (x, y) = match shape {
            Shape::Pairs if 2 * index >= count => pair(b, 2 * index - count),
            Shape::Pairs | Shape::LongPairs => pair(a, 2 * index),
            Shape::NarrowBoth if 2 * index >= count => (lane(b, a_bits, index - count / 2), 0),
            Shape::NarrowBoth => (lane(a, a_bits, index), 0),
            Shape::LongUpper => (lane(a, a_bits, count + index), lane(b, b_bits, count + index)),
            Shape::WideUpper => (lane(a, a_bits, index), lane(b, b_bits, count + index)),
            _ => (lane(a, a_bits, index), lane(b, b_bits, index)),
        };
        result |= place(operate([x, shared.unwrap_or(y), lane(c, bits, index)]), bits, index);
    }
    if shape == Shape::NarrowUpper { (result << 64) | u128::from(c as u64) } else { result }
}

fn reduce(lanes: Lanes, mut value: u128, operate: &mut impl FnMut([u64; 3]) -> u64) -> u128 {
    let (bits, mut count) = (lanes.bits(), lanes.count());
    while count > 1 {
        count /= 2;
        value = Lanes::new(bits, count)
            .build(|index| operate([lane(value, bits, 2 * index), lane(value, bits, 2 * index + 1), 0]));
    }
    value
}
