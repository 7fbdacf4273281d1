//! From instruction bytes to micro-ops. Each file takes one kind of instruction, and gives `None`
//! for what it does not know.

mod arithmetic;
mod atomic;
mod bits;
mod branch;
mod builder;
mod condition;
mod memory;
mod simd;
mod string;
mod system;

use crate::exception::vector;
use crate::features::{Feature, Features};
use crate::operation::{Operation, Request};
use builder::Builder;
use iced_x86::{Decoder, DecoderError, DecoderOptions};
use wrongpath_uop::{Ordering, Reg, Uop};

/// The system state that decoding depends on.
#[derive(Clone, Copy)]
pub struct Mode {
    pub kernel: bool,
    /// The direction flag.
    pub backwards: bool,
    /// Whether the kernel has enabled these two.
    pub xsave: bool,
    pub avx: bool,
    /// They never change.
    pub features: Features,
}

impl Mode {
    #[inline(always)]
    pub fn bits(self) -> u8 {
        u8::from(self.kernel)
            | (u8::from(self.backwards) << 1)
            | (u8::from(self.xsave) << 2)
            | (u8::from(self.avx) << 3)
    }
}

/// A core without TZCNT and LZCNT runs them as BSF and BSR, and compilers count on that.
fn options(features: Features) -> u32 {
    let without = |feature, option| if features.has(feature) { 0 } else { option };
    without(Feature::Bmi1, DecoderOptions::NO_MPFX_0FBC)
        | without(Feature::Lzcnt, DecoderOptions::NO_MPFX_0FBD)
}

/// The decoder gives up after so many.
const LONGEST_BYTES: usize = 15;

/// Gives the instruction's length, unless the bytes end before it does.
pub fn instruction(bytes: &[u8], pc: u64, mode: Mode, out: &mut Vec<Uop>) -> Option<u8> {
    if let [0x0f, 0x04, rest @ ..] = bytes {
        let argument = u16::from_le_bytes(*rest.first_chunk()?).into();
        out.push(Request { operation: Operation::HostCall, argument, length: 4 }.uop(Ordering::Serial));
        return Some(4);
    }
    let mut decoder = Decoder::with_ip(64, bytes, pc, options(mode.features));
    let instruction = decoder.decode();
    if decoder.last_error() == DecoderError::NoMoreBytes {
        return None;
    }
    let start = out.len();
    let builder = &mut Builder::new(&instruction, mode, out);
    let decoded = if instruction.is_invalid() {
        let too_long = instruction.len() == LONGEST_BYTES;
        builder.raise(if too_long { vector::GENERAL_PROTECTION } else { vector::INVALID_OPCODE });
        Some(())
    } else if mode.features.lacking(instruction.cpuid_features()).is_some() {
        None
    } else {
        memory::decode(builder)
            .or_else(|| arithmetic::decode(builder))
            .or_else(|| bits::decode(builder))
            .or_else(|| branch::decode(builder))
            .or_else(|| condition::decode(builder))
            .or_else(|| atomic::decode(builder))
            .or_else(|| string::decode(builder))
            .or_else(|| system::decode(builder, bytes.get(instruction.len()).copied()))
            .or_else(|| simd::decode(builder))
    };
    if decoded.is_none() {
        out.truncate(start);
        Builder::new(&instruction, mode, out).serial(
            Operation::Unknown,
            instruction.code() as u64,
            Reg::ZERO,
        );
    }
    Some(instruction.len() as u8)
}
