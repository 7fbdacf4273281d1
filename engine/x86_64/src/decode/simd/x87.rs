//! The x87. Each instruction is one system operation, which the floating-point unit runs at commit.

use crate::decode::builder::Builder;
use crate::fpu::{Command, Place, X87};
use crate::operation::Operation;
use iced_x86::Mnemonic::{Fcomi, Fcomip, Fnstsw, Fucomi, Fucomip};
use iced_x86::{MemorySize, Register};
use wrongpath_uop::Reg;

pub fn decode(b: &mut Builder) -> Option<()> {
    let (mnemonic, count) = (b.instruction.mnemonic(), b.instruction.op_count());
    let stack = |operand| b.numbered(operand, Register::ST0, 8).map(|number| number as u8);
    let in_memory = count > 0 && b.is_memory(count - 1);
    let place = match b.instruction.memory_size() {
        _ if !in_memory => Place::Stack(stack(count.saturating_sub(1)).unwrap_or(1)),
        MemorySize::FpuEnv14 | MemorySize::FpuState94 => return None,
        size @ (MemorySize::Float32 | MemorySize::Float64 | MemorySize::Float80) => {
            Place::Float(size.size() as u8)
        }
        size => Place::Integer(size.size() as u8),
    };
    let target = if count == 2 { stack(0)? } else { 0 };
    let instruction = X87 { mnemonic, target, place };
    let command = Command::X87(instruction);
    let pointer = if in_memory { b.pointer() } else { Reg::ZERO };
    // Younger micro-ops would not see what it writes to memory or to a renamed register.
    if (in_memory && instruction.stores()) || matches!(mnemonic, Fnstsw | Fcomi | Fcomip | Fucomi | Fucomip) {
        b.serial(Operation::Float, command.pack(), pointer);
    } else {
        b.push(b.command(command).of([pointer]));
    }
    Some(())
}
