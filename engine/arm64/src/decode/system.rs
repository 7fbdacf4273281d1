//! Exceptions, hints, barriers, maintenance and system registers.

use super::word::Word;
use super::{Mode, one, pac};
use crate::features::Features;
use crate::operation::Operation;
use crate::regs::{MONITOR, NZCV, SP_EL0, TEMP, TPIDR_EL0, TPIDR_EL1};
use crate::sysreg::{self, DIT_BIT, FPCR, FPSR, MTE_REGISTERS, Name, RGSR, SSBS_BIT};
use wrongpath_sim::config::LINE_BYTES;
use wrongpath_uop::{Access, Barrier, LineOp, Modifier, Op, Ordering, Reg, Role, Uop};

const FLAGS: Name = (3, 3, 4, 2, 0);

pub fn decode(word: Word, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    let features = word.has;
    let undefined = Operation::Undefined.serial(word.bits);
    if !word.bit(24) {
        return match word.bits & 0xffe0_001f {
            0xd400_0001 => one(out, Operation::SupervisorCall.serial(word.bits)),
            0xd420_0000 => one(out, Operation::Breakpoint.serial(word.bits)),
            // HVC, SMC and HLT: there is no higher level, and no debugger.
            0xd400_0002 | 0xd400_0003 | 0xd440_0000 => one(out, undefined),
            _ => None,
        };
    }
    let name = sysreg::name(word.bits);
    let uop = match name {
        _ if word.field(23, 22) != 0 => return None,
        // With IDST, a read of an ID register traps as a system access.
        (3, 0, 0, 0, 0 | 5 | 6) | (3, 0, 0, 1..=7, _) | (3, 1, 0, 0, 0 | 1 | 4 | 7)
            if !mode.el1 && word.bit(21) =>
        {
            let is_present = features.mte || !MTE_REGISTERS.contains(&name);
            if is_present { Operation::SystemTrap.serial(word.bits) } else { undefined }
        }
        // EL0 may use only what has 3 in op1.
        (_, op1, ..) if op1 != 3 && !mode.el1 => undefined,
        (2 | 3, ..) => register(word, name, mode),
        _ if word.bit(21) => return None,
        (1, ..) => return maintenance(word, name, mode, out),
        _ if word.field(4, 0) != 31 => return None,
        (0, 3, 2, 0, 3) if mode.el1 => Operation::WaitForInterrupt.serial(word.bits),
        (0, 3, 2, 2, 4) => Uop::new(Op::Barrier(Barrier::Csdb)),
        (0, 3, 2, ..) if features.pac => pac::hint(word).unwrap_or(Uop::new(Op::Nop)),
        // Hints. WFE may always return, and the others do nothing on a core without their features.
        (0, 3, 2, ..) => Uop::new(Op::Nop),
        (0, 3, 3, option, kind) => barrier(option, kind, features).unwrap_or(undefined),
        (0, 3, 4, _, 1) if !features.ssbs => undefined,
        (0, 0, 4, _, 3..=5) | (0, 3, 4, _, 1) => Operation::WriteField.flushing(word.bits),
        (0, 3, 4, _, 2) if !features.dit => undefined,
        (0, 3, 4, _, 2 | 6 | 7) => Operation::WriteField.uop(word.bits, Ordering::Relaxed),
        _ => return None,
    };
    // MRS and MSR, also with an immediate. The flags count as any other register.
    let on_system_register = matches!(name, (2 | 3, ..) | (0, _, 4, ..)) && name != FLAGS;
    one(out, if on_system_register { uop.role(Role::SystemRegister) } else { uop })
}

fn barrier(option: u32, kind: u32, features: Features) -> Option<Uop> {
    let barrier = match (kind, option) {
        (2, _) => return Some(Uop::sum(MONITOR, Reg::ZERO, 0)),
        (5, _) => Barrier::Dmb,
        (4, 0 | 4) => Barrier::Ssbb,
        (4, _) => Barrier::Dsb,
        (6, _) => Barrier::Isb,
        (7, _) if features.sb => Barrier::Sb,
        _ => return None,
    };
    Some(Uop::new(Op::Barrier(barrier)))
}

