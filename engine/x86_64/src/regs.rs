//! Where x86-64's registers sit among the micro-ops' registers.

use wrongpath_uop::Reg;

// The general registers are integer registers 0 to 15, in the order of their encoding.
pub const RAX: Reg = Reg::int(0);
pub const RCX: Reg = Reg::int(1);
pub const RDX: Reg = Reg::int(2);
pub const RBX: Reg = Reg::int(3);
pub const RSP: Reg = Reg::int(4);
pub const RBP: Reg = Reg::int(5);
pub const RSI: Reg = Reg::int(6);
pub const RDI: Reg = Reg::int(7);
pub const R11: Reg = Reg::int(11);

// These are read on hot paths, and are renamed like any other.
pub const FS_BASE: Reg = Reg::int(16);
pub const GS_BASE: Reg = Reg::int(17);
pub const KERNEL_GS_BASE: Reg = Reg::int(18);
/// A copy of the bits of RFLAGS that arithmetic does not set, for PUSHF.
pub const SYSTEM_FLAGS: Reg = Reg::int(19);

pub const TEMPS: u32 = 6;

pub const fn temp(number: u32) -> Reg {
    assert!(number < TEMPS);
    Reg::int(20 + number)
}

/// The arithmetic flags are renamed in two groups, so that INC does not wait for the carry.
pub const FLAGS: Reg = Reg::flags(0);
pub const CARRY: Reg = Reg::flags(1);
pub const TEMP_FLAGS: Reg = Reg::flags(2);

/// The halves of a YMM register. The lower is the XMM register.
pub const fn ymm(number: u32) -> [Reg; 2] {
    [Reg::vector(number), Reg::upper(number)]
}

/// One of four vector temporaries.
pub const fn vector_temp(number: u32) -> Reg {
    assert!(number < 4);
    Reg::vector(16 + number)
}

/// The same, with an upper half.
pub const fn wide_temp(number: u32) -> [Reg; 2] {
    [vector_temp(number), Reg::upper(16 + number)]
}

pub fn is_temporary(reg: Reg) -> bool {
    (0..TEMPS).map(temp).chain((0..4).map(vector_temp)).any(|each| each == reg)
}

/// How many integer, flag and vector registers the names above take.
pub const COUNTS: [u32; 3] = [20 + TEMPS, 3, 20];
