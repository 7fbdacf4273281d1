//! The floating-point control, in Arm's layout or in x86's.

use super::real::Rounding::{self, Down, NearestEven, TowardZero, Up};

/// Rounding and its like: Arm's FPCR, or what [`FloatControl::x86`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControl(pub u32);

/// A bit that FPCR does not use.
const X86: u32 = 1 << 31;

/// A control, unpacked.
#[derive(Clone, Copy)]
pub struct Rules {
    /// x86's conventions for NaNs, denormals and underflow.
    pub x86: bool,
    pub rounding: Rounding,
    pub flush_operands: bool,
    pub flush_results: bool,
    /// In half precision, this stands for both of those.
    pub flush_half: bool,
    pub default_nan: bool,
    pub alternative_half: bool,
}

impl FloatControl {
    /// x86's conventions, under this MXCSR. Every exception counts as masked.
    pub const fn x86(mxcsr: u16) -> FloatControl {
        FloatControl(X86 | mxcsr as u32)
    }

    /// What [`FloatControl::x86`] was given.
    pub const fn mxcsr(self) -> u16 {
        self.0 as u16
    }

    /// Only conversions between precisions know Arm's alternative half precision, and they flush no half.
    #[inline]
    pub(super) fn rules(self, converts: bool) -> Rules {
        let bit = |position: u32| (self.0 >> position) & 1 != 0;
        if self.0 & X86 != 0 {
            Rules {
                x86: true,
                rounding: [NearestEven, Down, Up, TowardZero][(self.0 >> 13) as usize & 3],
                flush_operands: bit(6),
                flush_results: bit(15),
                flush_half: false,
                default_nan: false,
                alternative_half: false,
            }
        } else {
            Rules {
                x86: false,
                rounding: [NearestEven, Up, Down, TowardZero][(self.0 >> 22) as usize & 3],
                flush_operands: bit(24),
                flush_results: bit(24),
                flush_half: bit(19) && !converts,
                default_nan: bit(25),
                alternative_half: bit(26) && converts,
            }
        }
    }
}
