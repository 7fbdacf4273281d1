//! RFLAGS. Its arithmetic flags are registers, and the rest is kept here.

use crate::X86_64;
use crate::regs::{CARRY, FLAGS, SYSTEM_FLAGS};
use wrongpath_sim::Registers;
use wrongpath_uop::{flags, status};

/// The bit that always reads as one.
pub const ALWAYS_SET: u64 = 1 << 1;
pub const TRAP: u64 = 1 << 8;
pub const INTERRUPTS: u64 = 1 << 9;
pub const DIRECTION: u64 = 1 << 10;
const IO_LEVEL: u64 = 3 << 12;
pub const NESTED: u64 = 1 << 14;
/// In the kernel, it suspends SMAP instead.
pub const ALIGNMENT_CHECK: u64 = 1 << 18;
const IDENTIFIES: u64 = 1 << 21;

const USER_FLAGS: u64 = TRAP | DIRECTION | NESTED | ALIGNMENT_CHECK | IDENTIFIES;

impl X86_64 {
    pub(crate) fn rflags(&self, registers: &Registers) -> u64 {
        status::pack(registers.get(FLAGS) | registers.get(CARRY)) | self.system_flags | ALWAYS_SET
    }

    /// Sets those that the current privilege level may.
    pub(crate) fn set_rflags(&mut self, registers: &mut Registers, value: u64) {
        let arithmetic = status::unpack(value);
        registers.set(FLAGS, arithmetic & !flags::CARRY);
        registers.set(CARRY, arithmetic & flags::CARRY);
        let allowed = USER_FLAGS | if self.segments.in_kernel() { INTERRUPTS | IO_LEVEL } else { 0 };
        self.set_system_flags(registers, (self.system_flags & !allowed) | (value & allowed));
    }

    pub(crate) fn set_system_flags(&mut self, registers: &mut Registers, value: u64) {
        self.system_flags = value;
        registers.set(SYSTEM_FLAGS, value);
    }

    /// What the flags ask for and the engine lacks.
    pub(crate) fn unsupported_flags(&self) -> Option<&'static str> {
        if self.system_flags & TRAP != 0 {
            Some("single stepping")
        } else if self.system_flags & ALIGNMENT_CHECK != 0 && !self.segments.in_kernel() {
            Some("alignment checking")
        } else {
            None
        }
    }
}
