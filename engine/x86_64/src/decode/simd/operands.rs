//! The operands of MMX, SSE and AVX instructions, and the micro-ops that they commonly make.
//!
//! AVX names its first source apart from its destination. So sources are counted from the last operand.

use crate::decode::builder::{Builder, setting_flags, status};
use crate::fpu::Command;
use crate::operation::Operation;
use crate::regs;
use iced_x86::{EncodingKind, Mnemonic, OpKind, Register};
use std::collections::HashMap;
use std::sync::LazyLock;
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::vector::{FloatOp, Kind, Lanes, MoveOp, VectorOp, X86Op};
use wrongpath_uop::{Access, Op, Ordering, Reg, Uop};

pub const WHOLE: Lanes = Lanes::new(64, 2);

/// By mnemonic: the one without its V, if there is one, or else itself.
static WITHOUT_V: LazyLock<Vec<Mnemonic>> = LazyLock::new(|| {
    let name = |mnemonic: Mnemonic| format!("{mnemonic:?}").to_lowercase();
    let with_v: HashMap<_, _> =
        Mnemonic::values().map(|plain| (format!("v{}", name(plain)), plain)).collect();
    Mnemonic::values().map(|mnemonic| *with_v.get(&name(mnemonic)).unwrap_or(&mnemonic)).collect()
});

pub fn vector(op: VectorOp) -> Uop {
    Uop::new(Op::Vector(op))
}

pub fn movement(op: MoveOp, lanes: Lanes) -> Uop {
    vector(VectorOp::new(Kind::Move(op), lanes))
}

pub fn x86(op: X86Op, lanes: Lanes) -> Uop {
    vector(VectorOp::new(Kind::X86(op), lanes))
}

pub fn copy_of(source: Reg) -> Uop {
    movement(MoveOp::Or, WHOLE).of([source])
}

