//! Floating point on lanes, bit for bit as Arm or x86 defines it: the control says which.
//!
//! Arm decides underflow and flushing before it rounds, and can round to odd. So the arithmetic
//! here gives unrounded results, which neither the host nor a soft-float library would show.

mod approximate;
mod arithmetic;
mod compare;
mod complex;
mod control;
mod convert;
mod environment;
mod format;
mod real;

pub use control::FloatControl;
pub use real::Rounding;

use super::{Second, VectorOp, lanes};
use crate::Unit;
use crate::flags::{Condition, ZERO};
use environment::Environment;
use std::cmp::Ordering::{Equal, Greater, Less};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    Add,
    Subtract,
    /// `|a - b|`.
    Distance,
    Multiply,
    NegatedMultiply,
    /// The same as `Multiply`, but infinity times zero is two.
    ExtendedMultiply,
    /// `c + a * b`, rounded once.
    MultiplyAdd(Negate),
    /// The same, where `a` and `b` are half as wide as `c`.
    LongMultiplyAdd {
        subtract: bool,
    },
    /// On complex numbers: `a` plus `b` turned by so many right angles.
    ComplexAdd {
        quarters: u8,
    },
    /// `c` plus that turned `b` times one part of `a`: after an odd number of turns, its imaginary part.
    ComplexMultiplyAdd {
        quarters: u8,
    },
    Divide,
    SquareRoot,

    ReciprocalEstimate,
    ReciprocalRootEstimate,
    /// The power of two whose exponent bits are the inverse of those of `a`.
    ReciprocalExponent,
    /// `2 - a * b`, rounded once.
    ReciprocalStep,
    /// `(3 - a * b) / 2`, rounded once.
    ReciprocalRootStep,
    /// These two are good to twelve bits. They ignore the control, and raise nothing.
    RoughReciprocal,
    RoughReciprocalRoot,

    Minimum,
    Maximum,
    /// These two prefer a number to a quiet NaN.
    MinimumNumber,
    MaximumNumber,
    /// `a` if it is less than `b`, else `b`, even if that is a NaN.
    IfLess,
    IfGreater,

    // These give all ones or zero.
    Equal,
    Greater,
    AtLeast,
    MagnitudeGreater,
    MagnitudeAtLeast,
    /// The arithmetic flags for `a` against `b`, under the immediate that [`FloatOp::only_if`] makes.
    Compare {
        signalling: bool,
    },
    /// The one of [`FloatOp::outcomes`] that fits `a` against `b`.
    Rank {
        signalling: bool,
    },

    /// To a whole number, without raising `INEXACT`. `None`, here and below, is the control's rounding.
    Round(Option<Rounding>),
    /// To a whole number, raising `INEXACT` if that changes it.
    RoundExact,
    /// The same. What a signed integer of `b` bits could not hold gives the most negative one.
    RoundToFit(Option<Rounding>),
    /// To the precision of the result's lanes.
    Convert(Option<Rounding>),
    // These convert to and from fixed point, with `b` bits of fraction.
    ToSigned(Rounding),
    ToUnsigned(Rounding),
    FromSigned,
    FromUnsigned,
    /// To a signed integer. What does not fit gives the most negative one.
    ToInteger(Option<Rounding>),
    /// Towards zero and modulo 2^32, as in JavaScript; or the flags, with `ZERO` if that lost nothing.
    ToWrapped {
        flags: bool,
    },
}

/// The terms of a multiply-add whose signs are flipped first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Negate {
    Neither,
    Product,
    Addend,
    Both,
}

impl FloatOp {
    /// The immediate of a `Compare` that gives `otherwise` unless the condition holds for `c`.
    pub fn only_if(condition: Condition, otherwise: u32) -> u64 {
        (u64::from(otherwise) << 16) | u64::from(condition.0)
    }

    /// The immediate of a `Rank`: its results for less, equal, greater and unordered.
    pub fn outcomes(results: [i8; 4]) -> u64 {
        u32::from_le_bytes(results.map(|result| result as u8)).into()
    }

    pub(super) fn accumulates(self) -> bool {
        matches!(self, Self::MultiplyAdd(_) | Self::LongMultiplyAdd { .. } | Self::ComplexMultiplyAdd { .. })
    }

    pub(super) fn unit(self) -> Unit {
        match self {
            Self::Divide | Self::SquareRoot => Unit::VectorDivide,
            Self::Multiply
            | Self::NegatedMultiply
            | Self::ExtendedMultiply
            | Self::ReciprocalEstimate
            | Self::ReciprocalRootEstimate
            | Self::RoughReciprocal
            | Self::RoughReciprocalRoot
            | Self::ReciprocalStep
            | Self::ReciprocalRootStep => Unit::VectorMultiply,
            _ if self.accumulates() => Unit::VectorFused,
            Self::Round(_)
            | Self::RoundExact
            | Self::RoundToFit(_)
            | Self::Convert(_)
            | Self::ToSigned(_)
            | Self::ToUnsigned(_)
            | Self::FromSigned
            | Self::FromUnsigned
            | Self::ToInteger(_)
            | Self::ToWrapped { .. } => Unit::VectorConvert,
            _ => Unit::Vector,
        }
    }
}

