//! Floating point that differs from lane to lane, or from what MXCSR says.

use crate::vector::exceptions::{INEXACT, INPUT_DENORMAL};
use crate::vector::lanes::{lane, ones};
use crate::vector::{FloatControl, FloatOp, Kind, Lanes, Negate, VectorOp, float};

fn run(op: FloatOp, lanes: Lanes, sources: [u128; 3], control: FloatControl) -> (u128, u8) {
    float::execute(op, VectorOp::new(Kind::Float(op), lanes), &sources, 0, control)
}

/// Negates the lanes that have a bit in `which`. A NaN keeps its sign.
fn negate(lanes: Lanes, value: u128, which: u64) -> u128 {
    let bits = lanes.bits();
    let infinity = if bits == 32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
    value
        ^ lanes.build(|index| {
            let is_number = lane(value, bits, index) & ones(bits - 1) <= infinity;
            ((which >> index) & u64::from(is_number)) << (bits - 1)
        })
}

pub fn add_subtract(lanes: Lanes, [a, b]: [u128; 2], control: FloatControl) -> (u128, u8) {
    run(FloatOp::Add, lanes, [a, negate(lanes, b, 0b0101), 0], control)
}

pub fn fused(lanes: Lanes, [a, b, c]: [u128; 3], negated: u64, control: FloatControl) -> (u128, u8) {
    let sources = [negate(lanes, a, negated >> 4), b, negate(lanes, c, negated)];
    run(FloatOp::MultiplyAdd(Negate::Neither), lanes, sources, control)
}

/// The immediate has a rounding, a bit that prefers MXCSR's, and a bit that hides an inexact result.
pub fn round(lanes: Lanes, a: u128, imm: u64, control: FloatControl) -> (u128, u8) {
    let own = FloatControl::x86((control.mxcsr() & !(3 << 13)) | ((imm as u16 & 3) << 13));
    let (result, raised) =
        run(FloatOp::RoundExact, lanes, [a, 0, 0], if imm & 4 == 0 { own } else { control });
    (result, raised & !INPUT_DENORMAL & !if imm & 8 == 0 { 0 } else { INEXACT })
}
