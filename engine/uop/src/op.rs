//! The operations. In their descriptions `a` and `c` are sources 0 and 2, and `b` is source 1 after
//! the micro-op's modifier, plus its immediate. Memory operations use the address `a + b`.

use crate::Barrier;
use crate::flags::Condition;
use crate::status::StatusOp;
use crate::tag::{GRANULE_BYTES, TagAccess, TagOp};
use crate::vector::VectorOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Op {
    Nop,
    /// `a`, from an instruction that only copies one register to another.
    Move,
    Add,
    Sub,
    And,
    Or,
    Xor,
    AndNot,
    OrNot,
    XorNot,
    AddFlags,
    SubFlags,
    /// `a & b` or `a & !b`, setting the flags.
    AndFlags {
        invert: bool,
    },
    /// `a + b` or `a + !b`, plus the carry of the flags in `c`, setting the flags.
    AddCarry {
        invert: bool,
    },
    /// The flags of `a + b` or `a - b` if the condition holds for `c`, else `otherwise`.
    CompareIf {
        condition: Condition,
        subtract: bool,
        otherwise: u8,
    },
    /// The four bits of the immediate that the flags in `a` number.
    MapFlags,
    /// The flags of `a` as a result of so many bits, whose next bit is its true sign. The carry is that of `c`.
    NarrowFlags {
        bits: u8,
    },
    /// `a` if the condition holds for `c`, else `b`, inverted and then incremented as asked.
    Select {
        condition: Condition,
        invert: bool,
        increment: bool,
    },
    /// `a`, with its low byte saying whether the condition holds for `b | c`.
    SetIf(Condition),
    /// Sets both groups of flags: the carry, and the rest.
    Status(StatusOp),
    /// Source 0 shifted or rotated by source 1, modulo the width.
    Shift(Modifier),
    /// Source 0 rotated right, where the immediate has ones; source 1 elsewhere.
    Insert {
        rotate: u8,
    },
    /// `a` with the sixteen bits from this position replaced by those of the immediate.
    Patch16 {
        low: u8,
    },
    /// Source 0 shifted left, then arithmetically right, then left again, in 64 bits.
    SignedField {
        left: u8,
        right: u8,
        up: u8,
    },
    /// Sources 0 and 1 side by side, shifted right.
    Funnel {
        right: u8,
    },
    /// `c + a * b` or `c - a * b`, where `a` is extended in the same way as `b`.
    MultiplyAdd {
        subtract: bool,
    },
    MultiplyHigh {
        signed: bool,
    },
    /// Division by zero gives zero.
    Divide {
        signed: bool,
    },
    /// `c` and `a` side by side, over `b`. It faults if the quotient does not fit.
    DivideWide {
        signed: bool,
    },
    LeadingZeros,
    LeadingSigns,
    ReverseBits,
    /// Reverses the bytes inside each group of so many.
    ReverseBytes {
        group: u8,
    },
    /// Adds the low bytes of `b` to the checksum `a`.
    Crc32 {
        bytes: u8,
        castagnoli: bool,
    },
    Vector(VectorOp),
    Tag(TagOp),
    /// Signs, authenticates or strips the pointer `a` with the modifier in source 1. The ISA does that,
    /// as the immediate says, and with keys that only a serial system operation changes.
    PointerCode,
    /// The cycle in which it executes.
    Cycles,
    /// Skips the rest of its instruction, which must end in a branch, if `a` is zero. The core expects
    /// that it is not.
    FinishIfZero,
    /// How many bytes a fast string instruction moves next: of `a` elements of so many, from source 1 to `c`.
    StringStep {
        size: u8,
    },

    /// To the immediate. The destination gets the next instruction's address.
    Jump(Flow),
    /// To `a`. The destination gets the next instruction's address. The immediate is its [`crate::Uop::branch_type`].
    JumpIndirect(Flow),
    /// To the immediate, if the condition holds for `a` or-ed with source 1.
    BranchIf(Condition),
    /// To the immediate, by whether `a << left >> right` is zero.
    BranchBits {
        left: u8,
        right: u8,
        if_zero: bool,
    },

    Load(Access),
    /// Into a vector register, whose other bytes become zero.
    LoadVector(Access),
    /// Stores `c`, which may be a vector register.
    Store(Access),
    /// These two are `LoadVector` and `Store` for so many bytes as source 1 exceeds the immediate by, up to 16.
    /// That may be none, and then nothing faults. See [`crate::Uop::part`].
    LoadPart,
    StorePart,
    /// Loads tags into `c`.
    LoadTags(TagAccess),
    /// Stores the tags in `c`. That of one granule needs an aligned address.
    StoreTags(TagAccess),
    Prefetch,
    Line(LineOp),

    Barrier(Barrier),
    /// Something that only the ISA understands, named by the immediate. It runs when it commits,
    /// takes `a`, and may give a result. Unless it is its instruction's last, it may do no more.
    System(Ordering),
}

