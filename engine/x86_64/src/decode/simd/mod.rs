//! Floating point and SIMD: x87, MMX, SSE to SSE4.2, AVX, AVX2, FMA, F16C, AES-NI and PCLMUL.
//!
//! SSE runs on vector micro-ops. So does MMX, between system operations that fetch and replace its
//! registers, for those are the x87's. An AVX instruction is decoded as the SSE one of the same name, and
//! one of 256 bits once for each half, unless it is among those of `across.rs`.

mod across;
mod convert;
mod crypto;
mod float;
mod fused;
mod integer;
mod masked;
mod movement;
mod operands;
mod permute;
mod state;
mod text;
mod x87;

use super::builder::Builder;
use crate::exception::vector;
use crate::fpu::Command;
use iced_x86::CpuidFeature::{
    AES, AVX, AVX2, CMOV, F16C, FMA, FPU, FPU287, FPU387, FXSR, MMX, PCLMULQDQ, SSE, SSE2, SSE3, SSE4_1,
    SSE4_2, SSSE3, XSAVE,
};

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.instruction.cpuid_features() {
        [FPU | FPU287 | FPU387] | [FPU, CMOV | SSE3] => x87::decode(b),
        [AVX | AVX2 | FMA | F16C] | [AES | PCLMULQDQ, AVX] if !b.mode.avx => {
            b.raise(vector::INVALID_OPCODE);
            Some(())
        }
        [FXSR | XSAVE | MMX | SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 | AES | PCLMULQDQ]
        | [AVX | AVX2 | FMA | F16C]
        | [AES | PCLMULQDQ, AVX] => state::decode(b).or_else(|| data(b)),
        _ => state::wait(b),
    }
}

fn data(b: &mut Builder) -> Option<()> {
    if across::decode(b).or_else(|| masked::decode(b)).is_some() {
        return Some(());
    }
    // The upper half comes first, since it may read the lower half of a source that is also the destination.
    if b.is_wide(0) {
        b.half = 1;
        one_half(b)?;
        b.half = 0;
    }
    one_half(b)?;
    if b.uses_mmx() && b.mmx(0).is_none() {
        b.push(b.command(Command::EnterMmx));
    }
    Some(())
}

fn one_half(b: &mut Builder) -> Option<()> {
    movement::decode(b)
        .or_else(|| integer::decode(b))
        .or_else(|| permute::decode(b))
        .or_else(|| float::decode(b))
        .or_else(|| fused::decode(b))
        .or_else(|| convert::decode(b))
        .or_else(|| crypto::decode(b))
        .or_else(|| text::decode(b))
}
