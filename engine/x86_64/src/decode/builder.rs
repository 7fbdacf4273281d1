//! One instruction's operands, and the micro-ops that fetch and replace them.
//!
//! Operands are numbered from 0, the destination. A register that holds a narrow operand may hold
//! anything in its other bits.

use super::Mode;
use crate::exception::vector;
use crate::operation::{Operation, Request};
use crate::regs;
use iced_x86::{Instruction, OpKind, Register};
use wrongpath_uop::status::StatusOp;
use wrongpath_uop::{Access, Barrier, Modifier, Op, Ordering, Reg, Role, Uop};

pub struct Builder<'a> {
    pub instruction: &'a Instruction,
    pub mode: Mode,
    /// Which half of a 256-bit instruction is being decoded, and whether its memory operand has been loaded.
    pub half: usize,
    pub has_loaded: bool,
    out: &'a mut Vec<Uop>,
    temps: u32,
}

/// `base + (index << shift) + displacement`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address {
    base: Reg,
    index: Reg,
    shift: u32,
    displacement: u64,
}

impl Address {
    pub fn at(base: Reg) -> Address {
        Address { base, index: Reg::ZERO, shift: 0, displacement: 0 }
    }

    pub fn plus(self, bytes: i64) -> Address {
        Address { displacement: self.displacement.wrapping_add(bytes as u64), ..self }
    }

    /// A memory operation here; or with `Op::Add`, the address itself.
    pub fn uop(self, op: Op) -> Uop {
        Uop::new(op).of([self.base, self.index]).modified(Modifier::Left, self.shift).imm(self.displacement)
    }

    pub fn load(self, dest: Reg, access: Access) -> Uop {
        self.uop(Op::Load(access)).to(dest)
    }

    pub fn store(self, data: Reg, access: Access) -> Uop {
        self.uop(Op::Store(access)).of([self.base, self.index, data])
    }
}

/// A general register, or a part of one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct General {
    pub reg: Reg,
    pub bits: u32,
    /// AH, CH, DH or BH.
    pub high: bool,
}

impl General {
    pub const AH: General = General { reg: regs::RAX, bits: 8, high: true };

    pub fn low(reg: Reg, bits: u32) -> General {
        General { reg, bits, high: false }
    }

    pub fn of(register: Register) -> Option<General> {
        let from = |first: Register| (register as u32).wrapping_sub(first as u32);
        let low = |number, bits| Some(General::low(Reg::int(number), bits));
        match from(Register::AL) {
            number @ 0..4 => low(number, 8),
            number @ 4..8 => Some(General { reg: Reg::int(number - 4), ..General::AH }),
            number @ 8..20 => low(number - 4, 8),
            _ if from(Register::AX) < 16 => low(from(Register::AX), 16),
            _ if from(Register::EAX) < 16 => low(from(Register::EAX), 32),
            _ if from(Register::RAX) < 16 => low(from(Register::RAX), 64),
            _ => None,
        }
    }
}

/// An `Op::Status` that sets no flags.
pub fn status(op: StatusOp, bits: u32) -> Uop {
    Uop::new(Op::Status(op)).bits(bits)
}

pub fn setting_flags(uop: Uop) -> Uop {
    uop.flags_to(regs::FLAGS).carry_to(regs::CARRY)
}

pub fn shifted(source: Reg, how: Modifier, count: u32) -> Uop {
    Uop::new(Op::Add).of([Reg::ZERO, source]).modified(how, count)
}

/// The low bits of a register, in 64 bits.
pub fn extended(source: Reg, bits: u32, signed: bool) -> Uop {
    let how = match (bits, signed) {
        (8, false) => Modifier::Unsigned8,
        (16, false) => Modifier::Unsigned16,
        (32, false) => Modifier::Unsigned32,
        (8, true) => Modifier::Signed8,
        (16, true) => Modifier::Signed16,
        (32, true) => Modifier::Signed32,
        _ => Modifier::Left,
    };
    shifted(source, how, 0)
}