pub fn execute(
    op: FloatOp,
    vector_op: VectorOp,
    sources: &[u128; 3],
    imm: u64,
    control: FloatControl,
) -> (u128, u8) {
    let (mut vector_op, mut sources) = (vector_op, *sources);
    if let FloatOp::ComplexAdd { quarters } | FloatOp::ComplexMultiplyAdd { quarters } = op {
        sources[1] = complex::turned(vector_op, sources[1], imm, quarters);
        if op.accumulates() {
            sources[0] = complex::one_part(vector_op.lanes, sources[0], quarters & 1 != 0);
        }
        vector_op.second = Second::Lanes;
    }
    let bits = vector_op.lanes.bits();
    let (source_bits, _) = vector_op.shape.operand_bits(bits);
    let rules = control.rules(matches!(op, FloatOp::Convert(_)));
    let mut environment = Environment::new(rules, source_bits, bits);
    let mut exceptions = 0;
    let result = lanes::map(vector_op, &sources, imm, |operands| {
        let lane = one_lane(op, operands, imm, &mut environment);
        exceptions |= environment.end_lane();
        lane
    });
    (result, exceptions)
}

fn one_lane(op: FloatOp, [a, b, c]: [u64; 3], imm: u64, env: &mut Environment) -> u64 {
    let sign = env.source.sign();
    let mask = |holds: bool| u64::from(holds).wrapping_neg();
    match op {
        FloatOp::Add | FloatOp::ComplexAdd { .. } => env.add(a, b, false),
        FloatOp::Subtract => env.add(a, b, true),
        FloatOp::Distance => env.add(a, b, true) & !sign,
        FloatOp::Multiply => env.multiply(a, b, false),
        FloatOp::NegatedMultiply => env.multiply(a, b, false) ^ sign,
        FloatOp::ExtendedMultiply => env.multiply(a, b, true),
        FloatOp::MultiplyAdd(Negate::Neither) | FloatOp::ComplexMultiplyAdd { .. } => {
            env.multiply_add(a, b, c)
        }
        FloatOp::MultiplyAdd(Negate::Product) => env.multiply_add(a ^ sign, b, c),
        FloatOp::MultiplyAdd(Negate::Addend) => env.multiply_add(a, b, c ^ sign),
        FloatOp::MultiplyAdd(Negate::Both) => env.multiply_add(a ^ sign, b, c ^ sign),
        FloatOp::LongMultiplyAdd { subtract } => env.long_multiply_add(a ^ (sign & mask(subtract)), b, c),
        FloatOp::Divide => env.divide(a, b),
        FloatOp::SquareRoot => env.square_root(a),
        FloatOp::ReciprocalEstimate => env.reciprocal_estimate(a),
        FloatOp::ReciprocalRootEstimate => env.reciprocal_root_estimate(a),
        FloatOp::ReciprocalExponent => env.reciprocal_exponent(a),
        FloatOp::ReciprocalStep => env.newton_step(a ^ sign, b, 2, 0),
        FloatOp::ReciprocalRootStep => env.newton_step(a ^ sign, b, 3, -1),
        FloatOp::RoughReciprocal => approximate::reciprocal(a as u32).into(),
        FloatOp::RoughReciprocalRoot => approximate::reciprocal_root(a as u32).into(),
        FloatOp::Minimum => env.extreme(a, b, Less, false),
        FloatOp::Maximum => env.extreme(a, b, Greater, false),
        FloatOp::MinimumNumber => env.extreme(a, b, Less, true),
        FloatOp::MaximumNumber => env.extreme(a, b, Greater, true),
        FloatOp::IfLess => env.first_if(a, b, Less),
        FloatOp::IfGreater => env.first_if(a, b, Greater),
        FloatOp::Equal => mask(env.compare(a, b, false) == Some(Equal)),
        FloatOp::Greater => mask(env.compare(a, b, true) == Some(Greater)),
        FloatOp::AtLeast => mask(env.compare(a, b, true) >= Some(Equal)),
        FloatOp::MagnitudeGreater => mask(env.compare(a & !sign, b & !sign, true) == Some(Greater)),
        FloatOp::MagnitudeAtLeast => mask(env.compare(a & !sign, b & !sign, true) >= Some(Equal)),
        FloatOp::Compare { .. } if !Condition(imm as u16).holds(c) => imm >> 16,
        FloatOp::Compare { signalling } => compare::as_flags(env.compare(a, b, signalling)),
        FloatOp::Rank { signalling } => {
            let outcome = env.compare(a, b, signalling).map_or(3, |order| order as i32 + 1);
            (imm >> (8 * outcome)) as i8 as u64
        }
        FloatOp::Round(rounding) => env.round_to_whole(a, rounding.unwrap_or(env.rounding), false),
        FloatOp::RoundExact => env.round_to_whole(a, env.rounding, true),
        FloatOp::RoundToFit(rounding) => env.round_to_fit(a, b as u32, rounding.unwrap_or(env.rounding)),
        FloatOp::Convert(rounding) => env.convert(a, rounding.unwrap_or(env.rounding)),
        FloatOp::ToSigned(rounding) => env.float_to_fixed(a, b as i32, true, rounding),
        FloatOp::ToUnsigned(rounding) => env.float_to_fixed(a, b as i32, false, rounding),
        FloatOp::FromSigned => env.fixed_to_float(a, b as i32, true),
        FloatOp::FromUnsigned => env.fixed_to_float(a, b as i32, false),
        FloatOp::ToInteger(rounding) => env.float_to_integer(a, rounding.unwrap_or(env.rounding)),
        FloatOp::ToWrapped { flags: false } => env.float_to_wrapped(a).0.into(),
        FloatOp::ToWrapped { flags: true } => ZERO & mask(env.float_to_wrapped(a).1),
    }
}
