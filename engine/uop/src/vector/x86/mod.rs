//! The operations on vectors that only x86 has, from SSE3 on.

mod float;
mod masked;
mod text;

pub use masked::MaskedOp;
pub use text::TextOp;

use super::lanes::{clamp, lane};
use super::{FloatControl, Lanes};
use crate::integer::signed;
use crate::{Unit, flags, status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X86Op {
    /// The bytes of `a` that those of `b` number, or zero where those are negative.
    ShuffleBytes,
    /// The lanes of `a` and then `b` that those of `c` number, once shifted right by the immediate.
    PermuteBy,
    /// The lanes of `b` where those of `c` are negative, and of `a` elsewhere.
    BlendBySign,
    /// The narrower lanes of `a`, from the one that the immediate numbers.
    ZeroExtend {
        from_bits: u8,
    },
    SignExtend {
        from_bits: u8,
    },
    /// `a` times the sign of `b`.
    TimesSign,
    /// The sum of the products of two unsigned bytes of `a` and two signed ones of `b`, saturated.
    MultiplyBytes,
    /// The rounded product of two signed fractions.
    MultiplyFractions,
    /// The product of the lower halves of `a` and `b`, signed.
    MultiplyLowerSigned,
    /// `a` by the whole lane of `b`.
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    /// The least unsigned lane of `a`, and above it its number.
    LeastLane,
    /// The sums of the distances between four bytes of `b` and eight runs of four in `a`. The immediate
    /// says where they start.
    SlidingDistances,
    /// FLAGS: zero if `a & b`, and carry if `!a & b`, has none of the immediate's bits in either half.
    Test,

    /// `a + b`, but `a - b` in even lanes.
    AddSubtract,
    /// `a * b + c`, rounded once. The immediate has a bit for each lane whose `c` is negated, and from bit 4
    /// for `a`. The bits past the last lane are those of the source that `rest` numbers.
    Fused {
        rest: u8,
    },
    /// `a` to a whole number, as ROUNDPS does with this immediate. The bits past the last lane are `c`'s.
    Round,

    Masked(MaskedOp),
    Text(TextOp),
}

impl X86Op {
    pub(super) fn unit(self) -> Unit {
        match self {
            Self::MultiplyBytes
            | Self::MultiplyFractions
            | Self::MultiplyLowerSigned
            | Self::LeastLane
            | Self::SlidingDistances
            | Self::Text(TextOp::Compare) => Unit::VectorMultiply,
            Self::Fused { .. } => Unit::VectorFused,
            Self::ShuffleBytes | Self::PermuteBy | Self::ZeroExtend { .. } | Self::SignExtend { .. } => {
                Unit::VectorShuffle
            }
            Self::BlendBySign | Self::TimesSign | Self::ShiftLeft | Self::ShiftRight { .. } | Self::Test => {
                Unit::VectorInteger
            }
            Self::Round => Unit::VectorConvert,
            // These work out addresses and lengths.
            Self::Masked(
                MaskedOp::Start | MaskedOp::Length | MaskedOp::Element | MaskedOp::ElementLength,
            )
            | Self::Text(TextOp::Lengths) => Unit::Alu,
            _ => Unit::Vector,
        }
    }
}

#[inline(never)]
pub fn execute(op: X86Op, lanes: Lanes, sources: &[u128; 3], imm: u64, control: FloatControl) -> (u128, u8) {
    let (bits, count, [a, b, c]) = (lanes.bits(), lanes.count(), *sources);
    let of = |value, index| lane(value, bits, index);
    let signed_of = |value, index| signed(of(value, index), 64 - bits);
    let byte = |value, index| lane(value, 8, index);
    let result = match op {
        X86Op::ShuffleBytes => lanes.build(|index| match of(b, index) as u32 {
            number @ 0..128 => of(a, number % count),
            _ => 0,
        }),
        X86Op::PermuteBy => lanes.build(|index| {
            let number = (of(c, index) >> imm) as u32;
            of(if number & count == 0 { a } else { b }, number % count)
        }),
        X86Op::BlendBySign => lanes.build(|index| of(if signed_of(c, index) < 0 { b } else { a }, index)),
        X86Op::ZeroExtend { from_bits } => lanes.build(|index| lane(a, from_bits.into(), imm as u32 + index)),
        X86Op::SignExtend { from_bits } => lanes.build(|index| {
            signed(lane(a, from_bits.into(), imm as u32 + index), 64 - u32::from(from_bits)) as u64
        }),
        X86Op::TimesSign => lanes.build(|index| (signed_of(a, index) * signed_of(b, index).signum()) as u64),
        X86Op::MultiplyBytes => lanes.build(|index| {
            let product = |at| i128::from(byte(a, at)) * i128::from(byte(b, at) as i8);
            clamp(product(2 * index) + product(2 * index + 1), bits, true) as u64
        }),
        X86Op::MultiplyFractions => lanes.build(|index| {
            ((signed_of(a, index) * signed_of(b, index) + (1 << (bits - 2))) >> (bits - 1)) as u64
        }),
        X86Op::MultiplyLowerSigned => {
            lanes.build(|index| (signed(of(a, index), 32) * signed(of(b, index), 32)) as u64)
        }
        X86Op::ShiftLeft => lanes.build(|index| (u128::from(of(a, index)) << of(b, index).min(64)) as u64),
        X86Op::ShiftRight { signed } => lanes.build(|index| {
            let value = if signed { i128::from(signed_of(a, index)) } else { of(a, index).into() };
            (value >> of(b, index).min(64)) as u64
        }),
        X86Op::LeastLane => {
            let least = (0..count).min_by_key(|&index| of(a, index)).expect("there are lanes");
            (of(a, least) | (u64::from(least) << bits)).into()
        }
        X86Op::SlidingDistances => lanes.build(|index| {
            let (run, block) = (index + (imm as u32 & 4), 4 * (imm as u32 & 3));
            (0..4).map(|at| byte(a, run + at).abs_diff(byte(b, block + at))).sum()
        }),
        X86Op::Test => {
            let is_clear = |value: u128| u64::from((value as u64 | (value >> 64) as u64) & imm == 0);
            status::pack((flags::ZERO * is_clear(a & b)) | (flags::CARRY * is_clear(!a & b))).into()
        }
        X86Op::AddSubtract => return float::add_subtract(lanes, [a, b], control),
        X86Op::Fused { rest } => {
            let (result, exceptions) = float::fused(lanes, [a, b, c], imm, control);
            return (result | (sources[usize::from(rest)] & !lanes.mask()), exceptions);
        }
        X86Op::Round => {
            let (result, exceptions) = float::round(lanes, a, imm, control);
            return (result | (c & !lanes.mask()), exceptions);
        }
        X86Op::Masked(op) => masked::execute(op, lanes, sources, imm),
        X86Op::Text(op) => text::execute(op, lanes, sources, imm),
    };
    (result, 0)
}
