//! Jumps, calls and returns that do not read the flags.

use super::builder::Builder;
use super::memory::{push, step_stack, top_of_stack};
use crate::regs::{RCX, RSP};
use iced_x86::Code;
use wrongpath_uop::{Flow, Op, Reg, Role, Uop};

pub fn decode(b: &mut Builder) -> Option<()> {
    let target = b.instruction.near_branch_target();
    let jump = match b.instruction.code() {
        Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => Uop::new(Op::Jump(Flow::Plain)).imm(target),
        Code::Jmp_rm64 => Uop::new(Op::JumpIndirect(Flow::Plain)).of([b.read(0)]),
        Code::Call_rel32_64 => {
            push_return_address(b);
            Uop::new(Op::Jump(Flow::Call)).imm(target)
        }
        Code::Call_rm64 => {
            let target = match b.read(0) {
                RSP => b.compute(Uop::sum(Reg::SINK, RSP, 0)),
                other => other,
            };
            push_return_address(b);
            Uop::new(Op::JumpIndirect(Flow::Call)).of([target])
        }
        Code::Retnq | Code::Retnq_imm16 => {
            let target = top_of_stack(b);
            step_stack(b, b.instruction.stack_pointer_increment());
            Uop::new(Op::JumpIndirect(Flow::Return)).of([target])
        }
        Code::Jrcxz_rel8_64 => on_count(RCX, 64, true, target),
        Code::Jecxz_rel8_64 => on_count(RCX, 32, true, target),
        Code::Loop_rel8_64_RCX => {
            b.push(Uop::sum(RCX, RCX, u64::MAX));
            on_count(RCX, 64, false, target)
        }
        _ => return None,
    };
    b.push(jump);
    Some(())
}

/// A branch by whether the low bits of a register are zero.
pub fn on_count(count: Reg, bits: u8, if_zero: bool, target: u64) -> Uop {
    Uop::new(Op::BranchBits { left: 64 - bits, right: 0, if_zero }).of([count]).imm(target)
}

fn push_return_address(b: &mut Builder) {
    let address = b.compute(Uop::sum(Reg::SINK, Reg::ZERO, b.instruction.next_ip()).role(Role::Helper));
    push(b, address);
}
