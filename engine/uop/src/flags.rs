//! The arithmetic flags, and conditions on the low four.

/// The carry out of the low four bits.
pub const HALF_CARRY: u64 = 32;
/// Whether the low byte has an even number of ones.
pub const PARITY: u64 = 16;
pub const NEGATIVE: u64 = 8;
pub const ZERO: u64 = 4;
pub const CARRY: u64 = 2;
pub const OVERFLOW: u64 = 1;

/// A condition as its truth table: bit `f` says whether it holds when the flags are `f`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u16);

impl Condition {
    pub fn when(holds: impl Fn(u64) -> bool) -> Condition {
        Condition((0..16).fold(0, |table, flags| table | (u16::from(holds(flags)) << flags)))
    }

    #[inline(always)]
    pub fn holds(self, flags: u64) -> bool {
        (self.0 >> (flags & 15)) & 1 != 0
    }
}
