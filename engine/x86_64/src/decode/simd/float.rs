//! Floating-point arithmetic and comparisons, packed and scalar.

use super::operands::{float_into, vector};
use crate::decode::builder::{Builder, setting_flags, status};
use crate::fpu::COMPARISON_FLAGS;
use iced_x86::MemorySize;
use iced_x86::Mnemonic::*;
use wrongpath_uop::Reg;
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::vector::{FloatOp, Kind, Lanes, VectorOp};

pub fn decode(b: &mut Builder) -> Option<()> {
    // An instruction's memory size is that of its source, even where that is a register.
    let lanes = match b.instruction.memory_size() {
        MemorySize::Float32 => Lanes::scalar(32),
        MemorySize::Float64 => Lanes::scalar(64),
        MemorySize::Packed128_Float32 => Lanes::new(32, 4),
        MemorySize::Packed128_Float64 => Lanes::new(64, 2),
        _ => return None,
    };
    match b.instruction.mnemonic() {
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
        _ => None,
    }
}

fn unary(b: &mut Builder, op: FloatOp, lanes: Lanes) -> Option<()> {
    let (op, rest) = float_into(op, lanes, b.xmm(0)?);
    let source = b.read_vector(1);
    b.produce_vector(vector(op).of([source, Reg::ZERO, rest]))
}

fn binary(b: &mut Builder, op: FloatOp, lanes: Lanes, imm: u64) -> Option<()> {
    let [first, second] = b.read_both();
    let (op, rest) = float_into(op, lanes, first);
    b.produce_vector(vector(op).of([first, second, rest]).imm(imm))
}

fn compare_to_mask(b: &mut Builder, lanes: Lanes) -> Option<()> {
    let predicate = b.immediate(2)?;
    let (outcomes, signalling) = match predicate & 3 {
        0 => ([0, -1, 0, 0], false),
        1 => ([-1, 0, 0, 0], true),
        2 => ([-1, -1, 0, 0], true),
        _ => ([0, 0, 0, -1], false),
    };
    let outcomes = outcomes.map(|mask: i8| if predicate & 4 != 0 { !mask } else { mask });
    binary(b, FloatOp::Rank { signalling }, lanes, FloatOp::outcomes(outcomes))
}

fn compare_to_flags(b: &mut Builder, lanes: Lanes, signalling: bool) -> Option<()> {
    let rank = vector(VectorOp::new(Kind::Float(FloatOp::Rank { signalling }), lanes));
    let sources = b.read_both();
    let flags = b.compute(rank.of(sources).imm(FloatOp::outcomes(COMPARISON_FLAGS)));
    b.push(setting_flags(status(StatusOp::Unpack, 64)).of([flags]));
    Some(())
}