/// Zeroes the line that `address` points into, by accesses of 16 bytes.
pub fn zero_line(address: Reg, access: Access, out: &mut Vec<Uop>) {
    out.push(Uop::new(Op::And).to(TEMP[0]).of([address]).imm(!(LINE_BYTES - 1)));
    let store = Uop::new(Op::Store(access)).of([TEMP[0]]);
    out.extend((0..LINE_BYTES).step_by(16).map(|offset| store.imm(offset)));
}

fn maintenance(word: Word, name: Name, mode: Mode, out: &mut Vec<Uop>) -> Option<()> {
    let with_operand = |uop: Uop| uop.of([word.source(0)]);
    let (_, op1, crn, crm, op2) = name;
    let uop = match (op1, crn, crm, op2) {
        (3, 7, 4, 1) if mode.zero_line => {
            zero_line(word.source(0), Access::of(16), out);
            return Some(());
        }
        (3, 7, 4, 1) => Operation::SystemTrap.serial(word.bits),
        (3, 7, 12 | 13, 1) if !word.has.dpb => return None,
        (3, 7, 5 | 10..=14, 1) if !mode.cache_maintenance => Operation::SystemTrap.serial(word.bits),
        // DC CIVAC and IVAC; DC CVAC, CVAU, CVAP and CVADP.
        (3, 7, 14, 1) | (0, 7, 6, 1) => with_operand(Uop::new(Op::Line(LineOp::Flush))),
        (3, 7, 10..=13, 1) => with_operand(Uop::new(Op::Line(LineOp::Clean))),
        // IC IVAU, IALLU and IALLUIS. Fetch is coherent, as CTR_EL0 says, so they change only timing.
        (3, 7, 5, 1) => with_operand(Uop::new(Op::Line(LineOp::FlushInstructions))),
        (0, 7, 1 | 5, 0) => Operation::EmptyInstructionCache.flushing(word.bits),
        (3, 7, 3, 4 | 5 | 7) if word.has.specres => Operation::RestrictPrediction.flushing(word.bits),
        (0, 7, 8, 0..=3) | (0, 7, 9, 0 | 1) => with_operand(Operation::TranslateAddress.flushing(word.bits)),
        // TLBI. The first row's are for the outer shareable domain, or of a range.
        (0, 8, 1 | 2 | 5 | 6, _) if !word.has.tlbirange => return None,
        (0, 8, 1 | 3 | 7, 0 | 1 | 2 | 3 | 5 | 7) | (0, 8, 2 | 5 | 6, 1 | 3 | 5 | 7) => {
            with_operand(Operation::InvalidateTlb.flushing(word.bits))
        }
        _ => return None,
    };
    one(out, uop)
}

fn register(word: Word, name: Name, mode: Mode) -> Uop {
    let features = word.has;
    let (read, dest, source) = (word.bit(21), word.dest(0), word.source(0));
    let renamed = |reg| if read { Uop::sum(dest, reg, 0) } else { Uop::sum(reg, source, 0) };
    match name {
        (3, 0, 4, 1, 0) if mode.sp_el1 => renamed(SP_EL0),
        (3, 3, 13, 0, 2) => renamed(TPIDR_EL0),
        (3, 0, 13, 0, 4) => renamed(TPIDR_EL1),
        FLAGS if read => Uop::new(Op::Add).to(dest).of([Reg::ZERO, NZCV]).modified(Modifier::Left, 28),
        FLAGS => Uop::new(Op::Insert { rotate: 28 }).to(NZCV).of([source]).imm(15),
        FPCR | FPSR if !mode.float => Operation::FloatTrap.serial(word.bits),
        SSBS_BIT if !features.ssbs => Operation::Undefined.serial(word.bits),
        DIT_BIT if !features.dit => Operation::Undefined.serial(word.bits),
        _ if !features.mte && MTE_REGISTERS.contains(&name) => Operation::Undefined.serial(word.bits),
        _ if !features.pac && sysreg::is_key(name) => Operation::Undefined.serial(word.bits),
        RGSR if read => renamed(Reg::TAG_GENERATOR),
        RGSR => Uop::new(Op::And).to(Reg::TAG_GENERATOR).of([source]).imm(0xff_ff0f),
        _ if read => Operation::ReadRegister.uop(word.bits, Ordering::Relaxed).to(dest),
        _ => Operation::WriteRegister.uop(word.bits, sysreg::write_ordering(name)).of([source]),
    }
}
