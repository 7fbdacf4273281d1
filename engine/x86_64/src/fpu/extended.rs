//! XSAVE, XRSTOR and XCR0. The image is FXSAVE's, then a header, then the upper halves of the YMM registers.

use super::image::{FULL_BYTES, MXCSR, STACK, VECTORS, load_vectors, save_vectors, to_bytes};
use super::stack::Fpu;
use crate::X86_64;
use crate::exception::Exception;
use crate::features::{Feature, Features};
use crate::regs::{RAX, RCX, RDX};
use std::ops::Range;
use wrongpath_sim::{Effect, PhysicalMemory, Registers};

// The components of the state, as XCR0 and the header have them.
pub const X87_STATE: u64 = 1;
const SSE_STATE: u64 = 2;
pub const AVX_STATE: u64 = 4;

const HEADER: usize = 512;
pub const UPPER_HALVES: Range<usize> = 576..832;

/// Where each part of the image is, and the components that it goes with.
const PARTS: [(Range<usize>, u64); 5] = [
    (0..MXCSR, X87_STATE),
    (MXCSR..STACK, SSE_STATE | AVX_STATE),
    (STACK..VECTORS, X87_STATE),
    (VECTORS..FULL_BYTES, SSE_STATE),
    (UPPER_HALVES, AVX_STATE),
];

pub fn supported_state(features: Features) -> u64 {
    X87_STATE | SSE_STATE | if features.has(Feature::Avx) { AVX_STATE } else { 0 }
}

pub fn image_bytes(components: u64) -> usize {
    if components & AVX_STATE == 0 { UPPER_HALVES.start } else { UPPER_HALVES.end }
}

fn parts(components: u64) -> impl Iterator<Item = Range<usize>> {
    PARTS.into_iter().filter(move |(_, owners)| owners & components != 0).map(|(part, _)| part)
}

/// EDX and EAX.
fn requested(registers: &Registers) -> u64 {
    (registers.get(RDX) << 32) | (registers.get(RAX) & 0xffff_ffff)
}

fn require(holds: bool) -> Result<(), Exception> {
    if holds { Ok(()) } else { Err(Exception::PROTECTION) }
}

impl X86_64 {
    pub(super) fn read_xcr0(&self, registers: &mut Registers) -> Result<(), Exception> {
        require(registers.get(RCX) as u32 == 0)?;
        registers.set(RAX, self.stored.xcr0);
        registers.set(RDX, 0);
        Ok(())
    }

    pub(super) fn write_xcr0(&mut self, registers: &Registers) -> Result<(), Exception> {
        let value = requested(registers);
        require(registers.get(RCX) as u32 == 0 && value & !supported_state(self.features) == 0)?;
        require(value & X87_STATE != 0 && value & (SSE_STATE | AVX_STATE) != AVX_STATE)?;
        self.stored.xcr0 = value;
        Ok(())
    }

    fn extended_image(&self, registers: &Registers) -> [u8; UPPER_HALVES.end] {
        let mut image = [0; UPPER_HALVES.end];
        image[..FULL_BYTES].copy_from_slice(&self.fpu.full_image(registers));
        save_vectors(registers, 1, &mut image[UPPER_HALVES]);
        image
    }

    /// Every component that it saves is marked as in use, which the architecture allows.
    pub(super) fn save_extended(
        &self,
        registers: &Registers,
        memory: &mut PhysicalMemory,
        address: u64,
    ) -> Result<(), Exception> {
        require(address % 64 == 0)?;
        let (components, image) = (requested(registers) & self.stored.xcr0, self.extended_image(registers));
        for part in parts(components) {
            self.write_virtual(memory, address.wrapping_add(part.start as u64), &image[part])?;
        }
        let header = address.wrapping_add(HEADER as u64);
        let [in_use] = self.read_words(self.segments.in_kernel(), memory, header)?;
        self.write_virtual(memory, header, &(in_use | components).to_le_bytes())
    }

    pub(super) fn restore_extended(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
        address: u64,
    ) -> Result<Effect, Exception> {
        require(address % 64 == 0)?;
        let [in_use, compacted, reserved] =
            self.read_words(self.segments.in_kernel(), memory, address.wrapping_add(HEADER as u64))?;
        require((in_use & !self.stored.xcr0) | compacted | reserved == 0)?;
        let (components, mut image) =
            (requested(registers) & self.stored.xcr0, self.extended_image(registers));
        for part in parts(components) {
            // MXCSR is loaded even if its components are not in use.
            if part.start == MXCSR || parts(in_use).any(|used| used == part) {
                self.read_virtual(memory, address.wrapping_add(part.start as u64), &mut image[part])?;
            } else {
                image[part].fill(0);
            }
        }
        if components & !in_use & X87_STATE != 0 {
            to_bytes(Fpu::INITIAL_CONTROL, &mut image[..2]);
        }
        let effect = self.fpu.restore_full_image(registers, image.first_chunk().expect("it is longer"))?;
        load_vectors(registers, 1, &image[UPPER_HALVES]);
        Ok(effect)
    }
}
