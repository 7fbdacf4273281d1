//! Moves: between registers, to and from memory, and on the stack.

use super::builder::{Address, Builder, General, extended, status};
use crate::regs::{RAX, RBP, RDX, RSP};
use iced_x86::{Code, Mnemonic, Register};
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::{Access, Barrier, LineOp, Op, Reg, Role, Unit, Uop};

const WORD: Access = Access::of(8);

pub fn decode(b: &mut Builder) -> Option<()> {
    use Mnemonic::*;
    let alone = |b: &mut Builder, op| b.push(Uop::new(op));
    match b.instruction.mnemonic() {
        Mov => copy(b)?,
        Movnti => b.write(0, b.general(1)?.reg),
        Movzx => extend(b, false)?,
        Movsx | Movsxd => extend(b, true)?,
        Lea => {
            let mut sum = b.offset().uop(Op::Add);
            if sum.imm != 0 && !sum.sources[..2].contains(&Reg::ZERO) {
                sum.unit = Unit::Compound;
            }
            b.produce(b.general(0)?, sum);
        }
        Cbw => b.produce(General::low(RAX, 16), extended(RAX, 8, true)),
        Cwde => b.produce(General::low(RAX, 32), extended(RAX, 16, true)),
        Cdqe => b.produce(General::low(RAX, 64), extended(RAX, 32, true)),
        Cwd => spread_sign(b, 16),
        Cdq => spread_sign(b, 32),
        Cqo => spread_sign(b, 64),
        Bswap => {
            let general = b.general(0).filter(|general| general.bits >= 32)?;
            b.produce(
                general,
                Uop::new(Op::ReverseBytes { group: general.bits as u8 / 8 }).of([general.reg]),
            );
        }
        Push if b.instruction.stack_pointer_increment() == -8 && is_plain(b, 0) => {
            let value = b.read(0);
            push(b, value);
        }
        Pop if b.instruction.stack_pointer_increment() == 8 && is_plain(b, 0) => pop(b),
        Leave if b.instruction.code() == Code::Leaveq => {
            let saved = b.compute(Address::at(RBP).load(Reg::SINK, WORD));
            b.push(Uop::sum(RSP, RBP, 8));
            b.push(Uop::sum(RBP, saved, 0));
        }
        Clflush => at_operand(b, Op::Line(LineOp::Flush)),
        Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw => at_operand(b, Op::Prefetch),
        Lfence => alone(b, Op::Barrier(Barrier::Lfence)),
        Mfence => alone(b, Op::Barrier(Barrier::Mfence)),
        Sfence => alone(b, Op::Barrier(Barrier::Sfence)),
        // The last four are hints on a core without CET.
        Nop | Reservednop | Pause | Endbr32 | Endbr64 | Rdsspd | Rdsspq => alone(b, Op::Nop),
        _ => return None,
    }
    Some(())
}

/// Whether an operand is anything but a system or vector register.
fn is_plain(b: &Builder, operand: u32) -> bool {
    b.general(operand).is_some() || b.instruction.op_register(operand) == Register::None
}

fn at_operand(b: &mut Builder, op: Op) {
    let uop = b.address().uop(op);
    b.push(uop);
}

fn copy(b: &mut Builder) -> Option<()> {
    (is_plain(b, 0) && is_plain(b, 1)).then_some(())?;
    match b.general(0) {
        Some(General { bits: 32.., .. }) if b.is_memory(1) => extend(b, false)?,
        Some(General { reg, bits: bits @ 32.., .. }) if b.general(1).is_some() => {
            b.push(Uop::copy(reg, b.general(1)?.reg).bits(bits));
        }
        Some(General { reg, bits, high: false }) => {
            let (source, imm) = b.second(1);
            // A move to a whole register does not wait for its old value.
            let old = if bits < 32 { reg } else { Reg::ZERO };
            let uop = if bits < 32 { status(StatusOp::Move, bits) } else { Uop::new(Op::Add).bits(bits) };
            b.push(uop.to(reg).of([old, source]).imm(imm));
        }
        _ => {
            let value = b.read(1);
            b.write(0, value);
        }
    }
    Some(())
}

fn extend(b: &mut Builder, signed: bool) -> Option<()> {
    let uop = if b.is_memory(1) {
        b.address().load(Reg::SINK, Access { signed, ..Access::of(b.memory_bits() / 8) })
    } else {
        extended(b.read(1), b.bits(1), signed)
    };
    b.produce(b.general(0)?, uop);
    Some(())
}

fn spread_sign(b: &mut Builder, bits: u32) {
    let sign = Op::SignedField { left: 64 - bits as u8, right: 63, up: 0 };
    b.produce(General::low(RDX, bits), Uop::new(sign).of([RAX]));
}

pub fn push(b: &mut Builder, value: Reg) {
    b.push(Address::at(RSP).plus(-8).store(value, WORD));
    step_stack(b, -8);
}

pub fn step_stack(b: &mut Builder, bytes: i32) {
    b.push(Uop::sum(RSP, RSP, bytes as u64).role(Role::StackStep));
}

pub fn top_of_stack(b: &mut Builder) -> Reg {
    b.compute(Address::at(RSP).load(Reg::SINK, WORD))
}

fn pop(b: &mut Builder) {
    if let Some(General { reg, .. }) = b.general(0) {
        b.push(Address::at(RSP).load(reg, WORD));
        if reg == RSP {
            return;
        }
    } else {
        // The address is formed with the stack pointer as it will be.
        let moved = if b.instruction.memory_base() == Register::RSP { 8 } else { 0 };
        let value = top_of_stack(b);
        let store = b.address().plus(moved).store(value, WORD);
        b.push(store);
    }
    step_stack(b, 8);
}
