//! The groups "across lanes" and "scalar pairwise".

use super::fields::{BHS, D, Fields, HS, HSD, NONE, integer, plain, require, vector};
use crate::regs::vector_temp;
use wrongpath_uop::Uop;
use wrongpath_uop::vector::{Finish, FloatOp, IntegerOp, Kind, Lanes, Shape, VectorOp};

pub fn decode(f: Fields, out: &mut Vec<Uop>) -> Option<Uop> {
    let opcode = f.word.field(16, 12);
    let by_u = |op| integer(op, !f.u, Finish::Wrap);
    let float = || if f.u { Some(f.float()) } else { f.half().filter(|_| !f.word.bit(22)) };
    let (kind, f) = match (opcode, f.u, f.word.bit(23)) {
        (0b00011, ..) => (by_u(IntegerOp::Add), f.allow(BHS, NONE)?), // SADDLV, UADDLV
        (0b01010, ..) => (by_u(IntegerOp::Maximum), f.allow(BHS, NONE)?),
        (0b11010, ..) => (by_u(IntegerOp::Minimum), f.allow(BHS, NONE)?),
        (0b11011, false, _) => (plain(IntegerOp::Add), f.allow(BHS, D)?),
        (0b01100, _, false) => (Kind::Float(FloatOp::MaximumNumber), float()?.allow(HS, HSD)?),
        (0b01100, _, true) => (Kind::Float(FloatOp::MinimumNumber), float()?.allow(HS, HSD)?),
        (0b01101, _, false) => (Kind::Float(FloatOp::Add), float()?.allow(NONE, HSD)?),
        (0b01111, _, false) => (Kind::Float(FloatOp::Maximum), float()?.allow(HS, HSD)?),
        (0b01111, _, true) => (Kind::Float(FloatOp::Minimum), float()?.allow(HS, HSD)?),
        _ => return None,
    };
    let mut lanes = if f.scalar { Lanes::new(f.bits(), 2) } else { Lanes::filling(f.bits(), f.total_bits()) };
    require(f.scalar || lanes.count() >= 4)?;
    let mut source = f.n;
    if opcode == 0b00011 {
        let widen = f.op(kind, Shape::LongPairs)?;
        (source, lanes) = (vector_temp(0), widen.lanes);
        out.push(vector(widen).to(source).of([f.n]));
    }
    Some(vector(VectorOp::new(kind, lanes).shaped(Shape::Across)).to(f.d).of([source]))
}
