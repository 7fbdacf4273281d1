//! The groups "three same", "three same extra" and "three different".

use super::fields::{ALL, B, BHS, D, Fields, HS, HSD, NONE, S, integer, movement, plain};
use wrongpath_uop::Uop;
use wrongpath_uop::vector::{Finish::*, FloatOp, IntegerOp::*, Kind, MoveOp, Negate, Shape};

pub fn same(f: Fields) -> Option<Uop> {
    let opcode = f.word.field(15, 11);
    let by_u = |op, finish| integer(op, !f.u, finish);
    let (kind, as_vector, as_scalar) = match (opcode, f.u) {
        (0b00000, _) => (by_u(Add, Halve), BHS, NONE),   // SHADD, UHADD
        (0b00001, _) => (by_u(Add, Saturate), ALL, ALL), // SQADD, UQADD
        (0b00010, _) => (by_u(Add, RoundingHalve), BHS, NONE), // SRHADD, URHADD
        (0b00011, _) => return logical(f),
        (0b00100, _) => (by_u(Subtract, Halve), BHS, NONE), // SHSUB, UHSUB
        (0b00101, _) => (by_u(Subtract, Saturate), ALL, ALL), // SQSUB, UQSUB
        (0b00110, _) => (by_u(Greater, Wrap), ALL, D),      // CMGT, CMHI
        (0b00111, _) => (by_u(AtLeast, Wrap), ALL, D),      // CMGE, CMHS
        (0b01000, _) => (by_u(Shift, Wrap), ALL, D),        // SSHL, USHL
        (0b01001, _) => (by_u(Shift, Saturate), ALL, ALL),  // SQSHL, UQSHL
        (0b01010, _) => (by_u(RoundingShift, Wrap), ALL, D), // SRSHL, URSHL
        (0b01011, _) => (by_u(RoundingShift, Saturate), ALL, ALL), // SQRSHL, UQRSHL
        (0b01100 | 0b10100, _) => (by_u(Maximum, Wrap), BHS, NONE), // SMAX, UMAX, SMAXP, UMAXP
        (0b01101 | 0b10101, _) => (by_u(Minimum, Wrap), BHS, NONE), // SMIN, UMIN, SMINP, UMINP
        (0b01110, _) => (by_u(Distance, Wrap), BHS, NONE),  // SABD, UABD
        (0b01111, _) => (by_u(Distance, Accumulate), BHS, NONE), // SABA, UABA
        (0b10000, false) => (plain(Add), ALL, D),           // ADD
        (0b10000, true) => (plain(Subtract), ALL, D),       // SUB
        (0b10001, false) => (plain(Overlap), ALL, D),       // CMTST
        (0b10001, true) => (plain(Equal), ALL, D),          // CMEQ
        (0b10010, false) => (by_u(Multiply, Accumulate), BHS, NONE), // MLA
        (0b10010, true) => (by_u(Multiply, Deduct), BHS, NONE), // MLS
        (0b10011, false) => (plain(Multiply), BHS, NONE),   // MUL
        (0b10011, true) => (plain(CarrylessMultiply), B, NONE), // PMUL
        (0b10110, false) => (integer(DoubledMultiply, true, SaturatingHigh), HS, HS), // SQDMULH
        (0b10110, true) => (integer(DoubledMultiply, true, SaturatingRoundingHigh), HS, HS), // SQRDMULH
        (0b10111, false) => (plain(Add), ALL, NONE),        // ADDP
        (0b11101, false) | (0b11001, true) if !f.word.bit(22) => {
            return Some(f.uop(f.long_multiply_add(f.word.bit(23), f.u)?, f.n, f.m));
        }
        (0b11000.., _) => return float(f.float()),
        _ => return None,
    };
    let shape = if matches!(opcode, 0b10100 | 0b10101 | 0b10111) { Shape::Pairs } else { Shape::Same };
    Some(f.uop(f.allow(as_vector, as_scalar)?.op(kind, shape)?, f.n, f.m))
}

fn logical(f: Fields) -> Option<Uop> {
    let Fields { d, n, m, .. } = f.allow(ALL, NONE)?;
    let uop = |op| movement(op, f.bytes()).to(d);
    Some(match (f.u, f.size) {
        (false, 0) => uop(MoveOp::And).of([n, m]),
        (false, 1) => uop(MoveOp::AndNot).of([n, m]),
        (false, 2) => uop(MoveOp::Or).of([n, m]),
        (false, _) => uop(MoveOp::OrNot).of([n, m]),
        (true, 0) => uop(MoveOp::Xor).of([n, m]),
        (true, 1) => uop(MoveOp::Blend).of([n, m, d]), // BSL
        (true, 2) => uop(MoveOp::Blend).of([n, d, m]), // BIT
        (true, _) => uop(MoveOp::Blend).of([d, n, m]), // BIF
    })
}

