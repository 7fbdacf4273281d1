//! Floating point and SIMD: operations on the lanes of 128-bit values.
//!
//! `a`, `b` and `c` are the three sources. A scalar is a vector of one lane. Bits of a result past
//! its last lane are zero, but for `Kind::FloatInto`.

mod crypto;
mod estimate;
mod float;
mod integer;
mod lanes;
mod movement;
mod x86;

pub use crypto::{CryptoOp, Sha1Function};
pub use float::{FloatControl, FloatOp, Negate, Rounding};
pub use integer::{Finish, IntegerOp};
pub use lanes::{Lanes, Second, Shape};
pub use movement::MoveOp;
pub use x86::{MaskedOp, TextOp, X86Op};

use crate::Unit;

/// The sticky exception flags, laid out as the low byte of Arm's FPSR but for `SATURATED`.
pub mod exceptions {
    pub const INVALID: u8 = 1 << 0;
    pub const DIVIDE_BY_ZERO: u8 = 1 << 1;
    pub const OVERFLOW: u8 = 1 << 2;
    pub const UNDERFLOW: u8 = 1 << 3;
    pub const INEXACT: u8 = 1 << 4;
    pub const SATURATED: u8 = 1 << 6;
    pub const INPUT_DENORMAL: u8 = 1 << 7;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Works out `op` exactly, on signed or unsigned lanes, and then makes it fit.
    Integer {
        op: IntegerOp,
        signed: bool,
        finish: Finish,
    },
    Float(FloatOp),
    /// The same, with the bits of `c` past the last lane.
    FloatInto(FloatOp),
    /// Takes no notice of the shape.
    Move(MoveOp),
    /// Takes no notice of the lanes or the shape.
    Crypto(CryptoOp),
    /// Takes no notice of the shape.
    X86(X86Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorOp {
    pub kind: Kind,
    /// The lanes of the result; for `Shape::Across`, of the source.
    pub lanes: Lanes,
    pub shape: Shape,
    pub second: Second,
}

const _: () = assert!(size_of::<VectorOp>() <= 6);

impl VectorOp {
    pub const fn new(kind: Kind, lanes: Lanes) -> VectorOp {
        VectorOp { kind, lanes, shape: Shape::Same, second: Second::Lanes }
    }

    pub const fn crypto(op: CryptoOp) -> VectorOp {
        VectorOp::new(Kind::Crypto(op), Lanes::new(64, 2))
    }

    pub const fn shaped(self, shape: Shape) -> VectorOp {
        VectorOp { shape, ..self }
    }

    pub const fn with(self, second: Second) -> VectorOp {
        VectorOp { second, ..self }
    }

    /// Whether this is arithmetic that adds to `c`, or keeps a part of it.
    pub fn accumulates(self) -> bool {
        self.shape == Shape::NarrowUpper
            || match self.kind {
                Kind::Integer { op, finish, .. } => op == IntegerOp::ShiftInsert || finish.accumulates(),
                Kind::Float(op) => op.accumulates(),
                Kind::FloatInto(_) => true,
                Kind::Move(_) | Kind::Crypto(_) | Kind::X86(_) => false,
            }
    }

    pub fn unit(self) -> Unit {
        match self.kind {
            Kind::Integer { op, .. } => op.unit(),
            Kind::Float(op) | Kind::FloatInto(op) => op.unit(),
            Kind::Move(
                MoveOp::And | MoveOp::AndNot | MoveOp::Or | MoveOp::OrNot | MoveOp::Xor | MoveOp::Blend,
            ) => Unit::VectorInteger,
            Kind::Move(_) => Unit::VectorShuffle,
            Kind::Crypto(op) => op.unit(),
            Kind::X86(op) => op.unit(),
        }
    }
}

/// The result, and the [`exceptions`] raised.
pub fn execute(op: VectorOp, sources: [u128; 3], imm: u64, control: FloatControl) -> (u128, u8) {
    match op.kind {
        Kind::Integer { .. } => integer::execute(op, &sources, imm),
        Kind::Float(float_op) => float::execute(float_op, op, &sources, imm, control),
        Kind::FloatInto(float_op) => {
            let (result, exceptions) = float::execute(float_op, op, &sources, imm, control);
            (result | (sources[2] & !op.lanes.mask()), exceptions)
        }
        Kind::Move(move_op) => (movement::execute(move_op, op, &sources, imm), 0),
        Kind::Crypto(crypto_op) => (crypto::execute(crypto_op, &sources, imm), 0),
        Kind::X86(x86_op) => x86::execute(x86_op, op.lanes, &sources, imm, control),
    }
}
