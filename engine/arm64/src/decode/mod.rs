//! From instruction words to micro-ops. Each file takes one top-level group of the encoding, and gives
//! `None` for what it does not know.

mod atomic;
mod branch;
mod bti;
mod flags;
mod immediate;
mod memory;
mod pac;
mod register;
mod simd;
mod system;
mod tags;
mod word;

use crate::features::Features;
use crate::operation::Operation;
use crate::regs;
use word::Word;
use wrongpath_uop::Uop;

/// The system state that decoding depends on.
#[derive(Clone, Copy)]
pub struct Mode {
    pub el1: bool,
    pub sp_el1: bool,
    // What the current level may use.
    pub float: bool,
    pub cache_maintenance: bool,
    pub zero_line: bool,
    /// SCTLR's nAA.
    pub unaligned_ordered: bool,
    /// SCTLR's BT0 or BT1.
    pub strict_landings: bool,
}

impl Mode {
    #[inline(always)]
    pub fn bits(self) -> u8 {
        let Mode { el1, sp_el1, float, cache_maintenance, zero_line, unaligned_ordered, strict_landings } =
            self;
        [el1, sp_el1, float, cache_maintenance, zero_line, unaligned_ordered, strict_landings]
            .into_iter()
            .fold(0, |bits, set| (bits << 1) | u8::from(set))
    }
}

/// In a guarded page, `guard` is PSTATE.BTYPE.
pub fn instruction(bits: u32, pc: u64, mode: Mode, has: Features, guard: Option<u8>, out: &mut Vec<Uop>) {
    let word = Word { bits, pc, sp: if mode.sp_el1 { regs::SP_EL1 } else { regs::SP_EL0 }, has };
    if guard.is_some_and(|branch_type| !bti::accepts(word, mode, branch_type)) {
        return out.push(Operation::BadBranchTarget.serial(bits));
    }
    let start = out.len();
    if any_group(word, mode, out).is_none() {
        let is_taken_away = any_group(Word { has: Features::ALL, ..word }, mode, out).is_some();
        out.truncate(start);
        out.push(if is_taken_away { Operation::Undefined } else { Operation::Unknown }.serial(bits));
    } else if let (true, Some(last)) = (has.bti, out.last_mut()) {
        bti::mark(word, guard.is_some(), last);
    }
}

/// `None` also for an instruction of a feature that the machine lacks.
fn any_group(word: Word, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    let (start, Word { bits, has, .. }) = (out.len(), word);
    if let Some(uop) = flags::decode(word) {
        return has.flagm.then(|| out.push(uop));
    }
    let decoded = match word.field(28, 25) {
        _ if word.matches(0xff00_ffff, 0xff00_0110) => one(out, Operation::HostCall.serial(bits)),
        _ if word.field(31, 16) == 0 => one(out, Operation::Undefined.serial(bits)),
        0b0000..=0b0011 => None,
        0b1000 | 0b1001 => immediate::decode(word).map(|uop| out.push(uop)),
        0b1010 if word.field(31, 29) == 0b110 => system::decode(word, mode, out),
        0b1010 | 0b1011 => branch::decode(word, mode).map(|uop| out.push(uop)),
        0b0101 | 0b1101 => register::decode(word).map(|uop| out.push(uop)),
        _ if word.bit(26) && !mode.float => one(out, Operation::FloatTrap.serial(bits)),
        0b0111 | 0b1111 => simd::data(word, out),
        _ if word.matches(0xbe00_0000, 0x0c00_0000) => simd::structure(word, out),
        _ => memory::decode(word, out),
    };
    if decoded.is_some() {
        if has.mte {
            tags::exempt(word, &mut out[start..]);
        }
        if has.lse2 && mode.unaligned_ordered {
            atomic::free_if_ordered(word, &mut out[start..]);
        }
        return decoded;
    }
    out.truncate(start);
    let is_present = (tags::decode(word, mode, out).map(|()| has.mte))
        .or_else(|| pac::decode(word, mode, out).map(|()| has.pac));
    is_present?.then_some(())
}

fn one(out: &mut Vec<Uop>, uop: Uop) -> Option<()> {
    out.push(uop);
    Some(())
}
