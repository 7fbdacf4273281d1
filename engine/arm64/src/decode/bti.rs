//! Branch target identification: what an indirect branch asks of its target, and which targets will do.

use super::Mode;
use super::word::Word;
use wrongpath_uop::{Flow, Op, Uop};

// The values of PSTATE.BTYPE.
const JUMP_OR_CALL: u8 = 1;
const CALL: u8 = 2;
const JUMP: u8 = 3;

/// Gives an instruction's last micro-op its branch type.
pub fn mark(word: Word, guarded: bool, uop: &mut Uop) {
    let branch_type = match uop.op {
        Op::JumpIndirect(Flow::Call) => CALL,
        // A linker's veneers call through X16 and X17.
        Op::JumpIndirect(Flow::Plain) if guarded && !matches!(word.field(9, 5), 16 | 17) => JUMP,
        Op::JumpIndirect(Flow::Plain) => JUMP_OR_CALL,
        _ => return,
    };
    uop.imm = branch_type.into();
}

/// Whether a branch of this type may land on the instruction, in a guarded page.
pub fn accepts(word: Word, mode: Mode, branch_type: u8) -> bool {
    match word.bits {
        _ if branch_type == 0 => true,
        // BTI, whose bit 6 admits calls, and bit 7 jumps.
        _ if word.matches(0xffff_ff3f, 0xd503_241f) => {
            (word.bit(6) && branch_type != JUMP) || (word.bit(7) && branch_type != CALL)
        }
        // PACIASP and PACIBSP.
        0xd503_233f | 0xd503_237f => branch_type != JUMP || !mode.strict_landings,
        // BRK and HLT take their own exceptions.
        bits => matches!(bits & 0xffe0_001f, 0xd420_0000 | 0xd440_0000),
    }
}
