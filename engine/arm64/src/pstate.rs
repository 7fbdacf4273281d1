//! PSTATE without its flags and BTYPE, in the layout of SPSR_EL1.

use serde::{Deserialize, Serialize};

pub const SP_SELECT: u64 = 1;
pub const EL1: u64 = 1 << 2;
pub const IRQ_MASK: u64 = 1 << 7;
pub const DAIF: u64 = 0xf << 6;
pub const SSBS: u64 = 1 << 12;
pub const PAN: u64 = 1 << 22;
pub const UAO: u64 = 1 << 23;
pub const DIT: u64 = 1 << 24;
pub const TCO: u64 = 1 << 25;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Pstate(pub u64);

impl Pstate {
    #[inline(always)]
    pub fn has(self, bit: u64) -> bool {
        self.0 & bit != 0
    }

    /// Takes the bits of `mask` from `value`.
    pub fn update(&mut self, mask: u64, value: u64) {
        self.0 = (self.0 & !mask) | (value & mask);
    }
}
