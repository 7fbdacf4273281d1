//! Integer arithmetic, logic, shifts and bits.

use super::builder::{Builder, General, setting_flags, status};
use crate::regs::{CARRY, FLAGS, RAX, RCX, RDX};
use iced_x86::Mnemonic;
use wrongpath_uop::status::{BitOp, Shift, StatusOp};
use wrongpath_uop::{Access, Op, Reg, Role, Uop, flags};

pub fn decode(b: &mut Builder) -> Option<()> {
    use Mnemonic::*;
    match b.instruction.mnemonic() {
        Add => binary(b, StatusOp::Add),
        Adc => binary(b, StatusOp::AddCarry),
        Sub => binary(b, StatusOp::Subtract),
        Sbb => binary(b, StatusOp::SubtractBorrow),
        And => binary(b, StatusOp::And),
        Or => binary(b, StatusOp::Or),
        Xor => binary(b, StatusOp::Xor),
        Cmp => compare(b, StatusOp::Subtract),
        Test => compare(b, StatusOp::And),
        Inc => unary(b, StatusOp::Add, |uop| uop.imm(1).flags_to(FLAGS)),
        Dec => unary(b, StatusOp::Subtract, |uop| uop.imm(1).flags_to(FLAGS)),
        Neg => unary(b, StatusOp::Negate, setting_flags),
        Not => unary(b, StatusOp::Xor, |uop| uop.imm(u64::MAX)),
        Shl | Sal => shift(b, Shift::Left),
        Shr => shift(b, Shift::Right),
        Sar => shift(b, Shift::Arithmetic),
        Rol => shift(b, Shift::Rotate { left: true }),
        Ror => shift(b, Shift::Rotate { left: false }),
        Rcl => shift(b, Shift::RotateWithCarry { left: true }),
        Rcr => shift(b, Shift::RotateWithCarry { left: false }),
        Shld => double_shift(b, true),
        Shrd => double_shift(b, false),
        Imul if b.instruction.op_count() > 1 => multiply(b)?,
        Imul => multiply_wide(b, true),
        Mul => multiply_wide(b, false),
        Idiv => divide(b, true),
        Div => divide(b, false),
        Bt => bit(b, BitOp::Keep),
        Bts => bit(b, BitOp::Set),
        Btr => bit(b, BitOp::Clear),
        Btc => bit(b, BitOp::Flip),
        Bsf => count(b, StatusOp::Scan { highest: false })?,
        Bsr => count(b, StatusOp::Scan { highest: true })?,
        Popcnt => count(b, StatusOp::CountOnes)?,
        Clc => b.push(Uop::sum(CARRY, Reg::ZERO, 0)),
        Stc => b.push(Uop::sum(CARRY, Reg::ZERO, flags::CARRY)),
        Cmc => b.push(Uop::new(Op::Xor).to(CARRY).of([CARRY]).imm(flags::CARRY)),
        _ => return None,
    }
    Some(())
}

fn binary(b: &mut Builder, op: StatusOp) {
    let uop = setting_flags(status(op, b.bits(0)));
    // A register less itself, or xor-ed with itself, is zero whatever it held: nothing waits for it.
    let cancels = matches!(op, StatusOp::Subtract | StatusOp::Xor) && b.general(0) == b.general(1);
    if let Some(General { reg, bits: 32.., .. }) = b.general(0).filter(|_| cancels) {
        return b.push(uop.to(reg).role(Role::Helper));
    }
    let carry = if matches!(op, StatusOp::AddCarry | StatusOp::SubtractBorrow) { CARRY } else { Reg::ZERO };
    let (source, imm) = b.second(1);
    b.modify(|b, value| b.push(uop.to(value).of([value, source, carry]).imm(imm)));
}

fn compare(b: &mut Builder, op: StatusOp) {
    let (value, (source, imm)) = (b.read(0), b.second(1));
    b.push(setting_flags(status(op, b.bits(0))).of([value, source]).imm(imm));
}

fn unary(b: &mut Builder, op: StatusOp, complete: fn(Uop) -> Uop) {
    b.modify(|b, value| b.push(complete(status(op, b.bits(0))).to(value).of([value])));
}

/// The immediate count of a shift, unless it leaves the flags alone.
fn nonzero_count(b: &Builder, operand: u32) -> Option<u64> {
    b.immediate(operand).filter(|count| count & if b.bits(0) == 64 { 63 } else { 31 } != 0)
}

