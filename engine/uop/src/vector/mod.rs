//! Floating point and SIMD.

use crate::Unit;

/// Rounding and its like, in the layout of Arm's FPCR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControl(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorOp(u8);

impl VectorOp {
    pub fn unit(self) -> Unit {
        Unit::Vector
    }
}

/// The result, and the exception flags raised, in the layout of the low byte of FPSR (saturation is bit 6).
pub fn execute(_: VectorOp, _: [u128; 3], _: u64, _: FloatControl) -> (u128, u8) {
    (0, 0)
}
