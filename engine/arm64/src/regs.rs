//! Where AArch64's registers sit among the micro-ops' registers.

use wrongpath_uop::Reg;

// X0 to X30 are integer registers 0 to 30. The system registers here are read on hot paths, and
// are renamed like any other.
pub const LINK: Reg = Reg::int(30);
pub const SP_EL0: Reg = Reg::int(31);
pub const SP_EL1: Reg = Reg::int(32);
pub const TPIDR_EL0: Reg = Reg::int(33);
pub const TPIDR_EL1: Reg = Reg::int(34);
/// The exclusive monitor: the marked address plus one, or zero when it is open.
pub const MONITOR: Reg = Reg::int(35);
pub const TEMP: [Reg; 4] = [Reg::int(36), Reg::int(37), Reg::int(38), Reg::int(39)];
pub const NZCV: Reg = Reg::flags(0);
pub const TEMP_FLAGS: Reg = Reg::flags(1);

/// One of eight vector temporaries. V0 to V31 are vector registers 0 to 31.
pub const fn vector_temp(number: u32) -> Reg {
    assert!(number < 8);
    Reg::vector(32 + number)
}

pub fn is_temporary(reg: Reg) -> bool {
    TEMP.into_iter().chain((0..8).map(vector_temp)).any(|each| each == reg)
}

/// How many integer, flag and vector registers the names above take.
pub const COUNTS: [u32; 3] = [40, 2, 40];
