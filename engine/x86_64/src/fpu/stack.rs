//! The x87's registers: a ring of eight, and the control and status words.

use super::control;
use serde::{Deserialize, Serialize};
use wrongpath_sim::Registers;
use wrongpath_uop::vector::FloatControl;

/// The bits of the status word. The control word masks each exception with the same bit.
pub mod status {
    pub const INVALID: u16 = 1 << 0;
    pub const DENORMAL: u16 = 1 << 1;
    pub const DIVIDE_BY_ZERO: u16 = 1 << 2;
    pub const OVERFLOW: u16 = 1 << 3;
    pub const UNDERFLOW: u16 = 1 << 4;
    pub const INEXACT: u16 = 1 << 5;
    pub const EXCEPTIONS: u16 = 0x3f;
    pub const STACK_FAULT: u16 = 1 << 6;
    pub const PENDING: u16 = (1 << 7) | (1 << 15);
    pub const C0: u16 = 1 << 8;
    /// Also: the result was rounded away from zero, or the stack fault was an overflow.
    pub const C1: u16 = 1 << 9;
    pub const C2: u16 = 1 << 10;
    pub const C3: u16 = 1 << 14;
}

const TOP_SHIFT: u32 = 11;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct Fpu {
    /// Of 80 bits each, by their place in the ring.
    pub(super) ring: [u128; 8],
    /// A bit for each of those that is not empty.
    pub(super) full: u8,
    top: u8,
    pub(super) control: u16,
    /// Without the top, and without the bits that say that an exception is pending.
    pub(super) status: u16,
}

impl Fpu {
    pub(super) const INITIAL_CONTROL: u16 = 0x037f;

    /// Also sets the registers' floating-point control.
    pub fn reset(registers: &mut Registers) -> Fpu {
        registers.float_control = FloatControl::x86(control::MASKS);
        let mut fpu = Fpu::default();
        fpu.initialise();
        fpu
    }

    pub(super) fn initialise(&mut self) {
        *self = Fpu { ring: self.ring, control: Fpu::INITIAL_CONTROL, ..Fpu::default() };
    }

    pub(super) fn exception_pending(&self) -> bool {
        self.status & !self.control & status::EXCEPTIONS != 0
    }

    pub(super) fn status_word(&self) -> u16 {
        self.status
            | (u16::from(self.top) << TOP_SHIFT)
            | if self.exception_pending() { status::PENDING } else { 0 }
    }

    pub(super) fn set_status_word(&mut self, word: u16) {
        self.top = (word >> TOP_SHIFT) as u8 & 7;
        self.status = word & !(status::PENDING | (7 << TOP_SHIFT));
    }

    pub(super) fn set_control_word(&mut self, word: u16) {
        self.control = (word & 0x1f3f) | 0x0040;
    }

    /// Where ST(depth) is in the ring.
    pub(super) fn slot(&self, depth: u8) -> usize {
        usize::from(self.top + depth) % 8
    }

    pub(super) fn get(&self, depth: u8) -> Option<u128> {
        let slot = self.slot(depth);
        ((self.full >> slot) & 1 != 0).then_some(self.ring[slot])
    }

    pub(super) fn set(&mut self, depth: u8, value: u128) {
        self.ring[self.slot(depth)] = value;
        self.full |= 1 << self.slot(depth);
    }

    pub(super) fn free(&mut self, depth: u8) {
        self.full &= !(1 << self.slot(depth));
    }

    /// Makes ST(depth) the top.
    pub(super) fn turn(&mut self, depth: u8) {
        self.top = self.slot(depth) as u8;
    }

    pub(super) fn pop(&mut self) {
        self.free(0);
        self.turn(1);
    }

    pub(super) fn mmx(&self, number: u8) -> u64 {
        self.ring[usize::from(number)] as u64
    }

    pub(super) fn set_mmx(&mut self, number: u8, value: u64) {
        self.ring[usize::from(number)] = (0xffff << 64) | u128::from(value);
        self.use_as_mmx(true);
    }

    pub(super) fn use_as_mmx(&mut self, in_use: bool) {
        (self.top, self.full) = (0, if in_use { u8::MAX } else { 0 });
    }
}
