//! Loads, stores, and moves between registers. Non-temporal stores are ordinary ones.

use super::operands::{movement, vector};
use crate::decode::builder::{Address, Builder};
use crate::regs;
use iced_x86::Mnemonic::*;
use iced_x86::OpKind;
use wrongpath_uop::vector::{Finish, IntegerOp, Kind, Lanes, MoveOp, VectorOp};
use wrongpath_uop::{Access, Op, Reg};

pub fn decode(b: &mut Builder) -> Option<()> {
    let between_registers = !b.is_memory(0) && !b.is_memory(1);
    match b.instruction.mnemonic() {
        Movaps | Movapd | Movdqa | Movups | Movupd | Movdqu => copy(b, b.lanes(64)),
        Movntps | Movntpd | Movntdq | Movntq => copy(b, b.lanes(64)),
        Movss if between_registers => insert(b, 32, 0, 0),
        Movsd if between_registers => insert(b, 64, 0, 0),
        Movd | Movss => copy(b, Lanes::scalar(32)),
        Movq | Movsd | Movq2dq | Movdq2q => copy(b, Lanes::scalar(64)),
        Movlps | Movlpd if b.is_memory(0) => copy(b, Lanes::scalar(64)),
        Movhps | Movhpd if b.is_memory(0) => {
            let upper = regs::vector_temp(0);
            b.push(movement(MoveOp::Broadcast, Lanes::scalar(64)).to(upper).of([b.xmm(1)?]).imm(1));
            store(b, upper)
        }
        Movlps | Movlpd => insert(b, 64, 0, 0),
        Movhps | Movhpd | Movlhps => insert(b, 64, 1, 0),
        Movhlps => insert(b, 64, 0, 1),
        Pinsrw => insert(b, 16, word_number(b)? as u8, 0),
        Pextrw => from_one(b, MoveOp::Broadcast, Lanes::scalar(16), word_number(b)?),
        Pmovmskb => from_one(b, MoveOp::Signs, b.lanes(8), 0),
        Movmskps => from_one(b, MoveOp::Signs, b.lanes(32), 0),
        Movmskpd => from_one(b, MoveOp::Signs, b.lanes(64), 0),
        Maskmovq | Maskmovdqu if b.instruction.op0_kind() == OpKind::MemorySegRDI => masked_store(b),
        _ => None,
    }
}

fn word_number(b: &Builder) -> Option<u64> {
    Some(b.immediate(2)? % u64::from(b.lanes(16).count()))
}

/// Moves these lanes, and clears the rest of a register.
fn copy(b: &mut Builder, lanes: Lanes) -> Option<()> {
    if b.is_memory(0) {
        let value = b.read_vector(1);
        return store(b, value);
    }
    match b.xmm(0) {
        Some(dest) if b.is_memory(1) => {
            b.load_vector(dest);
            Some(())
        }
        _ => from_one(b, MoveOp::Or, lanes, 0),
    }
}

fn store(b: &mut Builder, value: Reg) -> Option<()> {
    let store = b.address().store(value, b.vector_access());
    b.push(store);
    Some(())
}

fn from_one(b: &mut Builder, op: MoveOp, lanes: Lanes, imm: u64) -> Option<()> {
    let source = b.read_vector(1);
    b.produce_vector(movement(op, lanes).of([source]).imm(imm))
}

fn insert(b: &mut Builder, bits: u32, to: u8, from: u64) -> Option<()> {
    let sources = b.read_both();
    b.produce_vector(movement(MoveOp::Insert { to }, b.lanes(bits)).of(sources).imm(from))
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
