//! The floating-point state that is not in the micro-ops' registers: the x87's, which MMX shares.
//!
//! No floating-point exception traps. One that is not masked stops the run.

mod arithmetic;
mod command;
mod control;
mod extended;
mod image;
mod number;
mod rounding;
mod stack;
mod transcendental;
mod x87;

pub use command::{Command, Place, X87};
pub use extended::{AVX_STATE, UPPER_HALVES, X87_STATE, image_bytes, supported_state};
pub use stack::Fpu;

use crate::X86_64;
use crate::exception::Exception;
use wrongpath_sim::{Effect, PhysicalMemory, Registers};

/// The FLAGS that COMISD and FCOMI give for less, equal, greater and unordered.
pub const COMPARISON_FLAGS: [i8; 4] = [0x01, 0x40, 0x00, 0x45];

const DONE: Effect = Effect::Value(0);

impl X86_64 {
    /// Runs `Operation::Float`.
    pub(crate) fn execute_float(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
        argument: u64,
        operand: u64,
    ) -> Result<Effect, Exception> {
        let command = Command::unpack(argument);
        if command.waits() && self.fpu.exception_pending() {
            return Ok(unmasked());
        }
        match command {
            Command::X87(instruction) => return self.execute_x87(registers, memory, instruction, operand),
            Command::Wait => {}
            Command::ReadMmx(number) => return Ok(Effect::Value(self.fpu.mmx(number))),
            Command::WriteMmx(number) => self.fpu.set_mmx(number, operand),
            Command::EnterMmx => self.fpu.use_as_mmx(true),
            Command::LeaveMmx => self.fpu.use_as_mmx(false),
            Command::ReadMxcsr => return Ok(Effect::Value(control::mxcsr(registers).into())),
            Command::WriteMxcsr => return control::set_mxcsr(registers, operand as u32),
            Command::ReadXcr0 => self.read_xcr0(registers)?,
            Command::WriteXcr0 => self.write_xcr0(registers)?,
            Command::SaveExtended => self.save_extended(registers, memory, operand)?,
            Command::RestoreExtended => return self.restore_extended(registers, memory, operand),
            Command::Save | Command::Restore if operand % 16 != 0 => return Err(Exception::PROTECTION),
            Command::Save => self.write_virtual(memory, operand, &self.fpu.full_image(registers))?,
            Command::Restore => {
                let mut bytes = [0; image::FULL_BYTES];
                self.read_virtual(memory, operand, &mut bytes)?;
                return self.fpu.restore_full_image(registers, &bytes);
            }
        }
        Ok(DONE)
    }

    /// It works on a copy, so that a fault changes nothing.
    fn execute_x87(
        &mut self,
        registers: &mut Registers,
        memory: &mut PhysicalMemory,
        instruction: X87,
        address: u64,
    ) -> Result<Effect, Exception> {
        let mut buffer = [0; image::X87_BYTES];
        let bytes = &mut buffer[..instruction.place.bytes()];
        if !bytes.is_empty() && !instruction.stores() {
            self.read_virtual(memory, address, bytes)?;
        }
        let mut fpu = self.fpu;
        let Some(raised) = x87::execute(&mut fpu, registers, instruction, bytes) else {
            let name = format!("{:?}", instruction.mnemonic).to_lowercase();
            return Ok(Effect::Unsupported(format!("the instruction `{name}`")));
        };
        if raised & !fpu.control & stack::status::EXCEPTIONS != 0 {
            return Ok(unmasked());
        }
        if !bytes.is_empty() && instruction.stores() {
            self.write_virtual(memory, address, bytes)?;
        }
        self.fpu = fpu;
        Ok(DONE)
    }
}

fn unmasked() -> Effect {
    Effect::Unsupported("an unmasked x87 exception".into())
}