/// Each lane from the one that `order` numbers, among those of two sources. Those past them are zero.
pub fn permutation(lanes: Lanes, order: impl DoubleEndedIterator<Item = u64>) -> Uop {
    movement(MoveOp::Permute, lanes).imm(order.rfold(0, |imm, lane| (imm << 4) | lane))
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
    pub(super) fn is_vex(&self) -> bool {
        self.instruction.encoding() == EncodingKind::VEX
    }

    /// That of the SSE instruction, for an AVX one that has such a twin.
    pub(super) fn mnemonic(&self) -> Mnemonic {
        let own = self.instruction.mnemonic();
        if self.is_vex() { WITHOUT_V[own as usize] } else { own }
    }

    /// The byte that ends the operands, if one does.
    pub(super) fn selector(&self) -> Option<u64> {
        let has_one = self.instruction.op_kinds().any(|kind| kind == OpKind::Immediate8);
        has_one.then(|| self.instruction.immediate8().into())
    }

    /// The last operand before that byte.
    pub(super) fn last(&self) -> u32 {
        self.instruction.op_count() - 1 - u32::from(self.selector().is_some())
    }

    /// The operand's number among so many registers, if it is one of them.
    pub(super) fn numbered(&self, operand: u32, first: Register, count: u32) -> Option<u32> {
        let number = (self.instruction.op_register(operand) as u32).wrapping_sub(first as u32);
        (number < count).then_some(number)
    }

    /// Whether the operand has 256 bits.
    pub(super) fn is_wide(&self, operand: u32) -> bool {
        self.instruction.op_register(operand).is_ymm()
            || (self.is_memory(operand) && self.memory_bits() == 256)
    }

    /// Both halves of the register that the operand is, or is the lower half of.
    pub(super) fn halves(&self, operand: u32) -> Option<[Reg; 2]> {
        let number =
            self.numbered(operand, Register::XMM0, 16).or(self.numbered(operand, Register::YMM0, 16));
        number.map(regs::ymm)
    }

    /// An XMM register, or the current half of a YMM one.
    pub(super) fn xmm(&self, operand: u32) -> Option<Reg> {
        Some(self.halves(operand)?[if self.is_wide(operand) { self.half } else { 0 }])
    }

    /// A temporary of the current half. The memory operand is in number 0.
    pub(super) fn vector_temp(&self, number: u32) -> Reg {
        regs::wide_temp(number)[self.half]
    }

    pub(super) fn mmx(&self, operand: u32) -> Option<u8> {
        self.numbered(operand, Register::MM0, 8).map(|number| number as u8)
    }

    pub(super) fn uses_mmx(&self) -> bool {
        self.mmx(0).or(self.mmx(1)).is_some()
    }

    /// As many lanes as fill the instruction's registers, or one half of them.
    pub(super) fn lanes(&self, bits: u32) -> Lanes {
        Lanes::filling(bits, if self.uses_mmx() { 64 } else { 128 })
    }

    /// A command that younger micro-ops may run ahead of.
    pub(super) fn command(&self, command: Command) -> Uop {
        self.system(Operation::Float, command.pack(), Ordering::Relaxed)
    }

    /// Of the memory operand, or of its lower half.
    pub(super) fn vector_access(&self) -> Access {
        use Mnemonic::*;
        let bytes = self.memory_bits() / 8;
        let is_aligned = match self.mnemonic() {
            Movaps | Movapd | Movdqa | Movntps | Movntpd | Movntdq | Movntdqa => true,
            Movups | Movupd | Movdqu | Lddqu => false,
            Pcmpistri | Pcmpistrm | Pcmpestri | Pcmpestrm | Pcmpestri64 | Pcmpestrm64 => false,
            _ => bytes == 16 && !self.is_vex(),
        };
        Access::of(bytes.min(16)).aligned_to(if is_aligned { bytes } else { 1 })
    }

    /// Loads a memory operand of any width.
    pub(super) fn load_halves(&mut self, [lower, upper]: [Reg; 2]) {
        let address = self.address();
        self.push(address.uop(Op::LoadVector(self.vector_access())).to(lower));
        if self.memory_bits() == 256 {
            self.push(address.plus(16).uop(Op::LoadVector(Access::of(16))).to(upper));
        }
    }

    /// A vector register or the memory operand. That is loaded whole and once, so before any result is written.
    pub(super) fn read_halves(&mut self, operand: u32) -> Option<[Reg; 2]> {
        if !self.is_memory(operand) {
            return self.halves(operand);
        }
        if !std::mem::replace(&mut self.has_loaded, true) {
            self.load_halves(regs::wide_temp(0));
        }
        Some(regs::wide_temp(0))
    }

    /// A register of any kind, or the memory operand. Of 256 bits, the current half.
    pub(super) fn read_vector(&mut self, operand: u32) -> Reg {
        if let Some(number) = self.mmx(operand) {
            return self.compute(self.command(Command::ReadMmx(number)));
        }
        let half = if self.is_wide(operand) { self.half } else { 0 };
        self.read_halves(operand).map_or_else(|| self.read(operand), |halves| halves[half])
    }

    pub(super) fn read_last(&mut self) -> Reg {
        self.read_vector(self.last())
    }

    pub(super) fn read_both(&mut self) -> [Reg; 2] {
        [self.read_vector(self.last() - 1), self.read_last()]
    }

    pub(super) fn store_vector(&mut self, value: Reg) -> Option<()> {
        let store = self.address().store(value, self.vector_access());
        self.push(store);
        Some(())
    }

    /// Pushes a micro-op that gives an XMM register. AVX clears the upper half, and SSE keeps it.
    pub(super) fn produce_lower(&mut self, [lower, upper]: [Reg; 2], uop: Uop) {
        self.push(uop.to(lower).flags_to(if self.is_vex() { upper } else { Reg::SINK }));
    }

    /// Pushes a micro-op that gives operand 0, of any kind. Of 256 bits, it gives the current half.
    pub(super) fn produce_vector(&mut self, uop: Uop) -> Option<()> {
        if let Some(number) = self.mmx(0) {
            let value = self.compute(uop);
            self.push(self.command(Command::WriteMmx(number)).of([value]));
        } else if self.is_memory(0) {
            self.push(uop.to(self.vector_temp(0)));
            self.store_vector(self.vector_temp(0))?;
        } else if let Some(halves) = self.halves(0).filter(|_| !self.is_wide(0)) {
            self.produce_lower(halves, uop);
        } else {
            self.push(uop.to(self.xmm(0).or(self.general(0).map(|general| general.reg))?));
        }
        Some(())
    }

    /// The same, for a micro-op on the instruction's two sources.
    pub(super) fn produce_from_both(&mut self, uop: Uop) -> Option<()> {
        let sources = self.read_both();
        self.produce_vector(uop.of(sources))
    }

    pub(super) fn produce_from_last(&mut self, uop: Uop) -> Option<()> {
        let source = self.read_last();
        self.produce_vector(uop.of([source]))
    }

    /// From a register that has them as in FLAGS.
    pub(super) fn set_flags(&mut self, packed: Reg) -> Option<()> {
        self.push(setting_flags(status(StatusOp::Unpack, 64)).of([packed]));
        Some(())
    }
}
