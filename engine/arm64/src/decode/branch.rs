//! Branches.

use super::Mode;
use super::word::Word;
use crate::operation::Operation;
use crate::regs::{LINK, NZCV};
use wrongpath_uop::{Flow, Op, Uop};

const ERET: u32 = 0xd69f_03e0;

pub fn decode(word: Word, mode: Mode) -> Option<Uop> {
    let to = |op, high| {
        Uop::new(op).imm(word.pc.wrapping_add(word.signed(high, if high == 25 { 0 } else { 5 }) << 2))
    };
    let on_bits = |left: u32, right, high| {
        to(Op::BranchBits { left: left as u8, right, if_zero: !word.bit(24) }, high).of([word.source(0)])
    };
    let indirect = |flow| Uop::new(Op::JumpIndirect(flow)).of([word.source(5)]);
    Some(match word.bits {
        _ if word.field(31, 26) == 0b000101 => to(Op::Jump(Flow::Plain), 25),
        _ if word.field(31, 26) == 0b100101 => to(Op::Jump(Flow::Call), 25).to(LINK),
        _ if word.field(30, 25) == 0b011010 => on_bits(64 - word.width(), 0, 23),
        _ if word.field(30, 25) == 0b011011 => {
            on_bits(63 - (32 * word.field(31, 31) + word.field(23, 19)), 63, 18)
        }
        _ if word.matches(0xff00_0010, 0x5400_0000) => to(Op::BranchIf(word.condition(0)), 23).of([NZCV]),
        ERET if mode.el1 => Operation::ExceptionReturn.serial(ERET),
        ERET => Operation::Undefined.serial(ERET),
        bits => match bits & 0xffff_fc1f {
            0xd61f_0000 => indirect(Flow::Plain),
            0xd63f_0000 => indirect(Flow::Call).to(LINK),
            0xd65f_0000 => indirect(Flow::Return),
            _ => return None,
        },
    })
}