pub fn float(f: Fields) -> Option<Uop> {
    use Shape::{Pairs, Same};
    let (op, shape, as_scalar) = match (f.u, f.word.bit(23), f.word.field(13, 11)) {
        (false, false, 0) => (FloatOp::MaximumNumber, Same, NONE),
        (false, false, 1) => (FloatOp::MultiplyAdd(Negate::Neither), Same, NONE),
        (false, false, 2) => (FloatOp::Add, Same, NONE),
        (false, false, 3) => (FloatOp::ExtendedMultiply, Same, HSD),
        (false, false, 4) => (FloatOp::Equal, Same, HSD),
        (false, false, 6) => (FloatOp::Maximum, Same, NONE),
        (false, false, 7) => (FloatOp::ReciprocalStep, Same, HSD),
        (false, true, 0) => (FloatOp::MinimumNumber, Same, NONE),
        (false, true, 1) => (FloatOp::MultiplyAdd(Negate::Product), Same, NONE),
        (false, true, 2) => (FloatOp::Subtract, Same, NONE),
        (false, true, 6) => (FloatOp::Minimum, Same, NONE),
        (false, true, 7) => (FloatOp::ReciprocalRootStep, Same, HSD),
        (true, false, 0) => (FloatOp::MaximumNumber, Pairs, NONE),
        (true, false, 2) => (FloatOp::Add, Pairs, NONE),
        (true, false, 3) => (FloatOp::Multiply, Same, NONE),
        (true, false, 4) => (FloatOp::AtLeast, Same, HSD),
        (true, false, 5) => (FloatOp::MagnitudeAtLeast, Same, HSD),
        (true, false, 6) => (FloatOp::Maximum, Pairs, NONE),
        (true, false, 7) => (FloatOp::Divide, Same, NONE),
        (true, true, 0) => (FloatOp::MinimumNumber, Pairs, NONE),
        (true, true, 2) => (FloatOp::Distance, Same, HSD),
        (true, true, 4) => (FloatOp::Greater, Same, HSD),
        (true, true, 5) => (FloatOp::MagnitudeGreater, Same, HSD),
        (true, true, 6) => (FloatOp::Minimum, Pairs, NONE),
        _ => return None,
    };
    Some(f.uop(f.allow(HSD, as_scalar)?.op(Kind::Float(op), shape)?, f.n, f.m))
}

pub fn extra(f: Fields) -> Option<Uop> {
    let (has, quarters) = (f.word.has, f.word.field(12, 11) as u8);
    let complex = |op| Some((Kind::Float(op), f.allow(HSD, NONE)?.float_as_sized()?));
    let (kind, f) = match (f.word.field(14, 11), f.u) {
        (0b0000, true) if has.rdm => (integer(DoubledMultiply, true, HighAccumulate), f.allow(HS, HS)?), // SQRDMLAH
        (0b0001, true) if has.rdm => (integer(DoubledMultiply, true, HighDeduct), f.allow(HS, HS)?), // SQRDMLSH
        (0b0010, _) if has.dotprod => (f.dot_product(), f.allow(S, NONE)?),
        (0b1000..0b1100, true) if has.fcma => complex(FloatOp::ComplexMultiplyAdd { quarters })?,
        (0b1100 | 0b1110, true) if has.fcma => complex(FloatOp::ComplexAdd { quarters: quarters + 1 })?,
        _ => return None,
    };
    Some(f.uop(f.op(kind, Shape::Same)?, f.n, f.m))
}

pub fn different(f: Fields) -> Option<Uop> {
    use Shape::{Long, Narrow, Wide};
    let high = if f.u { RoundingHigh } else { High };
    let (op, finish, shape) = match (f.word.field(15, 12), f.u) {
        (0b0000, _) => (Add, Wrap, Long),            // SADDL, UADDL
        (0b0001, _) => (Add, Wrap, Wide),            // SADDW, UADDW
        (0b0010, _) => (Subtract, Wrap, Long),       // SSUBL, USUBL
        (0b0011, _) => (Subtract, Wrap, Wide),       // SSUBW, USUBW
        (0b0100, _) => (Add, high, Narrow),          // ADDHN, RADDHN
        (0b0101, _) => (Distance, Accumulate, Long), // SABAL, UABAL
        (0b0110, _) => (Subtract, high, Narrow),     // SUBHN, RSUBHN
        (0b0111, _) => (Distance, Wrap, Long),       // SABDL, UABDL
        (0b1000, _) => (Multiply, Accumulate, Long), // SMLAL, UMLAL
        (0b1001, false) => (DoubledMultiply, SaturatingAccumulate, Long), // SQDMLAL
        (0b1010, _) => (Multiply, Deduct, Long),     // SMLSL, UMLSL
        (0b1011, false) => (DoubledMultiply, SaturatingDeduct, Long), // SQDMLSL
        (0b1100, _) => (Multiply, Wrap, Long),       // SMULL, UMULL
        (0b1101, false) => (DoubledMultiply, Saturate, Long), // SQDMULL
        (0b1110, false) => (CarrylessMultiply, Wrap, Long), // PMULL
        _ => return None,
    };
    let (signed, as_vector, as_scalar) = match op {
        DoubledMultiply => (true, HS, HS),
        CarrylessMultiply => (false, B, NONE),
        _ => (!f.u, BHS, NONE),
    };
    Some(f.uop(f.allow(as_vector, as_scalar)?.op(integer(op, signed, finish), shape)?, f.n, f.m))
}
