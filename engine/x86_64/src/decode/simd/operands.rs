//! The operands of MMX and SSE instructions, and the micro-ops that they commonly make.

use crate::decode::builder::Builder;
use crate::fpu::Command;
use crate::operation::Operation;
use crate::regs;
use iced_x86::{Mnemonic, Register};
use wrongpath_uop::vector::{FloatOp, Kind, Lanes, MoveOp, VectorOp};
use wrongpath_uop::{Access, Op, Ordering, Reg, Uop};

pub fn vector(op: VectorOp) -> Uop {
    Uop::new(Op::Vector(op))
}

pub fn movement(op: MoveOp, lanes: Lanes) -> Uop {
    vector(VectorOp::new(Kind::Move(op), lanes))
}

/// A floating-point operation, and what it takes as `c` to keep the rest of `old`, if there is any.
pub fn float_into(op: FloatOp, lanes: Lanes, old: Reg) -> (VectorOp, Reg) {
    if lanes.total_bits() == 128 || old == Reg::ZERO {
        (VectorOp::new(Kind::Float(op), lanes), Reg::ZERO)
    } else {
        (VectorOp::new(Kind::FloatInto(op), lanes), old)
    }
}

impl Builder<'_> {
    /// The operand's number among so many registers, if it is one of them.
    pub(super) fn numbered(&self, operand: u32, first: Register, count: u32) -> Option<u32> {
        let number = (self.instruction.op_register(operand) as u32).wrapping_sub(first as u32);
        (number < count).then_some(number)
    }

    pub(super) fn xmm(&self, operand: u32) -> Option<Reg> {
        self.numbered(operand, Register::XMM0, 16).map(Reg::vector)
    }

    pub(super) fn mmx(&self, operand: u32) -> Option<u8> {
        self.numbered(operand, Register::MM0, 8).map(|number| number as u8)
    }

    pub(super) fn uses_mmx(&self) -> bool {
        self.mmx(0).or(self.mmx(1)).is_some()
    }

    /// As many lanes as fill the instruction's registers.
    pub(super) fn lanes(&self, bits: u32) -> Lanes {
        Lanes::filling(bits, if self.uses_mmx() { 64 } else { 128 })
    }

    /// A command that younger micro-ops may run ahead of.
    pub(super) fn command(&self, command: Command) -> Uop {
        self.system(Operation::Float, command.pack(), Ordering::Relaxed)
    }

    pub(super) fn vector_access(&self) -> Access {
        let bytes = self.memory_bits() / 8;
        match self.instruction.mnemonic() {
            Mnemonic::Movups | Mnemonic::Movupd | Mnemonic::Movdqu => Access::of(bytes),
            _ => Access::of(bytes).aligned_to(if bytes == 16 { 16 } else { 1 }),
        }
    }

    pub(super) fn load_vector(&mut self, dest: Reg) {
        let load = self.address().uop(Op::LoadVector(self.vector_access())).to(dest);
        self.push(load);
    }

    /// A register of any kind, or the memory operand.
    pub(super) fn read_vector(&mut self, operand: u32) -> Reg {
        if let Some(number) = self.mmx(operand) {
            return self.compute(self.command(Command::ReadMmx(number)));
        }
        if self.is_memory(operand) {
            self.load_vector(regs::vector_temp(0));
            return regs::vector_temp(0);
        }
        self.xmm(operand).unwrap_or_else(|| self.read(operand))
    }

    pub(super) fn read_both(&mut self) -> [Reg; 2] {
        [self.read_vector(0), self.read_vector(1)]
    }

    /// Pushes a micro-op that gives all of operand 0, a register of any kind.
    pub(super) fn produce_vector(&mut self, uop: Uop) -> Option<()> {
        let last = match self.mmx(0) {
            Some(number) => {
                let value = self.compute(uop);
                self.command(Command::WriteMmx(number)).of([value])
            }
            None => uop.to(self.xmm(0).or(self.general(0).map(|general| general.reg))?),
        };
        self.push(last);
        Some(())
    }
}
