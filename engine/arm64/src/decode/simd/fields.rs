//! The fields that Advanced SIMD encodings share, and the micro-ops that they commonly make.

use crate::decode::word::Word;
use wrongpath_uop::vector::{Finish, FloatOp, IntegerOp, Kind, Lanes, MoveOp, Shape, VectorOp};
use wrongpath_uop::{Op, Reg, Uop};

/// A set of lane sizes: bit `n` stands for lanes of `8 << n` bits.
pub type Sizes = u32;
pub const NONE: Sizes = 0;
pub const B: Sizes = 0b0001;
pub const BH: Sizes = 0b0011;
pub const BHS: Sizes = 0b0111;
pub const HS: Sizes = 0b0110;
pub const S: Sizes = 0b0100;
pub const SD: Sizes = 0b1100;
pub const HSD: Sizes = 0b1110;
pub const D: Sizes = 0b1000;
pub const ALL: Sizes = 0b1111;

#[derive(Clone, Copy)]
pub struct Fields {
    pub word: Word,
    pub scalar: bool,
    /// All 128 bits of a vector; or its upper half, where lanes change size.
    pub q: bool,
    pub u: bool,
    /// The lanes, or the narrower lanes, have `8 << size` bits.
    pub size: u32,
    pub d: Reg,
    pub n: Reg,
    pub m: Reg,
}

impl Fields {
    pub fn new(word: Word) -> Fields {
        let scalar = word.bit(28);
        let [d, n, m] = [0, 5, 16].map(|low| word.vector(low));
        Fields {
            word,
            scalar,
            q: word.bit(30) && !scalar,
            u: word.bit(29),
            size: word.field(23, 22),
            d,
            n,
            m,
        }
    }

    pub fn sized(self, size: u32) -> Fields {
        Fields { size, ..self }
    }

    /// With the size of a floating-point encoding: single or double, by bit 22.
    pub fn float(self) -> Fields {
        self.sized(2 + self.word.field(22, 22))
    }

    /// With half precision, if the machine has that.
    pub fn half(self) -> Option<Fields> {
        self.word.has.fp16.then_some(self.sized(1))
    }

    /// With its own size, if the machine has arithmetic of that precision.
    pub fn float_as_sized(self) -> Option<Fields> {
        if self.size == 1 { self.half() } else { Some(self) }
    }

    /// `None` unless the instruction has this size in this form.
    pub fn allow(self, as_vector: Sizes, as_scalar: Sizes) -> Option<Fields> {
        let sizes = if self.scalar { as_scalar } else { as_vector };
        (sizes & (1 << self.size) != 0).then_some(self)
    }

    pub fn bits(self) -> u32 {
        8 << self.size
    }

    pub fn total_bits(self) -> u32 {
        if self.q { 128 } else { 64 }
    }

    pub fn bytes(self) -> Lanes {
        Lanes::filling(8, self.total_bits())
    }

    fn lanes(self, bits: u32, total_bits: u32) -> Lanes {
        if self.scalar { Lanes::scalar(bits) } else { Lanes::filling(bits, total_bits) }
    }

    /// The operation with lanes of this size, lined up as `shape` (one of the lower-half shapes).
    pub fn op(self, kind: Kind, shape: Shape) -> Option<VectorOp> {
        let bits = self.bits();
        let half = |upper| if self.q { upper } else { shape };
        let (lanes, shape) = match shape {
            Shape::Long => (self.lanes(2 * bits, 128), half(Shape::LongUpper)),
            Shape::Wide => (self.lanes(2 * bits, 128), half(Shape::WideUpper)),
            Shape::Narrow => (self.lanes(bits, 64), half(Shape::NarrowUpper)),
            Shape::LongPairs => (self.lanes(2 * bits, self.total_bits()), shape),
            _ if bits == self.total_bits() && !self.scalar => return None,
            _ => (self.lanes(bits, self.total_bits()), shape),
        };
        Some(VectorOp::new(kind, lanes).shaped(shape))
    }

    /// FMLAL and FMLSL, or their forms for the upper lanes.
    pub fn long_multiply_add(self, subtract: bool, upper: bool) -> Option<VectorOp> {
        require(self.word.has.fp16 && !self.scalar)?;
        let op = VectorOp::new(
            Kind::Float(FloatOp::LongMultiplyAdd { subtract }),
            Lanes::filling(32, self.total_bits()),
        );
        Some(op.shaped(if upper { Shape::LongUpper } else { Shape::Long }))
    }

    /// SDOT or UDOT.
    pub fn dot_product(self) -> Kind {
        integer(IntegerOp::ByteProducts { signed: !self.u }, false, Finish::Accumulate)
    }

    /// `Vd = op(a, b)`, which also reads `Vd` if it accumulates.
    pub fn uop(self, op: VectorOp, a: Reg, b: Reg) -> Uop {
        vector(op).to(self.d).of([a, b, if op.accumulates() { self.d } else { Reg::ZERO }])
    }
}

pub fn vector(op: VectorOp) -> Uop {
    Uop::new(Op::Vector(op))
}

pub fn move_op(op: MoveOp, lanes: Lanes) -> VectorOp {
    VectorOp::new(Kind::Move(op), lanes)
}

pub fn movement(op: MoveOp, lanes: Lanes) -> Uop {
    vector(move_op(op, lanes))
}

pub fn integer(op: IntegerOp, signed: bool, finish: Finish) -> Kind {
    Kind::Integer { op, signed, finish }
}

/// An operation for which the sign makes no difference, and whose result wraps.
pub fn plain(op: IntegerOp) -> Kind {
    integer(op, false, Finish::Wrap)
}

pub fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