fn shift(b: &mut Builder, how: Shift) {
    let (count, imm) = b.second(1);
    let uop = status(StatusOp::Shift(how), b.bits(0)).imm(imm);
    let takes_carry = matches!(how, Shift::RotateWithCarry { .. });
    let old_flags = match (nonzero_count(b, 1), how) {
        (None, _) | (_, Shift::RotateWithCarry { .. }) => {
            b.compute(Uop::new(Op::Or).of([FLAGS, CARRY]).role(Role::Helper))
        }
        (_, Shift::Rotate { .. }) => FLAGS,
        _ => Reg::ZERO,
    };
    b.modify(|b, value| {
        let whole = setting_flags(uop).of([value, count, old_flags]);
        if old_flags == Reg::ZERO || takes_carry {
            return b.push(whole.to(value));
        }
        // Only the flags wait for the old flags.
        b.push(whole.role(Role::Helper));
        b.push(uop.to(value).of([value, count]));
    });
}

fn double_shift(b: &mut Builder, left: bool) {
    let count = b.immediate(2);
    let state = if nonzero_count(b, 2).is_some() {
        Reg::ZERO
    } else {
        let (old_flags, variable) = (b.all_flags(), if count.is_some() { Reg::ZERO } else { RCX });
        b.compute(Uop::new(Op::Insert { rotate: 56 }).of([old_flags, variable]).imm(!0xff))
    };
    let uop = status(StatusOp::DoubleShift { left, count: count.unwrap_or(0) as u8 }, b.bits(0));
    let source = b.read(1);
    b.modify(|b, value| b.push(setting_flags(uop).to(value).of([value, source, state])));
}

fn multiply(b: &mut Builder) -> Option<()> {
    let first = b.instruction.op_count() - 2;
    let (value, (source, imm)) = (b.read(first), b.second(first + 1));
    let uop = Uop::new(Op::Status(StatusOp::Multiply { signed: true })).of([value, source]).imm(imm);
    b.produce(b.general(0)?, setting_flags(uop));
    Some(())
}

/// Where the high half of a product or a dividend is.
fn high_half(bits: u32) -> General {
    if bits == 8 { General::AH } else { General::low(RDX, bits) }
}

fn multiply_wide(b: &mut Builder, signed: bool) {
    let (bits, source) = (b.bits(0), b.read(0));
    let high = b.compute(Uop::new(Op::MultiplyHigh { signed }).of([RAX, source]).bits(bits));
    b.push(setting_flags(status(StatusOp::Multiply { signed }, bits)).to(RAX).of([RAX, source]));
    b.push(Builder::written(high_half(bits), high).role(Role::Helper));
}

fn divide(b: &mut Builder, signed: bool) {
    let (bits, divisor) = (b.bits(0), b.read(0));
    let high = b.read_general(high_half(bits));
    let quotient = b.compute(Uop::new(Op::DivideWide { signed }).of([RAX, divisor, high]).bits(bits));
    let remainder = Uop::new(Op::MultiplyAdd { subtract: true }).of([quotient, divisor, RAX]);
    b.produce(high_half(bits), remainder.role(Role::Helper));
    b.push(Builder::written(General::low(RAX, bits), quotient).role(Role::Helper));
}

fn bit(b: &mut Builder, how: BitOp) {
    let (bits, (position, imm)) = (b.bits(0), b.second(1));
    let test = |value| status(StatusOp::Bit(how), bits).carry_to(CARRY).of([value, position]).imm(imm);
    let change = |b: &mut Builder, value| b.push(test(value).to(value));
    if let Some(General { reg, .. }) = b.general(0) {
        return if how == BitOp::Keep { b.push(test(reg)) } else { b.modify(change) };
    }
    let mut address = b.address();
    if position != Reg::ZERO {
        // A position in a register reaches past the operand, in both directions.
        let spare = 64 - bits as u8;
        let words =
            Op::SignedField { left: spare, right: spare + bits.ilog2() as u8, up: bits.ilog2() as u8 - 3 };
        let offset = b.compute(Uop::new(words).of([position]));
        address = b.displace(address, offset);
    }
    if how == BitOp::Keep {
        let value = b.compute(address.load(Reg::SINK, Access::of(bits / 8)));
        b.push(test(value));
    } else {
        b.modify_memory(address, change);
    }
}

fn count(b: &mut Builder, op: StatusOp) -> Option<()> {
    let (General { reg, bits, .. }, source) = (b.general(0)?, b.read(1));
    let old = if op == StatusOp::CountOnes && bits >= 32 { Reg::ZERO } else { reg };
    b.push(setting_flags(status(op, bits)).to(reg).of([old, source]));
    Some(())
}
