//! Loads, stores, and moves between registers. Non-temporal stores are ordinary ones.

use super::operands::{movement, vector};
use crate::decode::builder::{Address, Builder};
use crate::regs;
use iced_x86::Mnemonic::*;
use iced_x86::OpKind;
use wrongpath_uop::vector::{Finish, IntegerOp, Kind, Lanes, MoveOp, VectorOp};
use wrongpath_uop::{Access, Op, Reg, Role};

pub fn decode(b: &mut Builder) -> Option<()> {
    let between_registers = !b.is_memory(0) && !b.is_memory(1);
    match b.mnemonic() {
        Movaps | Movapd | Movdqa | Movups | Movupd | Movdqu => copy(b, b.lanes(64)),
        Movntps | Movntpd | Movntdq | Movntq | Movntdqa | Lddqu => copy(b, b.lanes(64)),
        Movss if between_registers => insert(b, 32, 0, 0),
        Movsd if between_registers => insert(b, 64, 0, 0),
        Movd | Movss => copy(b, Lanes::scalar(32)),
        Movq | Movsd | Movq2dq | Movdq2q => copy(b, Lanes::scalar(64)),
        Movlps | Movlpd if b.is_memory(0) => copy(b, Lanes::scalar(64)),
        Movhps | Movhpd if b.is_memory(0) => from_one(b, MoveOp::Broadcast, Lanes::scalar(64), 1),
        Movlps | Movlpd => insert(b, 64, 0, 0),
        Movhps | Movhpd | Movlhps => insert(b, 64, 1, 0),
        Movhlps => insert(b, 64, 0, 1),
        Pinsrb => insert_lane(b, 8),
        Pinsrw => insert_lane(b, 16),
        Pinsrd => insert_lane(b, 32),
        Pinsrq => insert_lane(b, 64),
        Pextrb => extract_lane(b, 8),
        Pextrw => extract_lane(b, 16),
        Pextrd | Extractps => extract_lane(b, 32),
        Pextrq => extract_lane(b, 64),
        Pmovmskb => from_one(b, MoveOp::Signs, b.lanes(8), 0),
        Movmskps => from_one(b, MoveOp::Signs, b.lanes(32), 0),
        Movmskpd => from_one(b, MoveOp::Signs, b.lanes(64), 0),
        Maskmovq | Maskmovdqu if b.instruction.op0_kind() == OpKind::MemorySegRDI => masked_store(b),
        _ => None,
    }
}

fn lane_number(b: &Builder, bits: u32) -> Option<u64> {
    Some(b.selector()? % u64::from(b.lanes(bits).count()))
}

fn insert_lane(b: &mut Builder, bits: u32) -> Option<()> {
    insert(b, bits, lane_number(b, bits)? as u8, 0)
}

fn extract_lane(b: &mut Builder, bits: u32) -> Option<()> {
    from_one(b, MoveOp::Broadcast, Lanes::scalar(bits), lane_number(b, bits)?)
}

/// Moves these lanes, and clears the rest of a register.
fn copy(b: &mut Builder, lanes: Lanes) -> Option<()> {
    if b.is_memory(0) {
        let value = b.read_vector(1);
        return b.store_vector(value);
    }
    if b.xmm(0).is_some() && b.xmm(1).is_some() && lanes.total_bits() == 128 {
        return b.produce_from_last(movement(MoveOp::Or, lanes).role(Role::VectorCopy));
    }
    if b.xmm(0).is_none() || !b.is_memory(1) {
        return from_one(b, MoveOp::Or, lanes, 0);
    }
    let load = b.address().uop(Op::LoadVector(b.vector_access()));
    b.produce_vector(load)
}

fn from_one(b: &mut Builder, op: MoveOp, lanes: Lanes, imm: u64) -> Option<()> {
    b.produce_from_last(movement(op, lanes).imm(imm))
}

fn insert(b: &mut Builder, bits: u32, to: u8, from: u64) -> Option<()> {
    b.produce_from_both(movement(MoveOp::Insert { to }, b.lanes(bits)).imm(from))
}

/// Writes the unselected bytes back as they were, which nothing can tell on one core.
fn masked_store(b: &mut Builder) -> Option<()> {
    let lanes = b.lanes(8);
    let [data, selectors] = [b.read_vector(1), b.read_vector(2)];
    let [value, mask] = [0, 1].map(regs::vector_temp);
    let (address, access) = (b.in_segment(Address::at(regs::RDI)), Access::of(lanes.count()));
    let greater = Kind::Integer { op: IntegerOp::Greater, signed: true, finish: Finish::Wrap };
    // A vector load cannot ask for the right to write, so the store takes that fault.
    b.push(address.uop(Op::LoadVector(access)).to(value));
    b.push(vector(VectorOp::new(greater, lanes)).to(mask).of([Reg::ZERO, selectors]));
    b.push(movement(MoveOp::Blend, lanes).to(value).of([data, value, mask]));
    b.push(address.store(value, access));
    Some(())
}
