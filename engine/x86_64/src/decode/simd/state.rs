//! The instructions that save, restore and control the floating-point unit as a whole.

use crate::decode::builder::Builder;
use crate::exception::vector;
use crate::fpu::Command;
use crate::operation::Operation;
use iced_x86::CpuidFeature::XSAVE;
use iced_x86::Mnemonic::*;
use wrongpath_uop::Reg;

pub fn decode(b: &mut Builder) -> Option<()> {
    match b.mnemonic() {
        _ if b.instruction.cpuid_features() == [XSAVE] && !b.mode.xsave => b.raise(vector::INVALID_OPCODE),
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
        Xsave | Xsave64 => on_image(b, Command::SaveExtended),
        Xrstor | Xrstor64 => on_image(b, Command::RestoreExtended),
        Xgetbv => b.flush(Operation::Float, Command::ReadXcr0.pack(), Reg::ZERO),
        Xsetbv => b.serial(Operation::Float, Command::WriteXcr0.pack(), Reg::ZERO),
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
