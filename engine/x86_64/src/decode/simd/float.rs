//! Floating-point arithmetic and comparisons, packed and scalar.

use super::operands::{float_into, permutation, vector, x86};
use crate::decode::builder::Builder;
use crate::fpu::COMPARISON_FLAGS;
use iced_x86::MemorySize;
use iced_x86::Mnemonic::*;
use wrongpath_uop::Reg;
use wrongpath_uop::vector::{FloatOp, Kind, Lanes, Shape, VectorOp, X86Op};

impl Builder<'_> {
    /// An instruction's memory size is that of its source, even where that is a register.
    pub(super) fn float_lanes(&self) -> Option<Lanes> {
        Some(match self.instruction.memory_size() {
            MemorySize::Float32 => Lanes::scalar(32),
            MemorySize::Float64 => Lanes::scalar(64),
            MemorySize::Packed128_Float32 | MemorySize::Packed256_Float32 => Lanes::new(32, 4),
            MemorySize::Packed128_Float64 | MemorySize::Packed256_Float64 => Lanes::new(64, 2),
            _ => return None,
        })
    }
}

pub fn decode(b: &mut Builder) -> Option<()> {
    let lanes = b.float_lanes()?;
    let float = |op, shape| vector(VectorOp::new(Kind::Float(op), lanes).shaped(shape));
    match b.mnemonic() {
        Addps | Addpd | Addss | Addsd => binary(b, FloatOp::Add, lanes, 0),
        Subps | Subpd | Subss | Subsd => binary(b, FloatOp::Subtract, lanes, 0),
        Mulps | Mulpd | Mulss | Mulsd => binary(b, FloatOp::Multiply, lanes, 0),
        Divps | Divpd | Divss | Divsd => binary(b, FloatOp::Divide, lanes, 0),
        Minps | Minpd | Minss | Minsd => binary(b, FloatOp::IfLess, lanes, 0),
        Maxps | Maxpd | Maxss | Maxsd => binary(b, FloatOp::IfGreater, lanes, 0),
        Sqrtps | Sqrtpd | Sqrtss | Sqrtsd => unary(b, FloatOp::SquareRoot, lanes),
        Rcpps | Rcpss => unary(b, FloatOp::RoughReciprocal, lanes),
        Rsqrtps | Rsqrtss => unary(b, FloatOp::RoughReciprocalRoot, lanes),
        Cmpps | Cmppd | Cmpss | Cmpsd => compare_to_mask(b, lanes),
        Comiss | Comisd => compare_to_flags(b, lanes, true),
        Ucomiss | Ucomisd => compare_to_flags(b, lanes, false),
        Addsubps | Addsubpd => b.produce_from_both(x86(X86Op::AddSubtract, lanes)),
        Haddps | Haddpd => b.produce_from_both(float(FloatOp::Add, Shape::Pairs)),
        Hsubps | Hsubpd => b.produce_from_both(float(FloatOp::Subtract, Shape::Pairs)),
        Roundps | Roundpd => b.produce_from_last(x86(X86Op::Round, lanes).imm(b.selector()?)),
        Roundss | Roundsd => {
            let [rest, source] = b.read_both();
            b.produce_vector(x86(X86Op::Round, lanes).of([source, Reg::ZERO, rest]).imm(b.selector()?))
        }
        Dpps | Dppd => {
            // The lanes that the selector leaves out are zeros, so they raise nothing.
            let (selector, count) = (b.selector()?, u64::from(lanes.count()));
            let masked = |mask: u64, from: fn(u64) -> u64| {
                permutation(
                    lanes,
                    (0..count).map(|lane| if (mask >> lane) & 1 == 0 { count } else { from(lane) }),
                )
            };
            let factors @ [sum, _] = [1, 2].map(|number| b.vector_temp(number));
            for (source, factor) in b.read_both().into_iter().zip(factors) {
                b.push(masked(selector >> 4, |lane| lane).to(factor).of([source]));
            }
            b.push(float(FloatOp::Multiply, Shape::Same).to(sum).of(factors));
            b.push(float(FloatOp::Add, Shape::Across).to(sum).of([sum]));
            b.produce_vector(masked(selector, |_| 0).of([sum]))
        }
        _ => None,
    }
}

fn unary(b: &mut Builder, op: FloatOp, lanes: Lanes) -> Option<()> {
    let (op, rest) = float_into(op, lanes, b.xmm(b.last() - 1)?);
    let source = b.read_last();
    b.produce_vector(vector(op).of([source, Reg::ZERO, rest]))
}

fn binary(b: &mut Builder, op: FloatOp, lanes: Lanes, imm: u64) -> Option<()> {
    let [first, second] = b.read_both();
    let (op, rest) = float_into(op, lanes, first);
    b.produce_vector(vector(op).of([first, second, rest]).imm(imm))
}

fn compare_to_mask(b: &mut Builder, lanes: Lanes) -> Option<()> {
    let predicate = b.selector()? & if b.is_vex() { 31 } else { 7 };
    let (mut outcomes, signalling) = match predicate & 3 {
        0 => ([0, -1, 0, 0], false),
        1 => ([-1, 0, 0, 0], true),
        2 => ([-1, -1, 0, 0], true),
        _ => ([0, 0, 0, -1], false),
    };
    // AVX adds a bit that inverts the unordered outcome, and one that inverts whether a quiet NaN signals.
    outcomes[3] ^= -i8::from(predicate & 8 != 0);
    let signalling = signalling != (predicate & 16 != 0);
    let outcomes = outcomes.map(|mask: i8| if predicate & 4 != 0 { !mask } else { mask });
    binary(b, FloatOp::Rank { signalling }, lanes, FloatOp::outcomes(outcomes))
}

fn compare_to_flags(b: &mut Builder, lanes: Lanes, signalling: bool) -> Option<()> {
    let rank = vector(VectorOp::new(Kind::Float(FloatOp::Rank { signalling }), lanes));
    let sources = b.read_both();
    let flags = b.compute(rank.of(sources).imm(FloatOp::outcomes(COMPARISON_FLAGS)));
    b.set_flags(flags)
}
