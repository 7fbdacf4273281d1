//! Register names, shared by all ISAs. Each ISA gives the numbers their meaning.

/// A register as micro-ops see it: architectural, or a temporary inside one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(u8);

/// The register file that renames a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    Flags,
    Vector,
    /// The upper halves of 256-bit registers. A real core's vector registers hold both halves, so these
    /// never run out.
    Upper,
}

impl Reg {
    /// Reads as zero. Never a destination.
    pub const ZERO: Reg = Reg(255);
    /// Discards what is written to it. Never a source.
    pub const SINK: Reg = Reg(254);
    /// The state behind random tags. It is renamed as flags are, but no ISA counts it among its own.
    pub const TAG_GENERATOR: Reg = Reg::flags(63);

    /// One of 64 integer registers.
    pub const fn int(number: u32) -> Reg {
        assert!(number < 64);
        Reg(number as u8)
    }

    /// One of 64 groups of flags, each renamed alone.
    pub const fn flags(number: u32) -> Reg {
        assert!(number < 64);
        Reg(64 + number as u8)
    }

    /// One of 64 registers of 128 bits. Only `Op::Vector` and the loads of vectors may write one.
    pub const fn vector(number: u32) -> Reg {
        assert!(number < 64);
        Reg(128 + number as u8)
    }

    /// One of 62 more of those, of [`Class::Upper`].
    pub const fn upper(number: u32) -> Reg {
        assert!(number < 62);
        Reg(192 + number as u8)
    }

    #[inline(always)]
    pub const fn is_upper(self) -> bool {
        self.0.wrapping_sub(192) < 62
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The class of any register but `ZERO` and `SINK`.
    #[inline(always)]
    pub const fn class(self) -> Class {
        match self.0 >> 6 {
            0 => Class::Int,
            1 => Class::Flags,
            2 => Class::Vector,
            _ => Class::Upper,
        }
    }
}
