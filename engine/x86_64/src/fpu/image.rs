//! The state as FXSAVE, FNSAVE and FNSTENV lay it out in memory.
//!
//! The last instruction's opcode and pointers serve only handlers of unmasked exceptions, and are zero.

use super::control;
use super::number::{Class, Number};
use super::stack::Fpu;
use crate::exception::Exception;
use crate::regs;
use wrongpath_sim::{Effect, Registers};

/// Of FXSAVE's 512, the rest are left to software.
pub const FULL_BYTES: usize = 416;
pub const X87_BYTES: usize = ENVIRONMENT_BYTES + 8 * REGISTER_BYTES;
const ENVIRONMENT_BYTES: usize = 28;
const REGISTER_BYTES: usize = 10;

// Offsets in FXSAVE's image.
pub const MXCSR: usize = 24;
pub const STACK: usize = 32;
pub const VECTORS: usize = 160;

const EMPTY_TAG: u128 = 3;

pub fn from_bytes(bytes: &[u8]) -> u128 {
    let mut all = [0; 16];
    all[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(all)
}

pub fn to_bytes(value: impl Into<u128>, bytes: &mut [u8]) {
    bytes.copy_from_slice(&value.into().to_le_bytes()[..bytes.len()]);
}

/// One half of each YMM register.
pub fn save_vectors(registers: &Registers, half: usize, image: &mut [u8]) {
    for (number, bytes) in (0..).zip(image.chunks_mut(16)) {
        to_bytes(registers.get_wide(regs::ymm(number)[half]), bytes);
    }
}

pub fn load_vectors(registers: &mut Registers, half: usize, image: &[u8]) {
    for (number, bytes) in (0..).zip(image.chunks(16)) {
        registers.set_wide(regs::ymm(number)[half], from_bytes(bytes));
    }
}

impl Fpu {
    pub(super) fn full_image(&self, registers: &Registers) -> [u8; FULL_BYTES] {
        let mut image = [0; FULL_BYTES];
        to_bytes(self.control, &mut image[0..2]);
        to_bytes(self.status_word(), &mut image[2..4]);
        image[4] = self.full;
        to_bytes(control::mxcsr(registers), &mut image[MXCSR..][..4]);
        to_bytes(control::WRITABLE, &mut image[MXCSR + 4..][..4]);
        self.save_stack(&mut image[STACK..VECTORS], 16);
        save_vectors(registers, 0, &mut image[VECTORS..]);
        image
    }

    pub(super) fn restore_full_image(
        &mut self,
        registers: &mut Registers,
        image: &[u8; FULL_BYTES],
    ) -> Result<Effect, Exception> {
        let effect = control::set_mxcsr(registers, from_bytes(&image[MXCSR..][..4]) as u32)?;
        self.set_control_word(from_bytes(&image[0..2]) as u16);
        self.set_status_word(from_bytes(&image[2..4]) as u16);
        self.full = image[4];
        self.restore_stack(&image[STACK..VECTORS], 16);
        load_vectors(registers, 0, &image[VECTORS..]);
        Ok(effect)
    }

    /// The environment, and then the stack if there is room.
    pub(super) fn save(&self, image: &mut [u8]) {
        // The unused upper half of a field is all ones.
        let padded = |word: u16| 0xffff_0000 | u32::from(word);
        let tags = (0..8).map(|slot| self.tag(slot) << (2 * slot)).sum::<u128>() as u16;
        let fields = [padded(self.control), padded(self.status_word()), padded(tags), 0, 0, 0, padded(0)];
        for (field, bytes) in fields.into_iter().zip(image.chunks_mut(4)) {
            to_bytes(field, bytes);
        }
        self.save_stack(&mut image[ENVIRONMENT_BYTES..], REGISTER_BYTES);
    }

    pub(super) fn restore(&mut self, image: &[u8]) {
        let [control, status, tags] = [0, 4, 8].map(|at| from_bytes(&image[at..][..2]));
        self.set_control_word(control as u16);
        self.set_status_word(status as u16);
        self.full = (0..8).map(|slot| u8::from((tags >> (2 * slot)) & 3 != EMPTY_TAG) << slot).sum();
        self.restore_stack(&image[ENVIRONMENT_BYTES..], REGISTER_BYTES);
    }

    fn tag(&self, slot: usize) -> u128 {
        match Number::extended(self.ring[slot]).class {
            _ if (self.full >> slot) & 1 == 0 => EMPTY_TAG,
            Class::Normal => 0,
            Class::Zero => 1,
            _ => 2,
        }
    }

    fn save_stack(&self, image: &mut [u8], stride: usize) {
        for (depth, bytes) in (0..).zip(image.chunks_mut(stride)) {
            to_bytes(self.ring[self.slot(depth)], bytes);
        }
    }

    fn restore_stack(&mut self, image: &[u8], stride: usize) {
        for (depth, bytes) in (0..).zip(image.chunks(stride)) {
            self.ring[self.slot(depth)] = from_bytes(&bytes[..REGISTER_BYTES]);
        }
    }
}
