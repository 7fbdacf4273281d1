//! String instructions. A repeated one does one element, and then branches back to itself.

use super::branch::on_count;
use super::builder::{Address, Builder, General, setting_flags, status};
use super::condition::{choice, zero_flag};
use crate::regs::{FLAGS, RAX, RCX, RDI, RSI};
use iced_x86::{Mnemonic, OpKind};
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::{Access, Op, Reg, Uop};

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
