//! The groups that move lanes: "copy", "permute", "extract" and "table lookup".

use super::fields::{Fields, movement, require};
use crate::regs::vector_temp;
use wrongpath_uop::vector::{Kind, Lanes, MoveOp, Shape};
use wrongpath_uop::{Reg, Uop};

pub fn decode(f: Fields, out: &mut Vec<Uop>) -> Option<Uop> {
    require(!f.word.bit(15))?;
    match (f.word.field(11, 10), f.u, f.size) {
        (0b01 | 0b11, _, 0) => copy(f),
        _ if f.scalar => None,
        (0b00 | 0b10, true, 0) => extract(f),
        (0b00, false, 0) => Some(lookup(f, out)),
        (0b10, false, _) => permute(f),
        _ => None,
    }
}

fn copy(f: Fields) -> Option<Uop> {
    let word = f.word;
    // The lowest one in this field gives the size, and the bits above it the lane.
    let place = word.field(20, 16);
    let f = f.sized(place.trailing_zeros());
    require(f.size < 4)?;
    let (index, bits, selector) = (place >> (f.size + 1), f.bits(), word.field(14, 11));
    let broadcast = || f.op(Kind::Move(MoveOp::Broadcast), Shape::Same);
    let insert = || movement(MoveOp::Insert { to: index as u8 }, Lanes::filling(bits, 128)).to(f.d);
    let to_general = |op| movement(op, Lanes::scalar(bits)).to(word.dest(0)).of([f.n]).imm(index.into());
    let general_bits = if f.q { 64 } else { 32 };
    Some(match (f.u, selector) {
        (false, 0b0000) => f.uop(broadcast()?, f.n, Reg::ZERO).imm(index.into()), // DUP (element)
        _ if f.scalar => return None,
        (false, 0b0001) => f.uop(broadcast()?, word.source(5), Reg::ZERO), // DUP (general)
        (false, 0b0011) if f.q => insert().of([f.d, word.source(5)]),      // INS (general)
        (false, 0b0101) if bits < general_bits => to_general(MoveOp::ExtractSigned).bits(general_bits), // SMOV
        (false, 0b0111) if f.q == (bits == 64) => to_general(MoveOp::Broadcast), // UMOV
        (true, _) if f.q => insert().of([f.d, f.n]).imm((selector >> f.size).into()), // INS (element)
        _ => return None,
    })
}

fn permute(f: Fields) -> Option<Uop> {
    let op = match f.word.field(13, 12) {
        0b01 => MoveOp::Unzip { ways: 2 },
        0b10 => MoveOp::Transpose,
        0b11 => MoveOp::Zip { ways: 2 },
        _ => return None,
    };
    Some(f.uop(f.op(Kind::Move(op), Shape::Same)?, f.n, f.m).imm(f.word.bit(14).into()))
}

fn extract(f: Fields) -> Option<Uop> {
    let first = f.word.field(14, 11);
    require(first < f.bytes().count())?;
    Some(movement(MoveOp::Window, f.bytes()).to(f.d).of([f.n, f.m]).imm(first.into()))
}

/// TBL and TBX take one micro-op for each register of the table.
fn lookup(f: Fields, out: &mut Vec<Uop>) -> Uop {
    let step = |number: u32, so_far| {
        let table = Reg::vector((f.word.field(9, 5) + number) % 32);
        movement(MoveOp::Lookup, f.bytes()).of([table, f.m, so_far]).imm((16 * number).into())
    };
    let last = f.word.field(14, 13);
    let mut so_far = if f.word.bit(12) { f.d } else { Reg::ZERO };
    for number in 0..last {
        out.push(step(number, so_far).to(vector_temp(0)));
        so_far = vector_temp(0);
    }
    step(last, so_far).to(f.d)
}
