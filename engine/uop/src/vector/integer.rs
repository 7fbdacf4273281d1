//! Integer arithmetic on lanes: an exact result, and then a way to make it fit.

use super::exceptions::SATURATED;
use super::lanes::{self, ones};
use super::{Kind, Lanes, Second, Shape, VectorOp, estimate};
use crate::Unit;
use crate::integer::{leading_signs, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    /// `b` is signed if `a` is not, and the other way round.
    MixedAdd,
    Subtract,
    /// `|a - b|`.
    Distance,
    Minimum,
    Maximum,
    Multiply,
    /// `2 * a * b`.
    DoubledMultiply,
    CarrylessMultiply,
    /// The product of the lower halves of `a` and `b`, unsigned.
    MultiplyLower,
    /// The product of their lower halves plus that of their upper halves, all signed.
    MultiplyHalves,
    /// The sum of the distances between their bytes.
    ByteDistances,
    /// The sum of the products of their bytes.
    ByteProducts {
        signed: bool,
    },

    // These give all ones or zero.
    Equal,
    Greater,
    AtLeast,
    /// Whether `a & b` is not zero.
    Overlap,

    /// Left by the signed low byte of `b`, so right if that is negative.
    Shift,
    /// The same, rounding halves up.
    RoundingShift,
    /// The same as `Shift`, with the bits of `c` where zeros would be shifted in.
    ShiftInsert,
    /// Right by `b`, from 0 to 64.
    ShiftRight,

    LeadingZeros,
    LeadingSigns,
    CountOnes,
    ReverseBits,
    /// Of a 32-bit fraction.
    ReciprocalEstimate,
    ReciprocalRootEstimate,
}

impl IntegerOp {
    pub(super) fn unit(self) -> Unit {
        match self {
            Self::Multiply | Self::DoubledMultiply | Self::CarrylessMultiply => Unit::VectorMultiply,
            Self::MultiplyLower | Self::MultiplyHalves | Self::ByteDistances => Unit::VectorMultiply,
            Self::ByteProducts { .. } | Self::ReciprocalEstimate | Self::ReciprocalRootEstimate => {
                Unit::VectorMultiply
            }
            _ => Unit::VectorInteger,
        }
    }
}

/// What becomes of an exact result. Whatever still does not fit the lane is cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Wrap,
    Saturate,
    /// To the unsigned range, though the operands are signed.
    SaturateUnsigned,
    /// Adds it to `c`.
    Accumulate,
    /// Takes it from `c`.
    Deduct,
    /// Saturates both before and after.
    SaturatingAccumulate,
    SaturatingDeduct,
    Halve,
    RoundingHalve,
    /// Shifts it right by the width of the lane.
    High,
    RoundingHigh,
    SaturatingHigh,
    SaturatingRoundingHigh,
    /// The same, after adding it to, or taking it from, `c` shifted left by that width.
    HighAccumulate,
    HighDeduct,
}

impl Finish {
    pub(super) fn accumulates(self) -> bool {
        matches!(self, Self::Accumulate | Self::Deduct | Self::SaturatingAccumulate | Self::SaturatingDeduct)
            || matches!(self, Self::HighAccumulate | Self::HighDeduct)
    }
}

pub fn execute(op: VectorOp, sources: &[u128; 3], imm: u64) -> (u128, u8) {
    const fn unsigned(op: IntegerOp, count: u32) -> VectorOp {
        VectorOp::new(Kind::Integer { op, signed: false, finish: Finish::Wrap }, Lanes::new(8, count))
    }
    // String functions spend their time in these, so each gets a copy of the loop with its constants.
    const EQUAL: VectorOp = unsigned(IntegerOp::Equal, 16);
    const AT_LEAST: VectorOp = unsigned(IntegerOp::AtLeast, 16);
    const MINIMUM: VectorOp = unsigned(IntegerOp::Minimum, 16);
    const MAXIMA: VectorOp = unsigned(IntegerOp::Maximum, 16).shaped(Shape::Pairs);
    const MINIMA: VectorOp = unsigned(IntegerOp::Minimum, 16).shaped(Shape::Pairs);
    const SUMS: VectorOp = unsigned(IntegerOp::Add, 16).shaped(Shape::Pairs);
    const NARROW: VectorOp = unsigned(IntegerOp::Shift, 8).shaped(Shape::Narrow).with(Second::Immediate);
    match op {
        EQUAL => each_lane(EQUAL, sources, imm),
        AT_LEAST => each_lane(AT_LEAST, sources, imm),
        MINIMUM => each_lane(MINIMUM, sources, imm),
        MAXIMA => each_lane(MAXIMA, sources, imm),
        MINIMA => each_lane(MINIMA, sources, imm),
        SUMS => each_lane(SUMS, sources, imm),
        NARROW => each_lane(NARROW, sources, imm),
        _ => each_lane(op, sources, imm),
    }
}

#[inline(always)]
fn each_lane(vector_op: VectorOp, sources: &[u128; 3], imm: u64) -> (u128, u8) {
    let Kind::Integer { op, signed, finish } = vector_op.kind else { unreachable!() };
    let bits = vector_op.lanes.bits();
    let (a_bits, b_bits) = vector_op.shape.operand_bits(bits);
    let mut range = Range { bits, signed: signed && finish != Finish::SaturateUnsigned, exceptions: 0 };
    let result = lanes::map(
        vector_op,
        sources,
        imm,
        #[inline(always)]
        |[a, b, c]| {
            let a = extend(a, a_bits, signed);
            let b = extend(b, b_bits, signed != (op == IntegerOp::MixedAdd));
            let c = extend(c, bits, signed);
            range.fit(finish, exact(op, a, b, c, a_bits), c) as u64
        },
    );
    (result, range.exceptions)
}

