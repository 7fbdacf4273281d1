//! String instructions. A repeated one does one element, or with fast strings one step of many, and then
//! branches back to itself.

use super::branch::on_count;
use super::builder::{Address, Builder, General, setting_flags, status};
use super::condition::{choice, zero_flag};
use crate::features::Feature;
use crate::regs::{self, FLAGS, RAX, RCX, RDI, RSI};
use iced_x86::{Mnemonic, OpKind, Register};
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::string::STEP_BYTES;
use wrongpath_uop::vector::{Kind, Lanes, MoveOp, VectorOp};
use wrongpath_uop::{Access, Modifier, Op, Reg, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    use Mnemonic::*;
    let instruction = b.instruction;
    // The forms with 32-bit pointers have other kinds of operand.
    let pointers: Vec<Reg> = [(OpKind::MemorySegRSI, RSI), (OpKind::MemoryESRDI, RDI)]
        .into_iter()
        .filter(|&(kind, _)| instruction.op_kinds().any(|own| own == kind))
        .map(|(_, pointer)| pointer)
        .collect();
    if pointers.is_empty() {
        return None;
    }
    let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
    if repeats {
        b.push(Uop::new(Op::FinishIfZero).of([RCX]));
        let is_flat = !matches!(instruction.segment_prefix(), Register::FS | Register::GS);
        let writes =
            matches!(instruction.mnemonic(), Movsb | Movsw | Movsd | Movsq | Stosb | Stosw | Stosd | Stosq);
        if b.mode.features.has(Feature::Erms) && writes && is_flat && !b.mode.backwards {
            fast_step(b, &pointers);
            return Some(());
        }
    }

    let bits = b.memory_bits();
    let (access, source, dest) = (Access::of(bits / 8), b.in_segment(Address::at(RSI)), Address::at(RDI));
    let load = |b: &mut Builder, address: Address| b.compute(address.load(Reg::SINK, access));
    let mut compared = None;
    match instruction.mnemonic() {
        Movsb | Movsw | Movsd | Movsq => {
            let value = load(b, source);
            b.push(dest.store(value, access));
        }
        Stosb | Stosw | Stosd | Stosq => b.push(dest.store(RAX, access)),
        Lodsb | Lodsw | Lodsd | Lodsq => b.produce(General::low(RAX, bits), source.load(Reg::SINK, access)),
        Cmpsb | Cmpsw | Cmpsd | Cmpsq => compared = Some([load(b, source), load(b, dest)]),
        Scasb | Scasw | Scasd | Scasq => compared = Some([RAX, load(b, dest)]),
        _ => return None,
    }
    if let Some(values) = compared {
        b.push(setting_flags(status(StatusOp::Subtract, bits)).of(values));
    }
    let step = u64::from(bits / 8);
    for pointer in pointers {
        b.push(Uop::sum(pointer, pointer, if b.mode.backwards { step.wrapping_neg() } else { step }));
    }

    if repeats {
        b.push(Uop::sum(RCX, RCX, u64::MAX));
        let goes_on = choice(zero_flag(instruction.has_rep_prefix())).of([RCX, Reg::ZERO, FLAGS]);
        let left = if compared.is_some() { b.compute(goes_on) } else { RCX };
        b.push(on_count(left, 64, false, instruction.ip()));
    }
    Some(())
}

/// A copy has two pointers. A fill has only RDI, which then stands for the source too.
fn fast_step(b: &mut Builder, pointers: &[Reg]) {
    let (bits, source) = (b.memory_bits(), pointers[0]);
    let bytes = b.compute(Uop::new(Op::StringStep { size: bits as u8 / 8 }).of([RCX, source, RDI]));
    let offsets = (0..STEP_BYTES).step_by(16);
    let data = |offset: u64| regs::vector_temp(if source == RSI { offset as u32 / 16 } else { 0 });
    if source == RSI {
        offsets
            .clone()
            .for_each(|offset| b.push(Uop::part(Op::LoadPart, RSI, bytes, offset).to(data(offset))));
    } else {
        let spread = VectorOp::new(Kind::Move(MoveOp::Broadcast), Lanes::filling(bits, 128));
        b.push(Uop::new(Op::Vector(spread)).to(data(0)).of([RAX]));
    }
    offsets.for_each(|offset| {
        b.push(Uop::part(Op::StorePart, RDI, bytes, offset).of([RDI, bytes, data(offset)]))
    });
    for &pointer in pointers {
        b.push(Uop::new(Op::Add).to(pointer).of([pointer, bytes]));
    }
    b.push(Uop::new(Op::Sub).to(RCX).of([RCX, bytes]).modified(Modifier::Right, (bits / 8).ilog2()));
    b.push(on_count(RCX, 64, false, b.instruction.ip()));
}