/// What is done to source 1, with the micro-op's shift amount. An extension is then shifted left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Left,
    Right,
    Arithmetic,
    Rotate,
    Unsigned8,
    Unsigned16,
    Unsigned32,
    Signed8,
    Signed16,
    Signed32,
}

/// What a jump means to the return predictor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Plain,
    Call,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// From 1 to 16.
    pub bytes: u8,
    pub signed: bool,
    /// Checked with the rights of user mode, whatever the current mode.
    pub unprivileged: bool,
    /// A load that a store to the same bytes follows. It needs the right to write.
    pub modifies: bool,
    /// The address bits that must be zero.
    pub alignment_mask: u8,
    /// Its pointer's tag is never compared with the memory's.
    pub unchecked: bool,
}

impl Access {
    pub const fn of(bytes: u32) -> Access {
        Access {
            bytes: bytes as u8,
            signed: false,
            unprivileged: false,
            modifies: false,
            alignment_mask: 0,
            unchecked: false,
        }
    }

    pub const fn aligned_to(self, bytes: u32) -> Access {
        Access { alignment_mask: (bytes - 1) as u8, ..self }
    }

    pub const fn without_check(self) -> Access {
        Access { unchecked: true, ..self }
    }

    /// The value that a load of these raw bytes gives. Bytes past the access may hold anything.
    #[inline(always)]
    pub fn extend(self, raw: u64) -> u64 {
        let spare = 64 - 8 * u32::from(self.bytes);
        let high = raw << spare;
        if self.signed { (high as i64 >> spare) as u64 } else { high >> spare }
    }
}

/// Maintenance of one cache line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineOp {
    Clean,
    /// Out of every cache.
    Flush,
    /// Out of the instruction cache.
    FlushInstructions,
    /// Its tags out of every cache, with whatever shares their line.
    FlushTags,
}

/// How a system operation holds up younger micro-ops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// They run ahead, unless they need its result.
    Relaxed,
    /// It sets whether tag checks are suspended. They run ahead, and see the new setting.
    TagOverride,
    /// It may change how they are decoded or translated. They run ahead in the old context, and are
    /// fetched again once it has committed.
    Flush,
    /// Fetch waits for it to commit.
    Serial,
}

impl Op {
    /// The access of a memory operation. Those on tags or a whole line are translated as one byte.
    #[inline(always)]
    pub fn access(self) -> Access {
        match self {
            Op::Load(access) | Op::LoadVector(access) | Op::Store(access) => access,
            Op::StoreTags(TagAccess::Granule) => {
                Access::of(1).without_check().aligned_to(GRANULE_BYTES as u32)
            }
            _ => Access::of(1).without_check(),
        }
    }

    #[inline(always)]
    pub fn is_branch(self) -> bool {
        matches!(self, Op::Jump(_) | Op::JumpIndirect(_) | Op::BranchIf(_) | Op::BranchBits { .. })
    }

    /// Whether fetch must wait for this.
    #[inline(always)]
    pub fn stops_fetch(self) -> bool {
        matches!(self, Op::System(Ordering::Serial) | Op::Barrier(Barrier::Isb))
    }
}
