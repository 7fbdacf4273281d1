//! What the decoder asks of the floating-point unit, and how that travels in an argument.

use iced_x86::Mnemonic::{
    self, Fist, Fistp, Fisttp, Fnclex, Fninit, Fnsave, Fnstcw, Fnstenv, Fnstsw, Fst, Fstp,
};

#[derive(Clone, Copy)]
pub enum Command {
    /// The operand is the address, if it has one.
    X87(X87),
    Wait,
    /// Changes nothing, so an instruction that writes no MMX register ends in `EnterMmx`.
    ReadMmx(u8),
    WriteMmx(u8),
    EnterMmx,
    LeaveMmx,
    ReadMxcsr,
    WriteMxcsr,
    /// FXSAVE and FXRSTOR. The operand is the address.
    Save,
    Restore,
    /// XSAVE and XRSTOR, likewise.
    SaveExtended,
    RestoreExtended,
    ReadXcr0,
    WriteXcr0,
}

#[derive(Clone, Copy)]
pub struct X87 {
    pub mnemonic: Mnemonic,
    /// The first of two operands; otherwise the top of the stack.
    pub target: u8,
    /// The last operand; without any, the register below the top.
    pub place: Place,
}

#[derive(Clone, Copy)]
pub enum Place {
    Stack(u8),
    /// So many bytes of memory, for these two.
    Float(u8),
    /// Also a control word, or an image of the state.
    Integer(u8),
}

impl Place {
    pub fn bytes(self) -> usize {
        match self {
            Place::Stack(_) => 0,
            Place::Float(bytes) | Place::Integer(bytes) => bytes.into(),
        }
    }
}

impl X87 {
    /// Whether it writes its place, and does not read it.
    pub fn stores(self) -> bool {
        matches!(self.mnemonic, Fst | Fstp | Fist | Fistp | Fisttp | Fnstcw | Fnstsw | Fnstenv | Fnsave)
    }
}

impl Command {
    /// Whether a pending x87 exception would be delivered first.
    pub fn waits(self) -> bool {
        match self {
            Command::X87(X87 { mnemonic, .. }) => {
                !matches!(mnemonic, Fninit | Fnclex | Fnstcw | Fnstsw | Fnstenv | Fnsave)
            }
            Command::Wait
            | Command::ReadMmx(_)
            | Command::WriteMmx(_)
            | Command::EnterMmx
            | Command::LeaveMmx => true,
            _ => false,
        }
    }

    pub fn pack(self) -> u64 {
        let (kind, number): (u8, u8) = match self {
            Command::X87(X87 { place: Place::Stack(number), .. }) => (0, number),
            Command::X87(X87 { place: Place::Float(bytes), .. }) => (1, bytes),
            Command::X87(X87 { place: Place::Integer(bytes), .. }) => (2, bytes),
            Command::Wait => (3, 0),
            Command::ReadMmx(number) => (4, number),
            Command::WriteMmx(number) => (5, number),
            Command::EnterMmx => (6, 0),
            Command::LeaveMmx => (7, 0),
            Command::ReadMxcsr => (8, 0),
            Command::WriteMxcsr => (9, 0),
            Command::Save => (10, 0),
            Command::Restore => (11, 0),
            Command::SaveExtended => (12, 0),
            Command::RestoreExtended => (13, 0),
            Command::ReadXcr0 => (14, 0),
            Command::WriteXcr0 => (15, 0),
        };
        let rest = match self {
            Command::X87(X87 { mnemonic, target, .. }) => ((mnemonic as u64) << 8) | u64::from(target),
            _ => 0,
        };
        (rest << 16) | (u64::from(number) << 8) | u64::from(kind)
    }

    pub fn unpack(argument: u64) -> Command {
        let [kind, number, target, ..] = argument.to_le_bytes();
        let x87 = |place| {
            let mnemonic = Mnemonic::try_from((argument >> 24) as usize).expect("`pack` put one there");
            Command::X87(X87 { mnemonic, target, place })
        };
        match kind {
            0 => x87(Place::Stack(number)),
            1 => x87(Place::Float(number)),
            2 => x87(Place::Integer(number)),
            3 => Command::Wait,
            4 => Command::ReadMmx(number),
            5 => Command::WriteMmx(number),
            6 => Command::EnterMmx,
            7 => Command::LeaveMmx,
            8 => Command::ReadMxcsr,
            9 => Command::WriteMxcsr,
            10 => Command::Save,
            11 => Command::Restore,
            12 => Command::SaveExtended,
            13 => Command::RestoreExtended,
            14 => Command::ReadXcr0,
            15 => Command::WriteXcr0,
            _ => unreachable!("`pack` makes no other"),
        }
    }
}
