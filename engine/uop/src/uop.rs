//! One micro-op, and the words that decoders build it with.

use crate::{Access, Modifier, Op, Reg, Role, Unit};

pub const SOURCES: usize = 3;
pub const DESTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uop {
    pub op: Op,
    pub imm: u64,
    pub sources: [Reg; SOURCES],
    pub dest: Reg,
    /// A micro-op that writes a vector sets no flags, and clears this register instead.
    pub flags_dest: Reg,
    /// Where `Op::Status` puts the carry, which is then not among its other flags.
    pub carry_dest: Reg,
    pub modifier: Modifier,
    pub shift: u8,
    /// 64 less the width of an integer operation. So many high bits of its result are zero.
    pub spare_bits: u8,
    pub unit: Unit,
    pub role: Role,

    // Its place in a block of decoded code. Decoders leave these alone.
    /// The bytes from the start of the block to its instruction.
    pub offset: u16,
    /// The bytes in its instruction.
    pub length: u8,
    /// How many micro-ops of its instruction come before it, not counting a [`Role::StackStep`], which is never the first.
    pub rank: u8,
    pub last: bool,
}

// Blocks of these are the hottest data of both cores.
const _: () = assert!(size_of::<Uop>() <= 32);

impl Uop {
    pub fn new(op: Op) -> Uop {
        Uop {
            op,
            imm: 0,
            sources: [Reg::ZERO; SOURCES],
            dest: Reg::SINK,
            flags_dest: Reg::SINK,
            carry_dest: Reg::SINK,
            modifier: Modifier::Left,
            shift: 0,
            spare_bits: 0,
            unit: op.unit(),
            role: if op == Op::Move { Role::Copy } else { Role::Plain },
            offset: 0,
            length: 0,
            rank: 0,
            last: false,
        }
    }

    /// `dest = source + imm`: also a move, or with `Reg::ZERO` a constant.
    pub fn sum(dest: Reg, source: Reg, imm: u64) -> Uop {
        Uop::new(Op::Add).to(dest).of([source]).imm(imm)
    }

    /// An instruction that copies a register. Onto itself it only clears high bits, which takes an ALU.
    pub fn copy(dest: Reg, source: Reg) -> Uop {
        Uop::new(if dest == source || dest == Reg::SINK { Op::Add } else { Op::Move }).to(dest).of([source])
    }

    /// A `LoadPart` or `StorePart`, `offset` bytes into the `length` at `address`.
    pub fn part(op: Op, address: Reg, length: Reg, offset: u64) -> Uop {
        // The shift keeps the length out of the address.
        Uop::new(op).of([address, length]).modified(Modifier::Right, 63).imm(offset)
    }

    /// The plain access that a part comes to, given its source 1, if any. Other operations stay as they are.
    #[inline(always)]
    pub fn sized(&self, length: u64) -> Option<Op> {
        let bytes = length.saturating_sub(self.imm).min(16) as u32;
        match self.op {
            Op::LoadPart => (bytes != 0).then_some(Op::LoadVector(Access::of(bytes))),
            Op::StorePart => (bytes != 0).then_some(Op::Store(Access::of(bytes))),
            other => Some(other),
        }
    }

    pub fn to(self, dest: Reg) -> Uop {
        Uop { dest, ..self }
    }

    pub fn flags_to(self, flags_dest: Reg) -> Uop {
        Uop { flags_dest, ..self }
    }

    pub fn carry_to(self, carry_dest: Reg) -> Uop {
        Uop { carry_dest, ..self }
    }

    #[inline(always)]
    pub fn is_first(&self) -> bool {
        self.rank == 0
    }

    #[inline(always)]
    pub fn dests(&self) -> [Reg; DESTS] {
        [self.dest, self.flags_dest, self.carry_dest]
    }

    pub fn of<const N: usize>(mut self, sources: [Reg; N]) -> Uop {
        self.sources[..N].copy_from_slice(&sources);
        self
    }

    pub fn role(self, role: Role) -> Uop {
        Uop { role, ..self }
    }

    pub fn imm(self, imm: u64) -> Uop {
        Uop { imm, ..self }
    }

    pub fn bits(self, bits: u32) -> Uop {
        Uop { spare_bits: (64 - bits) as u8, ..self }
    }

    pub fn modified(self, modifier: Modifier, shift: u32) -> Uop {
        Uop { modifier, shift: shift as u8, ..self }
    }

    /// What it asks of the next instruction, if that lies in a guarded page. The ISA gives each number its
    /// meaning, from 1 to 3. Zero asks nothing.
    #[inline(always)]
    pub fn branch_type(&self) -> u8 {
        if let Op::JumpIndirect(_) = self.op { self.imm as u8 } else { 0 }
    }

    /// What a load writes to its register, given just the bytes that it read.
    #[inline(always)]
    pub fn loaded(&self, raw: u128) -> u128 {
        match self.op {
            Op::Load(access) => self.narrow(access.extend(raw as u64)).into(),
            _ => raw,
        }
    }

    /// Cuts a result down to the operation's width.
    #[inline(always)]
    pub fn narrow(&self, value: u64) -> u64 {
        value & (u64::MAX >> self.spare_bits)
    }
}
