//! One micro-op on the functional core's fast path. All that is rare leaves through [`Outcome`].

use super::shortcuts::Shortcuts;
use crate::ram::low_bytes;
use crate::{Context, Intent, Ram, Registers};
use wrongpath_uop::tag::TagControl;
use wrongpath_uop::vector::FloatControl;
use wrongpath_uop::{Access, Executor, LineOp, Uop};

#[derive(Clone, Copy)]
pub enum Outcome {
    Next,
    Jump(u64),
    /// Nothing was done: the access has no shortcut.
    Access(Intent),
    ArithmeticFault,
    PointerCode,
    System,
}

pub struct Step<'a> {
    pub uop: &'a Uop,
    pub registers: &'a mut Registers,
    pub ram: &'a mut Ram,
    pub shortcuts: &'a Shortcuts,
    pub context: &'a Context,
    /// Only the last instruction of a block asks for the address after it.
    pub block_end: u64,
    /// When the block began.
    pub now: &'a u64,
}

impl Step<'_> {
    #[inline(always)]
    fn shortcut(&self, rights: &[u8; 2], address: u64, access: Access) -> Option<u64> {
        if address as u8 & access.alignment_mask != 0 {
            return None;
        }
        self.shortcuts.get(rights[usize::from(access.unprivileged)], address, access.bytes)
    }
}

impl Executor for Step<'_> {
    type Outcome = Outcome;

    #[inline(always)]
    fn source(&self, slot: usize) -> u64 {
        self.registers.get(self.uop.sources[slot])
    }

    #[inline(always)]
    fn wide_source(&self, slot: usize) -> u128 {
        self.registers.get_wide(self.uop.sources[slot])
    }

    #[inline(always)]
    fn next_pc(&self) -> u64 {
        self.block_end
    }

    #[inline(always)]
    fn now(&self) -> u64 {
        *self.now
    }

    #[inline(always)]
    fn float_control(&self) -> FloatControl {
        self.registers.float_control
    }

    #[inline(always)]
    fn tag_control(&self) -> TagControl {
        self.context.tag_control
    }

    #[inline(always)]
    fn set_result(&mut self, value: u64) {
        self.registers.set(self.uop.dest, value);
    }

    #[inline(always)]
    fn set_wide_result(&mut self, value: u128) {
        self.registers.set_wide(self.uop.dest, value);
    }

    #[inline(always)]
    fn set_flags(&mut self, value: u64) {
        self.registers.set(self.uop.flags_dest, value);
    }

    #[inline(always)]
    fn set_carry(&mut self, value: u64) {
        self.registers.set(self.uop.carry_dest, value);
    }

    #[inline(always)]
    fn clear_second(&mut self) {
        self.registers.set_wide(self.uop.flags_dest, 0);
    }

    #[inline(always)]
    fn raise_float(&mut self, exceptions: u8) {
        self.registers.float_exceptions |= exceptions;
    }

    #[inline(always)]
    fn done(&mut self) -> Outcome {
        Outcome::Next
    }

    #[inline(always)]
    fn finish_instruction(&mut self) -> Outcome {
        self.branch(false, 0)
    }

    #[inline(always)]
    fn arithmetic_fault(&mut self) -> Outcome {
        Outcome::ArithmeticFault
    }

    #[inline(always)]
    fn branch(&mut self, taken: bool, target: u64) -> Outcome {
        self.registers.branch_type = self.uop.branch_type();
        Outcome::Jump(if taken { target } else { self.block_end })
    }

    #[inline(always)]
    fn load(&mut self, address: u64, access: Access) -> Outcome {
        let rights = if access.modifies { &self.context.write } else { &self.context.read };
        let Some(phys) = self.shortcut(rights, address, access) else {
            return Outcome::Access(Intent::of_load(access));
        };
        self.set_result(self.uop.narrow(access.extend(self.ram.read_u64(phys))));
        Outcome::Next
    }

    #[inline(always)]
    fn load_vector(&mut self, address: u64, access: Access) -> Outcome {
        let Some(phys) = self.shortcut(&self.context.read, address, access) else {
            return Outcome::Access(Intent::Read);
        };
        self.set_wide_result(low_bytes(self.ram.read_u128(phys), access.bytes));
        self.clear_second();
        Outcome::Next
    }

    #[inline(always)]
    fn store(&mut self, address: u64, access: Access) -> Outcome {
        let Some(phys) = self.shortcut(&self.context.write, address, access) else {
            return Outcome::Access(Intent::Write);
        };
        self.ram.write(phys, access.bytes, self.wide_source(2));
        Outcome::Next
    }

    #[inline(always)]
    fn load_tags(&mut self, _: u64) -> Outcome {
        Outcome::Access(Intent::Read)
    }

    #[inline(always)]
    fn store_tags(&mut self, _: u64) -> Outcome {
        Outcome::Access(Intent::Write)
    }

    #[inline(always)]
    fn prefetch(&mut self, _: u64) -> Outcome {
        Outcome::Next
    }

    #[inline(always)]
    fn line(&mut self, address: u64, _: LineOp) -> Outcome {
        match self.shortcut(&self.context.read, address, Access::of(1)) {
            Some(_) => Outcome::Next,
            None => Outcome::Access(Intent::Maintain),
        }
    }

    #[inline(always)]
    fn pointer_code(&mut self) -> Outcome {
        Outcome::PointerCode
    }

    #[inline(always)]
    fn system(&mut self) -> Outcome {
        Outcome::System
    }
}
