//! Conversions between precisions, and to and from integers.

use super::operands::{float_into, vector};
use crate::decode::builder::Builder;
use iced_x86::Mnemonic::*;
use std::cmp::Ordering;
use wrongpath_uop::Reg;
use wrongpath_uop::vector::{FloatOp, Lanes, Rounding, Shape};

pub fn decode(b: &mut Builder) -> Option<()> {
    const RESIZE: FloatOp = FloatOp::Convert(None);
    const FLOAT: FloatOp = FloatOp::FromSigned;
    const ROUND: FloatOp = FloatOp::ToInteger(None);
    const TRUNCATE: FloatOp = FloatOp::ToInteger(Some(Rounding::TowardZero));
    let mnemonic = b.mnemonic();
    let (op, from_bits, to_bits, count) = match mnemonic {
        Cvtss2sd => (RESIZE, 32, 64, 1),
        Cvtsd2ss => (RESIZE, 64, 32, 1),
        Cvtps2pd => (RESIZE, 32, 64, 2),
        Cvtpd2ps => (RESIZE, 64, 32, 2),
        Vcvtph2ps => (RESIZE, 16, 32, 4),
        Vcvtps2ph => {
            // Its third bit prefers MXCSR's rounding.
            let own = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];
            (FloatOp::Convert(own.get(b.selector()? as usize & 7).copied()), 32, 16, 4)
        }
        Cvtsi2ss => (FLOAT, b.bits(b.last()), 32, 1),
        Cvtsi2sd => (FLOAT, b.bits(b.last()), 64, 1),
        Cvtpi2ps => (FLOAT, 32, 32, 2),
        Cvtdq2ps => (FLOAT, 32, 32, 4),
        Cvtdq2pd | Cvtpi2pd => (FLOAT, 32, 64, 2),
        Cvtss2si => (ROUND, 32, b.bits(0), 1),
        Cvtsd2si => (ROUND, 64, b.bits(0), 1),
        Cvtps2pi => (ROUND, 32, 32, 2),
        Cvtps2dq => (ROUND, 32, 32, 4),
        Cvtpd2dq | Cvtpd2pi => (ROUND, 64, 32, 2),
        Cvttss2si => (TRUNCATE, 32, b.bits(0), 1),
        Cvttsd2si => (TRUNCATE, 64, b.bits(0), 1),
        Cvttps2pi => (TRUNCATE, 32, 32, 2),
        Cvttps2dq => (TRUNCATE, 32, 32, 4),
        Cvttpd2dq | Cvttpd2pi => (TRUNCATE, 64, 32, 2),
        _ => return None,
    };
    let keeps_rest = matches!(mnemonic, Cvtss2sd | Cvtsd2ss | Cvtsi2ss | Cvtsi2sd | Cvtpi2ps);
    let (op, rest) =
        float_into(op, Lanes::new(to_bits, count), if keeps_rest { b.xmm(b.last() - 1)? } else { Reg::ZERO });
    let shape = match from_bits.cmp(&to_bits) {
        Ordering::Less if b.half == 1 => Shape::LongUpper,
        Ordering::Less => Shape::Long,
        Ordering::Equal => Shape::Same,
        Ordering::Greater => Shape::Narrow,
    };
    if shape == Shape::Narrow && b.is_wide(1) {
        let ([lower, upper], first) = (b.read_halves(1)?, b.vector_temp(1));
        b.push(vector(op.shaped(shape)).to(first).of([lower]));
        return b.produce_vector(vector(op.shaped(Shape::NarrowUpper)).of([upper, Reg::ZERO, first]));
    }
    let source = b.read_last();
    b.produce_vector(vector(op.shaped(shape)).of([source, Reg::ZERO, rest]))
}
