//! The later instructions on general registers: BMI1, BMI2, LZCNT, MOVBE and CRC32.

use super::builder::{Builder, General, setting_flags, shifted, status};
use crate::regs::RDX;
use iced_x86::Mnemonic::*;
use wrongpath_uop::bits::BitsOp;
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::{Modifier, Op, Reg, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.instruction.mnemonic() {
        Lzcnt => of_one(b, BitsOp::LeadingZeros),
        Tzcnt => of_one(b, BitsOp::TrailingZeros),
        Blsi => of_one(b, BitsOp::KeepLowest),
        Blsr => of_one(b, BitsOp::ClearLowest),
        Blsmsk => of_one(b, BitsOp::MaskLowest),
        Andn => of(b, setting_flags(bits(BitsOp::AndNot)), [1, 2]),
        Bextr => of(b, setting_flags(bits(BitsOp::Field)), [2, 1]),
        Bzhi => of(b, setting_flags(bits(BitsOp::Below)), [2, 1]),
        Pdep => of(b, bits(BitsOp::Deposit), [1, 2]),
        Pext => of(b, bits(BitsOp::Extract), [1, 2]),
        Shlx => of(b, Uop::new(Op::Shift(Modifier::Left)), [1, 2]),
        Shrx => of(b, Uop::new(Op::Shift(Modifier::Right)), [1, 2]),
        Sarx => of(b, Uop::new(Op::Shift(Modifier::Arithmetic)), [1, 2]),
        Rorx => {
            let rotated = shifted(b.read(1), Modifier::Rotate, b.immediate(2)? as u32 % b.bits(0));
            of(b, rotated, [])
        }
        Mulx => multiply(b),
        Movbe => {
            let reverse = Uop::new(Op::ReverseBytes { group: b.memory_bits() as u8 / 8 });
            if !b.is_memory(0) {
                return of(b, reverse, [1]);
            }
            let reversed = b.compute(reverse.of([b.general(1)?.reg]));
            b.write(0, reversed);
            Some(())
        }
        Crc32 => of(b, Uop::new(Op::Crc32 { bytes: b.bits(1) as u8 / 8, castagnoli: true }), [0, 1]),
        _ => None,
    }
}

fn bits(op: BitsOp) -> Uop {
    Uop::new(Op::Status(StatusOp::Bits(op)))
}

/// Gives operand 0 from the others, in this order.
fn of<const N: usize>(b: &mut Builder, uop: Uop, operands: [u32; N]) -> Option<()> {
    let sources = operands.map(|operand| b.read(operand));
    b.produce(b.general(0)?, uop.of(sources));
    Some(())
}

fn of_one(b: &mut Builder, op: BitsOp) -> Option<()> {
    let (General { reg, bits, .. }, source) = (b.general(0)?, b.read(1));
    let old = if bits < 32 { reg } else { Reg::ZERO };
    b.push(setting_flags(status(StatusOp::Bits(op), bits)).to(reg).of([old, source]));
    Some(())
}

/// If both halves go to one register, it gets the high one.
fn multiply(b: &mut Builder) -> Option<()> {
    let (high, factors) = (b.general(0)?, [RDX, b.read(2)]);
    let product = b.compute(Uop::new(Op::MultiplyHigh { signed: false }).of(factors).bits(high.bits));
    b.produce(b.general(1)?, Uop::new(Op::MultiplyAdd { subtract: false }).of(factors));
    b.push(Uop::copy(high.reg, product));
    Some(())
}