#[inline(always)]
fn extend(value: u64, bits: u32, is_signed: bool) -> i128 {
    if is_signed { signed(value, 64 - bits).into() } else { value.into() }
}

#[inline(always)]
fn exact(op: IntegerOp, a: i128, b: i128, c: i128, bits: u32) -> i128 {
    let (raw, spare) = (a as u64 & ones(bits), 64 - bits);
    match op {
        IntegerOp::Add | IntegerOp::MixedAdd => a + b,
        IntegerOp::Subtract => a - b,
        IntegerOp::Distance => (a - b).abs(),
        IntegerOp::Minimum => a.min(b),
        IntegerOp::Maximum => a.max(b),
        IntegerOp::Multiply => a.wrapping_mul(b),
        IntegerOp::DoubledMultiply => a.wrapping_mul(2 * b),
        IntegerOp::CarrylessMultiply => (0..bits).fold(0, |sum, bit| sum ^ (a * (b & (1 << bit)))),
        IntegerOp::MultiplyLower => (a & i128::from(ones(bits / 2))) * (b & i128::from(ones(bits / 2))),
        IntegerOp::MultiplyHalves => {
            let half = |value: i128, low| extend((value >> low) as u64, bits / 2, true);
            half(a, 0) * half(b, 0) + half(a, bits / 2) * half(b, bits / 2)
        }
        IntegerOp::ByteDistances => {
            (0..bits).step_by(8).map(|low| i128::from(((a >> low) as u8).abs_diff((b >> low) as u8))).sum()
        }
        IntegerOp::ByteProducts { signed } => {
            let byte = |value: i128, low| extend(u64::from((value >> low) as u8), 8, signed);
            (0..bits).step_by(8).map(|low| byte(a, low) * byte(b, low)).sum()
        }
        IntegerOp::Equal => -i128::from(a == b),
        IntegerOp::Greater => -i128::from(a > b),
        IntegerOp::AtLeast => -i128::from(a >= b),
        IntegerOp::Overlap => -i128::from(a & b != 0),
        IntegerOp::Shift => shift(a, b as i8, false),
        IntegerOp::RoundingShift => shift(a, b as i8, true),
        IntegerOp::ShiftInsert => shift(a, b as i8, false) | (c & !shift(ones(bits).into(), b as i8, false)),
        IntegerOp::ShiftRight => a >> b,
        IntegerOp::LeadingZeros => (raw.leading_zeros() - spare).into(),
        IntegerOp::LeadingSigns => leading_signs(raw, spare).into(),
        IntegerOp::CountOnes => raw.count_ones().into(),
        IntegerOp::ReverseBits => (raw.reverse_bits() >> spare).into(),
        IntegerOp::ReciprocalEstimate if raw >> 31 == 0 => -1,
        IntegerOp::ReciprocalEstimate => (estimate::reciprocal(raw >> 23) << 23).into(),
        IntegerOp::ReciprocalRootEstimate if raw >> 30 == 0 => -1,
        IntegerOp::ReciprocalRootEstimate => (estimate::reciprocal_root(raw >> 23) << 23).into(),
    }
}

#[inline(always)]
fn shift(value: i128, left: i8, rounding: bool) -> i128 {
    match left {
        // Not exact, but it wraps and saturates as the exact result would.
        64.. => value.signum() << 64,
        0.. => value << left,
        _ => shift_right(value, left.unsigned_abs().min(65).into(), rounding),
    }
}

#[inline(always)]
fn shift_right(value: i128, right: u32, rounding: bool) -> i128 {
    (value + (i128::from(rounding) << (right - 1))) >> right
}

/// The numbers that a lane of the result can hold.
struct Range {
    bits: u32,
    signed: bool,
    exceptions: u8,
}

impl Range {
    #[inline(always)]
    fn fit(&mut self, finish: Finish, value: i128, c: i128) -> i128 {
        match finish {
            Finish::Wrap => value,
            Finish::Saturate | Finish::SaturateUnsigned => self.saturate(value),
            Finish::Accumulate => c + value,
            Finish::Deduct => c - value,
            Finish::SaturatingAccumulate | Finish::SaturatingDeduct => {
                let value = self.saturate(value);
                self.saturate(if finish == Finish::SaturatingDeduct { c - value } else { c + value })
            }
            Finish::Halve => shift_right(value, 1, false),
            Finish::RoundingHalve => shift_right(value, 1, true),
            Finish::High => shift_right(value, self.bits, false),
            Finish::RoundingHigh => shift_right(value, self.bits, true),
            Finish::SaturatingHigh => self.saturate(shift_right(value, self.bits, false)),
            Finish::SaturatingRoundingHigh => self.saturate(shift_right(value, self.bits, true)),
            Finish::HighAccumulate => self.saturate(c + shift_right(value, self.bits, true)),
            Finish::HighDeduct => self.saturate(c + shift_right(-value, self.bits, true)),
        }
    }

    #[inline(always)]
    fn saturate(&mut self, value: i128) -> i128 {
        let clamped = lanes::clamp(value, self.bits, self.signed);
        if clamped != value {
            self.exceptions |= SATURATED;
        }
        clamped
    }
}
