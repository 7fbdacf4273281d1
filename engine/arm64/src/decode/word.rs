//! An instruction word, and the fields that many encodings share.

use crate::features::Features;
use wrongpath_uop::Reg;
use wrongpath_uop::flags::{CARRY, Condition, NEGATIVE, OVERFLOW, ZERO};

#[derive(Clone, Copy)]
pub struct Word {
    pub bits: u32,
    pub pc: u64,
    /// The stack pointer that register 31 names in the current mode.
    pub sp: Reg,
    /// What the machine has.
    pub has: Features,
}

impl Word {
    /// Bits `high` down to `low`.
    pub fn field(self, high: u32, low: u32) -> u32 {
        (self.bits >> low) & (u32::MAX >> (31 - (high - low)))
    }

    /// The same, sign-extended.
    pub fn signed(self, high: u32, low: u32) -> u64 {
        i64::from((self.bits << (31 - high)) as i32 >> (31 - high + low)) as u64
    }

    pub fn bit(self, position: u32) -> bool {
        (self.bits >> position) & 1 != 0
    }

    pub fn matches(self, mask: u32, value: u32) -> bool {
        self.bits & mask == value
    }

    /// 64 or 32, by the `sf` bit.
    pub fn width(self) -> u32 {
        if self.bit(31) { 64 } else { 32 }
    }

    fn x_or(self, low: u32, last: Reg) -> Reg {
        match self.field(low + 4, low) {
            31 => last,
            number => Reg::int(number),
        }
    }

    /// The register named at bit `low`, to read: 31 is zero.
    pub fn source(self, low: u32) -> Reg {
        self.x_or(low, Reg::ZERO)
    }

    /// The register named at bit `low`, to write: 31 discards.
    pub fn dest(self, low: u32) -> Reg {
        self.x_or(low, Reg::SINK)
    }

    /// The register named at bit `low`, where 31 is the stack pointer.
    pub fn x_or_sp(self, low: u32) -> Reg {
        self.x_or(low, self.sp)
    }

    pub fn vector(self, low: u32) -> Reg {
        Reg::vector(self.field(low + 4, low))
    }

    /// The condition whose four bits start at `low`.
    pub fn condition(self, low: u32) -> Condition {
        condition(self.field(low + 3, low))
    }
}

pub fn condition(code: u32) -> Condition {
    Condition::when(|flags| {
        let [n, z, c, v] = [NEGATIVE, ZERO, CARRY, OVERFLOW].map(|flag| flags & flag != 0);
        let base = [z, c, n, v, c && !z, n == v, n == v && !z, true][code as usize >> 1];
        base != (code & 1 == 1 && code != 15)
    })
}
