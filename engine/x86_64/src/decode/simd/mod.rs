//! Floating point and SIMD, as in the x86-64 baseline: x87, MMX, SSE and SSE2.
//!
//! SSE runs on vector micro-ops. So does MMX, between system operations that fetch and replace its
//! registers, for those are the x87's.

mod convert;
mod float;
mod integer;
mod movement;
mod operands;
mod permute;
mod state;
mod x87;

use super::builder::Builder;
use crate::fpu::Command;
use iced_x86::CpuidFeature::{CMOV, FPU, FPU287, FPU387, FXSR, MMX, SSE, SSE2};

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.instruction.cpuid_features() {
        [FPU | FPU287 | FPU387] | [FPU, CMOV] => x87::decode(b),
        [FXSR | MMX | SSE | SSE2] => state::decode(b).or_else(|| data(b)),
        _ => state::wait(b),
    }
}

fn data(b: &mut Builder) -> Option<()> {
    movement::decode(b)
        .or_else(|| integer::decode(b))
        .or_else(|| permute::decode(b))
        .or_else(|| float::decode(b))
        .or_else(|| convert::decode(b))?;
    if b.uses_mmx() && b.mmx(0).is_none() {
        b.push(b.command(Command::EnterMmx));
    }
    Some(())
}
