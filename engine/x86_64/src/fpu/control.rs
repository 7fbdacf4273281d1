//! MXCSR, which the micro-ops hold as their control and their sticky exceptions.

use super::DONE;
use crate::exception::Exception;
use wrongpath_sim::{Effect, Registers};
use wrongpath_uop::vector::FloatControl;
use wrongpath_uop::vector::exceptions::{
    DIVIDE_BY_ZERO, INEXACT, INPUT_DENORMAL, INVALID, OVERFLOW, UNDERFLOW,
};

/// The bits that mask the six exceptions, and also the value at reset.
pub const MASKS: u16 = 0x1f80;
pub const WRITABLE: u32 = 0xffff;

/// The flags, from bit 0 up.
const FLAGS: [u8; 6] = [INVALID, INPUT_DENORMAL, DIVIDE_BY_ZERO, OVERFLOW, UNDERFLOW, INEXACT];

pub fn mxcsr(registers: &Registers) -> u32 {
    let flags = (0..).zip(FLAGS).map(|(bit, flag)| u32::from(registers.float_exceptions & flag != 0) << bit);
    u32::from(registers.float_control.mxcsr()) | flags.sum::<u32>()
}

pub fn set_mxcsr(registers: &mut Registers, value: u32) -> Result<Effect, Exception> {
    if value & !WRITABLE != 0 {
        return Err(Exception::PROTECTION);
    }
    if value as u16 & MASKS != MASKS {
        return Ok(Effect::Unsupported("an unmasked exception in MXCSR".into()));
    }
    registers.float_control = FloatControl::x86(value as u16 >> FLAGS.len() << FLAGS.len());
    registers.float_exceptions = (0..).zip(FLAGS).map(|(bit, flag)| flag * (value >> bit & 1) as u8).sum();
    Ok(DONE)
}
