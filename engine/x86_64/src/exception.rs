//! Entering and leaving the kernel: exceptions, interrupts and system calls.

use crate::pstate::{INTERRUPTS, NESTED, TRAP};
use crate::regs::{R11, RCX, RSP};
use crate::segment::{CS, SS, Table};
use crate::{X86_64, mmu};
use wrongpath_sim::{Cause, Effect, Fault, PhysicalMemory, Registers};

pub mod vector {
    pub const DIVIDE_ERROR: u8 = 0;
    pub const BREAKPOINT: u8 = 3;
    pub const INVALID_OPCODE: u8 = 6;
    pub const DOUBLE_FAULT: u8 = 8;
    pub const GENERAL_PROTECTION: u8 = 13;
    pub const PAGE_FAULT: u8 = 14;
}

// Offsets in the task state.
const KERNEL_STACK: u64 = 4;
const INTERRUPT_STACKS: u64 = 0x1c;

#[derive(Clone, Copy)]
pub struct Exception {
    pub vector: u8,
    pub error_code: u64,
    /// Of a page fault.
    pub address: u64,
}

impl Exception {
    pub const PROTECTION: Exception = Exception::plain(vector::GENERAL_PROTECTION);

    pub const fn plain(vector: u8) -> Exception {
        Exception { vector, error_code: 0, address: 0 }
    }
}

/// How a handler comes to be entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Plain,
    WithErrorCode(u64),
    /// By INT, whose gate must be open to the caller. The handler returns to this address.
    Software(u64),
}

impl X86_64 {
    /// Changes nothing but the stack's memory if it fails.
    pub(crate) fn enter(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
        vector: u8,
        entry: Entry,
    ) -> Result<(), Exception> {
        let error_code = (u64::from(vector) << 3) | 2;
        let [gate, high] = self.table_entry(memory, Table::Interrupt, 16 * u64::from(vector), error_code)?;
        let (from_kernel, selectors) = (self.segments.in_kernel(), self.segments.selectors);
        let (present, open_to_user, is_trap) =
            ((gate >> 47) & 1 != 0, (gate >> 45) & 3 == 3, (gate >> 40) & 1 != 0);
        if !present || (matches!(entry, Entry::Software(_)) && !from_kernel && !open_to_user) {
            return Err(Exception { error_code, ..Exception::PROTECTION });
        }
        let [stack] = match (gate >> 32) & 7 {
            0 if from_kernel => [registers.get(RSP)],
            0 => self.read_words(true, memory, self.segments.task_base.wrapping_add(KERNEL_STACK))?,
            own => self.read_words(
                true,
                memory,
                self.segments.task_base.wrapping_add(INTERRUPT_STACKS + 8 * own),
            )?,
        };
        let (pushed_code, pc, skipped) = match entry {
            Entry::Plain => (0, registers.pc, 1),
            Entry::WithErrorCode(code) => (code, registers.pc, 0),
            Entry::Software(next) => (0, next, 1),
        };
        let frame = [
            pushed_code,
            pc,
            selectors[CS].into(),
            self.rflags(registers),
            registers.get(RSP),
            selectors[SS].into(),
        ]
        .map(u64::to_le_bytes);
        let frame = frame[skipped..].as_flattened();
        let top = (stack & !15).wrapping_sub(frame.len() as u64);
        self.write_as(true, memory, top, frame)?;

        registers.set(RSP, top);
        registers.pc = (gate & 0xffff) | (gate >> 48 << 16) | (high << 32);
        self.segments.selectors[CS] = (gate >> 16) as u16 & !3;
        if !from_kernel {
            self.segments.selectors[SS] = 0;
        }
        let cleared = TRAP | NESTED | if is_trap { 0 } else { INTERRUPTS };
        self.set_system_flags(registers, self.system_flags & !cleared);
        Ok(())
    }

