//! The instructions that save, restore and control the floating-point unit as a whole.

use crate::decode::builder::Builder;
use crate::fpu::Command;
use crate::operation::Operation;
use iced_x86::Mnemonic::*;

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.instruction.mnemonic() {
        Emms => b.push(b.command(Command::LeaveMmx)),
        Stmxcsr => {
            let value = b.compute(b.command(Command::ReadMxcsr));
            b.write(0, value);
        }
        Ldmxcsr => {
            let value = b.read(0);
            b.serial(Operation::Float, Command::WriteMxcsr.pack(), value);
        }
        Fxsave | Fxsave64 => on_image(b, Command::Save),
        Fxrstor | Fxrstor64 => on_image(b, Command::Restore),
        _ => return None,
    }
    Some(())
}

/// FWAIT, which no feature flag covers.
pub fn wait(b: &mut Builder) -> Option<()> {
    (b.instruction.mnemonic() == Wait).then(|| b.push(b.command(Command::Wait)))
}

fn on_image(b: &mut Builder, command: Command) {
    let pointer = b.pointer();
    b.serial(Operation::Float, command.pack(), pointer);
}
