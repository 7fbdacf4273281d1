//! Taking exceptions to EL1, and returning from them.

use crate::pstate::{DAIF, DIT, EL1, PAN, Pstate, SP_SELECT, SSBS, TCO, UAO};
use crate::sysreg::{SCTLR_DSSBS, SCTLR_SPAN};
use crate::{Arm64, mmu, regs};
use wrongpath_sim::{Cause, Effect, Fault, Intent, Registers};

/// Exception classes. Those of aborts are one higher when taken from EL1.
pub mod class {
    pub const UNKNOWN: u64 = 0x00;
    pub const FLOAT_ACCESS: u64 = 0x07;
    pub const BRANCH_TARGET: u64 = 0x0d;
    pub const SUPERVISOR_CALL: u64 = 0x15;
    pub const SYSTEM_ACCESS: u64 = 0x18;
    pub const INSTRUCTION_ABORT: u64 = 0x20;
    pub const PC_ALIGNMENT: u64 = 0x22;
    pub const DATA_ABORT: u64 = 0x24;
    pub const BREAKPOINT: u64 = 0x3c;
}

const SYNCHRONOUS_VECTOR: u64 = 0;
pub const IRQ_VECTOR: u64 = 0x80;
const BRANCH_TYPE_SHIFT: u32 = 10;
const FLAGS_SHIFT: u32 = 28;

/// The status code of an abort.
pub fn fault_status(cause: Cause) -> u64 {
    match cause {
        Cause::Unmapped(level) => 0x04 | u64::from(level),
        Cause::NotAccessed(level) => 0x08 | u64::from(level),
        Cause::Forbidden(level) => 0x0c | u64::from(level),
        Cause::Barred => 0x04,
        Cause::Bus => 0x10,
        Cause::TagMismatch => 0x11,
        Cause::Misaligned => 0x21,
        Cause::Malformed | Cause::Arithmetic => unreachable!("nothing in AArch64 fails in this way"),
    }
}

impl Arm64 {
    /// The handler returns to `registers.pc`.
    pub(crate) fn enter(&mut self, registers: &mut Registers, vector: u64) {
        let origin = match (self.pstate.has(EL1), self.pstate.has(SP_SELECT)) {
            (true, false) => 0,
            (true, true) => 0x200,
            (false, _) => 0x400,
        };
        let branch_type = u64::from(std::mem::take(&mut registers.branch_type)) << BRANCH_TYPE_SHIFT;
        self.stored.spsr = self.pstate.0 | (registers.get(regs::NZCV) << FLAGS_SHIFT) | branch_type;
        self.stored.elr = mmu::branch_target(&self.stored, registers.pc);
        let pan = self.pstate.has(PAN) || self.stored.sctlr & SCTLR_SPAN == 0;
        let ssbs = self.features.ssbs && self.stored.sctlr & SCTLR_DSSBS != 0;
        let kept = self.pstate.0 & DIT;
        self.pstate =
            Pstate(DAIF | EL1 | SP_SELECT | kept | (u64::from(pan) * PAN) | (u64::from(ssbs) * SSBS));
        self.pstate.update(TCO, u64::from(self.features.mte) * TCO);
        registers.pc = (self.stored.vbar & !0x7ff) + origin + vector;
    }

    pub(crate) fn trap(&mut self, registers: &mut Registers, class: u64, syndrome: u64) -> Effect {
        const FOUR_BYTE_INSTRUCTION: u64 = 1 << 25;
        self.stored.esr = (class << 26) | FOUR_BYTE_INSTRUCTION | syndrome;
        self.enter(registers, SYNCHRONOUS_VECTOR);
        Effect::Trapped
    }

    /// Traps an MRS, MSR or SYS instruction, whose fields the syndrome repeats.
    pub(crate) fn trap_system_access(&mut self, registers: &mut Registers, word: u32) -> Effect {
        let moves = [(19, 2, 20), (5, 3, 17), (16, 3, 14), (12, 4, 10), (0, 5, 5), (8, 4, 1), (21, 1, 0)];
        let syndrome: u32 =
            moves.iter().map(|(from, bits, to)| ((word >> from) & ((1 << bits) - 1)) << to).sum();
        self.trap(registers, class::SYSTEM_ACCESS, syndrome.into())
    }

    pub(crate) fn abort(&mut self, registers: &mut Registers, fault: Fault) {
        const WRITE: u64 = 1 << 6;
        const MAINTENANCE: u64 = 1 << 8;
        let (class, detail) = match fault.intent {
            Intent::Fetch => (class::INSTRUCTION_ABORT, 0),
            Intent::Read => (class::DATA_ABORT, 0),
            Intent::Write => (class::DATA_ABORT, WRITE),
            Intent::Maintain => (class::DATA_ABORT, WRITE | MAINTENANCE),
        };
        let Fault { mut address, mut cause, .. } = fault;
        if fault.intent == Intent::Fetch {
            address = mmu::branch_target(&self.stored, address);
            if address != mmu::without_top_byte(address) {
                cause = Cause::Unmapped(0);
            }
        }
        self.stored.far = address;
        self.trap(registers, class + u64::from(self.pstate.has(EL1)), detail | fault_status(cause));
    }

    pub(crate) fn return_from_exception(&mut self, registers: &mut Registers, target: u64) -> Effect {
        let spsr = self.stored.spsr;
        if !matches!(spsr & 0x1f, 0 | 4 | 5) {
            return Effect::Unsupported(format!("an exception return to mode {:#x}", spsr & 0x1f));
        }
        let has = self.features;
        let optional = (u64::from(has.ssbs) * SSBS) | (u64::from(has.mte) * TCO) | (u64::from(has.dit) * DIT);
        registers.branch_type = u8::from(has.bti) * ((spsr >> BRANCH_TYPE_SHIFT) as u8 & 3);
        self.pstate = Pstate(spsr & (DAIF | EL1 | SP_SELECT | PAN | UAO | optional));
        registers.set(regs::NZCV, (spsr >> FLAGS_SHIFT) & 15);
        registers.set(regs::MONITOR, 0);
        registers.pc = target;
        Effect::Jumped
    }
}