    /// If not even a double fault can be delivered, nothing changes, and the run ends as a fault loop.
    pub(crate) fn raise(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
        exception: Exception,
    ) {
        let Exception { vector, error_code, address } = exception;
        if vector == vector::PAGE_FAULT {
            self.stored.cr2 = address;
        }
        let entry =
            if matches!(vector, 8 | 10..=14) { Entry::WithErrorCode(error_code) } else { Entry::Plain };
        if self.enter(registers, memory, vector, entry).is_err() && vector != vector::DOUBLE_FAULT {
            self.raise(registers, memory, Exception::plain(vector::DOUBLE_FAULT));
        }
    }

    /// The page table may allow the access after all: a TLB or a walk that ran ahead was out of date.
    pub(crate) fn abort(&mut self, registers: &mut Registers, memory: &mut PhysicalMemory, fault: Fault) {
        let exception = match fault.cause {
            Cause::Arithmetic => Some(Exception::plain(vector::DIVIDE_ERROR)),
            Cause::TagMismatch | Cause::Barred => unreachable!("only arm64 fails in this way"),
            Cause::Misaligned | Cause::Malformed | Cause::Bus => Some(Exception::PROTECTION),
            Cause::Unmapped(_) | Cause::NotAccessed(_) | Cause::Forbidden(_) => {
                mmu::settle(self, memory, fault.address, fault.intent, self.segments.in_kernel()).err()
            }
        };
        if let Some(exception) = exception {
            self.raise(registers, memory, exception);
        }
    }

    pub(crate) fn system_call(&mut self, registers: &mut Registers, next_pc: u64) -> Effect {
        let flags = self.rflags(registers);
        registers.set(RCX, next_pc);
        registers.set(R11, flags);
        let code = (self.stored.star >> 32) as u16 & !3;
        (self.segments.selectors[CS], self.segments.selectors[SS]) = (code, code.wrapping_add(8));
        self.set_rflags(registers, flags & !self.stored.flags_mask);
        registers.pc = self.stored.lstar;
        Effect::Jumped
    }

    pub(crate) fn system_return(&mut self, registers: &mut Registers) -> Effect {
        self.set_rflags(registers, registers.get(R11));
        let first = (self.stored.star >> 48) as u16 | 3;
        (self.segments.selectors[CS], self.segments.selectors[SS]) =
            (first.wrapping_add(16), first.wrapping_add(8));
        registers.pc = registers.get(RCX);
        Effect::Jumped
    }

    pub(crate) fn return_from_exception(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
    ) -> Result<Effect, Exception> {
        let [pc, code, flags, stack, data] =
            self.read_words(self.segments.in_kernel(), memory, registers.get(RSP))?;
        if let Some(refusal) = self.check_code_segment(memory, code as u16)? {
            return Ok(refusal);
        }
        self.set_rflags(registers, flags);
        (self.segments.selectors[CS], self.segments.selectors[SS]) = (code as u16, data as u16);
        registers.set(RSP, stack);
        registers.pc = pc;
        Ok(Effect::Jumped)
    }

    pub(crate) fn return_far(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
    ) -> Result<Effect, Exception> {
        let [pc, code] = self.read_words(self.segments.in_kernel(), memory, registers.get(RSP))?;
        if let Some(refusal) = self.check_code_segment(memory, code as u16)? {
            return Ok(refusal);
        }
        if (code as u16 ^ self.segments.selectors[CS]) & 3 != 0 {
            return Ok(Effect::Unsupported("a far return to another privilege level".into()));
        }
        self.segments.selectors[CS] = code as u16;
        registers.set(RSP, registers.get(RSP).wrapping_add(16));
        registers.pc = pc;
        Ok(Effect::Jumped)
    }

    fn check_code_segment(
        &self,
        memory: &mut PhysicalMemory,
        selector: u16,
    ) -> Result<Option<Effect>, Exception> {
        if selector < 4 || selector & 3 < self.segments.selectors[CS] & 3 {
            return Err(Exception { error_code: (selector & !3).into(), ..Exception::PROTECTION });
        }
        Ok((!self.is_long_mode(memory, selector)?).then(|| Effect::Unsupported("32-bit code".into())))
    }
}