impl<'a> Builder<'a> {
    pub fn new(instruction: &'a Instruction, mode: Mode, out: &'a mut Vec<Uop>) -> Builder<'a> {
        Builder { instruction, mode, half: 0, has_loaded: false, out, temps: 0 }
    }

    pub fn push(&mut self, uop: Uop) {
        let is_upper = self.half == 1 || uop.dest.is_upper();
        self.out.push(if is_upper && uop.role == Role::Plain { uop.role(Role::UpperHalf) } else { uop });
    }

    pub fn temp(&mut self) -> Reg {
        self.temps += 1;
        regs::temp(self.temps - 1)
    }

    /// Pushes a micro-op whose result goes to a new temporary.
    pub fn compute(&mut self, uop: Uop) -> Reg {
        let temp = self.temp();
        self.push(uop.to(temp));
        temp
    }

    pub fn system(&self, operation: Operation, argument: u64, ordering: Ordering) -> Uop {
        Request { operation, argument, length: self.instruction.len() as u8 }.uop(ordering)
    }

    /// Ends the instruction with a system operation that fetch waits for. It may change any register.
    pub fn serial(&mut self, operation: Operation, argument: u64, operand: Reg) {
        self.push(self.system(operation, argument, Ordering::Serial).of([operand]));
    }

    /// The same for one that is not serialising: what follows runs ahead, and is fetched again.
    pub fn flush(&mut self, operation: Operation, argument: u64, operand: Reg) {
        self.push(self.system(operation, argument, Ordering::Flush).of([operand]));
    }

    pub fn raise(&mut self, exception: u8) {
        self.serial(Operation::Exception, exception.into(), Reg::ZERO);
    }

    pub fn forbid(&mut self) {
        self.raise(vector::GENERAL_PROTECTION);
    }

    pub fn is_memory(&self, operand: u32) -> bool {
        self.instruction.op_kind(operand) == OpKind::Memory
    }

    pub fn general(&self, operand: u32) -> Option<General> {
        General::of(self.instruction.op_register(operand))
    }

    /// Sign-extended where the instruction says so.
    pub fn immediate(&self, operand: u32) -> Option<u64> {
        self.instruction.try_immediate(operand).ok()
    }

    pub fn memory_bits(&self) -> u32 {
        8 * self.instruction.memory_size().size() as u32
    }

    /// The width of a general register or of the memory operand.
    pub fn bits(&self, operand: u32) -> u32 {
        self.general(operand).map_or_else(|| self.memory_bits(), |general| general.bits)
    }

    /// The memory operand's address within its segment.
    pub fn offset(&mut self) -> Address {
        let instruction = self.instruction;
        let [base, index] = [instruction.memory_base(), instruction.memory_index()].map(General::of);
        let reg = |general: Option<General>| general.map_or(Reg::ZERO, |general| general.reg);
        let address = Address {
            base: reg(base),
            index: reg(index),
            shift: instruction.memory_index_scale().ilog2(),
            // It is absolute where the encoding is relative to RIP.
            displacement: instruction.memory_displacement64(),
        };
        match base.or(index) {
            Some(General { bits: 32, .. }) => Address::at(self.compute(address.uop(Op::Add).bits(32))),
            _ => address,
        }
    }

    pub fn address(&mut self) -> Address {
        let offset = self.offset();
        self.in_segment(offset)
    }

    pub fn in_segment(&mut self, offset: Address) -> Address {
        match self.instruction.segment_prefix() {
            Register::FS => self.displace(offset, regs::FS_BASE),
            Register::GS => self.displace(offset, regs::GS_BASE),
            _ => offset,
        }
    }

    pub fn displace(&mut self, address: Address, by: Reg) -> Address {
        match (address.base, address.index) {
            (Reg::ZERO, _) => Address { base: by, ..address },
            (_, Reg::ZERO) => Address { index: by, shift: 0, ..address },
            (base, _) => Address { base: self.compute(Uop::new(Op::Add).of([base, by])), ..address },
        }
    }

    /// The memory operand's address, in a register.
    pub fn pointer(&mut self) -> Reg {
        let address = self.address();
        self.compute(address.uop(Op::Add))
    }

    pub fn read_general(&mut self, general: General) -> Reg {
        if general.high { self.compute(shifted(general.reg, Modifier::Right, 8)) } else { general.reg }
    }

    /// A general register, the memory operand or an immediate.
    pub fn read(&mut self, operand: u32) -> Reg {
        if let Some(general) = self.general(operand) {
            return self.read_general(general);
        }
        let uop = match self.immediate(operand) {
            Some(value) => Uop::sum(Reg::SINK, Reg::ZERO, value).role(Role::Helper),
            None => self.address().load(Reg::SINK, Access::of(self.memory_bits() / 8)),
        };
        self.compute(uop)
    }

    /// The same, as a micro-op's source 1 and immediate.
    pub fn second(&mut self, operand: u32) -> (Reg, u64) {
        self.immediate(operand).map_or_else(|| (self.read(operand), 0), |value| (Reg::ZERO, value))
    }

    pub fn write_general(&mut self, general: General, value: Reg) {
        self.push(Self::written(general, value));
    }

    pub fn written(general @ General { reg, bits, .. }: General, value: Reg) -> Uop {
        if general.high {
            Uop::new(Op::Insert { rotate: 56 }).to(reg).of([value, reg]).imm(0xff00)
        } else if bits < 32 {
            status(StatusOp::Move, bits).to(reg).of([reg, value])
        } else {
            Uop::sum(reg, value, 0).bits(bits)
        }
    }

    pub fn write(&mut self, operand: u32, value: Reg) {
        if let Some(general) = self.general(operand) {
            return self.write_general(general, value);
        }
        let store = self.address().store(value, Access::of(self.memory_bits() / 8));
        self.push(store);
    }

    /// Pushes a micro-op that gives a register's new value, at that register's width.
    pub fn produce(&mut self, general: General, uop: Uop) {
        if general.bits >= 32 {
            return self.push(uop.to(general.reg).bits(general.bits));
        }
        let value = self.compute(uop.bits(general.bits));
        self.write_general(general, value);
    }

    /// Has `change` replace operand 0 in the register that it is given, as `Op::Status` would.
    pub fn modify(&mut self, change: impl FnOnce(&mut Self, Reg)) {
        let Some(general) = self.general(0) else {
            let address = self.address();
            return self.modify_memory(address, change);
        };
        let value = self.read_general(general);
        change(self, value);
        if general.high {
            self.write_general(general, value);
        }
    }

    /// The load takes any fault, so `change` may overwrite the flags.
    pub fn modify_memory(&mut self, address: Address, change: impl FnOnce(&mut Self, Reg)) {
        let value = self.load_to_modify(address, self.memory_bits());
        change(self, value);
        self.push(address.store(value, Access::of(self.memory_bits() / 8)));
        self.end_if_locked();
    }

    pub fn load_to_modify(&mut self, address: Address, bits: u32) -> Reg {
        self.compute(address.load(Reg::SINK, Access { modifies: true, ..Access::of(bits / 8) }))
    }

    pub fn end_if_locked(&mut self) {
        if self.instruction.has_lock_prefix() {
            self.push(Uop::new(Op::Barrier(Barrier::Locked)));
        }
    }

    /// Both groups of flags in one register.
    pub fn all_flags(&mut self) -> Reg {
        self.compute(Uop::new(Op::Or).of([regs::FLAGS, regs::CARRY]))
    }
}
